"""StorageClasses and VolumeAttributesClasses."""

from collections.abc import Hashable, Mapping, Sequence

from msgspec.structs import replace

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.volumes import DEFAULT_CLASS_MARKS
from minikube_py.api.types.core_v1 import TopologySelectorTerm
from minikube_py.api.types.storage_v1 import StorageClass, VolumeAttributesClass
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import by_json_name, duplicates, indexed, present, repeats, required_name
from minikube_py.apiserver.kinds.shared.node_labels import node_label_warnings
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

constant_defaults(StorageClass, reclaim_policy="Delete", volume_binding_mode="Immediate")


def _marked_name(storage: StorageClass) -> str:
    is_default = "true" in map(storage.metadata.annotations.get, DEFAULT_CLASS_MARKS)
    return storage.metadata.name + (" (default)" if is_default else "")


class _SentEmpty(dict[str, str]):
    """Stands for `parameters: {}`. Kubernetes stores that as no parameters, and takes it for a change to them."""


class StorageClasses(Strategy[StorageClass]):
    type = StorageClass
    warns_on_every_update = True
    returns_deleted_object = True
    columns = (
        Column("Name", _marked_name, format="name"),
        Column("Provisioner", lambda storage: storage.provisioner),
        Column("ReclaimPolicy", lambda storage: storage.reclaim_policy),
        Column("VolumeBindingMode", lambda storage: storage.volume_binding_mode),
        Column("AllowVolumeExpansion", lambda storage: bool(storage.allow_volume_expansion)),
        AGE,
    )

    def decode(self, body: bytes, ctx: RequestContext) -> StorageClass:
        storage = super().decode(body, ctx)
        return replace(storage, parameters=_SentEmpty()) if parse(body).get("parameters") == {} else storage

    def encode(self, storage: StorageClass) -> bytes:
        return super().encode(replace(storage, parameters=dict(storage.parameters)))

    def validate(self, storage: StorageClass) -> Errors:
        yield from required_name("provisioner", storage.provisioner, _provisioner_name)
        yield from _parameter_errors(storage.parameters)
        yield from check.one_of("reclaimPolicy", storage.reclaim_policy or None, ("Delete", "Retain"))
        yield from check.one_of("volumeBindingMode", storage.volume_binding_mode, ("Immediate", "WaitForFirstConsumer"))
        seen: set[Hashable] = {frozenset()}  # Kubernetes takes an empty term for a repeated one.
        for at, term in indexed("allowedTopologies", storage.allowed_topologies):
            yield from _topology_errors(f"{at}.matchLabelExpressions", term)
            values = {each.key: frozenset(each.values) for each in term.match_label_expressions}
            if repeats(frozenset(values.items()), seen):
                yield check.duplicate(f"{at}.matchLabelExpressions", "")

    def validate_update(self, old: StorageClass, new: StorageClass) -> Errors:
        yield from _forbidden_updates(old, new, "parameters", "provisioner", "reclaimPolicy")
        yield from check.immutable("volumeBindingMode", old.volume_binding_mode, new.volume_binding_mode)

    def warnings(self, storage: StorageClass) -> Sequence[str]:
        return [
            warning
            for path, term in indexed("allowedTopologies", storage.allowed_topologies)
            for at, each in indexed(f"{path}.matchLabelExpressions", term.match_label_expressions)
            for warning in node_label_warnings(f"{at}.key", each.key)
        ]


class VolumeAttributesClasses(Strategy[VolumeAttributesClass]):
    type = VolumeAttributesClass
    returns_deleted_object = True
    columns = (Column("DriverName", lambda attributes: attributes.driver_name), AGE)

    def validate(self, attributes: VolumeAttributesClass) -> Errors:
        yield from required_name("driverName", attributes.driver_name, _provisioner_name)
        yield from present("parameters", attributes.parameters, "must contain at least one key/value pair")
        yield from _parameter_errors(attributes.parameters)

    def validate_update(self, old: VolumeAttributesClass, new: VolumeAttributesClass) -> Errors:
        return _forbidden_updates(old, new, "driverName", "parameters")


def _forbidden_updates(old: Object, new: Object, *fields: str) -> Errors:
    was, now = by_json_name(old), by_json_name(new)
    changed = (name for name in fields if was[name] != now[name] or isinstance(now[name], _SentEmpty))
    return [check.forbidden(name, f"updates to {name} are forbidden.") for name in changed]


def _provisioner_name(text: str) -> tuple[str, ...]:
    return names.qualified_name(text.lower())


def _parameter_errors(parameters: Mapping[str, str]) -> Errors:
    if len(parameters) > 512:
        yield check.too_long("parameters", 512)
    if "" in parameters:
        yield check.invalid("parameters", "", "field can not be empty.")
    if sum(len((key + value).encode()) for key, value in parameters.items()) > 256 * 1024:
        yield check.too_long("parameters", 256 * 1024)


def _topology_errors(path: str, term: TopologySelectorTerm) -> Errors:
    for at, each in indexed(path, term.match_label_expressions):
        yield from present(f"{at}.values", each.values)
        yield from duplicates(f"{at}.values", each.values)
        yield from check.spelling(f"{at}.key", each.key, names.qualified_name)
    yield from duplicates(path, (each.key for each in term.match_label_expressions), ".key")
