"""Schemas as protobuf messages, the only object types that the checker knows."""

from collections.abc import Collection
from typing import Any

from google.protobuf import duration_pb2, struct_pb2, timestamp_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import DescriptorPool

from minikube_py.api.cel.schemas import kind_of, property_name, property_schema
from minikube_py.api.encoding.schema import ANYTHING, Schema

_IMPORTS = (duration_pb2.DESCRIPTOR, struct_pb2.DESCRIPTOR, timestamp_pb2.DESCRIPTOR)
_SCALARS = {
    "bool": Field.TYPE_BOOL,
    "bytes": Field.TYPE_BYTES,
    "double": Field.TYPE_DOUBLE,
    "int": Field.TYPE_INT64,
    "string": Field.TYPE_STRING,
}
# Protobuf has no list of lists or map of lists, so the items of the inner one are dynamic.
_WELL_KNOWN = {"duration": "Duration", "timestamp": "Timestamp", "dyn": "Value", "list": "ListValue", "map": "Struct"}


class Messages:
    """Builds a message type per schema, with only the fields that the expression mentions, to keep it cheap."""

    def __init__(self, identifiers: Collection[str]) -> None:
        self._properties = {each: property_name(each) for each in sorted(identifiers)}
        self._file = FileDescriptorProto(name="schema.proto", package="schema", dependency=[f.name for f in _IMPORTS])
        self._names: dict[str | Schema, str] = {}

    def type_of(self, schema: Schema) -> str:
        match kind := kind_of(schema):
            case "list":
                return f"list<{self.type_of(schema.items)}>"
            case "map":
                return f"map<string,{self.type_of(schema.values or ANYTHING)}>"
            case "object":
                return self._message(schema)
        return kind

    def pool(self) -> Any:
        pool = DescriptorPool()
        for each in _IMPORTS:
            pool.AddSerializedFile(each.serialized_pb)
        pool.AddSerializedFile(self._file.SerializeToString())
        return pool

    def _message(self, schema: Schema) -> str:
        key = schema.name or schema
        if key not in self._names:
            message = self._file.message_type.add(name=f"Object{len(self._names)}")
            self._names[key] = f"schema.{message.name}"
            for identifier, name in self._properties.items():
                if part := property_schema(schema, name):
                    self._add_field(message, identifier, part)
        return self._names[key]

    def _add_field(self, message: DescriptorProto, name: str, schema: Schema) -> None:
        number = len(message.field) + 1
        field = message.field.add(name=name, json_name=name, number=number, label=Field.LABEL_REPEATED)
        match kind_of(schema):
            case "list":
                self._set_type(field, schema.items)
            case "map":
                entry = message.nested_type.add(name=f"{_camel_case(name)}Entry")
                entry.options.map_entry = True
                entry.field.add(name="key", number=1, label=Field.LABEL_OPTIONAL, type=Field.TYPE_STRING)
                value = entry.field.add(name="value", number=2, label=Field.LABEL_OPTIONAL)
                self._set_type(value, schema.values or ANYTHING)
                field.type, field.type_name = Field.TYPE_MESSAGE, f".schema.{message.name}.{entry.name}"
            case _:
                field.label = Field.LABEL_OPTIONAL
                self._set_type(field, schema)

    def _set_type(self, field: Field, schema: Schema) -> None:
        kind = kind_of(schema)
        field.type = _SCALARS.get(kind, Field.TYPE_MESSAGE)
        if kind == "object":
            field.type_name = f".{self._message(schema)}"
        elif kind in _WELL_KNOWN:
            field.type_name = f".google.protobuf.{_WELL_KNOWN[kind]}"


def _camel_case(name: str) -> str:
    """The name that protobuf requires for a map's entry type."""
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))
