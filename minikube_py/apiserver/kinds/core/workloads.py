"""What the kinds that make pods from a template have in common."""

import re
from collections.abc import Callable, Sequence
from typing import Any, cast

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.model import IntOrString, Model
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import PodTemplateSpec
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.core.pods.feature_gates import template_without_gated_fields
from minikube_py.apiserver.kinds.core.pods.validation.spec import template_errors
from minikube_py.apiserver.kinds.core.pods.warnings import name_warnings, template_warnings
from minikube_py.apiserver.kinds.shared import by_json_name, count_errors
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

_NOT_A_PERCENTAGE = (
    "a valid percent string must be a numeric string followed by an ending '%' "
    "(e.g. '1%',  or '93%', regex used for validation is '[0-9]+%')"
)


class Workload(Strategy[ObjectT]):
    """The base strategy of the kinds that have a `spec.template`."""

    counts_generations = True
    names_its_pods = True

    def prepare_create(self, obj: ObjectT, ctx: RequestContext) -> ObjectT:
        return self.without_gated_fields(obj)

    def prepare_update(self, old: ObjectT, new: ObjectT) -> ObjectT:
        return self.without_gated_fields(new)

    def without_gated_fields(self, obj: ObjectT) -> ObjectT:
        spec = cast(Any, obj).spec
        template = spec.template and template_without_gated_fields(spec.template)
        return replace(obj, spec=replace(spec, template=template))

    def warnings(self, obj: Any) -> Sequence[str]:
        about_name = name_warnings(obj, "Pod names and hostnames") if self.names_its_pods else ()
        return (*about_name, *template_warnings(obj.spec.template, "spec.template"))


def selector_errors(selector: LabelSelector | None, kind: str) -> Errors:
    if selector is None:
        yield check.required("spec.selector")
    elif selector == LabelSelector():
        yield check.invalid("spec.selector", selector, f"empty selector is invalid for {kind}")
    yield from check.label_selector("spec.selector", selector)


def is_valid_selector(selector: LabelSelector | None) -> bool:
    return not any(check.label_selector("", selector))


def selection_errors(path: str, selector: Selector, template: PodTemplateSpec) -> Errors:
    if not selector.matches(labels := template.metadata.labels):
        yield check.invalid(f"{path}.metadata.labels", labels or None, "`selector` does not match template `labels`")


def long_running_pod_errors(template: PodTemplateSpec, kind: str) -> Errors:
    """Checks the template of a workload whose pods run indefinitely."""
    yield from check.one_of("spec.template.spec.restartPolicy", template.spec.restart_policy, ("Always",))
    if template.spec.active_deadline_seconds is not None:
        why = f"activeDeadlineSeconds in {kind} is not Supported"
        yield check.forbidden("spec.template.spec.activeDeadlineSeconds", why)


def replica_errors(selector: LabelSelector | None, template: PodTemplateSpec) -> Errors:
    """Checks the selector and the template of a Deployment or a ReplicaSet, which share their messages."""
    yield from selector_errors(selector, "deployment")
    if not is_valid_selector(selector):
        yield check.invalid("spec.selector", selector, "invalid label selector")
        return
    yield from selection_errors("spec.template", Selector.of(selector), template)
    yield from template_errors(template, "spec.template")
    yield from long_running_pod_errors(template, "ReplicaSet")


def replica_status_errors(status: Model, *own_counts: str, ready_path: str = "readyReplicas") -> Errors:
    """Checks a status's replica counts. `own_counts` names the kind's further counts."""
    values, parts = by_json_name(status), (*own_counts, "readyReplicas", "availableReplicas")
    yield from count_errors("status", status, "observedGeneration", "replicas", *parts)
    for part in parts:
        if values[part] > values["replicas"]:
            yield check.invalid(f"status.{part}", values[part], "cannot be greater than status.replicas")
    if (available := values["availableReplicas"]) > values["readyReplicas"]:
        yield check.invalid("status.availableReplicas", available, f"cannot be greater than {ready_path}")


def collision_errors(old: int | None, new: int | None) -> Errors:
    if old is not None and (new is None or new < old):
        yield check.invalid("status.collisionCount", new or 0, "cannot be decremented")


def int_or_percent(amount: IntOrString | None) -> int:
    """The number in `3` or in `"25%"`, and 0 for anything else."""
    if isinstance(amount, str):
        return int(found[1]) if (found := re.fullmatch("([0-9]{1,18})%?", amount)) else 0
    return amount or 0


def int_or_percent_errors(path: str, amount: IntOrString | None, *, may_exceed_all: bool = False) -> Errors:
    """Checks a number of pods, or a percentage of them."""
    if not isinstance(amount, str):
        yield from check.non_negative(path, amount)
    elif not re.fullmatch("[0-9]{1,18}%", amount):
        yield check.invalid(path, amount, _NOT_A_PERCENTAGE)
    elif int_or_percent(amount) > 100 and not may_exceed_all:
        yield check.invalid(path, amount, "must not be greater than 100%")


def template_columns(template_of: Callable[[Any], PodTemplateSpec]) -> tuple[Column[Any], ...]:
    def listing(field: str) -> Callable[[Any], str]:
        return lambda obj: ",".join(getattr(each, field) for each in template_of(obj).spec.containers)

    return Column("Containers", listing("name"), wide=True), Column("Images", listing("image"), wide=True)


def format_selector(selector: LabelSelector | None) -> str:
    return (selector and str(Selector.of(selector))) or NONE


TEMPLATE_COLUMNS = (
    *template_columns(lambda obj: obj.spec.template or PodTemplateSpec()),
    Column[Any]("Selector", lambda obj: format_selector(obj.spec.selector), wide=True),
)
REPLICA_COLUMNS = (
    Column[Any]("Desired", lambda obj: obj.spec.replicas, "integer"),
    Column[Any]("Current", lambda obj: obj.status.replicas, "integer"),
    Column[Any]("Ready", lambda obj: obj.status.ready_replicas, "integer"),
    AGE,
)
