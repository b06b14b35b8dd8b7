"""Converts request bodies from Kubernetes' protobuf to JSON. kubectl and Helm send it with no fallback.

The protobuf library reads the wire, with messages built from a generated table. That table says how each field
shows in JSON: a `plain` one is always sent and its zero means absent, a `pointer` keeps its zero, the fields of an
`inline` one belong to its parent, and the rest are a `list` or a `map`.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.encoding.schema import builtin_schemas
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import Json

MAGIC = b"k8s\0"
_NO_ZERO = ("RawExtension", "IntOrString")  # Their `{}` and `""` are values like any other.


class Field(NamedTuple):
    number: int
    type: str  # A scalar's name, in lower case, or a message's.
    form: str


def to_json(body: bytes) -> bytes:
    from google.protobuf.message import DecodeError

    if not body.startswith(MAGIC):
        raise BadRequest("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]")
    try:
        envelope = _fields(message_class("pkg_runtime_Unknown").FromString(body[len(MAGIC) :]))
        identity = envelope.get("typeMeta", {})
        message = message_class(message_name(identity.get("apiVersion", ""), identity.get("kind", "")))
        return encode(identity | _fields(message.FromString(envelope.get("raw", b""))))
    except (DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise BadRequest(f"the request body is not a valid protobuf message: {error}") from None


def message_name(api_version: str, kind: str) -> str:
    if kind == "DeleteOptions":  # Sent in the version of whatever is being deleted.
        return "meta_v1_DeleteOptions"
    if (name := _messages_by_kind().get((api_version, kind), "")) not in table():
        raise BadRequest(f'no kind "{kind}" is registered for version "{api_version}" in protobuf')
    return name


@cache
def table() -> dict[str, dict[str, Field]]:
    """Each message's fields, by their JSON names."""
    data = files("minikube_py.api.types").joinpath("protobuf.json").read_bytes()
    return msgspec.json.decode(data, type=dict[str, dict[str, Field]])


@cache
def message_class(name: str) -> Any:
    """A message's class. Fields are named by number, as `f1`. Maps are lists and text is bytes, as on the wire."""
    from google.protobuf.message_factory import GetMessageClass

    return GetMessageClass(_descriptors().message_types_by_name[name])


@cache
def _descriptors() -> Any:
    from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
    from google.protobuf.descriptor_pool import DescriptorPool

    mapped = {field.type for fields in table().values() for field in fields.values() if field.form == "map"}
    entries = {
        f"Entry_{each}": {"key": Field(1, "string", "plain"), "value": Field(2, each, "plain")} for each in mapped
    }
    file = FileDescriptorProto(name="kubernetes.proto", syntax="proto3")
    for name, fields in (table() | entries).items():
        message = file.message_type.add(name=name)
        for number, kind, form in fields.values():
            field = message.field.add(name=f"f{number}", number=number)
            field.label = field.LABEL_REPEATED if form in ("list", "map") else field.LABEL_OPTIONAL
            if form == "map" or kind in table():
                field.type, field.type_name = field.TYPE_MESSAGE, f".Entry_{kind}" if form == "map" else f".{kind}"
            else:  # Go lets any bytes into a string.
                field.type = getattr(FieldDescriptorProto, f"TYPE_{'BYTES' if kind == 'string' else kind.upper()}")
                # Go sends every plain field. The library skips the zeros, except in a field with a `oneof` of its own.
                if form == "pointer" or name.endswith("Time"):
                    field.oneof_index = len(message.oneof_decl)
                    message.oneof_decl.add(name=f"has_f{number}")
    return DescriptorPool().AddSerializedFile(file.SerializeToString())


@cache
def _messages_by_kind() -> dict[tuple[str, str], str]:
    return {
        (f"{each['group']}/{each['version']}".lstrip("/"), each["kind"]): "_".join(name.split(".")[-3:])
        for name, schema in builtin_schemas().items()
        for each in schema.get("x-kubernetes-group-version-kind", ())
    }


@cache
def _by_number(message: str) -> dict[int, tuple[str, str, str]]:
    return {field.number: (name, field.type, field.form) for name, field in table()[message].items()}


def _fields(message: Any) -> Json:
    known = _by_number(message.DESCRIPTOR.name)
    found: Json = {}
    for descriptor, sent in message.ListFields():
        name, kind, form = known[descriptor.number]
        if kind == "string" and form in ("plain", "pointer"):
            found[name] = _text(sent)
        elif form == "inline":
            found |= _fields(sent)
        elif form == "list":
            found[name] = [_value(each, kind) for each in sent]
        elif form == "map":
            found[name] = {_text(entry.f1): _value(entry.f2, kind) for entry in sent}
        elif (value := _value(sent, kind)) is not None and (value or form == "pointer" or kind.endswith(_NO_ZERO)):
            found[name] = value
    return found


_text = partial(bytes.decode, errors="replace")


def _value(sent: Any, kind: str) -> Any:
    if kind == "string":
        return _text(sent)
    if kind.islower():
        return sent
    own_form = _OWN_FORMS.get(kind.rpartition("_")[2])
    return own_form(sent) if own_form else _fields(sent)


def _time(sent: Any) -> str | None:
    if not sent.ListFields():
        return None
    moment = datetime(1970, 1, 1) + timedelta(seconds=sent.f1, microseconds=sent.f2 // 1000)
    return None if moment == datetime.min else moment.isoformat(timespec="microseconds") + "Z"


def _embedded_json(sent: Any) -> Any:
    return parse(sent.f1) if sent.f1 else None


def _one_of(*names: str, otherwise: Any = None) -> Callable[[Any], Any]:
    """A converter for a message whose JSON is just one of its fields: the first that is set."""

    def pick(sent: Any) -> Any:
        found = _fields(sent)
        return next((found[name] for name in names if name in found), otherwise)

    return pick


_OWN_FORMS: dict[str, Callable[[Any], Any]] = {
    "Time": lambda sent: (text := _time(sent)) and text[:19] + "Z",
    "MicroTime": _time,
    "Quantity": _one_of("string", otherwise="0"),
    "IntOrString": lambda sent: _text(sent.f3) if sent.f1 else sent.f2,
    "RawExtension": _embedded_json,
    "FieldsV1": _embedded_json,
    "JSON": _embedded_json,
    "JSONSchemaPropsOrArray": _one_of("jSONSchemas", "schema"),
    "JSONSchemaPropsOrBool": _one_of("schema", "allows", otherwise=False),
    "JSONSchemaPropsOrStringArray": _one_of("property", "schema"),
    "ExtraValue": _one_of("items", otherwise=()),
    "Verbs": _one_of("items", otherwise=()),
}
