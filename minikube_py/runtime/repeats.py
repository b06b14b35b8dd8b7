"""Rewrites a request so that it is safe to retry when its first try got no answer, and so may have succeeded."""

from random import Random
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from minikube_py.api.encoding.codec import decode, encode, parse
from minikube_py.api.messages import WRITE_VERBS, Request, Response
from minikube_py.api.meta.names import generate_name
from minikube_py.api.meta.objects import PartialObject
from minikube_py.api.types.meta_v1 import ObjectMeta

_SKEW_SECONDS = 2  # A timestamp is rounded down, and comes from another machine's clock.


class _Names(Struct, rename="camel", gc=False):
    name: str | None = None
    generate_name: str | None = None


class _Preconditions(Struct, rename="camel", gc=False):
    uid: str | None = None
    resource_version: str | None = None


class _Body(Struct, rename="camel", gc=False):
    """The fields of a request body (an object, DeleteOptions or an Eviction) that decide how it is retried."""

    metadata: _Names | None = None
    preconditions: _Preconditions | None = None
    delete_options: "_Body | None" = None


_decode_body = msgspec.json.Decoder(_Body).decode


def _body(request: Request) -> _Body | None:
    """The decoded body, or None if it is malformed: reporting that is left to the server."""
    try:
        return _decode_body(request.body or b"{}")
    except ValueError:
        return None


def lacks_a_name(request: Request) -> bool:
    """Whether the request creates an object that has only a `generateName`."""
    if request.verb != "create" or request.subresource or request.path or b'"generateName"' not in request.body:
        return False
    return bool((body := _body(request)) and body.metadata and body.metadata.generate_name and not body.metadata.name)


def named(request: Request, random: Random) -> Request:
    obj = parse(request.body)
    obj["metadata"]["name"] = generate_name(obj["metadata"]["generateName"], random)
    return replace(request, body=encode(obj))


def needs_a_guard(request: Request) -> bool:
    """Whether making the write twice could do more than making it once."""
    if request.verb not in WRITE_VERBS or request.dry_run:
        return False
    if request.verb == "delete" or request.subresource == "eviction":
        body = _body(request)
        given = body and (body.delete_options or body).preconditions
        return body is not None and not (given and (given.uid or given.resource_version))
    if request.patch_type == "json":
        return request.body.lstrip().startswith(b"[")  # Anything else is refused.
    return request.verb == "deletecollection" or bool(request.path)


def guarded(request: Request, target: ObjectMeta) -> Request:
    """Adds a precondition: the UID of `target` to a deletion, or its resourceVersion to a JSON patch."""
    if request.patch_type == "json":
        guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": target.resource_version}
        return replace(request, body=encode([*parse(request.body), guard]))
    body, only_it = parse(request.body or b"{}"), {"preconditions": {"uid": target.uid}}
    if request.subresource == "eviction":
        only_it = {"deleteOptions": (body.get("deleteOptions") or {}) | only_it}  # type: ignore[dict-item]
    return replace(request, body=encode(body | only_it))


class FirstTry(NamedTuple):
    """The first attempt at a write."""

    request: Request
    time: float
    revision: int  # A revision that the cluster had reached before the attempt.

    def has_made(self, found: Response) -> bool:
        """Whether this attempt created `found`: it is new, and has this field manager, owners and content."""
        request = self.request
        sent, stored = (decode(PartialObject, body).metadata for body in (request.body, found.body))
        created, content = stored.creation_timestamp, parse(request.body) | {"status": None}
        is_recent = created is None or created.epoch >= self.time - _SKEW_SECONDS
        return (
            not request.dry_run
            and found.revision > self.revision
            and any(each.manager == (request.field_manager or request.agent) for each in stored.managed_fields)
            and stored.owner_references == sent.owner_references
            # A random name is better proof than the time, which may be skewed, or content that admission may change.
            and (bool(sent.generate_name) or (is_recent and _is_within(content, found.json())))
        )


def _is_within(sent: Any, stored: Any) -> bool:
    """Whether `stored` contains all of `sent`. The server adds defaults, and admission adds fields and items."""
    if isinstance(sent, dict) and isinstance(stored, dict | None):
        return all(_is_within(value, (stored or {}).get(name)) for name, value in sent.items())
    if isinstance(sent, list) and isinstance(stored, list):
        rest = iter(stored)
        return all(any(_is_within(item, each) for each in rest) for item in sent)
    return sent is None or bool(sent == stored) or (not sent and stored is None)
