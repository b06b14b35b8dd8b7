"""The snapshot file: a header, and then one YAML document an object."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minikube_py.api.codec import encode, parse
from minikube_py.api.fields import Json
from minikube_py.api.times import Time
from minikube_py.api.yaml import dump
from minikube_py.explain.checks import checked
from minikube_py.explain.files import read_manifests
from minikube_py.explain.manifests import BadManifests, Manifest, Mistake, Reading

FORMAT = 1
_HEADER = {"apiVersion": "mkp.local/v1", "kind": "Snapshot"}


class Contents(NamedTuple):
    manifests: list[Manifest]
    saved_at: float | None  # None if mkp did not write it.


def as_text(objects: Sequence[Json], time: Time) -> str:
    header = _HEADER | {"metadata": {"name": "snapshot"}, "format": FORMAT, "time": str(time), "objects": len(objects)}
    return "---\n".join(map(dump, [header, *map(_with_folded_fields, objects)]))


def write_privately(path: Path, text: str) -> None:
    """Replaces the file in one step, with one that only its owner can read."""
    if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
        path.write_text(text, encoding="utf-8")
        return
    path = path.resolve()
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".snapshot-")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with open(descriptor, "w", encoding="utf-8") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_snapshot(source: str) -> Contents:
    """Also reads what `kubectl get -o yaml` prints. Raises `BadManifests`."""
    found, mistakes, _ = read_manifests([source])
    headers = [each for each in found if _HEADER.items() <= each.body.items()]
    manifests = [each for each in found if not _HEADER.items() <= each.body.items()]
    if not mistakes and headers and (mistakes := list(_header_mistakes(headers, len(manifests)))):
        raise BadManifests(mistakes)
    for manifest in manifests:
        _unfold_fields(manifest.body)
    manifests = checked(Reading(manifests, mistakes))
    return Contents(manifests, Time(headers[0].body["time"]).epoch if headers else None)


def _header_mistakes(headers: list[Manifest], count: int) -> Iterator[Mistake]:
    header, *others = headers
    if others:
        yield others[0].mistake((), "this is a second snapshot; load one at a time")
    elif (found := header.body.get("format")) != FORMAT:
        yield header.mistake(("format",), f"this mkp reads format {FORMAT}, not {found}; a newer mkp may")
    elif (promised := header.body.get("objects", count)) != count:
        problem = (
            f"{promised} were saved, but {count} follow; if the file is edited and not cut short, remove this line"
        )
        yield header.mistake(("objects",), problem)
    try:
        _ = Time(str(header.body.get("time"))).epoch
    except ValueError:
        yield header.mistake(("time",), "expected a time such as 2026-01-31T12:00:00Z")


def _with_folded_fields(obj: Json) -> Json:
    """Who owns which field matters to the next apply. As one line of JSON, it does not bury the rest."""
    metadata = {key: value for key, value in obj["metadata"].items() if key != "resourceVersion"}
    if managers := metadata.get("managedFields"):
        metadata["managedFields"] = [each | {"fieldsV1": encode(each.get("fieldsV1")).decode()} for each in managers]
    return obj | {"metadata": metadata}


def _unfold_fields(obj: Json) -> None:
    managers = obj["metadata"].get("managedFields")
    for entry in managers if isinstance(managers, list) else ():
        if isinstance(entry, dict) and isinstance(folded := entry.get("fieldsV1"), str):
            with suppress(ValueError):  # The check of the fields then points at it.
                entry["fieldsV1"] = parse(folded.encode())
