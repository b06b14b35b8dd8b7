"""Manifests in any of the forms that a test may give them."""

import os
from collections.abc import Iterable
from typing import TypeAlias

from minikube_py.api.codec import encode
from minikube_py.api.fields import Json
from minikube_py.api.objects import Object
from minikube_py.explain.manifests import Mistake, Reading, parse_manifests, read_manifests

Source: TypeAlias = "str | os.PathLike[str] | Json | Object | Iterable[Source]"


def read(source: Source) -> Reading:
    if isinstance(source, dict | Object):
        return parse_manifests(encode(source), "<dict>")
    if isinstance(source, str) and _is_text(source):
        reading = parse_manifests(source.encode())
        return reading if any(reading) else Reading([], [Mistake("<text>", 0, "there are no objects in it")])
    if isinstance(source, str | os.PathLike):
        return read_manifests([os.fspath(source)], recursive=True)
    readings = [read(each) for each in source]
    return Reading(*([item for reading in readings for item in reading[part]] for part in (0, 1)))  # type: ignore[misc]


def _is_text(source: str) -> bool:
    """No manifest fits on one line without braces, and no path has a line break."""
    return "\n" in source or source.lstrip().startswith("{")
