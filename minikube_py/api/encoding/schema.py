"""A kind's OpenAPI schema, in the form that decoding, strategic merge and server-side apply need."""

from __future__ import annotations

from functools import cache, cached_property
from pathlib import Path

import msgspec

from minikube_py.api.meta.model import Json


@cache
def builtin_schemas() -> dict[str, Json]:
    """The OpenAPI v3 schemas by name. Kubernetes' own have no descriptions."""
    from minikube_py.api.addons.schemas import addon_schemas

    generated = msgspec.json.decode(
        (Path(__file__).parents[1] / "types/schemas.json").read_bytes(), type=dict[str, Json]
    )
    return generated | addon_schemas(generated)


@cache
def schema_named(name: str) -> Schema:
    return Schema({"$ref": name})


class Schema:
    """One node of a schema. Children are built when first asked for, so recursive types are no trouble."""

    def __init__(self, source: Json) -> None:
        target = source.get("allOf", [source])[0].get("$ref", "").rpartition("/")[2]
        self.source: Json = builtin_schemas()[target] | source if target else source
        self.name: str = target.rpartition(".")[2]
        self.type: str = self.source.get("type", "")  # Empty if the value may have any type.

        # How a strategic merge patch treats it.
        self.patch_strategies: list[str] = self.source.get("x-kubernetes-patch-strategy", "").split(",")
        self.merge_key: str = self.source.get("x-kubernetes-patch-merge-key", "")

        # How apply treats it. A list is atomic, a set of scalars, or a map with `keys`.
        merged = ("map" if self.merge_key else "set") if "merge" in self.patch_strategies else "atomic"
        list_type = self.source.get("x-kubernetes-list-type", merged)
        self.keys: tuple[str, ...] = ()
        if list_type == "map":
            self.keys = tuple(sorted(self.source.get("x-kubernetes-list-map-keys", [self.merge_key])))
        self.merges_items: bool = self.type == "array" and list_type != "atomic"
        self.merges_fields: bool = (
            self.type in ("object", "")
            and self.source.get("x-kubernetes-map-type") != "atomic"
            and self.name not in ("RawExtension", "JSON")
        )

    @cached_property
    def fields(self) -> dict[str, Schema]:
        return {name: Schema(each) for name, each in self.source.get("properties", {}).items()}

    @cached_property
    def values(self) -> Schema | None:
        """The schema of entries that are not among `fields`, or None if there may be none."""
        if isinstance(extra := self.source.get("additionalProperties"), dict):
            return Schema(extra)
        is_opaque = self.name and "properties" not in self.source
        if extra or is_opaque or not self.type or self.source.get("x-kubernetes-preserve-unknown-fields"):
            return ANYTHING
        return None

    @cached_property
    def items(self) -> Schema:
        return Schema(self.source["items"]) if "items" in self.source else ANYTHING

    @cached_property
    def key_defaults(self) -> dict[str, object]:
        """What each of a list's `keys` counts as in an item that leaves it out."""
        return {key: self.items.child(key).source.get("default") for key in self.keys}

    def child(self, name: str) -> Schema:
        return self.fields.get(name) or self.values or ANYTHING


ANYTHING = Schema({})
