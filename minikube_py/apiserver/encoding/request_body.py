"""Converts an authorized request's body from any media type to JSON, and bounds its size and depth."""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any

import msgspec
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, parse, presorted_throughout
from minikube_py.api.messages import JSON, MAX_DEPTH, MAX_REQUEST_BYTES, PROTOBUF, YAML
from minikube_py.api.meta.errors import BadRequest, TooLarge
from minikube_py.apiserver.encoding.decoding import Context
from minikube_py.apiserver.flowcontrol.offload import LARGEST_INLINE

MAX_VALUES = 100_000
_MOST_DUPLICATES = 100
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # As signed bytes: one level in, one level out.
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[{]}",'))


async def convert_to_json(ctx: Context, media_type: str) -> None:
    """Replaces the request's body with JSON, and notes its duplicate keys, which decoding then reports."""
    sent = ctx.request.body
    if media_type == YAML and _is_json(sent):
        media_type = JSON
    is_large = ctx.size > LARGEST_INLINE or (media_type != JSON and len(sent) > LARGEST_INLINE)
    if media_type == YAML or is_large:
        body, duplicates = await asyncio.to_thread(_read, sent, media_type, is_large)
    else:
        body, duplicates = _read(sent, media_type, is_large)
    if body is not sent:
        ctx.request, ctx.size = replace(ctx.request, body=body), len(body)
    if duplicates and ctx.request.patch_type == "apply" and ctx.request.field_validation == "Strict":
        raise BadRequest(f"error strict decoding YAML: {', '.join(duplicates[:_MOST_DUPLICATES])}")
    ctx.body_complaints = duplicates[:_MOST_DUPLICATES]


def check_shape(data: bytes, what: str = "the request body") -> None:
    """Refuses JSON that is too deep or has too many values. It does not parse it, which would be the costly part."""
    if len(data) <= MAX_DEPTH:
        return
    # Only a non-empty container adds depth, and half of the braces in managedFields are empty.
    marks = data.translate(_STEPS, _NOT_STRUCTURE)
    if len(marks) <= MAX_VALUES and marks.count(1) - marks.count(b"\x01\xff") < MAX_DEPTH:
        return
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _NOT_STRUCTURE)
    outside_strings = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    brackets = outside_strings.replace(b",", b"")
    if MAX_DEPTH + 1 in accumulate(memoryview(brackets)[: 2 * MAX_VALUES + 1].cast("b")):
        raise BadRequest(f"{what} is nested more than {MAX_DEPTH} levels deep")
    if max(len(outside_strings) - len(brackets), len(brackets) // 2) > MAX_VALUES:
        raise _too_many_values(what)


def _too_many_values(what: str) -> TooLarge:
    return TooLarge(f"{what} has more than {MAX_VALUES} fields and items")


def _read(sent: bytes, media_type: str, is_large: bool) -> tuple[bytes, list[str]]:
    if media_type == YAML:
        body, duplicates = _from_yaml(sent)
    elif media_type == PROTOBUF:
        from minikube_py.apiserver.encoding.protobuf import to_json

        body, duplicates = to_json(sent), []
    else:
        check_shape(sent)
        return _presorted(sent) if is_large else sent, _json_duplicates(sent)
    if len(body) > MAX_REQUEST_BYTES:
        raise TooLarge.request()
    check_shape(body)
    return body, duplicates


def _presorted(body: bytes) -> bytes:
    try:
        return msgspec.json.encode(presorted_throughout(parse(body)))
    except ValueError:
        return body  # Whoever decodes the body says what is wrong with it.


def _is_json(body: bytes) -> bool:
    """Whether a body is JSON, which kubectl and Helm label as YAML."""
    with suppress(ValueError, RecursionError):
        msgspec.json.decode(body, type=msgspec.Raw)
        return True
    return False


def _from_yaml(sent: bytes) -> tuple[bytes, list[str]]:
    from minikube_py.api.encoding import yaml

    duplicates: list[str] = []
    try:
        documents = yaml.load_documents(sent, duplicates, MAX_VALUES)
    except yaml.TooManyValues:
        raise _too_many_values("the request body") from None
    except yaml.YamlError as error:
        raise BadRequest(f"the request body is not valid YAML: {error}") from None
    # As in Kubernetes, only the first document counts.
    return encode(presorted_throughout(documents[0].value) if documents else None), duplicates


def _json_duplicates(body: bytes) -> list[str]:
    try:
        # Parsing drops a repeated key, and its colon with it. Only a colon written as an escape could make up for that.
        if msgspec.json.encode(parse(body)).count(b":") == body.count(b":") and not _ESCAPED_COLON.search(body):
            return []
        pairs = json.loads(body, object_pairs_hook=tuple)
    except ValueError:
        return []  # Whoever decodes the body says what is wrong with it.
    return [f"duplicate field {encode(path).decode()}" for path in islice(_repeated(pairs, ""), _MOST_DUPLICATES)]


def _repeated(value: Any, path: str) -> Iterator[str]:
    """The paths of keys that come twice, in JSON whose objects are tuples of pairs."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _repeated(item, f"{path}[{index}]")
    elif isinstance(value, tuple):
        seen = set()
        for key, item in value:
            here = f"{path}.{key}"[-1024:] if path else key[-1024:]
            if key in seen:
                yield here
            seen.add(key)
            yield from _repeated(item, here)
