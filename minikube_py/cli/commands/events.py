"""`mkp events`."""

from contextlib import aclosing

import click

from minikube_py.actions.clock import cluster_time
from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target, parse_targets
from minikube_py.api.meta.model import Json
from minikube_py.cli.arguments.options import all_namespaces_option
from minikube_py.cli.arguments.target import cluster_command
from minikube_py.cli.output.formats import ObjectPrinter
from minikube_py.cli.output.terminal import Columns, say, warn
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.explain.events import EVENTS, events_about, in_order, last_seen


@click.command()
@click.option("--for", "about_object", metavar="TYPE/NAME", help="Only the events of this object.")
@click.option("--types", default="", metavar="TYPES", help="Only these: Normal, Warning, or both with a comma.")
@all_namespaces_option
@click.option("-w", "--watch", is_flag=True, help="After listing, print each new event.")
@click.option("-o", "--output", default="", metavar="FORMAT", help="yaml, json, name or jsonpath=TEMPLATE.")
@click.option("--no-headers", is_flag=True, help="Leave the headings out.")
@cluster_command
async def events(
    client: Client,
    about_object: str | None,
    types: str,
    all_namespaces: bool,
    watch: bool,
    output: str,
    no_headers: bool,
) -> None:
    """List events, the latest last."""
    wanted = {each.strip().lower() for each in types.split(",") if each}
    if not wanted <= {"normal", "warning"}:
        raise click.UsageError("valid --types are Normal or Warning")
    printer = ObjectPrinter(output, headers=not no_headers) if output else None
    target = await _events_for(client, about_object, all_namespaces)
    table = _EventTable(headers=not no_headers, namespaces=all_namespaces)
    async with aclosing(follow(client, target)) as batches:
        async for changes in batches:
            present = in_order(obj for change, obj in changes if change != "DELETED")
            found = [each for each in present if not wanted or each.get("type", "").lower() in wanted]
            if printer is None:
                table.print(found, await cluster_time(client))
            elif watch:
                for event in found:
                    printer.one(event)
            else:
                printer.many(found)
            if not watch:
                break
    if not found and not printer:
        warn(f"No events found in {target.namespace} namespace." if target.namespace else "No events found.")


async def _events_for(client: Client, about_object: str | None, all_namespaces: bool) -> Target:
    if about_object is None:
        return Target(EVENTS, "" if all_namespaces else client.namespace)
    if "/" not in about_object:
        raise click.UsageError("--for takes TYPE/NAME, such as deploy/web")
    [target] = parse_targets(await Discovery.load(client), [about_object], client.namespace)
    return events_about(target._replace(namespace="") if all_namespaces else target)


class _EventTable:
    def __init__(self, *, headers: bool, namespaces: bool) -> None:
        self._headings = [["NAMESPACE", "LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"]] if headers else []
        self._first_column = 0 if namespaces else 1
        self._columns = Columns()

    def print(self, found: list[Json], now: float) -> None:
        if found:
            rows, self._headings = [*self._headings, *(_row(event, now) for event in found)], []
            say("\n".join(self._columns.lines(row[self._first_column :] for row in rows)))


def _row(event: Json, now: float) -> list[str]:
    about = "/".join(event["involvedObject"].get(field, "") for field in ("kind", "name"))
    kind, reason, message = (event.get(field, "").strip() for field in ("type", "reason", "message"))
    return [event["metadata"]["namespace"], last_seen(event, now), kind, reason, about, message]
