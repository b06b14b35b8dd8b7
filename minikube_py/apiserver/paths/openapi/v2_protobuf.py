"""A Swagger 2 document in the protobuf form that Go's clients ask for. Only the fields that mkp fills are declared."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.model import Json

MEDIA_TYPE = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"

# Each field is `name:number:type`, with `[]` before a type that is repeated. The numbers are those of `openapi.v2`.
_MESSAGES = {
    "Document": "swagger:1:string info:2:Info paths:8:Paths definitions:9:Schemas",
    "Info": "title:1:string version:2:string",
    "Any": "yaml:2:string",
    "NamedAny": "name:1:string value:2:Any",
    "Paths": "named:2:[]NamedPath",
    "NamedPath": "name:1:string value:2:Path",
    "Path": "get:2:Operation put:3:Operation post:4:Operation delete:5:Operation patch:8:Operation "
    "parameters:9:[]ParameterItem",
    "Operation": "operationId:5:string produces:6:[]string consumes:7:[]string parameters:8:[]ParameterItem "
    "responses:9:Responses extensions:13:[]NamedAny",
    "ParameterItem": "parameter:1:Parameter",
    "Parameter": "body:1:BodyParameter other:2:OtherParameter",
    "BodyParameter": "name:2:string in:3:string required:4:bool schema:5:Schema",
    "OtherParameter": "query:3:QueryParameter path:4:PathParameter",
    "QueryParameter": "required:1:bool in:2:string name:4:string type:6:string",
    "PathParameter": "required:1:bool in:2:string name:4:string type:5:string",
    "Responses": "named:1:[]NamedResponse",
    "NamedResponse": "name:1:string value:2:ResponseItem",
    "ResponseItem": "response:1:Response",
    "Response": "description:1:string schema:2:SchemaItem",
    "SchemaItem": "schema:1:Schema boolean:2:bool",
    "Schemas": "named:1:[]NamedSchema",
    "NamedSchema": "name:1:string value:2:Schema",
    "Types": "each:1:[]string",
    "Items": "each:1:[]Schema",
    "Schema": "ref:1:string format:2:string title:3:string description:4:string multipleOf:6:double maximum:7:double "
    "exclusiveMaximum:8:bool minimum:9:double exclusiveMinimum:10:bool maxLength:11:int64 minLength:12:int64 "
    "pattern:13:string maxItems:14:int64 minItems:15:int64 uniqueItems:16:bool maxProperties:17:int64 "
    "minProperties:18:int64 required:19:[]string enum:20:[]Any additionalProperties:21:SchemaItem type:22:Types "
    "items:23:Items properties:25:Schemas extensions:31:[]NamedAny",
}
_SCHEMA_FIELDS = {field.partition(":")[0] for field in _MESSAGES["Schema"].split()}
_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {
    "string": _Field.TYPE_STRING,
    "bool": _Field.TYPE_BOOL,
    "int64": _Field.TYPE_INT64,
    "double": _Field.TYPE_DOUBLE,
}
_DEEPEST_SCHEMA = 30  # The library refuses messages that are nested more than 100 deep, and a property takes three.


def serialized(swagger: Json) -> bytes:
    document = _document_class()(
        swagger=swagger["swagger"],
        info=swagger["info"],
        paths=_named({path: _path(item) for path, item in swagger["paths"].items()}),
        definitions=_named({name: _schema(each) for name, each in swagger["definitions"].items()}),
    )
    return bytes(document.SerializeToString())


@cache
def _document_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="swagger.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind in (each.split(":") for each in fields.split()):
            label = _Field.LABEL_REPEATED if kind.startswith("[]") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=int(number), label=label)
            if (kind := kind.removeprefix("[]")) in _SCALARS:
                field.type = _SCALARS[kind]
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Document"))


def _named(values: Json) -> Json:
    return {"named": [{"name": name, "value": value} for name, value in values.items()]}


def _any(value: Any) -> Json:
    return {"yaml": encode(value).decode()}  # JSON is YAML.


def _extensions(node: Json) -> list[Json]:
    return [{"name": name, "value": _any(value)} for name, value in node.items() if name.startswith("x-")]


def _path(item: Json) -> Json:
    operations = {method: _operation(each) for method, each in item.items() if method != "parameters"}
    return operations | {"parameters": list(map(_parameter, item["parameters"]))}


def _operation(operation: Json) -> Json:
    return {name: operation.get(name) for name in ("operationId", "produces", "consumes")} | {
        "parameters": list(map(_parameter, operation["parameters"])),
        "responses": _named({code: _response(each) for code, each in operation["responses"].items()}),
        "extensions": _extensions(operation),
    }


def _response(response: Json) -> Json:
    schema = {"schema": {"schema": _schema(response["schema"])}} if "schema" in response else {}
    return {"response": response | schema}


def _parameter(parameter: Json) -> Json:
    if parameter["in"] == "body":
        return {"parameter": {"body": parameter | {"schema": _schema(parameter["schema"])}}}
    return {"parameter": {"other": {parameter["in"]: parameter}}}


def _schema(node: Json, depth: int = 0) -> Json:
    if depth >= _DEEPEST_SCHEMA:
        return {}  # Any value.
    result = {key: value for key, value in node.items() if key in _SCHEMA_FIELDS}
    result |= {"ref": node.get("$ref"), "enum": list(map(_any, node.get("enum", ()))), "extensions": _extensions(node)}
    if "type" in node:
        result["type"] = {"each": [node["type"]]}
    if "items" in node:
        result["items"] = {"each": [_schema(node["items"], depth + 1)]}
    if "properties" in node:
        result["properties"] = _named({name: _schema(each, depth + 1) for name, each in node["properties"].items()})
    if isinstance(others := node.get("additionalProperties"), dict):
        result["additionalProperties"] = {"schema": _schema(others, depth + 1)}
    elif others is not None:
        result["additionalProperties"] = {"boolean": others}
    return result
