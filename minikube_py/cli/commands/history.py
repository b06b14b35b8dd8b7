"""`mkp history`."""

import click

from minikube_py.actions.clock import cluster_clock
from minikube_py.actions.targets import fetch
from minikube_py.api.meta.times import Time, format_age
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.terminal import diff_line, plain, say, wants_color
from minikube_py.client import Client
from minikube_py.explain.history import history_of


@click.command()
@selection_command()
async def history(client: Client, selection: Selection) -> int:
    """Show each change to an object, with who made it and when.

    The object may have been deleted since. `mkp get --at REVISION` prints it whole.

    \b
      mkp history deploy/web
    """
    targets = await selection.targets(client)
    if len(targets) != 1 or not targets[0].name:
        raise click.UsageError("name one object, such as deploy/web")
    revisions, compacted = await history_of(client, targets[0])
    if compacted:
        say(f"History up to revision {compacted} has been compacted away.")
    if not revisions:
        await fetch(client, targets[0])
        say(plain(f"{targets[0]} has not changed since."))
    now, color = (await cluster_clock(client)).now(), wants_color()
    for index, (number, verb, writer, time, diff) in enumerate(revisions):
        heading = plain(f"revision {number}: {verb} by {writer} at {Time.at(time)} ({format_age(now - time)} ago)")
        lines = list(map(diff_line, diff))
        gap = [""] if index or compacted else []
        body = lines or ["(only managedFields changed)"]
        click.echo("\n".join([*gap, click.style(heading, bold=True), *body]), color=color)
    return 0
