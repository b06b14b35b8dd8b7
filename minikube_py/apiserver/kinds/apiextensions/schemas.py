"""The schemas within a CRD. The code that validates them is imported only for the first CRD."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import ValidationError
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, parse, strict_decoder, to_dict
from minikube_py.api.encoding.conform import conform, json_type
from minikube_py.api.encoding.schema import schema_named
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apiextensions_v1 import CustomResourceValidation, JSONSchemaProps
from minikube_py.apiserver.encoding.decoding import parse_object
from minikube_py.apiserver.kinds.apiextensions.versions import Version, distinct_parts

_PROPS = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps"


def with_tidy_schema(version: Version) -> Version:
    """`items` and `additionalProperties` have no one type, so decoding the definition left them unread."""
    if version.schema is None or version.schema.open_api_v3_schema is None:
        return version
    return replace(version, schema=_tidy_root(encode(version.schema.open_api_v3_schema)))


@lru_cache(maxsize=256)
def _tidy_root(source: bytes) -> CustomResourceValidation:
    _tidy_within(schema := parse(source))
    return CustomResourceValidation(open_api_v3_schema=strict_decoder(JSONSchemaProps)(encode(schema)))


def _tidy_within(schema: Json) -> None:
    if isinstance(items := schema.pop("items", None), dict):
        schema["items"] = _read(items, "items")
    elif items and isinstance(items, list):
        schema["items"] = [_read(each, "items") for each in items]
    for name in ("additionalProperties", "additionalItems"):
        if not isinstance(schema.get(name, True), bool):
            schema[name] = _read(schema[name], name)
    for inner in _inner_schemas(schema):
        _tidy_within(inner)


def _inner_schemas(schema: Json) -> Iterator[Json]:
    for name in ("properties", "definitions", "items", "additionalProperties", "allOf", "anyOf", "oneOf", "not"):
        part = schema.get(name)
        if isinstance(part, dict) and name in ("properties", "definitions"):
            part = list(part.values())
        yield from (each for each in (part if isinstance(part, list) else [part]) if isinstance(each, dict))


def with_empty_dependencies_kept(body: bytes) -> bytes:
    """Kubernetes refuses even `dependencies: {}`, which decoding would drop. This gives it an entry."""
    if not re.search(rb'"dependencies"\s*:\s*\{\s*\}', body):
        return body
    match document := parse_object(body):
        case {"spec": {"versions": list(versions)}}:
            for version in versions:
                match version:
                    case {"schema": {"openAPIV3Schema": dict(schema)}}:
                        _keep_dependencies(schema)
    return encode(document)


def _keep_dependencies(schema: Json) -> None:
    if schema.get("dependencies") == {}:
        schema["dependencies"] = {"": []}
    for inner in _inner_schemas(schema):
        _keep_dependencies(inner)


def _read(value: Any, name: str) -> Any:
    if not isinstance(value, dict):
        raise BadRequest(f"the {name} of a schema must be a schema, not {json_type(value)}")
    try:
        return to_dict(strict_decoder(JSONSchemaProps)(encode(conform(value, schema_named(_PROPS))[0])))
    except ValidationError as error:
        raise BadRequest(f"the {name} of a schema cannot be read: {error}") from None


def schema_errors(versions: Sequence[Version], stored: Sequence[Version] = ()) -> Errors:
    """An update is not refused for a schema that it leaves as `stored`, which may predate a check."""
    from minikube_py.apiserver.kinds.apiextensions.schema import checks
    from minikube_py.apiserver.kinds.apiextensions.schema.tree import root_of

    before = {each.name: (each.schema, _has_status(each)) for each in stored}
    schemas = distinct_parts(versions, "schema", lambda each: each.schema)
    for index, (path, schema) in enumerate(schemas):
        users = versions if len(schemas) == 1 else [versions[index]]
        is_changed = any(before.get(each.name) != (schema, _has_status(each)) for each in users)
        if is_changed and schema and schema.open_api_v3_schema:
            yield from checks.schema_errors(root_of(schema), f"{path}.openAPIV3Schema", any(map(_has_status, users)))
            if (why := root_of(schema).why_unreadable) and any(each.selectable_fields for each in users):
                yield check.invalid(f"{path.replace('validation', 'schema')}.openAPIV3Schema", "", why)


def _has_status(version: Version) -> bool:
    return version.subresources is not None and version.subresources.status is not None


def has_defaults(versions: Sequence[Version]) -> bool:
    from minikube_py.apiserver.kinds.apiextensions.schema.tree import root_of

    return any(root.default or root.has_defaults for root in (root_of(each.schema) for each in versions))


def selectable_errors(versions: Sequence[Version]) -> Errors:
    from minikube_py.apiserver.kinds.apiextensions.schema import checks
    from minikube_py.apiserver.kinds.apiextensions.schema.tree import root_of

    selectable = distinct_parts(versions, "selectableFields", lambda each: each.selectable_fields)
    schemas = distinct_parts(versions, "schema", lambda each: each.schema)
    for index, (path, fields) in enumerate(selectable):
        # Kubernetes finds the schema only if both are shared by all versions, or neither is.
        schema = schemas[index][1] if len(schemas) == len(selectable) else None
        if fields and len(selectable) > 1 and not (schema and schema.open_api_v3_schema):
            yield check.invalid(path, "", "may only be set when `version.schema.openAPIV3Schema` is not included")
        elif fields and schema:
            yield from checks.selectable_errors(path, fields, root_of(schema))
        elif fields:
            yield check.invalid(path, "", "may only be set when validations.schema is included")


def schema_warnings(versions: Sequence[Version]) -> list[str]:
    from minikube_py.apiserver.kinds.apiextensions.schema.checks import format_warnings
    from minikube_py.apiserver.kinds.apiextensions.schema.tree import root_of

    return [warning for each in versions for warning in format_warnings(root_of(each.schema))]
