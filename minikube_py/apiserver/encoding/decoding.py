"""Decodes a request's JSON into a typed object, and reports wrong types and unknown fields."""

import re
from collections.abc import Callable, Iterable, Sequence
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
_TYPE_FIELDS = {"kind": "kind", "apiversion": "apiVersion"}
_DIGITS_AS_ZEROS, _LONG_NUMBER = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 19
_NULL_FIELDS = re.compile(rb'"fieldsV1":\s*null')
_ZERO_TIME = ZERO_TIME.encode()


class Context(Protocol):
    """The part of a `RequestContext` that decoding needs."""

    request: Request
    warnings: list[str]
    body_complaints: Sequence[str]
    size: int


def decode(kind: type[M], body: bytes, ctx: Context) -> M:
    if not ctx.body_complaints and (exact := decode_if_exact(kind, body)) is not None:
        return exact
    decoder: Callable[[bytes], M] = strict_decoder(kind)
    value = parse_object(body)
    if ctx.request.verb != "patch":  # A patch's result has been checked already.
        value |= declared_type(value.items(), kind.__name__, ctx)
    try:
        return decoder(encode(fit(value, schema_named(kind.SCHEMA), ctx)))
    except msgspec.ValidationError as error:
        raise BadRequest(f"{_cannot_be_handled(kind.__name__, ctx)}: {error}") from None


def decode_if_exact(kind: type[M], body: bytes) -> M | None:
    """Returns None for JSON with nulls, unknown fields or a mistake, which only its schema can tell apart."""
    decoder: Callable[[bytes], M] = strict_decoder(kind)
    try:
        return decoder(body) if body.find(_ZERO_TIME) < 0 and not _has_null_fields(body) else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _has_null_fields(body: bytes) -> bool:
    """Whether a manager's fields are null, which the strict decoder would keep as raw JSON."""
    return body.find(b"null") >= 0 and _NULL_FIELDS.search(body) is not None


def declared_type(fields: Iterable[tuple[str, Any]], kind: str, ctx: Context) -> dict[str, str]:
    """The kind and apiVersion by which Kubernetes chooses a type. Their keys may be in any case, and the last wins."""
    declared = {}
    for key, value in fields:
        if (name := _TYPE_FIELDS.get(key.casefold())) and value is not None:
            if not isinstance(value, str):
                raise refusal(kind, ctx, f"{key}: expected string, got {json_type(value)}")
            declared[name] = value
    if declared.get("apiVersion", "").count("/") > 1:
        raise refusal(kind, ctx, f"unexpected GroupVersion string: {declared['apiVersion']}")
    return declared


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


def parse_untyped_object(body: bytes) -> Json:
    """Parses a custom object. As in Go, an integer that does not fit in 64 bits becomes a float."""
    value = parse_object(body)
    try:
        return cast(Json, _with_long_floats(value)) if _LONG_NUMBER in body.translate(_DIGITS_AS_ZEROS) else value
    except OverflowError:
        raise BadRequest("the request body is not valid JSON: a number is out of range") from None


def _with_long_floats(value: Any) -> Any:
    if type(value) is dict:
        return {name: _with_long_floats(each) for name, each in value.items()}
    if type(value) is list:
        return [_with_long_floats(each) for each in value]
    return float(value) if type(value) is int and not -(2**63) <= value < 2**63 else value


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


def report_misfits(wrong: list[str], unknown: list[str], kind: str, ctx: Context, *, is_custom: bool = False) -> None:
    """Kubernetes does not escape the names of a custom object's unknown fields."""
    if wrong:
        raise refusal(kind, ctx, "; ".join(wrong[:_MOST_COMPLAINTS]))
    names = (f'"{each}"' if is_custom else encode(each).decode() for each in unknown[:_MOST_COMPLAINTS])
    report_strictness([f"unknown field {each}" for each in names], kind, ctx)


def report_strictness(complaints: list[str], kind: str, ctx: Context) -> None:
    if ctx.body_complaints:
        complaints = sorted([*complaints, *ctx.body_complaints], key=partial(_place_in, ctx.request.body))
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
