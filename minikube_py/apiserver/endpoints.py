"""The addresses under a resource: the object itself, and subresources such as `status` and `scale`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import fields, replace

from minikube_py.api.fields import Json
from minikube_py.api.messages import Response
from minikube_py.api.objects import Object, with_metadata
from minikube_py.api.selectors import Selector
from minikube_py.api.types.autoscaling_v1 import Scale, ScaleSpec, ScaleStatus
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver import bodies, validation
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.tables import AGE, NAME, Column
from minikube_py.apiserver.validation import Errors, gathered

if TYPE_CHECKING:
    from minikube_py.apiserver.registry import Registry
    from minikube_py.apiserver.strategy import Strategy


class Endpoint(ABC):
    name: str
    verbs: tuple[str, ...]
    type: type[Object] | None = None  # What it takes and gives, if that is not the resource's own kind.
    kind = ""  # For discovery, of one that takes its options from the query and has no `type`.

    @abstractmethod
    async def serve(self, registry: Registry, call: Call) -> Response: ...


class View(Endpoint):
    """A way to read a stored object and to write some part of it. Get, update and patch come with it."""

    verbs: tuple[str, ...] = ("get", "patch", "update")
    columns: Sequence[Column[Any]] = ()  # Of a view that has its own `type`.

    async def serve(self, registry: Registry, call: Call) -> Response:
        return await registry.verbs[call.request.verb](call, self)

    def read(self, obj: Any) -> Object:
        """What a client sees. A view that overrides this sets `type` too."""
        return obj  # type: ignore[no-any-return]

    def decode(self, body: bytes, call: Call) -> Any:
        if self.type is not None:
            return bodies.decode(self.type, body, call)
        return self.default(call.strategy, call.strategy.decode(body, call))

    def default(self, strategy: Strategy[Any], sent: Any) -> Any:
        return strategy.default(sent)

    @abstractmethod
    def write(self, strategy: Strategy[Any], old: Any, sent: Any) -> Any:
        """The whole object, with only this view's part taken from what was sent."""

    @abstractmethod
    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        """The part of an applied configuration that this view may own."""

    def prepare(self, strategy: Strategy[Any], old: Any, new: Any) -> Any:
        new = strategy.prepare_update(old, new)
        if strategy.counts_generations and strategy.is_new_generation(old, new):
            return with_metadata(new, generation=old.metadata.generation + 1)
        return new

    def validate(self, strategy: Strategy[Any], old: Any, new: Any) -> Errors:
        return gathered(strategy.validate(new), strategy.validate_update(old, new))


class Whole(View):
    name = ""

    def __init__(self, *, without: tuple[str, ...] = ()) -> None:
        everything = ("create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")
        self.verbs = tuple(verb for verb in everything if verb not in without)

    def write(self, strategy: Strategy[Any], old: Any, sent: Any) -> Any:
        return replace(sent, status=old.status) if strategy.has_status else sent

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        return {key: value for key, value in config.items() if not (key == "status" and strategy.has_status)}


class Status(View):
    """Writes the status. As in Kubernetes it writes the metadata too, but for the fields in `keeps`."""

    name = "status"

    def __init__(self, *, keeps: tuple[str, ...] = (), has_defaults: bool = True) -> None:
        """Only those of the status and the metadata count, since the spec that is sent is not kept."""
        self._keeps = keeps
        self._has_defaults = has_defaults

    def default(self, strategy: Strategy[Any], sent: Any) -> Any:
        return strategy.default(sent) if self._has_defaults else sent

    def write(self, strategy: Strategy[Any], old: Any, sent: Any) -> Any:
        kept = {name: getattr(old.metadata, name) for name in self._keeps}
        return replace(old, status=sent.status, metadata=replace(sent.metadata, **kept))

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        kept = {each.encode_name for each in fields(ObjectMeta) if each.name in self._keeps}
        metadata = {"metadata": {key: value for key, value in config["metadata"].items() if key not in kept}}
        return {key: value for key, value in config.items() if key in ("apiVersion", "kind", "status")} | metadata

    def prepare(self, strategy: Strategy[Any], old: Any, new: Any) -> Any:
        return new

    def validate(self, strategy: Strategy[Any], old: Any, new: Any) -> Errors:
        return strategy.validate_status(old, new)


STATUS_ALONE = Status(keeps=("labels", "annotations", "finalizers", "owner_references"))


class Scaling(View):
    """For a kind with `spec.replicas`, `spec.selector` and `status.replicas`."""

    name = "scale"
    type = Scale
    columns = (
        NAME._replace(format=""),
        Column[Scale]("Desired", lambda scale, now: scale.spec.replicas, "integer"),
        Column[Scale]("Available", lambda scale, now: scale.status.replicas, "integer"),
        AGE,
    )

    def read(self, obj: Any) -> Scale:
        meta, (spec, status) = obj.metadata, self.counts(obj)
        return Scale(
            metadata=ObjectMeta(
                name=meta.name,
                namespace=meta.namespace,
                uid=meta.uid,
                resource_version=meta.resource_version,
                creation_timestamp=meta.creation_timestamp,
            ),
            spec=spec,
            status=status,
        )

    def counts(self, obj: Any) -> tuple[ScaleSpec, ScaleStatus]:
        selector = str(Selector.of(obj.spec.selector))
        return ScaleSpec(replicas=obj.spec.replicas or 0), ScaleStatus(replicas=obj.status.replicas, selector=selector)

    def decode(self, body: bytes, call: Call) -> Scale:
        scale = bodies.decode(Scale, body, call)
        validation.refuse(scale, validation.non_negative("spec.replicas", scale.spec.replicas))
        return scale

    def write(self, strategy: Strategy[Any], old: Any, sent: Scale) -> Any:
        return replace(old, spec=replace(old.spec, replicas=sent.spec.replicas))

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        return {"spec": config["spec"]} if "spec" in config else {}
