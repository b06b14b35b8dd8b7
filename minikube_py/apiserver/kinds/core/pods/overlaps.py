"""Warnings about a volume's files that would hide each other."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.validation import shown
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.shared import alternatives

MOST_WARNINGS = 128  # Of one spec. They fill more than the room that an answer has.

_KINDS = {
    "configMap": "ConfigMap",
    "secret": "Secret",
    "downwardAPI": "DownwardAPI",
    "serviceAccountToken": "ServiceAccountToken",
}


def file_warnings(volume: v1.Volume) -> Iterator[str]:
    subject = f"volume {shown(volume.name)}"
    for kind, source in alternatives(volume).items():
        if kind in _KINDS:
            for overlap in _overlaps((item.path, "") for item in source.items):
                yield f"{subject} ({_origin(kind, source)}): {overlap}"
    if volume.projected:
        yield from (f"{subject} (Projected){each}" for each in _projected_warnings(volume.projected))


@memoized_by_value  # Nearly every pod has the same one, for its token.
def _projected_warnings(projected: v1.ProjectedVolumeSource) -> tuple[str, ...]:
    sources = [alternatives(each) for each in projected.sources or ()]
    files = (
        (item.path, f" ({_origin(kind, source)})")
        for each in sources
        for kind, source in each.items()
        for item in getattr(source, "items", (source,))
    )
    overlaps = (f": {overlap}" for overlap in islice(_overlaps(files), MOST_WARNINGS))
    return tuple(overlaps) if all(sources) else (" has no sources provided", *overlaps)


def _origin(kind: str, source: Any) -> str:
    name = getattr(source, "name", getattr(source, "secret_name", None))
    return _KINDS[kind] if name is None else f"{_KINDS[kind]} {shown(name)}"


def _overlaps(files: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Finds overlaps among (path, origin) pairs. Once sorted, a path comes just before those at or under it."""
    trimmed = ((path.rstrip("/"), note) for path, note in files)
    ordered = sorted((f"{path}/", index, note) for index, (path, note) in enumerate(trimmed) if path)
    outer: list[tuple[str, int, str]] = []
    for file in ordered:
        while outer and not file[0].startswith(outer[-1][0]):
            outer.pop()
        for other in outer:
            pair = sorted((other, file), key=lambda each: -each[1])
            yield "overlapping paths: " + " with ".join(shown(path[:-1]) + note for path, _, note in pair)
        outer.append(file)
