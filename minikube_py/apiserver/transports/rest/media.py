"""The Content-Type, Upgrade and Warning headers."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from minikube_py.api.messages import JSON, PATCH_TYPES, PROTOBUF, YAML
from minikube_py.api.meta.errors import BadRequest, UnsupportedMediaType

_BODY_TYPES = (JSON, YAML, PROTOBUF)
_PATCH_TYPE_OF = {media_type: name for name, media_type in PATCH_TYPES.items()}

_TOKEN = r"[-\w!#$%&'*+.^`|~{}]++"
_PARAMETERS = re.compile(rf'[^;]*+(?:;\s*+{_TOKEN}\s*+=\s*+(?:{_TOKEN}|"(?:[^"\\]|\\.)*+")\s*+)*+;?\s*+', re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # Kubernetes drops a warning that has one.
_WARNING_CHARACTERS = 4096
_SHORTENED_WARNING_CHARACTERS = 256


def refuse_upgrade(protocol: str) -> None:
    """Refuses an upgrade that the client cannot do without. Other offers, such as HTTP/2, are ignored."""
    if protocol.lower().startswith(("websocket", "spdy")):
        raise BadRequest("mkp upgrades a connection only for exec, attach, port-forward and proxy")


def body_type(content_type: str) -> str:
    media_type = _bare(content_type) if content_type else JSON
    if media_type not in _BODY_TYPES or (";" in content_type and not _PARAMETERS.fullmatch(content_type)):
        raise _unsupported(_BODY_TYPES)
    return media_type


def patch_type(content_type: str) -> str:
    if (name := _PATCH_TYPE_OF.get(_bare(content_type))) is None:
        raise _unsupported(_PATCH_TYPE_OF)
    return name


def warning_headers(warnings: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    room = _WARNING_CHARACTERS
    longest = room if sum(map(len, warnings)) <= room else _SHORTENED_WARNING_CHARACTERS
    for warning in filterfalse(_CONTROL.search, warnings):
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in warning[:longest])
        quoted = text.replace("\\", "\\\\").replace('"', '\\"')
        yield "Warning", f'299 - "{quoted}"'
        if (room := room - len(text)) <= 0:
            return


def _bare(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _unsupported(accepted: Iterable[str]) -> UnsupportedMediaType:
    return UnsupportedMediaType(
        f"the body of the request was in an unknown format - accepted media types include: {', '.join(accepted)}"
    )
