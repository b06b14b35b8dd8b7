"""`mkp scale`."""

import click

from minikube_py.api.codec import encode
from minikube_py.api.errors import Conflict
from minikube_py.api.fields import Json
from minikube_py.cli import selection
from minikube_py.cli.target import cluster_command
from minikube_py.cli.terminal import say
from minikube_py.client import Client
from minikube_py.explain.discovery import Discovery
from minikube_py.explain.targets import Target, parse_targets


@click.command()
@selection.words_argument
@click.option("--replicas", type=click.IntRange(0, 2**31 - 1), required=True, metavar="N", help="How many to have.")
@click.option("--current-replicas", type=click.IntRange(0), metavar="N", help="Only if it has this many now.")
@selection.selector_option
@selection.all_option
@selection.dry_run_option
@cluster_command
async def scale(
    client: Client,
    words: tuple[str, ...],
    replicas: int,
    current_replicas: int | None,
    selector: str,
    everything: bool,
    dry_run: str,
) -> int:
    """Set the number of replicas.

    \b
      mkp scale deploy/web --replicas 5
    """
    discovery = await Discovery.load(client)
    targets = parse_targets(discovery, words, client.namespace, selector)
    selection.require_choice(targets, everything)
    for resource in (each.resource for each in targets):
        if not discovery.has_subresource(resource, "scale"):
            raise click.ClickException(f"{resource.full_name} cannot be scaled")

    async def resize(target: Target, obj: Json) -> None:
        while True:
            patch = {"spec": {"replicas": replicas}} | await _precondition(client, target, current_replicas)
            if dry_run == "client":
                break
            options = {"subresource": "scale", "patch_type": "merge", "dry_run": dry_run == "server"}
            try:
                await client.send(target.request("patch", body=encode(patch), **options))
                break
            except Conflict:
                # A controller's write to the status is no reason to refuse, so the count is checked again.
                if current_replicas is None:
                    raise
        say(f"{target} scaled{selection.dry_run_note(dry_run)}")

    return await selection.Outcome().for_each(client, targets, resize)


async def _precondition(client: Client, target: Target, expected: int | None) -> Json:
    if expected is None:
        return {}
    current = (await client.send(target.request("get", subresource="scale"))).json()
    if (actual := current["spec"].get("replicas", 0)) != expected:
        raise ValueError(f"Expected replicas to be {expected}, was {actual}")
    return {"metadata": {"resourceVersion": current["metadata"]["resourceVersion"]}}
