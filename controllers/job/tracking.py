"""Counts each pod once, whenever the controller stops and whoever deletes the pod.

A finalizer keeps a pod until it is counted. That takes three writes: its UID goes into `uncountedTerminatedPods`,
the finalizer comes off, and the UID turns into one more `succeeded` or `failed`. A restart resumes from any of them.
"""

from collections.abc import Iterable
from contextlib import suppress

from minikube_py.api import Key, NotFound, controller_of, replace
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.resources import group_of
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.types.batch_v1 import Job, JobStatus, UncountedTerminatedPods
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.runtime import Manager, by_controller
from minikube_py.runtime.tasks import together

from ..shared.base import Loop
from .outcome import FAILURE, Outcome
from .pods import TRACKING_FINALIZER, is_tracked
from .progress import JobProgress


def is_ours(job: Job) -> bool:
    return job.spec.managed_by in (None, "kubernetes.io/job-controller")


def account(progress: JobProgress, outcome: Outcome | None) -> tuple[JobStatus, list[Pod]]:
    """The status with its next counts, and the pods to release once that is stored."""
    job, was = progress.job, progress.uncounted
    is_over = outcome is not None or job.is_deleting
    held = set() if is_over else {pod.key for pod in progress.last_tries.values()}
    # A Job that fails takes its unfinished pods with it.
    lost = progress.unrecorded if outcome and outcome.type == FAILURE else progress.failures
    failures = [
        pod for pod in lost if pod.status.phase != "Succeeded" and pod.key not in held and progress.counts_against(pod)
    ]
    tracked = {pod.metadata.uid for pod in progress.tracked}

    def still_uncounted(recorded: Iterable[str], ended: Iterable[Pod]) -> tuple[str, ...]:
        return (*(uid for uid in recorded if uid in tracked), *(pod.metadata.uid for pod in ended))

    status = replace(
        job.status,
        succeeded=job.status.succeeded + len(set(was.succeeded) - tracked),
        failed=job.status.failed + len(set(was.failed) - tracked),
        uncounted_terminated_pods=UncountedTerminatedPods(
            # An index can be added twice without harm, so its success needs no record.
            succeeded=still_uncounted(was.succeeded, () if progress.is_indexed else progress.successes),
            failed=still_uncounted(was.failed, failures),
        ),
    )
    if progress.is_indexed:
        status = replace(status, succeeded=progress.succeeded, completed_indexes=str(progress.completed_indexes))
    if job.spec.backoff_limit_per_index is not None:
        status = replace(status, failed_indexes=str(progress.failed_indexes))
    return status, [
        pod
        for pod in progress.tracked
        if is_over or pod.status.phase == "Succeeded" or (progress.has_failed(pod) and pod.key not in held)
    ]


async def release(client: Client, pods: Iterable[Pod]) -> None:
    await together(_release(client, pod) for pod in pods if is_tracked(pod))


async def _release(client: Client, pod: Pod) -> None:
    meta = pod.metadata
    patch = encode({"metadata": {"uid": meta.uid, "$deleteFromPrimitiveList/finalizers": [TRACKING_FINALIZER]}})
    options = {"name": meta.name, "patch_type": "strategic", "view": "none"}
    with suppress(NotFound):
        await client.send(client.request("patch", Pod, meta.namespace, body=patch, **options))


class OrphanPodReleaser:
    """Releases the pods that no Job will count: orphans, and those of a Job that has finished or gone."""

    def __init__(self, manager: Manager, loop: Loop) -> None:
        self._client = loop.client
        self._jobs = manager.informer(Job)
        self._pods = manager.informer(Pod)
        self._by_controller = self._pods.index(by_controller)
        self._controller = manager.controller(f"{loop.name}-leftovers", self.reconcile)
        self._pods.on_change(self._pod_changed)
        self._jobs.on_change(self._job_changed)

    async def reconcile(self, key: Key) -> None:
        if (pod := self._pods.get(key)) and self._is_left_over(pod):
            await release(self._client, [pod])

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if new and is_tracked(new) and self._is_left_over(new):
            self._controller.enqueue(new.key)

    def _job_changed(self, old: Job | None, new: Job | None) -> None:
        if old and (new is None or final_condition(new)):
            for pod in self._by_controller[old.metadata.namespace, old.metadata.uid]:
                self._pod_changed(None, pod)

    def _is_left_over(self, pod: Pod) -> bool:
        if (owner := controller_of(pod)) is None:
            return True
        if (group_of(owner.api_version), owner.kind) != ("batch", "Job"):
            return False
        job = self._jobs.get(Key(pod.metadata.namespace, owner.name))
        return job is None or job.metadata.uid != owner.uid or (is_ours(job) and final_condition(job) is not None)
