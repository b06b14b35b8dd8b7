"""The in-memory form of a custom object, like Kubernetes' `Unstructured`."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, parse, strict_decoder, to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import HEADER, Object
from minikube_py.api.types.meta_v1 import ObjectMeta

_NULL = Raw(b"null")


class CustomObject(Object, frozen=True, kw_only=True):
    """Typed metadata, and the rest as JSON. Encode it with `to_json`: `codec.encode` would expose these fields."""

    content: Json = {}  # Every field but apiVersion, kind, metadata and status.
    status: Any = None  # None if there is none, and `_NULL` for a null.

    @classmethod
    def of(cls, document: Json, metadata: ObjectMeta) -> "CustomObject":
        return cls(
            kind=document["kind"],
            api_version=document.get("apiVersion") or "",
            metadata=metadata,
            content={name: value for name, value in document.items() if name not in HEADER and name != "status"},
            status=_NULL if document.get("status", "") is None else document.get("status"),
        )

    @property
    def body(self) -> Json:
        """Every field but apiVersion, kind and metadata."""
        if self.status is None:
            return self.content
        return self.content | {"status": None if self.status is _NULL else self.status}

    def copy_of_body(self) -> Json:
        copy: Json = to_dict(self.body)
        return copy

    def with_body(self, body: Json) -> "CustomObject":
        return self.of(body | {"apiVersion": self.api_version, "kind": self.kind}, self.metadata)

    @property
    def document(self) -> Json:
        """The whole object without managedFields, as schemas, CEL rules and columns see it."""
        metadata = to_dict(replace(self.metadata, managed_fields=()))
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata} | self.body

    def to_json(self) -> bytes:
        rest = b"," + encode(body)[1:] if (body := self.body) else b"}"
        return json_prefix(self.kind, self.api_version) + encode(self.metadata) + rest


class _Stored(Struct):
    metadata: ObjectMeta


def parsed(stored: bytes) -> CustomObject:
    return CustomObject.of(parse(stored), strict_decoder(_Stored)(stored).metadata)


def json_prefix(kind: str, api_version: str) -> bytes:
    """The first bytes of an object's JSON. Storage relies on this order of fields."""
    return b'{"kind":%s,"apiVersion":%s,"metadata":' % (encode(kind), encode(api_version))


def value_at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value
