"""The TTL-after-finished controller: it deletes a Job and its pods `ttlSecondsAfterFinished` after it has finished."""

from minikube_py.api import Key
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.types.batch_v1 import Job
from minikube_py.runtime import Manager

from ..shared.base import Loop


class TtlAfterFinishedController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "ttl-after-finished-controller")
        self._jobs = manager.informer(Job)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._jobs, lambda job: () if _expiry(job) is None else (job.key,))

    async def reconcile(self, key: Key) -> float | None:
        if (job := self._jobs.get(key)) is None or (expiry := _expiry(job)) is None:
            return None
        if (left := expiry - self.clock.now()) > 0:
            return left
        # The precondition spares a Job whose time has just been extended.
        version = job.metadata.resource_version
        await self.client.delete(
            Job, key.name, key.namespace, resource_version=version, propagation="Foreground", missing_ok=True
        )
        return None


def _expiry(job: Job) -> float | None:
    if (ttl := job.spec.ttl_seconds_after_finished) is None or job.is_deleting:
        return None
    final = final_condition(job)
    return final.last_transition_time.epoch + ttl if final and final.last_transition_time else None
