"""How far a Job has come, from its status and its pods together."""

from collections.abc import Iterable, Sequence

from minikube_py.api import controller_of
from minikube_py.api.rules.pods import is_active, is_finished
from minikube_py.api.types.batch_v1 import Job, UncountedTerminatedPods
from minikube_py.api.types.core_v1 import Pod

from ..shared.census import Census
from .indexes import Indexes
from .pods import INDEX, failures_before, finish_time, is_tracked, number_in, policy_match


class OpenPods(Census):
    """A Job's pods, without those that have finished and been counted: no pass needs to read those again."""

    def __init__(self) -> None:
        super().__init__()
        self.by_name: dict[str, Pod] = {}

    def count(self, name: str, pod: Pod | None, *, is_available: bool) -> None:
        if pod is not None and (not is_finished(pod) or is_tracked(pod) or not controller_of(pod)):
            self.by_name[name] = pod
        else:
            self.by_name.pop(name, None)


class JobProgress:
    def __init__(self, job: Job, pods: Sequence[Pod]) -> None:
        self.job = job
        self.is_indexed = job.spec.completion_mode == "Indexed"
        self.waits_for_termination = job.spec.pod_replacement_policy == "Failed"
        self.active = list(filter(is_active, pods))
        self.terminating = [pod for pod in pods if pod.is_deleting and not is_finished(pod)]
        self.tracked = list(filter(is_tracked, pods))

        self.uncounted = job.status.uncounted_terminated_pods or UncountedTerminatedPods()
        recorded = {*self.uncounted.succeeded, *self.uncounted.failed}
        # The tracked pods that `uncountedTerminatedPods` does not list.
        self.unrecorded = [
            pod for pod in self.tracked if pod.metadata.uid not in recorded and self.has_valid_index(pod)
        ]
        self.successes = [pod for pod in self.unrecorded if pod.status.phase == "Succeeded"]
        self.failures = list(filter(self.has_failed, self.unrecorded))

        self.completed_indexes = self.failed_indexes = Indexes()
        # For each index that awaits another try, the pod that failed last. Only it knows how many tries there were.
        self.last_tries: dict[int, Pod] = {}
        if self.is_indexed:
            self._count_indexes()

    @property
    def succeeded(self) -> int:
        if self.is_indexed:
            return len(self.completed_indexes)
        return self.job.status.succeeded + len(self.uncounted.succeeded) + len(self.successes)

    @property
    def failed(self) -> int:
        return self.job.status.failed + len(self.uncounted.failed) + sum(map(self.counts_against, self.failures))

    def has_failed(self, pod: Pod) -> bool:
        """Whether the pod counts as failed. A terminating pod does, unless `podReplacementPolicy` is Failed."""
        phase = pod.status.phase
        return phase == "Failed" or (pod.is_deleting and phase != "Succeeded" and not self.waits_for_termination)

    def counts_against(self, pod: Pod) -> bool:
        return policy_match(pod, self.job).action != "Ignore"

    def index_of(self, pod: Pod) -> int | None:
        index = number_in(pod, INDEX)
        return index if index is not None and index < (self.job.spec.completions or 0) else None

    def has_valid_index(self, pod: Pod) -> bool:
        return not self.is_indexed or self.index_of(pod) is not None

    def by_index(self, pods: Iterable[Pod]) -> dict[int, Pod]:
        """The pods by completion index. Of pods that share an index, the last is kept."""
        return {index: pod for pod in pods if (index := self.index_of(pod)) is not None}

    def _count_indexes(self) -> None:
        spec, status = self.job.spec, self.job.status
        self.failed_indexes = Indexes.parse(status.failed_indexes, spec.completions or 0)
        completed = (index for index in self.by_index(self.successes) if index not in self.failed_indexes)
        self.completed_indexes = Indexes.parse(status.completed_indexes, spec.completions or 0) | Indexes.of(completed)
        if (limit := spec.backoff_limit_per_index) is None:
            return
        fatal = self.by_index(pod for pod in self.failures if self._ends_its_index(pod, limit))
        self.failed_indexes |= Indexes.of(index for index in fatal if index not in self.completed_indexes)
        taken = self.completed_indexes | self.failed_indexes | Indexes.of(self.by_index(self.active))
        in_order = sorted(self.failures, key=lambda pod: (sum(failures_before(pod)), finish_time(pod)))
        self.last_tries = {index: pod for index, pod in self.by_index(in_order).items() if index not in taken}

    def _ends_its_index(self, pod: Pod, limit: int) -> bool:
        action, (counted, _) = policy_match(pod, self.job).action, failures_before(pod)
        return action == "FailIndex" or (action != "Ignore" and counted >= limit)
