"""What `-o` can ask for: the server's table, or the objects in some form."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from minikube_py.actions.follow import Change
from minikube_py.actions.targets import reference
from minikube_py.api.encoding.jsonpath import JsonPath, Template, as_text
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource, group_of, qualified
from minikube_py.cli.output.terminal import Columns, plain_json, plain_lines, say

FORMATS = "wide, yaml, json, name, jsonpath=TEMPLATE or custom-columns=HEADING:PATH[,...]"


@dataclass
class TablePrinter:
    """Prints the server's columns, and those that the options add."""

    wide: bool
    headers: bool
    namespaces: bool
    kinds: bool
    labels: bool
    label_keys: Sequence[str]
    _layouts: dict[Resource, Columns] = field(default_factory=dict)

    @property
    def reads_metadata(self) -> bool:
        return bool(self.namespaces or self.labels or self.label_keys)

    def print(self, resource: Resource, changes: Sequence[Change]) -> None:
        """Prints one row for each change. A change type other than "" gets an EVENT column."""
        if not changes:
            return
        rows = [self._cells(resource, *change) for change in changes]
        lines = [[value for _, value in row] for row in rows]
        if resource not in self._layouts and self.headers:
            if self._layouts:
                say("")
            lines.insert(0, [heading.upper() for heading, _ in rows[0]])
        say("\n".join(self._layouts.setdefault(resource, Columns()).lines(lines)))

    def _cells(self, resource: Resource, event: str, row: Json) -> list[tuple[str, str]]:
        labels = row.get("metadata", {}).get("labels", {})
        cells = [("Event", event)] if event else []
        if self.namespaces and resource.namespaced:
            cells.append(("Namespace", row["metadata"]["namespace"]))
        for column, value in zip(row["columns"], row["cells"], strict=False):
            if self.kinds and column.get("format") == "name":
                cells.append((column["name"], reference(resource, value)))
            elif self.wide or not column.get("priority"):
                cells.append((column["name"], "" if value is None else as_text(value)))
        cells += [(key.rpartition("/")[2], labels.get(key, "")) for key in self.label_keys]
        if self.labels:
            cells.append(("Labels", ",".join(f"{key}={value}" for key, value in sorted(labels.items())) or "<none>"))
        return cells


class ObjectPrinter:
    """Prints objects in one `-o` format, repeatedly for a watch. The constructor validates the format."""

    def __init__(self, output: str, *, headers: bool = True, managed_fields: bool = False) -> None:
        self._format, _, argument = output.partition("=")
        if output not in ("yaml", "json", "name") and not (self._format in ("jsonpath", "custom-columns") and argument):
            raise click.UsageError(f'unknown output format "{output}": use {FORMATS}')
        try:
            self._template = Template(argument if self._format == "jsonpath" else "")
            self._paths = [_column(each) for each in argument.split(",")] if self._format == "custom-columns" else []
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        self._headers = headers
        self._managed_fields = managed_fields or self._format not in ("yaml", "json")
        self._columns = Columns()
        self._printed = False

    def one(self, obj: Json, event: str = "") -> None:
        """Prints one object. With an `event` such as ADDED, it is wrapped as a watch sends it."""
        obj = self._trimmed(obj)
        self._print({"type": event, "object": obj} if event else obj, [obj])

    def many(self, objects: Sequence[Json]) -> None:
        items = list(map(self._trimmed, objects))
        self._print({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}, items)

    def _trimmed(self, obj: Json) -> Json:
        if self._managed_fields:
            return obj
        return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key != "managedFields"}}

    def _print(self, document: Json, objects: Sequence[Json]) -> None:
        match self._format:
            case "json":
                click.echo(plain_json(json.dumps(document, indent=4, sort_keys=True, ensure_ascii=False)))
            case "yaml":
                from minikube_py.api.encoding.yaml import dump

                click.echo(("---\n" if self._printed else "") + dump(document), nl=False)
            case "jsonpath":
                text = self._template.render(document)
                # A script gets the values as they are.
                shown = plain_lines(text.expandtabs()) if sys.stdout.isatty() else text
                print(shown, end="", flush=True)
            case "name":
                _say_lines(list(map(_name, objects)))
            case _:
                headings = [[heading for heading, _ in self._paths]] if self._headers and not self._printed else []
                rows = [[_cell(path.find(obj)) for _, path in self._paths] for obj in objects]
                _say_lines(self._columns.lines(headings + rows))
        self._printed = True


def _say_lines(lines: Sequence[str]) -> None:
    if lines:
        say("\n".join(lines))


def _name(obj: Json) -> str:
    return f"{qualified(obj['kind'].lower(), group_of(obj['apiVersion']))}/{obj['metadata']['name']}"


def _column(text: str) -> tuple[str, JsonPath]:
    heading, _, path = text.partition(":")
    if not path:
        raise click.UsageError(f'the custom column "{text}" is not HEADING:PATH, such as NAME:.metadata.name')
    return heading, JsonPath(path)


def _cell(values: list[Any]) -> str:
    return ",".join(map(as_text, values)) if values else "<none>"
