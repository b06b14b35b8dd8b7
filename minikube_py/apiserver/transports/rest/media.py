"""Content negotiation: the Accept, Content-Type, Upgrade and Warning headers."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from minikube_py.api.messages import JSON, PATCH_TYPES, PROTOBUF, YAML
from minikube_py.api.meta.errors import BadRequest, NotAcceptable, UnsupportedMediaType

_BODY_TYPES = (JSON, YAML, PROTOBUF)
_PATCH_TYPE_OF = {media_type: name for name, media_type in PATCH_TYPES.items()}
_ANSWER_TYPES = {JSON: JSON, YAML: YAML, "application/*": JSON, "*/*": JSON}
_VIEWS = {"Table": "table", "PartialObjectMetadata": "metadata", "PartialObjectMetadataList": "metadata"}

# Clients bound the headers that they read: Python's to 100 in all.
_MOST_WARNINGS = 80
_WARNING_CHARACTERS = 4096
_SHORTENED_WARNING_CHARACTERS = 256


class Form(NamedTuple):
    """How a client wants its answer."""

    media_type: str = JSON
    kind: str = ""  # A kind of meta.k8s.io, such as Table, to send in place of the object.


@lru_cache(maxsize=64)
def negotiate(accept: str, streaming: bool = False) -> Form | None:
    """The client's most preferred form among those that the server offers."""
    offers = sorted(_offers(accept or JSON), key=lambda offer: -offer[0])
    return next((form for _, form in offers if form.media_type == JSON or not streaming), None)


def view(form: Form | None, verb: str, is_path: bool) -> str:
    """The `view` of a request. A path is told "none" if the client takes neither JSON nor YAML."""
    if form is None or is_path:
        return "none" if form is None and is_path else ""
    is_list = verb in ("list", "deletecollection")
    if form.kind.startswith("Partial") and form.kind.endswith("List") != is_list:
        raise NotAcceptable(f"you requested {form.kind}, but the answer is {'a' if is_list else 'not a'} list")
    return _VIEWS.get(form.kind, "")


def refuse_upgrade(protocol: str) -> None:
    """Refuses an upgrade that the client cannot do without. Other offers, such as HTTP/2, are ignored."""
    if protocol.lower().startswith(("websocket", "spdy")):
        raise BadRequest("mkp upgrades to WebSocket only for exec: it serves neither attach nor port-forward")


def not_acceptable(streaming: bool = False) -> NotAcceptable:
    return NotAcceptable(f"only the following media types are accepted: {JSON if streaming else f'{JSON}, {YAML}'}")


def body_type(content_type: str) -> str:
    if (media_type := _bare(content_type) or JSON) not in _BODY_TYPES:
        raise _unsupported(_BODY_TYPES)
    return media_type


def patch_type(content_type: str) -> str:
    if (name := _PATCH_TYPE_OF.get(_bare(content_type))) is None:
        raise _unsupported(_PATCH_TYPE_OF)
    return name


def warning_headers(warnings: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    room = _WARNING_CHARACTERS
    longest = room if sum(map(len, warnings)) <= room else _SHORTENED_WARNING_CHARACTERS
    for warning in warnings[:_MOST_WARNINGS]:
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in warning[:longest])
        quoted = text.replace("\\", "\\\\").replace('"', '\\"')
        yield "Warning", f'299 - "{quoted}"'
        if (room := room - len(text)) <= 0:
            return


def _offers(accept: str) -> Iterator[tuple[float, Form]]:
    for clause in accept.split(","):
        pairs = (each.partition("=") for each in clause.split(";")[1:])
        parameters = {name.strip(): value.strip(' "') for name, _, value in pairs}
        kind, group, version = (parameters.get(name, "") for name in ("as", "g", "v"))
        if (kind or group or version) and not (kind in _VIEWS and (group, version) == ("meta.k8s.io", "v1")):
            continue
        try:
            quality = float(parameters.get("q", 1))
        except ValueError:
            continue
        if quality > 0 and (media_type := _ANSWER_TYPES.get(_bare(clause))):
            yield quality, Form(media_type, kind)


def _bare(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _unsupported(accepted: Iterable[str]) -> UnsupportedMediaType:
    return UnsupportedMediaType(
        f"the body of the request was in an unknown format - accepted media types include: {', '.join(accepted)}"
    )
