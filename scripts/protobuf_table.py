"""The table behind protobuf request bodies: for each message, each field's JSON name, number, type and form."""

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from scripts.api_facts import Facts, is_pointer, proto_name, spelling

ENVELOPE = "k8s.io.apimachinery.pkg.runtime.Unknown"

Row = dict[str, tuple[int, str, str]]


def protobuf_table(facts: Facts) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    properties = {proto_name(name): list(schema.get("properties", ())) for name, schema in facts.schemas.items()}

    def add(message: str, json_names: list[str]) -> str:
        """Adds a message's row and returns its name. A message with custom JSON keeps protobuf's field names."""
        if (short := "_".join(message.split(".")[-3:])) in rows:
            return short
        row = rows[short] = {}
        names = {spelling(name): name for name in json_names}
        entries = {f".{message}.{each.name}": each for each in facts.messages[message].nested_type}
        for field in facts.messages[message].field:
            name = names.get(spelling(field.name), field.name)
            if names and name not in json_names:
                row[name] = (field.number, add(field.type_name[1:], json_names), "inline")
            elif entry := entries.get(field.type_name):
                row[name] = (field.number, type_of(entry.field[1]), "map")
            elif field.label == field.LABEL_REPEATED:
                row[name] = (field.number, type_of(field), "list")
            else:
                row[name] = (field.number, type_of(field), "pointer" if is_pointer(field) else "plain")
        return short

    def type_of(field: FieldDescriptorProto) -> str:
        if message := field.type_name[1:]:
            return add(message, properties.get(message, []))
        return FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()

    for name, schema in facts.schemas.items():
        is_list = "items" in schema.get("properties", ()) and name.endswith("List")
        if "x-kubernetes-group-version-kind" in schema and not is_list:
            add(proto_name(name), properties[proto_name(name)])
    add(ENVELOPE, [])
    return dict(sorted(rows.items()))
