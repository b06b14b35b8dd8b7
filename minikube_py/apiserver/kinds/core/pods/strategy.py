"""Pods."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.pods import is_finished, qos_class
from minikube_py.api.types.core_v1 import Pod, PodCondition, PodStatus
from minikube_py.apiserver.kinds.core.binding import Bind
from minikube_py.apiserver.kinds.core.pods.columns import COLUMNS
from minikube_py.apiserver.kinds.core.pods.creation import with_app_armor_fields, with_label_keys_merged
from minikube_py.apiserver.kinds.core.pods.defaults import with_pod_defaults
from minikube_py.apiserver.kinds.core.pods.eviction import Evict
from minikube_py.apiserver.kinds.core.pods.exec import Attach, Exec
from minikube_py.apiserver.kinds.core.pods.feature_gates import without_gated_fields
from minikube_py.apiserver.kinds.core.pods.log import Log
from minikube_py.apiserver.kinds.core.pods.port_forward import PortForward
from minikube_py.apiserver.kinds.core.pods.subresources import EphemeralContainers, PodStatusSubresource, Resize
from minikube_py.apiserver.kinds.core.pods.validation.annotations import changed_annotation_errors
from minikube_py.apiserver.kinds.core.pods.validation.spec import new_pod_errors, pod_errors
from minikube_py.apiserver.kinds.core.pods.validation.status import status_errors
from minikube_py.apiserver.kinds.core.pods.validation.updates import changed_spec_errors
from minikube_py.apiserver.kinds.core.pods.warnings import (
    app_armor_warnings,
    name_warnings,
    pod_warnings,
    status_warnings,
)
from minikube_py.apiserver.kinds.core.proxy import PodProxy
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

_GATED = PodCondition(
    type="PodScheduled",
    status="False",
    reason="SchedulingGated",
    message="Scheduling is blocked due to non-empty scheduling gates",
)
_qos_class = memoized_by_value(qos_class)


class Pods(Strategy[Pod]):
    type = Pod
    subresources = (
        PodStatusSubresource(),
        Bind(),
        Evict(),
        EphemeralContainers(),
        Resize(),
        Log(),
        Exec(),
        Attach(),
        PortForward(),
        PodProxy(),
    )
    columns = COLUMNS
    selectable_fields = {
        "spec.nodeName": lambda pod: pod.spec.node_name,
        "spec.restartPolicy": lambda pod: pod.spec.restart_policy,
        "spec.schedulerName": lambda pod: pod.spec.scheduler_name,
        "spec.serviceAccountName": lambda pod: pod.spec.service_account_name,
        "spec.hostNetwork": lambda pod: "true" if pod.spec.host_network else "false",
        "status.phase": lambda pod: pod.status.phase,
        "status.podIP": lambda pod: pod.status.pod_ip,
        "status.nominatedNodeName": lambda pod: pod.status.nominated_node_name,
    }
    counts_generations = True
    returns_deleted_object = True

    def default(self, pod: Pod) -> Pod:
        return replace(pod, spec=with_pod_defaults(pod.spec))

    def status_on_create(self, pod: Pod) -> PodStatus:
        gated = (
            (replace(_GATED, last_transition_time=pod.metadata.creation_timestamp),)
            if pod.spec.scheduling_gates
            else ()
        )
        return PodStatus(phase="Pending", conditions=gated, qos_class=pod.status.qos_class or _qos_class(pod.spec))

    def prepare_create(self, pod: Pod, ctx: RequestContext) -> Pod:
        ctx.warnings += app_armor_warnings(pod)
        spec = with_label_keys_merged(without_gated_fields(pod.spec), pod.metadata.labels)
        return replace(pod, spec=with_app_armor_fields(spec, pod.metadata.annotations))

    def prepare_update(self, old: Pod, new: Pod) -> Pod:
        return new if new.spec == old.spec else replace(new, spec=without_gated_fields(new.spec))

    def validate(self, pod: Pod) -> Errors:
        return pod_errors(pod)

    def validate_create(self, pod: Pod) -> Errors:
        return new_pod_errors(pod)

    def validate_update(self, old: Pod, new: Pod) -> Errors:
        yield from changed_annotation_errors(old.metadata.annotations, new.metadata.annotations)
        yield from changed_spec_errors(old.spec, new.spec)

    def validate_status(self, old: Pod, new: Pod) -> Errors:
        return status_errors(old, new)

    def warnings(self, pod: Pod) -> Sequence[str]:
        return (*name_warnings(pod, "the Pod's hostname"), *pod_warnings(pod)) if pod.metadata.generation == 1 else ()

    def status_warnings(self, pod: Pod) -> Iterable[str]:
        return status_warnings(pod)

    def grace_period(self, pod: Pod, requested: int | None) -> int:
        if not pod.spec.node_name or is_finished(pod):
            return 0  # Nothing is running, so there is nothing to wait for.
        return pod.spec.termination_grace_period_seconds or 0 if requested is None else requested
