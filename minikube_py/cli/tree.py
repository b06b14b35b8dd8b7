"""`mkp tree`."""

import click

from minikube_py.api.times import Time, format_age
from minikube_py.cli import selection
from minikube_py.cli.target import cluster_command
from minikube_py.cli.terminal import say, table
from minikube_py.client import Client
from minikube_py.explain.discovery import Discovery
from minikube_py.explain.targets import parse_targets
from minikube_py.explain.tree import Branch, load_family, members_of
from minikube_py.runtime.clock import Clock


@click.command()
@selection.words_argument
@selection.selector_option
@selection.all_namespaces_option
@cluster_command
async def tree(client: Client, words: tuple[str, ...], selector: str, all_namespaces: bool) -> int:
    """Show an object and all that it owns.

    \b
      mkp tree deploy/web
    """
    discovery = await Discovery.load(client)
    targets = parse_targets(discovery, words, "" if all_namespaces else client.namespace, selector)
    outcome = selection.Outcome()
    roots = [root for _, found in await outcome.found(targets, lambda each: members_of(client, each)) for root in found]
    if not roots:
        if not outcome.status:
            selection.report_none_found(targets)
        return outcome.status
    namespace = client.namespace if all(each.namespace for each in targets) else ""
    family = await load_family(client, discovery, namespace)
    rows = [["NAMESPACE", "NAME", "READY", "STATUS", "AGE"]]
    rows += [_row(branch) for root in roots for branch in family.branches(root)]
    say(table(row[1:] if namespace else row for row in rows))
    return outcome.status


def _row(branch: Branch) -> list[str]:
    resource, metadata, cells = branch.member
    name = f"{branch.lines}{resource.kind}/{metadata['name']}" + (" (shown above)" if branch.repeated else "")
    ready = "/".join(str(cells[column]) for column in ("Ready", "Desired") if cells.get(column) is not None)
    status = cells.get("Status") or ("Terminating" if "deletionTimestamp" in metadata else "-")
    age = format_age(Clock().now() - Time(metadata["creationTimestamp"]).epoch)
    return [metadata.get("namespace", ""), name, ready if "Ready" in cells else "-", status, age]
