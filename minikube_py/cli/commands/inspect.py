"""`mkp describe`, `why`, `tree` and `history`. Each imports its part of `explain` only when it runs."""

from typing import TYPE_CHECKING

import click

from minikube_py.actions.clock import cluster_time
from minikube_py.actions.targets import Target, fetch
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.times import Time, format_age
from minikube_py.cli.arguments.options import all_namespaces_option, switch
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import aligned, diff_line, drawable, plain, say, table, wants_color
from minikube_py.client import Client

if TYPE_CHECKING:
    from minikube_py.explain.tree import Branch


@click.command()
@switch("--show-events", default=True, help="--show-events=false leaves the events out.")
@selection_command(all_namespaces_option)
async def describe(client: Client, selection: Selection, show_events: bool) -> int:
    """Show objects in detail, with their events.

    A name that no object has is taken as the start of names.
    """
    from minikube_py.explain.describe import descriptions_of

    now = await cluster_time(client)

    async def read(target: Target) -> list[str]:
        objects = await _named_or_prefixed(client, target)
        scope = target.of(objects[0]) if len(objects) == 1 else target._replace(name="")
        return list(map(aligned, await descriptions_of(client, scope, objects, now, with_events=show_events)))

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


@click.command()
@selection_command(all_namespaces_option)
async def why(client: Client, selection: Selection) -> int:
    """Say what is wrong with an object, and how to fix it.

    It follows what the object owns or selects down to the root cause.

    \b
      mkp why deploy/web
      mkp why -f app.yaml
    """
    from minikube_py.explain import why as diagnosis
    from minikube_py.explain.why.facts import Facts

    discovery, targets = await selection.resolve(client)
    outcome, facts = Outcome(client, targets), Facts(client, discovery, await cluster_time(client))
    for target, obj in await outcome.objects():
        for line in (await diagnosis.why(facts, target.resource, obj)).lines():
            say(plain(line))
    return outcome.status


@click.command()
@selection_command(all_namespaces_option)
async def tree(client: Client, selection: Selection) -> int:
    """Show an object and all that it owns.

    \b
      mkp tree deploy/web
    """
    from minikube_py.explain.tree import load_family, members_of

    discovery, targets = await selection.resolve(client)
    outcome = Outcome(client, targets)
    if not (roots := [root for _, root in await outcome.found(lambda each: members_of(client, each))]):
        return outcome.status
    namespace = client.namespace if all(each.namespace for each in targets) else ""
    family = await load_family(client, discovery, namespace)
    now = await cluster_time(client)
    rows = [["NAMESPACE", "NAME", "READY", "STATUS", "AGE"]]
    rows += [_tree_row(branch, now) for root in roots for branch in family.branches(root)]
    say(table(row[1:] if namespace else row for row in rows))
    return outcome.status


def _tree_row(branch: "Branch", now: float) -> list[str]:
    resource, metadata, cells = branch.member
    name = f"{drawable(branch.lines)}{resource.kind}/{metadata['name']}" + (" (shown above)" if branch.repeated else "")
    ready = "/".join(str(cells[column]) for column in ("Ready", "Desired") if cells.get(column) is not None)
    status = cells.get("Status") or ("Terminating" if "deletionTimestamp" in metadata else "-")
    age = format_age(now - Time(metadata["creationTimestamp"]).epoch)
    return [metadata.get("namespace", ""), name, ready if "Ready" in cells else "-", status, age]


@click.command()
@selection_command()
async def history(client: Client, selection: Selection) -> int:
    """Show each change to an object, with who made it and when.

    The object may have been deleted since. `mkp get --at REVISION` prints it whole.

    \b
      mkp history deploy/web
    """
    from minikube_py.explain.history import history_of

    targets = await selection.targets(client)
    if len(targets) != 1 or not targets[0].name:
        raise click.UsageError("name one object, such as deploy/web")
    revisions, compacted = await history_of(client, targets[0])
    if compacted:
        say(f"History up to revision {compacted} has been compacted away.")
    if not revisions:
        await fetch(client, targets[0])
        say(plain(f"{targets[0]} has not changed since."))
    now, color = await cluster_time(client), wants_color()
    for index, (number, verb, writer, user, time, diff) in enumerate(revisions):
        when = f"at {Time.at(time)} ({format_age(now - time)} ago)"
        heading = plain(f"revision {number}: {verb} by {writer} {when}" + f", as the user {user}" * bool(user))
        lines = list(map(diff_line, diff))
        gap = [""] if index or compacted else []
        body = lines or ["(only managedFields changed)"]
        click.echo("\n".join([*gap, click.style(heading, bold=True), *body]), color=color)
    return 0
