"""The LimitRanger plugin: applies a namespace's LimitRange defaults to containers, and enforces the bounds."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.quota_usage import pod_totals
from minikube_py.api.types.core_v1 import Container, LimitRange, LimitRangeItem, PersistentVolumeClaim, Pod
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.registry.admission import Attributes

_ANNOTATION = "kubernetes.io/limit-ranger"
_HANDLED = {
    (Pod.RESOURCE, "", "CREATE"),
    (Pod.RESOURCE, "resize", "UPDATE"),
    (PersistentVolumeClaim.RESOURCE, "", "CREATE"),
    (PersistentVolumeClaim.RESOURCE, "", "UPDATE"),
}

Amounts = Mapping[str, Quantity]


class LimitRanger(BuiltinPlugin):
    configured_by = LimitRange

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return (resource, subresource, operation) in _HANDLED

    async def mutate(self, attrs: Attributes) -> None:
        for item in (item for each in self._ranges(attrs) for item in each.spec.limits):
            if item.type == "Container" and isinstance(attrs.object, Pod):
                attrs.object = _with_defaults(attrs.object, item)

    async def validate(self, attrs: Attributes) -> None:
        for limit_range in self._ranges(attrs):
            found = (each for item in limit_range.spec.limits for each in _violations(attrs.object, item))
            if violations := list(dict.fromkeys(found)):
                raise attrs.forbidden(violations[0] if len(violations) == 1 else f"[{', '.join(violations)}]")

    def _ranges(self, attrs: Attributes) -> list[LimitRange]:
        ranges = self._registry.storage.find_all(LimitRange, attrs.ctx.request.namespace)
        # An object that is out of bounds must still be able to lose its finalizers.
        return [] if not ranges or (attrs.old and attrs.old.is_deleting) else sorted(ranges, key=lambda it: it.key)


def _with_defaults(pod: Pod, item: LimitRangeItem) -> Pod:
    notes: list[str] = []

    def filled(container: Container, role: str) -> Container:
        own = container.resources
        for word, defaults, given in (
            ("request", item.default_request, own.requests),
            ("limit", item.default, own.limits),
        ):
            if names := sorted(defaults.keys() - given.keys()):
                notes.append(f"{', '.join(names)} {word} for {role} {container.name}")
        resources = replace(own, requests=item.default_request | own.requests, limits=item.default | own.limits)
        return replace(container, resources=resources)

    spec = replace(
        pod.spec,
        containers=tuple(filled(each, "container") for each in pod.spec.containers),
        init_containers=tuple(filled(each, "init container") for each in pod.spec.init_containers),
    )
    if not notes:
        return pod
    annotations = pod.metadata.annotations | {_ANNOTATION: f"LimitRanger plugin set: {'; '.join(notes)}"}
    return with_metadata(replace(pod, spec=spec), annotations=annotations)


def _violations(obj: Pod | PersistentVolumeClaim, item: LimitRangeItem) -> Iterator[str]:
    if isinstance(obj, PersistentVolumeClaim):
        if item.type == "PersistentVolumeClaim":
            yield from _out_of_bounds("minimum", item, {"request": obj.spec.resources.requests})
            yield from _out_of_bounds("maximum", item, {"request": obj.spec.resources.requests})
    elif item.type == "Pod":
        yield from _compute_violations(item, pod_totals(obj.spec, "requests"), pod_totals(obj.spec, "limits"))
    elif item.type == "Container":
        for container in obj.spec.containers + obj.spec.init_containers:
            yield from _compute_violations(item, container.resources.requests, container.resources.limits)


def _compute_violations(item: LimitRangeItem, requests: Amounts, limits: Amounts) -> Iterator[str]:
    yield from _out_of_bounds("minimum", item, {"request": requests, "limit": limits})
    yield from _out_of_bounds("maximum", item, {"limit": limits, "request": requests})
    for name, most in sorted(item.max_limit_request_ratio.items()):
        rule = f"{name} max limit to request ratio per {item.type} is {most}"
        request, limit = (amounts[name].milli if name in amounts else 0 for amounts in (requests, limits))
        if not request or not limit:
            word = "limit" if request else "request"
            yield f"{rule}, but no {word} is specified or {word} is 0"
        elif limit * 1000 > most.milli * request:
            yield f"{rule}, but provided ratio is {limit / request:f}"


def _out_of_bounds(side: str, item: LimitRangeItem, given: Mapping[str, Amounts]) -> Iterator[str]:
    """Violations of the minimum or the maximum. The first entry of `given` must also be specified."""
    bounds, sign = (item.min, -1) if side == "minimum" else (item.max, 1)
    needed = next(iter(given))
    for name, bound in sorted(bounds.items()):
        rule = f"{side} {name} usage per {item.type} is {bound}"
        past = [word for word, has in given.items() if name in has and sign * (has[name].milli - bound.milli) > 0]
        if name not in given[needed]:
            yield f"{rule}.  No {needed} is specified"
        elif past:
            yield f"{rule}, but {past[0]} is {given[past[0]][name]}"
