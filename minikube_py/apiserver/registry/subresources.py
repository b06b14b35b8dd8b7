"""The two subresources that many kinds have: `status` and `scale`."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import fields, replace

from minikube_py.api.meta import names, validation
from minikube_py.api.meta.errors import Conflict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.autoscaling_v1 import Scale, ScaleSpec, ScaleStatus
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.encoding.tables import AGE, NAME, Column
from minikube_py.apiserver.registry.strategy import StoredSubresource, Strategy


class StatusSubresource(StoredSubresource):
    """Writes the status. As in Kubernetes it writes the metadata too, but for the fields in `keeps`."""

    name = "status"

    def __init__(self, *, keeps: tuple[str, ...] = (), has_defaults: bool = True) -> None:
        """Pass `has_defaults=False` if only the spec has defaults, since the spec that is sent is not kept."""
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

    def warnings(self, strategy: Strategy[Any], old: Any, new: Any) -> Iterable[str]:
        return strategy.status_warnings(new)


USERS_METADATA = ("labels", "annotations", "finalizers", "owner_references")
RESET_METADATA = (*USERS_METADATA, "deletion_timestamp", "self_link")
STATUS_ALONE = StatusSubresource(keeps=RESET_METADATA)
STATUS_WITHOUT_METADATA = StatusSubresource(
    keeps=(*RESET_METADATA, "deletion_grace_period_seconds", "generate_name", "uid")
)


class ScaleSubresource(StoredSubresource):
    """For a kind with `spec.replicas`, `spec.selector` and `status.replicas`."""

    name = "scale"
    type = Scale
    columns = (
        NAME._replace(format=""),
        Column[Scale]("Desired", lambda scale: scale.spec.replicas, "integer"),
        Column[Scale]("Available", lambda scale: scale.status.replicas, "integer"),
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

    def write(self, strategy: Strategy[Any], old: Any, sent: Scale) -> Any:
        validation.refuse(
            sent,
            validation.new_metadata(sent.metadata, names.dns_subdomain),
            validation.domain_finalizers(sent.metadata.finalizers),
            validation.non_negative("spec.replicas", sent.spec.replicas),
        )
        if sent.metadata.uid not in ("", old.metadata.uid):
            why = (
                f"Precondition failed: UID in precondition: {sent.metadata.uid}, UID in object meta: {old.metadata.uid}"
            )
            raise Conflict.of(
                replace(strategy.resource, plural=f"{strategy.resource.plural}/scale"), old.metadata.name, why
            )
        return replace(old, spec=replace(old.spec, replicas=sent.spec.replicas))

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        return {"spec": config["spec"]} if config.get("spec") else {}
