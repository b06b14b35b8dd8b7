"""Decodes a request's JSON into a typed object, and reports wrong types and unknown fields."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar, cast

import msgspec

from minikube_py.api.encoding.codec import encode, parse, strict_decoder
from minikube_py.api.encoding.conform import conform, json_type
from minikube_py.api.encoding.schema import Schema, schema_named
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import ApiError, BadRequest, Cause, Invalid
from minikube_py.api.meta.model import Json, Model
from minikube_py.api.meta.times import ZERO_TIME

M = TypeVar("M", bound=Model)

_MOST_COMPLAINTS = 100
_ZERO_TIME = ZERO_TIME.encode()


class Context(Protocol):
    """The part of a `RequestContext` that decoding needs."""

    request: Request
    warnings: list[str]
    duplicate_fields: Sequence[str]
    size: int


def decode(kind: type[M], body: bytes, ctx: Context) -> M:
    decoder: Callable[[bytes], M] = strict_decoder(kind)
    try:
        if not ctx.duplicate_fields and body.find(_ZERO_TIME) < 0:
            return decoder(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass  # Nulls, unknown fields or a mistake: the slower path below tells them apart.
    try:
        return decoder(encode(fit(parse_object(body), schema_named(kind.SCHEMA), ctx)))
    except msgspec.ValidationError as error:
        raise BadRequest(f"{_cannot_be_handled(kind.__name__, ctx)}: {error}") from None


def parse_json(body: bytes, parse: Callable[[bytes], Any] = parse) -> Any:
    try:
        return parse(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadRequest(f"the request body is not valid JSON: {error}") from None


def parse_object(body: bytes, parse: Callable[[bytes], Any] = parse) -> Json:
    value = parse_json(body, parse)
    if isinstance(value, dict):
        return value
    raise BadRequest(f"the request body must be an object, not {json_type(value)}")


def parse_partial_object(body: bytes) -> Json:
    """Parses an applied configuration or a strategic merge patch. Only these may have `1.0` for an integer."""
    return parse_object(body, _parse_with_whole_floats)


def _number(text: str) -> float:
    value = msgspec.json.decode(text, type=float)
    return int(value) if value.is_integer() and abs(value) < 2**63 else value


_parse_with_whole_floats = msgspec.json.Decoder(float_hook=_number).decode


def fit(value: Json, schema: Schema, ctx: Context) -> Json:
    """Fits JSON to a schema. It refuses wrong types, and treats unknown fields as `fieldValidation` asks."""
    fitted, misfits = conform(value, schema)
    del misfits[_MOST_COMPLAINTS:]
    wrong = [f"{each.field}: {each.problem}" for each in misfits if not each.is_unknown_field]
    report_misfits(wrong, [each.field for each in misfits], schema.name, ctx)
    return cast(Json, fitted)


def report_misfits(wrong: list[str], unknown_fields: list[str], kind: str, ctx: Context) -> None:
    if wrong:
        raise refusal(kind, ctx, "; ".join(wrong[:_MOST_COMPLAINTS]))
    report_strictness(
        [f"unknown field {encode(each).decode()}" for each in unknown_fields[:_MOST_COMPLAINTS]], kind, ctx
    )


def report_strictness(complaints: list[str], kind: str, ctx: Context) -> None:
    if ctx.duplicate_fields:
        complaints = sorted([*complaints, *ctx.duplicate_fields], key=partial(_place_in, ctx.request.body))
    if complaints and ctx.request.field_validation == "Strict":
        raise refusal(kind, ctx, f"strict decoding error: {', '.join(complaints)}")
    if ctx.request.field_validation != "Ignore":
        ctx.warnings += complaints


def _place_in(body: bytes, complaint: str) -> int:
    """About where the field of a complaint stands. Kubernetes names them in the order of the body."""
    key = b'"' + re.split('[."]', complaint)[-2].encode() + b'"'
    return body.rfind(key) if complaint.startswith("duplicate") else body.find(key)


def invalid_patch(why: str) -> Invalid:
    return Invalid.of("", "", "", [Cause("FieldValueInvalid", "patch", f'Invalid value: "": {why}')])


def applied_object(config: Json) -> str:
    """An applied configuration as Kubernetes names it in an error."""
    meta = found if isinstance(found := config.get("metadata"), dict) else {}
    group, _, version = config["apiVersion"].rpartition("/")
    return f"{meta.get('namespace') or ''}/{meta.get('name') or ''}; {group}/{version}, Kind={config['kind']}"


def refusal(kind: str, ctx: Context, why: str) -> ApiError:
    if ctx.request.patch_type == "apply":
        about = applied_object(parse_object(ctx.request.body))
        return ApiError(f"failed to convert new object ({about}) to proper version: {why}")
    if ctx.request.verb == "patch":
        return invalid_patch(why)
    return BadRequest(f"{_cannot_be_handled(kind, ctx)}: {why}")


def _cannot_be_handled(kind: str, ctx: Context) -> str:
    version = ctx.request.api_version.rpartition("/")[2]
    return f'{kind} in version "{version}" cannot be handled as a {kind}'
