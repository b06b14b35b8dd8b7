"""Finds the objects in a text, and remembers where each field is written so that a mistake can point at it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from minikube_py.api.encoding.conform import Path, format_path, json_type
from minikube_py.api.encoding.suggestions import closest
from minikube_py.api.encoding.yaml import Position, YamlError, load_documents
from minikube_py.api.encoding.yaml_mistakes import YamlWarning
from minikube_py.api.meta.model import Json

FOR_KUSTOMIZE = "this is for kustomize; name the folder of the kustomization itself, as in: mkp apply -k FOLDER"
_DEFAULTED_FROM: dict[str | int, str] = {"requests": "limits", "clusterIPs": "clusterIP"}
_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


class Mistake(NamedTuple):
    file: str
    line: int  # 0 if it is not known.
    problem: str
    object_name: str = ""
    field: str = ""

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, (where, self.object_name, self.field, self.problem)))


class ManifestWarning(Mistake):
    """A possible mistake that does not stop an apply."""


class BadManifests(Exception):
    """Every mistake that was found, one a line."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = list(dict.fromkeys(mistakes))
        super().__init__("\n".join(map(str, self.mistakes)))


@dataclass(frozen=True)
class Manifest:
    body: Json
    file: str
    place: Position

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
        object_name = "/".join(filter(None, (self.kind, self.name)))
        return Mistake(self.file, self.place.find(self._as_written(path)).line, problem, object_name, format_path(path))

    def mistake_in(self, field: str, problem: str) -> Mistake:
        """A mistake in a field as the API server spells it, such as `spec.containers[0].resources.limits[cpu]`."""
        steps = (int(key) if key.isdecimal() else key or name for key, name in _STEP.findall(field))
        return self.mistake(tuple(steps), problem)._replace(field=field)

    def _as_written(self, path: Path) -> Path:
        """The path with an index for each item that it gives by name, as `web` or as `name="web"`."""
        steps: list[str | int] = []
        value: Any = self.body
        for step in path:
            if isinstance(value, list):
                names = [each.get("name", each.get("key")) if isinstance(each, dict) else None for each in value]
                name = re.sub('^name="(.*)"$', r"\1", step) if isinstance(step, str) else None
                step = names.index(name) if name and name in names else step
                value = value[step] if isinstance(step, int) and step < len(value) else None
            elif isinstance(value, dict):
                step = step if step in value else _DEFAULTED_FROM.get(step, step)
                value = value.get(step)
            steps.append(step)
        return tuple(steps)

    @staticmethod
    def _text(holder: Any, name: str) -> str:
        value = holder.get(name) if isinstance(holder, dict) else None
        return value if isinstance(value, str) else ""


class ParsedManifests(NamedTuple):
    manifests: list[Manifest]
    mistakes: list[Mistake]
    cautions: Sequence[Mistake] = ()

    @classmethod
    def of(cls, found: Sequence[Manifest | Mistake]) -> "ParsedManifests":
        return cls(
            [each for each in found if isinstance(each, Manifest)],
            [each for each in found if type(each) is Mistake],
            [each for each in found if isinstance(each, ManifestWarning)],
        )


def parse_manifests(data: bytes, file: str = "<text>") -> ParsedManifests:
    return ParsedManifests.of(list(requiring_names(manifests_in(data, file))))


def requiring_names(found: Iterable[Manifest | Mistake]) -> Iterator[Manifest | Mistake]:
    """Turns each object that has only a `generateName` into a mistake, for all who do more than create it."""
    for each in found:
        if isinstance(each, Manifest) and not each.name:
            yield each.mistake(("metadata", "generateName"), "a name is needed, to find the object again")
        else:
            yield each


def manifests_in(data: bytes, file: str) -> Iterator[Manifest | Mistake]:
    warnings: list[YamlWarning] = []
    try:
        documents = load_documents(data, warnings=warnings)
    except YamlError as error:
        yield Mistake(file, error.line, error.problem)
        return
    yield from (ManifestWarning(file, *warning) for warning in warnings)
    for value, place in documents:
        yield from objects_in(value, file, place)


def objects_in(value: Any, file: str, place: Position) -> Iterator[Manifest | Mistake]:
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
            yield from objects_in(whole, file, place.find(("items", at)))


def _identity_mistakes(manifest: Manifest) -> Iterator[Mistake]:
    if manifest.kind == "Kustomization" and manifest.api_version.startswith("kustomize.config.k8s.io/"):
        yield manifest.mistake((), FOR_KUSTOMIZE)
        return
    if not any(closest(name, manifest.body, 0.75) for name in ("apiVersion", "kind")):
        yield manifest.mistake((), "this is no Kubernetes object: it has neither apiVersion nor kind")
        return
    metadata = manifest.body.get("metadata") or {}
    yield from _text_mistakes(manifest, manifest.body, ("apiVersion",))
    yield from _text_mistakes(manifest, manifest.body, ("kind",))
    if not isinstance(metadata, dict):
        yield manifest.mistake(("metadata",), f"expected object, got {json_type(metadata)}")
    elif manifest.kind and "name" in manifest.body and "name" not in metadata:
        yield manifest.mistake(("name",), "it belongs under metadata; indent it")
    elif manifest.kind and "metadata" not in manifest.body and closest("metadata", manifest.body, 0.75):
        yield _missing(manifest, manifest.body, ("metadata",))
    elif manifest.kind:
        is_generated = "generateName" in metadata and metadata.get("name") in (None, "")
        yield from _text_mistakes(manifest, metadata, ("metadata", "generateName" if is_generated else "name"))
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
    """Adds a hint to a type error that is probably a matter of YAML punctuation."""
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
