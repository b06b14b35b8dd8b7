"""What it takes to send a write again when its first try got no answer, and so may have been made."""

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
    """As much of an object, DeleteOptions or an Eviction as matters here."""

    metadata: _Names | None = None
    preconditions: _Preconditions | None = None
    delete_options: "_Body | None" = None


_decode_body = msgspec.json.Decoder(_Body).decode


def _body(request: Request) -> _Body | None:
    """None if it is malformed, which the server will say."""
    try:
        return _decode_body(request.body or b"{}")
    except ValueError:
        return None


def lacks_a_name(request: Request) -> bool:
    """Whether it creates an object that has only a `generateName`."""
    if request.verb != "create" or request.subresource or request.path or not (body := _body(request)):
        return False
    return bool(body.metadata and body.metadata.generate_name and not body.metadata.name)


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
    """A deletion that holds only for `target`, or a JSON patch that holds only while `target` is unchanged."""
    if request.patch_type == "json":
        guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": target.resource_version}
        return replace(request, body=encode([*parse(request.body), guard]))
    body, only_it = parse(request.body or b"{}"), {"preconditions": {"uid": target.uid}}
    if request.subresource == "eviction":
        only_it = {"deleteOptions": (body.get("deleteOptions") or {}) | only_it}  # type: ignore[dict-item]
    return replace(request, body=encode(body | only_it))


class FirstTry(NamedTuple):
    request: Request
    time: float
    revision: int  # One that the cluster had reached before it.

    def has_made(self, found: Response) -> bool:
        """Whether the object is new, and has this writer's name and content. Kubernetes keeps no better proof."""
        request = self.request
        sent, stored = (decode(PartialObject, body).metadata for body in (request.body, found.body))
        created = stored.creation_timestamp
        return (
            not request.dry_run
            and found.revision > self.revision
            and (created is None or created.epoch >= self.time - _SKEW_SECONDS)
            and any(each.manager == (request.field_manager or request.agent) for each in stored.managed_fields)
            and stored.owner_references == sent.owner_references
            # Admission may change any value, so for a random name the content is not asked to match.
            and (bool(sent.generate_name) or _is_within(parse(request.body) | {"status": None}, found.json()))
        )


def _is_within(sent: Any, stored: Any) -> bool:
    """The server adds defaults, and admission adds fields and items."""
    if isinstance(sent, dict) and isinstance(stored, dict | None):
        return all(_is_within(value, (stored or {}).get(name)) for name, value in sent.items())
    if isinstance(sent, list) and isinstance(stored, list):
        rest = iter(stored)
        return all(any(_is_within(item, each) for each in rest) for item in sent)
    return sent is None or bool(sent == stored) or (not sent and stored is None)
