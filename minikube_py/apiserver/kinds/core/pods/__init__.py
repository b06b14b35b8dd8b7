"""Pods."""

from msgspec.structs import replace

from minikube_py.api.pods import is_finished, qos_class
from minikube_py.api.types.core_v1 import Pod, PodStatus
from minikube_py.apiserver.endpoints import Status
from minikube_py.apiserver.kinds.core.binding import Bind
from minikube_py.apiserver.kinds.core.pods.defaults import with_pod_defaults
from minikube_py.apiserver.strategy import Strategy


class Pods(Strategy[Pod]):
    type = Pod
    subresources = (Status(keeps=("owner_references", "deletion_timestamp")), Bind())
    counts_generations = True
    returns_deleted_object = True

    def default(self, pod: Pod) -> Pod:
        return replace(pod, spec=with_pod_defaults(pod.spec))

    def status_on_create(self, pod: Pod) -> PodStatus:
        return PodStatus(phase="Pending", qos_class=qos_class(pod.spec))

    def grace_period(self, pod: Pod, requested: int | None) -> int:
        if not pod.spec.node_name or is_finished(pod):
            return 0  # Nothing is running, so there is nothing to wait for.
        return pod.spec.termination_grace_period_seconds or 0 if requested is None else requested
