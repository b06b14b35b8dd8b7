"""`mkp rollout` and its subcommands."""

import asyncio
from collections.abc import Awaitable, Callable, Container
from contextlib import aclosing

import click

from minikube_py.actions import revisions
from minikube_py.actions.clock import cluster_time
from minikube_py.actions.follow import follow
from minikube_py.actions.rollout import Progress, progress
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.model import Json
from minikube_py.cli.arguments.options import (
    DRY_RUN_SUFFIXES,
    dry_run_option,
    switch,
    target_options,
    timeout_option,
    whole,
)
from minikube_py.cli.arguments.parsing import CommandGroup
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import aligned, say
from minikube_py.client import Client

_PAUSABLE = {"deployments.apps"}


@click.group(cls=CommandGroup)
@target_options
def rollout(**forwarded: str | None) -> None:
    """Follow, undo, restart or pause a rollout."""


@rollout.command()
@switch("--watch", "-w", default=True, help="--watch=false looks only once.")
@click.option("--revision", type=whole(), default=0, metavar="N", help="Fail if another revision takes over.")
@timeout_option("0")
@selection_command()
async def status(client: Client, selection: Selection, watch: bool, revision: int, timeout: float) -> int:
    """Wait until a rollout is done, and show how far it has got."""
    deadline = asyncio.get_running_loop().time() + timeout if timeout else None

    async def report(target: Target, obj: Json) -> None:
        said = ""

        def is_done(obj: Json) -> bool:
            nonlocal said
            if (state := _progress_of(target, obj, revision)).message != said:
                say(said := state.message)
            return state.done

        if is_done(obj) or not watch:
            return
        try:
            async with asyncio.timeout_at(deadline), aclosing(follow(client, target)) as batches:
                async for changes in batches:
                    if not changes or any(change.type == "DELETED" for change in changes):
                        raise ValueError(f"{target} has been deleted")
                    if any(is_done(change.object) for change in changes):
                        return
        except TimeoutError:
            raise ValueError(f"timed out waiting for the condition on {target}") from None

    return await Outcome(client, await selection.targets(client)).for_each(report)


def _progress_of(target: Target, obj: Json, revision: int) -> Progress:
    """Raises if the rollout has failed, or is not that of `revision`."""
    if (state := progress(obj)) is None:
        raise ValueError(f"{target.resource.full_name} have no rollout status")
    if revision and obj["kind"] != "Deployment":
        raise ValueError("--revision is for Deployments only")
    if revision and revision != (running := revisions.revision_number(obj)):
        raise ValueError(f"desired revision ({revision}) is different from the running revision ({running})")
    if state.failed:
        raise ValueError(state.message)
    return state


@rollout.command()
@click.option("--revision", type=whole(), default=0, metavar="N", help="Show this revision's pod template.")
@selection_command()
async def history(client: Client, selection: Selection, revision: int) -> int:
    """List the revisions that a workload can be rolled back to."""
    from minikube_py.explain.describe.pods import template

    async def show(target: Target, obj: Json) -> None:
        known = await revisions.history(client, target.resource, obj)
        if revision:
            say(f"{target} with revision #{revision}\n{aligned(template(revisions.pick(known, revision).template))}\n")
        else:
            rows = [(each.number, each.change_cause or "<none>") for each in known]
            say(f"{target}\n{aligned([('REVISION', 'CHANGE-CAUSE'), *rows])}\n")

    return await _for_each(client, selection, revisions.RECORDS, "have no rollout history", show)


@rollout.command()
@click.option("--to-revision", type=whole(), default=0, metavar="N", help="The revision. [default: the one before]")
@dry_run_option
@selection_command()
async def undo(client: Client, selection: Selection, to_revision: int, dry_run: str) -> int:
    """Go back to an earlier revision."""

    async def roll_back(target: Target, obj: Json) -> None:
        wanted = revisions.pick(await revisions.history(client, target.resource, obj), to_revision)
        _refuse_if_paused(target, obj)
        if wanted.is_current(obj):
            say(f"{target} skipped rollback (current template already matches revision {wanted.number})")
            return
        if dry_run != "client":
            patch = encode(revisions.rollback_patch(obj, wanted))
            await client.send(target.request("patch", body=patch, patch_type="json", dry_run=dry_run == "server"))
        say(f"{target} rolled back{DRY_RUN_SUFFIXES[dry_run]}")

    return await _for_each(client, selection, revisions.RECORDS, "cannot be rolled back", roll_back)


@rollout.command()
@selection_command()
async def restart(client: Client, selection: Selection) -> int:
    """Replace every pod, by the workload's own update strategy."""

    async def stamp(target: Target, obj: Json) -> None:
        _refuse_if_paused(target, obj)
        patch = revisions.restart_patch(await cluster_time(client))
        await client.send(target.request("patch", body=encode(patch), patch_type="merge"))
        say(f"{target} restarted")

    return await _for_each(client, selection, revisions.RECORDS, "cannot be restarted", stamp)


@rollout.command()
@selection_command()
async def pause(client: Client, selection: Selection) -> int:
    """Hold back changes to a Deployment's pod template."""
    return await _set_paused(client, selection, paused=True)


@rollout.command()
@selection_command()
async def resume(client: Client, selection: Selection) -> int:
    """Let a paused Deployment carry on."""
    return await _set_paused(client, selection, paused=False)


async def _set_paused(client: Client, selection: Selection, *, paused: bool) -> int:
    done = "paused" if paused else "resumed"

    async def switch(target: Target, obj: Json) -> None:
        if obj["spec"].get("paused", False) == paused:
            raise ValueError(f'{target.resource.full_name} "{target.name}" is {"already" if paused else "not"} paused')
        await client.send(
            target.request("patch", body=encode({"spec": {"paused": paused or None}}), patch_type="merge")
        )
        say(f"{target} {done}")

    return await _for_each(client, selection, _PAUSABLE, f"cannot be {done}", switch)


def _refuse_if_paused(target: Target, obj: Json) -> None:
    if obj["spec"].get("paused"):
        raise ValueError(f"{target} is paused: run `mkp rollout resume` first")


async def _for_each(
    client: Client,
    selection: Selection,
    supported: Container[str],
    refusal: str,
    action: Callable[[Target, Json], Awaitable[None]],
) -> int:
    targets = await selection.targets(client)
    for target in targets:
        if target.resource.full_name not in supported:
            raise click.ClickException(f"{target.resource.full_name} {refusal}")
    return await Outcome(client, targets).for_each(action)
