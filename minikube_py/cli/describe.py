"""`mkp describe`."""

import click

from minikube_py.api.errors import NotFound
from minikube_py.api.fields import Json
from minikube_py.cli.files import FileCommand, OptionalValue
from minikube_py.cli.selection import (
    Outcome,
    Selection,
    all_namespaces_option,
    report_none_found,
    selection_command,
)
from minikube_py.cli.terminal import aligned, say
from minikube_py.client import Client
from minikube_py.explain.clock import cluster_clock
from minikube_py.explain.describe import descriptions_of
from minikube_py.explain.targets import Target, fetch


@click.command(cls=FileCommand)
@click.option(
    "--show-events",
    cls=OptionalValue,
    type=bool,
    default=True,
    flag_value="true",
    help="--show-events=false leaves the events out.",
)
@selection_command(all_namespaces_option)
async def describe(client: Client, selection: Selection, show_events: bool) -> int:
    """Show objects in detail, with their events.

    A name that no object has is taken as the start of names.
    """

    clock = await cluster_clock(client)

    async def read(target: Target) -> list[str]:
        objects = await _named_or_prefixed(client, target)
        scope = target.of(objects[0]) if len(objects) == 1 else target._replace(name="")
        return list(map(aligned, await descriptions_of(client, scope, objects, clock.now(), with_events=show_events)))

    targets = await selection.targets(client)
    outcome = Outcome()
    if texts := [text for _, found in await outcome.found(targets, read) for text in found]:
        say("\n\n\n".join(texts))
    elif not outcome.status:
        report_none_found(targets)
    return outcome.status


async def _named_or_prefixed(client: Client, target: Target) -> list[Json]:
    try:
        return await fetch(client, target)
    except NotFound:
        everything = await fetch(client, target._replace(name=""))
        if matching := [each for each in everything if each["metadata"]["name"].startswith(target.name)]:
            return matching
        raise
