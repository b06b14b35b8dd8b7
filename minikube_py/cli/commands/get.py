"""`mkp get`."""

import re
from collections.abc import Callable
from contextlib import aclosing
from itertools import groupby
from typing import Any

import click

from minikube_py.actions.follow import Change, follow
from minikube_py.actions.targets import Target, fetch, items_of
from minikube_py.api.encoding.jsonpath import JsonPath, as_text
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.quantity import Quantity
from minikube_py.cli.arguments.options import all_namespaces_option, checked_by, field_selector_option, whole
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.formats import FORMATS, ObjectPrinter, TablePrinter
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import plain, warn
from minikube_py.client import Client


def _revision(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f'"{text}" is not a revision: give a resourceVersion, or a number that `mkp history` shows')
    return whole(1, 2**63 - 1)(text)


@click.command()
@click.option("-o", "--output", default="", metavar="FORMAT", help=f"One of {FORMATS}")
@click.option("-w", "--watch", is_flag=True, help="After listing, print each change.")
@click.option("--watch-only", is_flag=True, help="Print each change, without listing first.")
@click.option("--output-watch-events", is_flag=True, help="Say whether each was added, modified or deleted.")
@click.option("--at", type=_revision, metavar="REVISION", help="As they were at this revision.")
@click.option(
    "--sort-by",
    type=checked_by(JsonPath),
    metavar="PATH",
    help="Sort by a JSONPath, such as .metadata.creationTimestamp.",
)
@click.option("-L", "--label-columns", multiple=True, metavar="KEYS", help="Add a column for each of these labels.")
@click.option("--show-labels", is_flag=True, help="Add a column with all labels.")
@click.option("--show-kind", is_flag=True, help="Put the kind before each name.")
@click.option("--show-managed-fields", is_flag=True, help="Keep managedFields in YAML and JSON.")
@click.option("--no-headers", is_flag=True, help="Leave the headings out.")
@click.option("--ignore-not-found", is_flag=True, help="Say nothing of objects that do not exist.")
@selection_command(field_selector_option, all_namespaces_option)
async def get(client: Client, selection: Selection, output: str, sort_by: str | None, **flags: Any) -> int:
    """List objects, or print them whole.

    \b
      mkp get pods -o wide
      mkp get deploy/web -o yaml
      mkp get all -A -l app=web
    """
    targets = await selection.targets(client)
    printer: TablePrinter | ObjectPrinter
    if output in ("", "wide"):
        printer = TablePrinter(
            wide=output == "wide",
            headers=not flags["no_headers"],
            namespaces=selection.all_namespaces,
            kinds=flags["show_kind"] or len({each.resource for each in targets}) > 1,
            labels=flags["show_labels"],
            label_keys=[key for keys in flags["label_columns"] for key in keys.split(",")],
        )
    else:
        printer = ObjectPrinter(output, headers=not flags["no_headers"], managed_fields=flags["show_managed_fields"])
    if not (flags["watch"] or flags["watch_only"]):
        return await _list(client, targets, printer, sort_by, flags["at"], quiet=flags["ignore_not_found"])
    if flags["at"]:
        raise click.UsageError("--at shows one moment, so it cannot be watched")
    if len(targets) > 1 or sort_by:
        raise click.UsageError("a watch follows one type or one object, and cannot be sorted")
    if targets[0].name and not flags["ignore_not_found"]:
        await fetch(client, targets[0])
    await _watch(client, targets[0], printer, flags["watch_only"], flags["output_watch_events"])
    return 0


async def _list(
    client: Client,
    targets: list[Target],
    printer: TablePrinter | ObjectPrinter,
    sort_by: str | None,
    at: int | None,
    *,
    quiet: bool,
) -> int:
    async def read(target: Target) -> list[Json]:
        try:
            if isinstance(printer, ObjectPrinter):
                return items_of(target, await _past(client, target, at)) if at else await fetch(client, target)
            included = "Object" if sort_by else "Metadata" if printer.reads_metadata or at else "None"
            return await _table_rows(client, target, at, included)
        except NotFound:
            if quiet:
                return []
            raise

    outcome = Outcome(client, targets)
    read_objects = await outcome.found(read, quiet=quiet or isinstance(printer, ObjectPrinter))
    found = [(target.resource, each) for target, each in read_objects]
    if sort_by:
        key = _sort_key(path := JsonPath(sort_by))
        if found and not any(path.find(each) for _, each in found):
            warn(plain(f'warning: no object has the field "{sort_by}" to sort by. Write it like .metadata.name'))
        found.sort(key=lambda pair: key(pair[1]))
    if isinstance(printer, TablePrinter):
        order = [each.resource for each in targets]
        found.sort(key=lambda pair: order.index(pair[0]))
        for resource, pairs in groupby(found, key=lambda pair: pair[0]):
            printer.print(resource, [Change("", row) for _, row in pairs])
    elif len(targets) == 1 and targets[0].name:
        for _, obj in found:
            printer.one(obj)
    elif found or not quiet:
        printer.many([obj for _, obj in found])
    return outcome.status


async def _past(client: Client, target: Target, at: int, **options: Any) -> Json:
    from minikube_py.explain.history import listed_at

    return await listed_at(client, target, at, **options)


async def _table_rows(client: Client, target: Target, at: int | None, included: str) -> list[Json]:
    """The target's table rows, each with the fields of what is `included`: the Object, its Metadata or None."""
    options = {"view": "table", "include_object": included}
    request = target.request("get" if target.name else "list", **options)
    table = await _past(client, target, at, **options) if at else (await client.send(request)).json()
    columns = table.get("columnDefinitions")
    return [(row.get("object") or {}) | {"columns": columns, "cells": row["cells"]} for row in table.get("rows") or ()]


def _sort_key(path: JsonPath) -> Callable[[Json], tuple[int, Any]]:
    """A sort key: missing values first, then numbers and quantities, then text with `node-2` before `node-10`."""

    def key(obj: Json) -> tuple[int, Any]:
        if not (values := path.find(obj)):
            return 0, 0
        try:
            return 1, Quantity(values[0]).nano
        except ValueError:
            pieces = re.split("([0-9]{1,18})", as_text(values[0]))
            return 2, [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    return key


async def _watch(
    client: Client, target: Target, printer: TablePrinter | ObjectPrinter, skip_existing: bool, show_events: bool
) -> None:
    async with aclosing(follow(client, target, view="table" if isinstance(printer, TablePrinter) else "")) as batches:
        if skip_existing:
            await anext(batches)
        async for batch in batches:
            changes = batch if show_events else [Change("", each.object) for each in batch]
            if isinstance(printer, TablePrinter):
                printer.print(target.resource, changes)
            else:
                for event, obj in changes:
                    printer.one(obj, event)
