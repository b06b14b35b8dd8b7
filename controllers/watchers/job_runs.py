"""Starts the Job of a run, in this cluster or another, and follows it to its end."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from minikube_py.api import (
    AlreadyExists,
    ApiError,
    BadRequest,
    Forbidden,
    Invalid,
    Key,
    NotFound,
    replace,
)
from minikube_py.api.addons import watchers_v1 as v1
from minikube_py.api.meta.errors import TooLarge
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.rules.pod_dependencies import volume_dependencies
from minikube_py.api.rules.watchers import WAITING, runbook_of
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.runtime import Manager

from ..shared.base import is_namespace_terminating
from . import jobs, progress
from .clusters import ANSWER_SECONDS, Clusters, Missing
from .grants import Grants
from .interceptions import (
    ended,
    ensure_namespace,
    interception_key,
    read_part,
    store_part,
)

KEPT_SECONDS = 7 * 24 * 3600
POLL_SECONDS = 2  # For a Job in another cluster, and for whatever was missing.

Status = v1.InterceptionStatus


class JobRuns:
    def __init__(self, manager: Manager, client: Client) -> None:
        self.client, self.clock = client, manager.clock
        self._runbooks = manager.informer(v1.Runbook)
        self._jobs = manager.informer(Job)
        self._pods_of = manager.informer(Pod).index(interception_key)
        self._clusters = manager.shared(Clusters)
        self._grants = manager.shared(Grants)

    async def start(self, interception: v1.Interception, status: Status, runbook: v1.RunbookSpec) -> Status:
        assert runbook.job
        address, account = jobs.address_of(interception), ""
        # The Job of a change elsewhere gets no rights: it would act on an object here that has the same name.
        if runbook.grant and interception.spec.cluster == v1.LOCAL:
            account = await self._grants.account_for(interception.spec.watcher, interception.spec.namespace)
        client = self._clusters.client_of(address.cluster, self.client)
        try:
            async with asyncio.timeout(None if address.cluster == v1.LOCAL else ANSWER_SECONDS):
                with suppress(AlreadyExists):
                    await client.write("create", jobs.job_of(interception, runbook.job, account))
                if (address.cluster, address.namespace) != (v1.LOCAL, v1.RUNBOOK_NAMESPACE):
                    await self._copy_parts(interception, client, address)
        except ApiError as error:
            lacks_namespace = isinstance(error, NotFound) or is_namespace_terminating(error)
            if lacks_namespace and address.namespace == v1.RUNBOOK_NAMESPACE:
                await ensure_namespace(client)
            elif lacks_namespace or isinstance(error, Invalid | BadRequest | TooLarge):
                return ended(self.clock, status, False, f"the Job was refused: {error}")
            raise
        return replace(status, job=address, message=_notes(interception, ()))

    async def _copy_parts(self, interception: v1.Interception, client: Client, address: v1.JobAddress) -> None:
        if names := [name for parts in jobs.parts_of(interception).values() for name in parts]:
            job = await client.get(Job, address.name, address.namespace)
            for name in names:
                await store_part(client, job, Key(address.namespace, name), await read_part(self.client, name))

    async def follow(self, interception: v1.Interception, address: v1.JobAddress) -> tuple[Status, float | None]:
        status, is_local = interception.status, address.cluster == v1.LOCAL
        job = self._jobs.get(Key(address.namespace, address.name)) if is_local else None
        client = self._clusters.client_of(address.cluster, self.client)
        async with asyncio.timeout(None if is_local else ANSWER_SECONDS):
            if (job := job or await client.find(Job, address.name, address.namespace)) is None:
                return ended(self.clock, status, False, "its Job was deleted before it had finished"), None
            end = final_condition(job)
            pods = progress.newest_first(await self._pods_of_job(client, job, is_cached=is_local and not end))
        status = replace(status, simulated=progress.is_simulated(pods), message=_notes(interception, pods))
        failure = next(filter(None, map(progress.failure, pods)), "")
        if end:
            limit = "" if failure and end.reason == "BackoffLimitExceeded" and len(pods) == 1 else end.message
            has_succeeded, why = end.type == "Complete", ": ".join(filter(None, [limit, failure]))
            return ended(self.clock, status, has_succeeded, status.message if has_succeeded else why), None
        if not pods and is_local and job.status.start_time and not job.status.active:
            trouble = await self._why_no_pod(job)
        else:
            trouble = await self._obstacle(pods[0], is_local) if pods else ""
        trouble = trouble or (failure and f"its Job tries again, since {failure}")
        return replace(status, message=WAITING + trouble) if trouble else status, None if is_local else POLL_SECONDS

    async def _pods_of_job(self, client: Client, job: Job, *, is_cached: bool) -> list[Pod]:
        label, uid = "batch.kubernetes.io/controller-uid", job.metadata.uid
        if is_cached:
            return [
                each
                for key in interception_key(job)
                for each in self._pods_of[key]
                if each.metadata.labels.get(label) == uid
            ]
        with suppress(Forbidden):  # Another cluster's user need not have this right.
            return (await client.list(Pod, job.metadata.namespace, label_selector=f"{label}={uid}")).items
        return []

    async def _why_no_pod(self, job: Job) -> str:
        """Asks for the refusal that the Job controller gets."""
        template = job.spec.template
        metadata = replace(
            template.metadata, name="", generate_name=f"{job.metadata.name}-", namespace=job.metadata.namespace
        )
        try:
            await self.client.write("create", Pod(metadata=metadata, spec=template.spec), dry_run=True)
        except (Forbidden, Invalid, BadRequest) as refusal:
            return f"its pod is refused: {refusal.message.partition(' is forbidden: ')[2] or refusal.message}"
        return ""

    async def _obstacle(self, pod: Pod, is_local: bool) -> str:
        if is_local and pod.status.start_time and not pod.status.pod_ip:
            for needed in volume_dependencies(pod):
                if why := needed.problem(await self.client.find(needed.kind, needed.name, pod.metadata.namespace)):
                    return f'the volume "{needed.volume}" cannot be mounted: {why}'
        return progress.obstacle(pod)

    async def let_expire(self, interception: v1.Interception, address: v1.JobAddress) -> None:
        """Sets a finished Job's time to live. A Job in another cluster always gets one, since it has no owner there."""
        runbook = self._runbooks.get(Key("", runbook_of(interception).name))
        seconds = runbook.spec.job.ttl_seconds_after_finished if runbook and runbook.spec.job else None
        if seconds is not None or address.cluster != v1.LOCAL:
            patch = {"spec": {"ttlSecondsAfterFinished": KEPT_SECONDS if seconds is None else seconds}}
            with suppress(NotFound, Missing):
                client = self._clusters.client_of(address.cluster, self.client)
                await client.patch(Job, address.name, patch, address.namespace)

    async def suspend(self, job: v1.JobAddress) -> None:
        """Suspended and not deleted, a Job keeps the logs of its failed pods."""
        with suppress(NotFound):
            client = self._clusters.client_of(job.cluster, self.client)
            await client.patch(Job, job.name, {"spec": {"suspend": True}}, job.namespace)


def _notes(interception: v1.Interception, pods: Sequence[Pod]) -> str:
    notes = [f"{name} is too large for a variable: {name}_FILE names its file" for name in jobs.parts_of(interception)]
    notes += ["the cluster stopped while it ran, so it was run again"] * any(map(progress.was_shut_down, pods))
    notes += ["its pod was simulated, so no program ran"] * progress.is_simulated(pods)
    return "; ".join(notes)
