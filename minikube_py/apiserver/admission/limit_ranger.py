"""Gives containers the defaults of their namespace's LimitRanges, and holds pods and claims to their bounds."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.quota_usage import pod_totals
from minikube_py.api.types.core_v1 import Container, LimitRange, LimitRangeItem, PersistentVolumeClaim, Pod
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry

_ANNOTATION = "kubernetes.io/limit-ranger"
_HANDLED = {
    (Pod.RESOURCE, "", "CREATE"),
    (Pod.RESOURCE, "resize", "UPDATE"),
    (PersistentVolumeClaim.RESOURCE, "", "CREATE"),
    (PersistentVolumeClaim.RESOURCE, "", "UPDATE"),
}

Amounts = Mapping[str, Quantity]


class LimitRanger(Plugin):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return (resource, subresource, operation) in _HANDLED

    async def mutate(self, attrs: Attributes) -> None:
        for item in (item for each in self._ranges(attrs) for item in each.spec.limits):
            if item.type == "Container" and isinstance(attrs.object, Pod):
                attrs.object = _with_defaults(attrs.object, item)

    async def validate(self, attrs: Attributes) -> None:
        for limit_range in self._ranges(attrs):
            found = (each for item in limit_range.spec.limits for each in _breaches(attrs.object, item))
            if breaches := list(dict.fromkeys(found)):
                raise attrs.forbidden(breaches[0] if len(breaches) == 1 else f"[{', '.join(breaches)}]")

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


def _breaches(obj: Pod | PersistentVolumeClaim, item: LimitRangeItem) -> Iterator[str]:
    if isinstance(obj, PersistentVolumeClaim):
        if item.type == "PersistentVolumeClaim":
            yield from _past("minimum", item, {"request": obj.spec.resources.requests})
            yield from _past("maximum", item, {"request": obj.spec.resources.requests})
    elif item.type == "Pod":
        yield from _compute_breaches(item, pod_totals(obj.spec, "requests"), pod_totals(obj.spec, "limits"))
    elif item.type == "Container":
        for container in obj.spec.containers + obj.spec.init_containers:
            yield from _compute_breaches(item, container.resources.requests, container.resources.limits)


def _compute_breaches(item: LimitRangeItem, requests: Amounts, limits: Amounts) -> Iterator[str]:
    yield from _past("minimum", item, {"request": requests, "limit": limits})
    yield from _past("maximum", item, {"limit": limits, "request": requests})
    for name, most in sorted(item.max_limit_request_ratio.items()):
        rule = f"{name} max limit to request ratio per {item.type} is {most}"
        request, limit = (amounts[name].milli if name in amounts else 0 for amounts in (requests, limits))
        if not request or not limit:
            word = "limit" if request else "request"
            yield f"{rule}, but no {word} is specified or {word} is 0"
        elif limit * 1000 > most.milli * request:
            yield f"{rule}, but provided ratio is {limit / request:f}"


def _past(side: str, item: LimitRangeItem, given: Mapping[str, Amounts]) -> Iterator[str]:
    """Of the amounts that are `given`, the first must be there, and all must be within the bound."""
    bounds, sign = (item.min, -1) if side == "minimum" else (item.max, 1)
    needed = next(iter(given))
    for name, bound in sorted(bounds.items()):
        rule = f"{side} {name} usage per {item.type} is {bound}"
        past = [word for word, has in given.items() if name in has and sign * (has[name].milli - bound.milli) > 0]
        if name not in given[needed]:
            yield f"{rule}.  No {needed} is specified"
        elif past:
            yield f"{rule}, but {past[0]} is {given[past[0]][name]}"
