"""`mkp scale`."""

import click

from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import Conflict
from minikube_py.api.meta.model import Json
from minikube_py.cli.arguments.options import DRY_RUN_SUFFIXES, all_option, dry_run_option, whole
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import say
from minikube_py.client import Client


@click.command()
@click.option("--replicas", type=whole(), required=True, metavar="N", help="How many to have.")
@click.option("--current-replicas", type=whole(), metavar="N", help="Only if it has this many now.")
@dry_run_option
@selection_command(all_option)
async def scale(client: Client, selection: Selection, replicas: int, current_replicas: int | None, dry_run: str) -> int:
    """Set the number of replicas.

    \b
      mkp scale deploy/web --replicas 5
    """
    discovery, targets = await selection.resolve(client)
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
        say(f"{target} scaled{DRY_RUN_SUFFIXES[dry_run]}")

    return await Outcome(client, targets).for_each(resize)


async def _precondition(client: Client, target: Target, expected: int | None) -> Json:
    if expected is None:
        return {}
    current = (await client.send(target.request("get", subresource="scale"))).json()
    if (actual := current["spec"].get("replicas", 0)) != expected:
        raise ValueError(f"Expected replicas to be {expected}, was {actual}")
    return {"metadata": {"resourceVersion": current["metadata"]["resourceVersion"]}}
