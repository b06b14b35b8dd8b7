"""`mkp tree`."""

import click

from minikube_py.actions.clock import cluster_clock
from minikube_py.api.meta.times import Time, format_age
from minikube_py.cli.arguments.options import all_namespaces_option
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import drawable, say, table
from minikube_py.client import Client
from minikube_py.explain.tree import Branch, load_family, members_of


@click.command()
@selection_command(all_namespaces_option)
async def tree(client: Client, selection: Selection) -> int:
    """Show an object and all that it owns.

    \b
      mkp tree deploy/web
    """
    discovery, targets = await selection.resolve(client)
    outcome = Outcome(client, targets)
    if not (roots := [root for _, root in await outcome.found(lambda each: members_of(client, each))]):
        return outcome.status
    namespace = client.namespace if all(each.namespace for each in targets) else ""
    family = await load_family(client, discovery, namespace)
    now = (await cluster_clock(client)).now()
    rows = [["NAMESPACE", "NAME", "READY", "STATUS", "AGE"]]
    rows += [_row(branch, now) for root in roots for branch in family.branches(root)]
    say(table(row[1:] if namespace else row for row in rows))
    return outcome.status


def _row(branch: Branch, now: float) -> list[str]:
    resource, metadata, cells = branch.member
    name = f"{drawable(branch.lines)}{resource.kind}/{metadata['name']}" + (" (shown above)" if branch.repeated else "")
    ready = "/".join(str(cells[column]) for column in ("Ready", "Desired") if cells.get(column) is not None)
    status = cells.get("Status") or ("Terminating" if "deletionTimestamp" in metadata else "-")
    age = format_age(now - Time(metadata["creationTimestamp"]).epoch)
    return [metadata.get("namespace", ""), name, ready if "Ready" in cells else "-", status, age]
