"""`mkp delete`."""

import asyncio
from collections.abc import Sequence

import click

from minikube_py.actions.delete import Deletion, PendingDeletions, delete_all
from minikube_py.actions.targets import Target, fetch, lookalike
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.resources import qualified
from minikube_py.api.types.meta_v1 import DeleteOptions
from minikube_py.cli.arguments.options import (
    DRY_RUN_SUFFIXES,
    OptionalValue,
    all_namespaces_option,
    all_option,
    dry_run_option,
    field_selector_option,
    switch,
    timeout_option,
)
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.failures import failure_text
from minikube_py.cli.output.terminal import if_slow, plain, say, still_waiting, warn
from minikube_py.client import Client


@click.command()
@click.option(
    "--cascade",
    cls=OptionalValue,
    type=click.Choice(["background", "foreground", "orphan"]),
    default="background",
    flag_value="background",
    help="Delete what the object owns after it, before it, or not at all.",
)
@click.option(
    "--grace-period",
    type=int,
    default=-1,
    metavar="SECONDS",
    help="The time to terminate in. [default: the object's own]",
)
@click.option("--now", is_flag=True, help="The same as --grace-period=1.")
@click.option("--force", is_flag=True, help="Remove pods at once, without waiting for their node.")
@switch("--ignore-not-found", default=False, help="A missing object is no error.")
@switch("--wait", default=True, help="--wait=false returns at once.")
@timeout_option("5m")
@dry_run_option
@selection_command(field_selector_option, all_option, all_namespaces_option)
async def delete(
    client: Client,
    selection: Selection,
    cascade: str,
    grace_period: int,
    now: bool,
    force: bool,
    ignore_not_found: bool,
    wait: bool,
    timeout: float,
    dry_run: str,
) -> int:
    """Delete objects by name, by label or by manifest, and wait until they are gone.

    \b
      mkp delete deploy/web
      mkp delete pods -l app=web
      mkp delete -f app.yaml
    """
    suffix = DRY_RUN_SUFFIXES[dry_run]
    options = DeleteOptions(
        propagation_policy=cascade.title(),
        grace_period_seconds=_grace(grace_period, now, force),
        dry_run=("All",) if suffix else (),
    )
    targets = await selection.targets(client)
    if not (selection.sources or targets[0].name):
        targets, ignore_not_found = await _matching(client, targets), True
    if not targets:
        say("No resources found")

    deletions = await delete_all(client, targets, options)
    succeeded = True
    for target, _, error in deletions:
        if error is None:
            say(plain(_deleted_message(target, force) + suffix))
        elif not (ignore_not_found and isinstance(error, NotFound)):
            is_first_miss = succeeded and isinstance(error, NotFound)  # Each suggestion costs two lists.
            warn(failure_text(error) + plain(await lookalike(client, target) if is_first_miss else ""))
            succeeded = False
    if wait and not suffix:
        succeeded &= await _wait(client, deletions, timeout)
    return int(not succeeded)


def _grace(seconds: int, now: bool, force: bool) -> int | None:
    """The grace period to send. As in kubectl, only `--force` makes it 0."""
    if now and seconds >= 0:
        raise click.UsageError("--now and --grace-period cannot go together")
    if force and (now or seconds > 0):
        raise click.UsageError("--force cannot go with a grace period")
    if force:
        return 0
    return max(seconds, 1) if now or seconds >= 0 else None


async def _matching(client: Client, collections: Sequence[Target]) -> list[Target]:
    listed = await asyncio.gather(*(fetch(client, each) for each in collections))
    return [each.of(obj) for each, objects in zip(collections, listed, strict=True) for obj in objects]


def _deleted_message(target: Target, force: bool) -> str:
    kind = qualified(target.resource.kind.lower(), target.resource.group)
    where = f" from {target.namespace} namespace" if target.namespace else ""
    return f'{kind} "{target.name}" {"force " * force}deleted{where}'


async def _wait(client: Client, deletions: Sequence[Deletion], timeout: float) -> bool:
    pending = PendingDeletions(deletions)
    try:
        with if_slow(lambda: still_waiting(pending.remaining())):
            await asyncio.wait_for(pending.wait(client), timeout or None)
    except TimeoutError:
        for target, reason in pending.remaining():
            warn(plain(f"error: {target} is still there after {timeout:g}s: {reason}"))
    return not pending.remaining()
