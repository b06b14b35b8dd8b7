"""`mkp rollout` and its subcommands."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Sequence
from contextlib import aclosing

import click

from minikube_py.api.codec import encode
from minikube_py.api.fields import Json
from minikube_py.cli import selection
from minikube_py.cli.shell import CommandGroup, target_options
from minikube_py.cli.target import cluster_command
from minikube_py.cli.terminal import aligned, say
from minikube_py.client import Client
from minikube_py.explain import revisions
from minikube_py.explain.follow import follow
from minikube_py.explain.rollout import progress
from minikube_py.explain.targets import Target
from minikube_py.runtime.clock import Clock

_PAUSABLE = {"deployments.apps"}


@click.group(cls=CommandGroup)
@target_options
def rollout(**handed_on: str | None) -> None:
    """Follow, undo, restart or pause a rollout."""


@rollout.command()
@selection.words_argument
@selection.selector_option
@click.option("-w", "--watch", type=bool, default=True, is_flag=False, flag_value=True, help="[default: true]")
@click.option("--revision", type=click.IntRange(0), default=0, metavar="N", help="Fail if another revision takes over.")
@click.option("--timeout", type=selection.Duration(), default="0", help="Give up after this long, such as 90s.")
@cluster_command
async def status(
    client: Client, words: tuple[str, ...], selector: str, watch: bool, revision: int, timeout: float
) -> int:
    """Wait until a rollout is done, and show how far it has got."""
    deadline = asyncio.get_running_loop().time() + timeout if timeout else None

    async def report(target: Target, obj: Json) -> None:
        reporter = _Reporter(target, revision)
        if reporter.is_done(obj) or not watch:
            return
        try:
            async with asyncio.timeout_at(deadline):
                await reporter.follow(client)
        except TimeoutError:
            raise ValueError(f"timed out waiting for the condition on {target}") from None

    return await selection.Outcome().for_each(client, await selection.select(client, words, selector), report)


class _Reporter:
    def __init__(self, target: Target, revision: int) -> None:
        self._target = target
        self._revision = revision
        self._said = ""

    def is_done(self, obj: Json) -> bool:
        """Also prints the progress if it has changed, and raises if the rollout has failed."""
        if (state := progress(obj)) is None:
            raise ValueError(f"{self._target.resource.full_name} have no rollout status")
        if self._revision and self._revision != (running := revisions.revision_number(obj)):
            raise ValueError(f"desired revision ({self._revision}) is different from the running revision ({running})")
        if state.failed:
            raise ValueError(state.message)
        if state.message != self._said:
            self._said = state.message
            say(state.message)
        return state.done

    async def follow(self, client: Client) -> None:
        async with aclosing(follow(client, self._target)) as batches:
            async for changes in batches:
                if not changes or any(change.type == "DELETED" for change in changes):
                    raise ValueError(f"{self._target} has been deleted")
                if any(self.is_done(change.object) for change in changes):
                    return


@rollout.command()
@selection.words_argument
@selection.selector_option
@click.option("--revision", type=click.IntRange(0), default=0, metavar="N", help="Show this revision's pod template.")
@cluster_command
async def history(client: Client, words: tuple[str, ...], selector: str, revision: int) -> int:
    """List the revisions that can be gone back to."""
    from minikube_py.explain.describe.pods import template

    async def show(target: Target, obj: Json) -> None:
        known = await revisions.history(client, target.resource, obj)
        if revision:
            say(f"{target} with revision #{revision}\n{aligned(template(revisions.pick(known, revision).template))}\n")
        else:
            rows = [(each.number, each.change_cause or "<none>") for each in known]
            say(f"{target}\n{aligned([('REVISION', 'CHANGE-CAUSE'), *rows])}\n")

    return await _for_each(client, words, selector, revisions.RECORDS, "have no rollout history", show)


@rollout.command()
@selection.words_argument
@selection.selector_option
@click.option("--to-revision", type=click.IntRange(0), default=0, metavar="N", help="[default: the one before]")
@selection.dry_run_option
@cluster_command
async def undo(client: Client, words: tuple[str, ...], selector: str, to_revision: int, dry_run: str) -> int:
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
        say(f"{target} rolled back{selection.dry_run_note(dry_run)}")

    return await _for_each(client, words, selector, revisions.RECORDS, "cannot be rolled back", roll_back)


@rollout.command()
@selection.words_argument
@selection.selector_option
@cluster_command
async def restart(client: Client, words: tuple[str, ...], selector: str) -> int:
    """Replace every pod, by the workload's own update strategy."""

    async def stamp(target: Target, obj: Json) -> None:
        _refuse_if_paused(target, obj)
        patch = revisions.restart_patch(Clock().now())
        await client.send(target.request("patch", body=encode(patch), patch_type="merge"))
        say(f"{target} restarted")

    return await _for_each(client, words, selector, revisions.RECORDS, "cannot be restarted", stamp)


@rollout.command()
@selection.words_argument
@selection.selector_option
@cluster_command
async def pause(client: Client, words: tuple[str, ...], selector: str) -> int:
    """Hold back changes to a Deployment's pod template."""
    return await _set_paused(client, words, selector, paused=True)


@rollout.command()
@selection.words_argument
@selection.selector_option
@cluster_command
async def resume(client: Client, words: tuple[str, ...], selector: str) -> int:
    """Let a paused Deployment carry on."""
    return await _set_paused(client, words, selector, paused=False)


async def _set_paused(client: Client, words: Sequence[str], selector: str, *, paused: bool) -> int:
    done = "paused" if paused else "resumed"

    async def switch(target: Target, obj: Json) -> None:
        if obj["spec"].get("paused", False) == paused:
            raise ValueError(f'{target.resource.full_name} "{target.name}" is {"already" if paused else "not"} paused')
        await client.send(
            target.request("patch", body=encode({"spec": {"paused": paused or None}}), patch_type="merge")
        )
        say(f"{target} {done}")

    return await _for_each(client, words, selector, _PAUSABLE, f"cannot be {done}", switch)


def _refuse_if_paused(target: Target, obj: Json) -> None:
    if obj["spec"].get("paused"):
        raise ValueError(f"{target} is paused: run `mkp rollout resume` first")


async def _for_each(
    client: Client,
    words: Sequence[str],
    selector: str,
    supported: Container[str],
    refusal: str,
    action: Callable[[Target, Json], Awaitable[None]],
) -> int:
    targets = await selection.select(client, words, selector)
    for target in targets:
        if target.resource.full_name not in supported:
            raise click.ClickException(f"{target.resource.full_name} {refusal}")
    return await selection.Outcome().for_each(client, targets, action)
