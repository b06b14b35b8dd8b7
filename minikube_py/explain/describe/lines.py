"""The building blocks of descriptions. A line is a tuple of cells, which the caller aligns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.meta.model import Json

Line = tuple[object, ...]
Lines = Iterator[Line]

NONE = "<none>"
_ANNOTATION_WIDTH = 140
_ACRONYMS = {"api", "url", "uid", "os", "id", "uuid", "guid"}


def indented(lines: Iterable[Line], by: int = 2) -> Lines:
    return ((f"{' ' * by}{first}", *rest) for first, *rest in lines)


def section(title: str, lines: Iterable[Line], *, by: int = 2, empty: str | None = None) -> Lines:
    """Lines under a title. Without any, the title is followed by `empty`, or is left out."""
    if body := list(indented(lines, by)):
        yield (f"{title}:",)
        yield from body
    elif empty is not None:
        yield f"{title}:", empty


def listed(title: str, values: Iterable[str]) -> Lines:
    """One value a line, beside the title."""
    for index, value in enumerate(list(values) or [NONE]):
        yield "" if index else f"{title}:", value


def present(source: Json, **titles: str) -> Lines:
    """A line for each of these fields that is set."""
    return ((f"{title}:", text_of(source[field])) for field, title in titles.items() if field in source)


def grid(headings: Sequence[str], rows: Sequence[Line]) -> list[Line]:
    return [tuple(headings), tuple("-" * len(each) for each in headings), *rows] if rows else []


def pairs(mapping: Json | None) -> list[str]:
    return [f"{key}={value}" for key, value in sorted((mapping or {}).items())]


def identity(metadata: Json) -> Lines:
    return present(metadata, name="Name", namespace="Namespace")


def heading(obj: Json) -> Lines:
    yield from identity(obj["metadata"])
    yield from labels_and_annotations(obj["metadata"])


def labels_and_annotations(metadata: Json) -> Lines:
    yield from listed("Labels", pairs(metadata.get("labels")))
    yield from annotations(metadata)


def annotations(metadata: Json) -> Lines:
    values = []
    for key, value in sorted(metadata.get("annotations", {}).items()):
        if key == LAST_APPLIED:
            continue
        if "\n" in value.rstrip("\n") or len(key) + len(value) + 2 > _ANNOTATION_WIDTH:
            values += [f"{key}:", *(f"  {_shortened(line)}" for line in value.splitlines())]
        else:
            values.append(f"{key}: {value}".rstrip("\n"))
    return listed("Annotations", values)


def _shortened(line: str) -> str:
    room = _ANNOTATION_WIDTH - 2
    return line if len(line) <= room else f"{line[:room]}..."


def controller(metadata: Json) -> Lines:
    for owner in metadata.get("ownerReferences", ()):
        if owner.get("controller"):
            yield "Controlled By:", f"{owner['kind']}/{owner['name']}"


def conditions(status: Json, *fields: str) -> Lines:
    rows = [tuple(each.get(field, "") for field in fields) for each in status.get("conditions") or ()]
    return section("Conditions", grid([field.capitalize() for field in fields], rows))


def date(moment: str | None) -> str:
    if not moment:
        return "<unset>"
    return datetime.fromisoformat(moment).astimezone().strftime("%a, %d %b %Y %H:%M:%S %z")


def text_of(value: Any) -> str:
    return "<nil>" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def title_of(field: str) -> str:
    """`holderIdentity` becomes `Holder Identity`. A key such as `app.kubernetes.io/name` stays."""
    if not (field.isascii() and field.isalnum()):
        return field
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", field)
    return " ".join(word.upper() if word.lower() in _ACRONYMS else word[0].upper() + word[1:] for word in words)


def outline(content: Json) -> Lines:
    """Any JSON, as nested titles."""
    for field, value in sorted(content.items()):
        title = f"{title_of(field)}:"
        if isinstance(value, dict | list):
            yield (title,)
            for item in value if isinstance(value, list) else [value]:
                yield from indented(outline(item) if isinstance(item, dict) else [(text_of(item),)])
        else:
            yield from listed(title[:-1], text_of(value).splitlines() or [""])
