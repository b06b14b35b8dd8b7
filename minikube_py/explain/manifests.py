"""Reads manifests from files, and remembers where each field is written so that a mistake can point at it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from minikube_py.api.conform import Path, format_path, json_type
from minikube_py.api.fields import Json
from minikube_py.api.spelling import closest, did_you_mean
from minikube_py.api.yaml import Place, YamlError, load_documents
from minikube_py.api.yaml_slips import Doubt

SUFFIXES = (".yaml", ".yml", ".json")
MAX_FILE_BYTES = 64 * 1024 * 1024

_KUSTOMIZE = "this is for kustomize; use: kubectl kustomize FOLDER | mkp apply -f -"
_FOR_OTHER_TOOLS = {
    "Chart.yaml": "this is a Helm chart; use: helm template FOLDER | mkp apply -f -",
    "kustomization.yaml": _KUSTOMIZE,
    "kustomization.yml": _KUSTOMIZE,
}
_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


class Mistake(NamedTuple):
    file: str
    line: int  # 0 if it is not known.
    problem: str
    subject: str = ""
    field: str = ""

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, (where, self.subject, self.field, self.problem)))


class Caution(Mistake):
    """What may be a mistake, and does not stop an apply."""


class BadManifests(Exception):
    """Every mistake that was found, one a line."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = list(dict.fromkeys(mistakes))
        super().__init__("\n".join(map(str, self.mistakes)))


@dataclass(frozen=True)
class Manifest:
    body: Json
    file: str
    place: Place

    @property
    def api_version(self) -> str:
        return self._text(self.body, "apiVersion")

    @property
    def kind(self) -> str:
        return self._text(self.body, "kind")

    @property
    def name(self) -> str:
        return self._text(self.body.get("metadata"), "name")

    @property
    def namespace(self) -> str:
        return self._text(self.body.get("metadata"), "namespace")

    def mistake(self, path: Path, problem: str) -> Mistake:
        subject = "/".join(filter(None, (self.kind, self.name)))
        return Mistake(self.file, self.place.find(path).line, problem, subject, format_path(path))

    def mistake_in(self, field: str, problem: str) -> Mistake:
        """For a field as the API server spells it, such as `spec.containers[0].resources.limits[cpu]`."""
        steps = (int(key) if key.isdecimal() else key or name for key, name in _STEP.findall(field))
        return self.mistake(tuple(steps), problem)._replace(field=field)

    @staticmethod
    def _text(holder: Any, name: str) -> str:
        value = holder.get(name) if isinstance(holder, dict) else None
        return value if isinstance(value, str) else ""


class Reading(NamedTuple):
    manifests: list[Manifest]
    mistakes: list[Mistake]
    cautions: Sequence[Mistake] = ()


def read_manifests(sources: Iterable[str], *, recursive: bool = False) -> Reading:
    """A source is a file, a folder, or "-" for standard input."""
    found: list[Manifest | Mistake] = []
    for source in dict.fromkeys(sources):
        from_source = list(_read_source(source, recursive))
        found += from_source
        if all(isinstance(each, Caution) for each in from_source):
            found.append(Mistake(_shown(source), 0, "there are no objects in it"))
    return _sorted_out(found)


def parse_manifests(data: bytes, file: str = "<text>") -> Reading:
    return _sorted_out(list(_parse(data, file)))


def _sorted_out(found: list[Manifest | Mistake]) -> Reading:
    return Reading(
        [each for each in found if isinstance(each, Manifest)],
        [each for each in found if type(each) is Mistake],
        [each for each in found if isinstance(each, Caution)],
    )


def _shown(source: str) -> str:
    return "<stdin>" if source == "-" else source


def _read_source(source: str, recursive: bool) -> Iterator[Manifest | Mistake]:
    if not source:
        yield Mistake('""', 0, "the file name is empty")
    elif re.match("https?://", source):
        yield Mistake(source, 0, "mkp does not download manifests; pipe it in with: curl -L URL | mkp apply -f -")
    elif source == "-" and sys.stdin is None:
        yield Mistake(_shown(source), 0, "standard input is closed; pipe the manifest in, or name its file")
    elif source != "-" and os.path.isdir(source):
        yield from _read_folder(source, recursive)
    else:
        yield from _read_file(source)


def _read_folder(folder: str, recursive: bool) -> Iterator[Manifest | Mistake]:
    refusals: list[OSError] = []
    files: list[str] = []
    for parent, subfolders, names in os.walk(folder, onerror=refusals.append):
        subfolders[:] = [name for name in subfolders if recursive and not name.startswith(".")]
        if tool := next(filter(None, map(_FOR_OTHER_TOOLS.get, names)), None):
            yield Mistake(parent, 0, tool)
            return
        for name in sorted(names):
            if name.endswith(SUFFIXES) and not name.startswith("."):
                files.append(os.path.join(parent, name))
            elif name.lower().removesuffix(".txt").endswith(SUFFIXES):
                why = "it is hidden" if name.startswith(".") else "its name does not end in .yaml, .yml or .json"
                yield Caution(os.path.join(parent, name), 0, f"passed over, since {why}")
    yield from (Mistake(error.filename, 0, _reason(error)) for error in refusals)
    if not files and not refusals:
        hint = "" if recursive else " (-R looks in its subfolders too)"
        yield Mistake(folder, 0, f"there is no .yaml, .yml or .json file in this folder{hint}")
    for file in sorted(files, key=lambda file: file.split(os.sep)):
        yield from _read_file(file)


def _read_file(file: str) -> Iterator[Manifest | Mistake]:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        hint = did_you_mean(_neighbour(file)) if isinstance(error, FileNotFoundError) else ""
        yield Mistake(_shown(file), 0, _reason(error) + hint)
        return
    if len(data) > MAX_FILE_BYTES:
        yield Mistake(_shown(file), 0, f"the file is larger than {MAX_FILE_BYTES >> 20} MiB")
    else:
        yield from _parse(data, _shown(file))


def _neighbour(missing: str) -> str:
    folder, name = os.path.split(missing)
    with suppress(OSError):
        if near := closest(name, set(os.listdir(folder or ".")) - {name}, 0.8):
            return os.path.join(folder, near)
    return ""


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _parse(data: bytes, file: str) -> Iterator[Manifest | Mistake]:
    doubts: list[Doubt] = []
    try:
        documents = load_documents(data, doubts=doubts)
    except YamlError as error:
        yield Mistake(file, error.line, error.problem)
        return
    yield from (Caution(file, *doubt) for doubt in doubts)
    for value, place in documents:
        yield from _objects(value, file, place)


def _objects(value: Any, file: str, place: Place) -> Iterator[Manifest | Mistake]:
    if not isinstance(value, dict):
        hint = " (put --- between objects, or make them the items of a kind: List)" if isinstance(value, list) else ""
        yield Mistake(file, place.line, f"expected an object with apiVersion and kind, got {json_type(value)}{hint}")
        return
    manifest = Manifest(value, file, place)
    if not (manifest.kind == "List" or (manifest.kind.endswith("List") and "items" in value)):
        mistakes = list(_identity_mistakes(manifest))
        yield from mistakes if mistakes else (manifest,)
    elif "items" not in value:
        yield _missing(manifest, value, ("items",))
    elif not isinstance(items := value.get("items") or [], list):
        yield manifest.mistake(("items",), f"expected array, got {json_type(items)}")
    else:
        # The items of a PodList, as the API gives it, do not repeat their kind.
        implied = {"apiVersion": manifest.api_version, "kind": manifest.kind.removesuffix("List")}
        for at, item in enumerate(items):
            whole = implied | item if implied["kind"] and isinstance(item, dict) else item
            yield from _objects(whole, file, place.find(("items", at)))


def _identity_mistakes(manifest: Manifest) -> Iterator[Mistake]:
    if manifest.kind == "Kustomization" and manifest.api_version.startswith("kustomize.config.k8s.io/"):
        yield manifest.mistake((), _KUSTOMIZE)
        return
    if not any(closest(name, manifest.body, 0.75) for name in ("apiVersion", "kind")):
        yield manifest.mistake((), "this is no Kubernetes object: it has neither apiVersion nor kind")
        return
    metadata = manifest.body.get("metadata") or {}
    yield from _text_mistakes(manifest, manifest.body, ("apiVersion",))
    yield from _text_mistakes(manifest, manifest.body, ("kind",))
    if not isinstance(metadata, dict):
        yield manifest.mistake(("metadata",), f"expected object, got {json_type(metadata)}")
    elif "generateName" in metadata and not metadata.get("name"):
        yield manifest.mistake(("metadata", "generateName"), "a name is needed, to find the object again")
    elif manifest.kind and "name" in manifest.body and "name" not in metadata:
        yield manifest.mistake(("name",), "it belongs under metadata; indent it")
    elif manifest.kind and "metadata" not in manifest.body and closest("metadata", manifest.body, 0.75):
        yield _missing(manifest, manifest.body, ("metadata",))
    elif manifest.kind:
        yield from _text_mistakes(manifest, metadata, ("metadata", "name"))
        if metadata.get("namespace") not in (None, ""):
            yield from _text_mistakes(manifest, metadata, ("metadata", "namespace"))


def _text_mistakes(manifest: Manifest, holder: Json, path: tuple[str, ...]) -> Iterator[Mistake]:
    if (value := holder.get(path[-1])) in (None, ""):
        yield _missing(manifest, holder, path)
    elif not isinstance(value, str):
        yield manifest.mistake(path, wrong_type(f"expected string, got {json_type(value)}", value))


def _missing(manifest: Manifest, holder: Json, path: tuple[str, ...]) -> Mistake:
    misspelt = closest(path[-1], holder.keys() - {path[-1]}, 0.75)
    return manifest.mistake(path, f'required (is "{misspelt}" meant to be it?)' if misspelt else "required")


def wrong_type(problem: str, value: Any) -> str:
    """Adds the remedy, where it is a matter of punctuation."""
    if problem.startswith("expected string") and isinstance(value, bool | int | float):
        return f"{problem} (put it in quotes)"
    if problem.startswith("expected") and isinstance(value, str) and re.fullmatch("-?[0-9]+|true|false", value):
        return f"{problem} (leave out the quotes)"
    if problem.startswith("expected") and isinstance(value, str) and re.search(r"\$\{?\w", value):
        return f"{problem} (mkp does not fill in variables; pipe the file through envsubst)"
    if problem == "expected string, got object":
        return f'{problem} (put text that has ": " or braces in quotes)'
    if problem == "expected object, got string":
        return f'{problem} (write "key: value", with a space after the colon)'
    if problem.startswith("expected array"):
        return f'{problem} (start each item with "- ")'
    return problem
