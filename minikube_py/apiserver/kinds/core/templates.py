"""The core kinds that hold a pod template: PodTemplates and ReplicationControllers."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import PodTemplate, ReplicationController
from minikube_py.apiserver.encoding.tables import Column, format_labels
from minikube_py.apiserver.kinds.core import workloads
from minikube_py.apiserver.kinds.core.pods.feature_gates import template_without_gated_fields
from minikube_py.apiserver.kinds.core.pods.validation.spec import template_errors
from minikube_py.apiserver.kinds.core.pods.warnings import template_warnings
from minikube_py.apiserver.kinds.shared import count_errors, present
from minikube_py.apiserver.registry.defaults import defaults_for, fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import ScaleSubresource, StatusSubresource


class PodTemplates(Strategy[PodTemplate]):
    type = PodTemplate
    columns = (
        *(column._replace(wide=False) for column in workloads.template_columns(lambda each: each.template)),
        Column("Pod Labels", lambda each: format_labels(each.template.metadata.labels)),
    )
    counts_generations = True
    returns_deleted_object = True

    def prepare_create(self, obj: PodTemplate, ctx: RequestContext) -> PodTemplate:
        return replace(obj, template=template_without_gated_fields(obj.template))

    def prepare_update(self, old: PodTemplate, new: PodTemplate) -> PodTemplate:
        return replace(new, template=template_without_gated_fields(new.template))

    def is_new_generation(self, old: PodTemplate, new: PodTemplate) -> bool:
        return not equivalent(old.template, new.template)

    def validate(self, obj: PodTemplate) -> Errors:
        return template_errors(obj.template, "template")

    def warnings(self, obj: PodTemplate) -> Sequence[str]:
        return template_warnings(obj.template, "template")


@defaults_for(ReplicationController)
def _replication_controller(controller: ReplicationController) -> ReplicationController:
    labels = controller.spec.template.metadata.labels if controller.spec.template else {}
    spec = fill(controller.spec, replicas=1, selector=labels)
    return replace(controller, metadata=fill(controller.metadata, labels=labels), spec=spec)


class ReplicationControllers(workloads.Workload[ReplicationController]):
    type = ReplicationController
    subresources = (StatusSubresource(), ScaleSubresource())
    columns = (*workloads.REPLICA_COLUMNS, *workloads.TEMPLATE_COLUMNS)
    selectable_fields = {"status.replicas": lambda each: str(each.status.replicas)}
    default_propagation = "Orphan"

    def validate(self, controller: ReplicationController) -> Errors:
        spec = controller.spec
        yield from count_errors("spec", spec, "minReadySeconds", "replicas")
        yield from present("spec.selector", spec.selector)
        if spec.template is None:
            yield check.required("spec.template")
            return
        yield from workloads.selection_errors("spec.template", Selector.of(spec.selector), spec.template)
        yield from template_errors(spec.template, "spec.template")
        yield from workloads.long_running_pod_errors(spec.template, "ReplicationController")

    def update_warnings(self, old: ReplicationController, new: ReplicationController) -> Sequence[str]:
        return self.warnings(old) if self.is_new_generation(old, new) else ()  # Kubernetes mixes the two up.

    def validate_status(self, old: ReplicationController, new: ReplicationController) -> Errors:
        return workloads.replica_status_errors(new.status, "fullyLabeledReplicas")
