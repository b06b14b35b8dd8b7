"""Masks the values of Secrets for display, showing only which of them differ."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.meta.model import Json

TOKEN_TYPE = "kubernetes.io/service-account-token"

# kubectl, kopf and kapp each keep a copy of the manifest in an annotation, values included.
_COPIED_VALUES = re.compile(r'"(data|stringData)"\s*:')
_SHORTEST_PART = 4  # A shorter value is within too many texts by chance, so it counts only as a whole word.
_MOST_SEARCHED = 50_000_000  # Characters times spellings. Past this, all annotations are masked without a search.


def masked_pair(before: Json | None, after: Json | None) -> tuple[Json | None, Json | None]:
    return _masked(before, after, "before"), _masked(after, before, "after")


def masked_annotations(secret: Json, other: Json | None = None, side: str = "") -> Json:
    """A Secret's annotations, with each masked that repeats one of its values, or one of its `other` state."""
    if not (annotations := secret["metadata"].get("annotations")):
        return {}
    theirs = (other or {}).get("metadata", {}).get("annotations") or {}
    spellings = {each for value in {*_values(secret), *_values(other or {})} for each in _spellings(value)}
    is_too_much = len(spellings) * len(str(annotations)) > _MOST_SEARCHED
    shown = dict(annotations)
    for key, text in annotations.items():
        if key == LAST_APPLIED or _COPIED_VALUES.search(str(text)):
            shown[key] = "***"
        elif is_too_much or any(_holds(str(text), each) for each in spellings):
            shown[key] = _mask(text, theirs.get(key, text), side)
    return shown


def _masked(secret: Json | None, other: Json | None, side: str) -> Json | None:
    if secret is None:
        return None
    masked = dict(secret)
    for part in secret.keys() & {"data", "stringData"}:
        theirs = (other or {}).get(part) or {}
        masked[part] = {key: _mask(value, theirs.get(key, value), side) for key, value in (secret[part] or {}).items()}
    if annotations := masked_annotations(secret, other, side):
        masked["metadata"] = secret["metadata"] | {"annotations": annotations}
    return masked


def _mask(value: object, theirs: object, side: str) -> str:
    return "***" if value == theirs else f"*** ({side})"


def _values(secret: Json) -> Iterator[bytes]:
    yield from (str(each).encode() for each in (secret.get("stringData") or {}).values() if each)
    for each in (secret.get("data") or {}).values():
        with suppress(ValueError):  # The API server refuses such a value.
            yield b64decode(str(each or ""))


def _spellings(value: bytes) -> set[str]:
    """The texts that give a value away: itself, as JSON, a URL or indented YAML would hold it, and in base64."""
    if not (bare := value.strip()):
        return set()
    text = bare.decode(errors="replace")
    escaped = json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], quote(bare, safe="")
    longest_line = max(map(str.strip, text.splitlines()), key=len)
    # Within a longer text that was encoded, a value has one of three spellings, by where it starts.
    within = (b64encode(bare[start : start + (len(bare) - start) // 3 * 3]).decode() for start in range(3))
    whole = b64encode(value).decode().rstrip("=")
    return {longest_line, *escaped, whole, *within} - {""}


def _holds(text: str, spelling: str) -> bool:
    if spelling not in text:
        return False
    return len(spelling) >= _SHORTEST_PART or bool(re.search(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", text))
