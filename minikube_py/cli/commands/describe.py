"""`mkp describe`."""

import click

from minikube_py.actions.clock import cluster_clock
from minikube_py.actions.targets import Target, fetch
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.cli.arguments.options import all_namespaces_option, switch
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import aligned, say
from minikube_py.client import Client
from minikube_py.explain.describe import descriptions_of


@click.command()
@switch("--show-events", default=True, help="--show-events=false leaves the events out.")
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

    outcome = Outcome(client, await selection.targets(client))
    if texts := [text for _, text in await outcome.found(read)]:
        say("\n\n\n".join(texts))
    return outcome.status


async def _named_or_prefixed(client: Client, target: Target) -> list[Json]:
    try:
        return await fetch(client, target)
    except NotFound:
        everything = await fetch(client, target._replace(name=""))
        if matching := [each for each in everything if each["metadata"]["name"].startswith(target.name)]:
            return matching
        raise
