"""Runs each Interception's Runbook once, records how it went, and deletes those that are too old or too many."""

import asyncio
from contextlib import suppress
from math import ceil

from minikube_py.api import AlreadyExists, ApiError, BadRequest, Invalid, Key, NotFound, Object, Time, replace
from minikube_py.api.addons import watchers_v1 as v1
from minikube_py.api.meta.errors import TooLarge
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.rules.watchers import PART_KEY
from minikube_py.api.types.batch_v1 import Job, JobSpec
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import Client
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop, is_namespace_terminating, together
from . import jobs, webhooks
from .clusters import ANSWER_SECONDS, Clusters, Missing, secret_value
from .interceptions import by_watcher_and_finished, ensure_namespace, is_finished, store_part

KEPT_SECONDS = 7 * 24 * 3600
KEPT_FOR_EACH_WATCHER = 1000
WEBHOOK_ATTEMPTS = 8  # The waits between them double from one second.
_POLL_SECONDS = 2  # For a Job in another cluster, and for whatever was missing.

Status = v1.InterceptionStatus


class RunbookRunner(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "runbook-controller")
        self._interceptions = manager.informer(v1.Interception)
        self._by_finished = self._interceptions.index(by_watcher_and_finished)
        self._runbooks = manager.informer(v1.Runbook)
        self._jobs = manager.informer(Job)
        self._clusters = manager.shared(Clusters)
        # Runs wait on other machines, and one that is down must not hold up the rest.
        controller = manager.controller(self.name, self.reconcile, workers=4096)
        controller.watch(self._interceptions)
        controller.watch(self._jobs, _interception_of)
        # The parts of a large manifest are stored after their Interception, which owns them.
        controller.watch(manager.informer(ConfigMap), _interception_of)
        by_runbook = self._interceptions.index(lambda each: () if is_finished(each) else (each.spec.runbook.name,))
        controller.watch(self._runbooks, lambda runbook: [each.key for each in by_runbook[runbook.metadata.name]])
        trimmer = manager.controller("interception-limit", self._trim)
        trimmer.watch(self._interceptions, lambda each: [each.spec.watcher])

    async def reconcile(self, key: Key) -> float | None:
        if (interception := self._interceptions.get(key)) is None or interception.is_deleting:
            return None
        status, since = interception.status, interception.status.finished or interception.metadata.creation_timestamp
        if is_finished(interception) and since:
            # The pass that recorded the outcome may have got no further.
            if (at := status.job) and at.cluster == v1.LOCAL:
                job = self._jobs.get(Key(at.namespace, at.name))
                if job and job.spec.ttl_seconds_after_finished is None:
                    await self._let_job_expire(interception, at)
            if (left := since.epoch + KEPT_SECONDS - self.clock.now()) > 0:
                return left
            await self._delete(interception)
            return None
        if status.reruns != interception.spec.reruns:
            status = Status(phase="InProgress", reruns=interception.spec.reruns)
        try:
            status, wait = await self._advance(interception, status)
        except (ApiError, Missing, TimeoutError) as error:
            status = replace(status, message=f"waiting: {str(error) or 'the cluster does not answer'}")
            wait = _POLL_SECONDS
        await save_changes(self.client, interception, replace(interception, status=status), subresource="status")
        if status.finished and status.job:
            await self._let_job_expire(interception, status.job)
        return wait

    async def _advance(self, interception: v1.Interception, status: Status) -> tuple[Status, float | None]:
        if status.job and (cluster := status.job.cluster) not in self._clusters.names():
            return self._ended(status, False, f'the WatchedCluster "{cluster}" was deleted while its Job ran'), None
        if status.job:
            return await self._follow_job(status, status.job)
        if (runbook := self._runbooks.get(Key("", name := interception.spec.runbook.name))) is None:
            return replace(status, message=f'waiting: the Runbook "{name}" does not exist'), None
        if runbook.spec.job:
            return await self._start_job(interception, status, runbook.spec.job), None
        assert runbook.spec.webhook
        return await self._call(interception, status, runbook.spec.webhook)

    async def _start_job(self, interception: v1.Interception, status: Status, spec: JobSpec) -> Status:
        address = jobs.address_of(interception)
        client = self._clusters.client_of(address.cluster, self.client)
        try:
            async with asyncio.timeout(None if address.cluster == v1.LOCAL else ANSWER_SECONDS):
                with suppress(AlreadyExists):
                    await client.write("create", jobs.job_of(interception, spec))
                if (address.cluster, address.namespace) != (v1.LOCAL, v1.RUNBOOK_NAMESPACE):
                    await self._copy_parts(interception, client, address)
        except ApiError as error:
            lacks_namespace = isinstance(error, NotFound) or is_namespace_terminating(error)
            if lacks_namespace and address.namespace == v1.RUNBOOK_NAMESPACE:
                await ensure_namespace(client)
            elif lacks_namespace or isinstance(error, Invalid | BadRequest | TooLarge):
                return self._ended(status, False, f"the Job was refused: {error}")
            raise
        handed_over = [
            f"{name} is too large for a variable: {name}_FILE names its file" for name in jobs.parts_of(interception)
        ]
        return replace(status, job=address, message="; ".join(handed_over))

    async def _copy_parts(self, interception: v1.Interception, client: Client, address: v1.JobAddress) -> None:
        if names := [name for parts in jobs.parts_of(interception).values() for name in parts]:
            job = await client.get(Job, address.name, address.namespace)
            for name in names:
                await store_part(client, job, Key(address.namespace, name), await self._part(name))

    async def _part(self, name: str) -> bytes:
        part = await self.client.find(ConfigMap, name, v1.RUNBOOK_NAMESPACE)
        if part is None or PART_KEY not in part.binary_data:
            raise Missing(f"the ConfigMap {v1.RUNBOOK_NAMESPACE}/{name}, which holds a manifest, does not exist")
        return part.binary_data[PART_KEY]

    async def _follow_job(self, status: Status, address: v1.JobAddress) -> tuple[Status, float | None]:
        is_local = address.cluster == v1.LOCAL
        job = self._jobs.get(Key(address.namespace, address.name)) if is_local else None
        client = self._clusters.client_of(address.cluster, self.client)
        async with asyncio.timeout(None if is_local else ANSWER_SECONDS):
            job = job or await client.find(Job, address.name, address.namespace)
        if job is None:
            return self._ended(status, False, "its Job was deleted before it had finished"), None
        if status.message.startswith("waiting: "):
            status = replace(status, message="")
        if end := final_condition(job):
            has_succeeded = end.type == "Complete"
            return self._ended(status, has_succeeded, status.message if has_succeeded else end.message), None
        return status, None if is_local else _POLL_SECONDS

    async def _let_job_expire(self, interception: v1.Interception, address: v1.JobAddress) -> None:
        """Sets a finished Job's time to live. A Job in another cluster always gets one, since it has no owner there."""
        runbook = self._runbooks.get(Key("", interception.spec.runbook.name))
        seconds = runbook.spec.job.ttl_seconds_after_finished if runbook and runbook.spec.job else None
        if seconds is not None or address.cluster != v1.LOCAL:
            patch = {"spec": {"ttlSecondsAfterFinished": KEPT_SECONDS if seconds is None else seconds}}
            with suppress(NotFound, Missing):
                client = self._clusters.client_of(address.cluster, self.client)
                await client.patch(Job, address.name, patch, address.namespace)

    async def _call(
        self, interception: v1.Interception, status: Status, webhook: v1.Webhook
    ) -> tuple[Status, float | None]:
        if status.next_attempt and (left := status.next_attempt.epoch - self.clock.now()) > 0:
            return status, left
        values = jobs.variables(interception)
        for variable, parts in jobs.parts_of(interception).items():
            values[variable] = b"".join([await self._part(name) for name in parts]).decode()
        secrets = {
            name: (await secret_value(self.client, source)).decode(errors="replace").strip()
            for name, source in webhook.secrets.items()
        }
        outcome = await webhooks.call(webhook, interception, values, secrets)
        status = replace(status, attempts=status.attempts + 1, message=outcome.message, next_attempt=None)
        if not outcome.may_retry or status.attempts >= WEBHOOK_ATTEMPTS:
            return self._ended(status, outcome.has_succeeded, outcome.message), None
        return replace(status, next_attempt=Time.at(ceil(self.clock.now() + 2 ** (status.attempts - 1)))), None

    def _ended(self, status: Status, has_succeeded: bool, message: str) -> Status:
        phase = "Succeeded" if has_succeeded else "Failed"
        return replace(status, phase=phase, message=message, finished=self.clock.timestamp())

    async def _trim(self, watcher: str) -> None:
        if (surplus := len(finished := self._by_finished[watcher, True]) - KEPT_FOR_EACH_WATCHER) > 0:
            oldest_first = sorted(finished, key=lambda each: int(each.metadata.resource_version))
            await together(map(self._delete, oldest_first[:surplus]))

    async def _delete(self, interception: v1.Interception) -> None:
        meta = interception.metadata
        await self.client.delete(v1.Interception, meta.name, resource_version=meta.resource_version, missing_ok=True)


def _interception_of(obj: Object) -> list[Key]:
    return [Key("", name)] if (name := obj.metadata.labels.get(v1.INTERCEPTION_LABEL)) else []
