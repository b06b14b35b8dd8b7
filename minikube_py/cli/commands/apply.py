"""`mkp apply`."""

import asyncio
from collections.abc import Sequence

import click

from minikube_py.actions.apply import ManifestChange, carry_out, plan
from minikube_py.actions.clock import cluster_time
from minikube_py.actions.delete import delete_all
from minikube_py.actions.prune import plan_prune
from minikube_py.actions.rollout import Rollouts
from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import Expired, NotFound
from minikube_py.api.types.meta_v1 import DeleteOptions
from minikube_py.cli.arguments.files import TOLERATING_ARGUMENTS, load, selected
from minikube_py.cli.arguments.options import DRY_RUN_SUFFIXES, dry_run_option, file_options, switch, timeout_option
from minikube_py.cli.arguments.target import cluster_command, given_namespace
from minikube_py.cli.output.failures import failure_text
from minikube_py.cli.output.progress import showing
from minikube_py.cli.output.terminal import plain, say, table, warn
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.explain.trace import trace as read_trace


@click.command(context_settings=TOLERATING_ARGUMENTS)
@file_options
@dry_run_option
@click.option("--prune", is_flag=True, help="Delete what mkp once applied, -l matches, and the files no longer hold.")
@switch("--wait", default=False, help="Wait until workloads are ready.")
@timeout_option("5m")
@click.option("--trace", is_flag=True, help="Wait, then show the chain of writes that the apply set off.")
@cluster_command
async def apply(
    client: Client,
    sources: Sequence[str],
    kustomization: str | None,
    recursive: bool,
    selector: str,
    dry_run: str,
    prune: bool,
    wait: bool,
    timeout: float,
    trace: bool,
) -> int:
    """Create or update the objects in manifests.

    Every object is checked before any is written.

    \b
      mkp apply -f app.yaml --wait
      helm template ./chart | mkp apply -f -
    """
    suffix = DRY_RUN_SUFFIXES[dry_run]
    if prune and not selector.strip():
        raise click.UsageError("--prune needs -l, to say which objects it may delete")
    if suffix and trace:
        raise click.UsageError("a dry run writes nothing, so there is nothing to --trace")
    discovery, located = await load(client, sources, kustomization, recursive)
    changes = await plan(client, selected(located, selector))
    if not suffix:
        changes = await carry_out(client, changes)
    for change in changes:
        _report(change, suffix)
    if any(change.mistakes for change in changes):
        return 1
    succeeded = True
    if prune:
        keep = [target for target, _ in located]
        strays, spared = await plan_prune(client, discovery, selector, keep, filter(None, [given_namespace()]))
        for target, reason in spared.items():
            warn(plain(f"Warning: {target} is not pruned, since {reason}. To delete it anyway, use `mkp delete`"))
        succeeded &= await _prune(client, strays, suffix)
    if (wait or trace) and not suffix:
        succeeded &= await _wait(client, changes, timeout)
    if trace:
        await _show_trace(client, changes)
    return int(not succeeded)


def _report(change: ManifestChange, suffix: str) -> None:
    for warning in change.warnings:
        warn(plain(f"Warning: {change.manifest.mistake((), warning)}"))
    for mistake in change.mistakes:
        warn(plain(str(mistake)))
    if not change.mistakes:
        say(plain(f"{change.target} {change.outcome}{suffix}"))
    for field, manager, subresource in change.taken:
        verb, through = "would take" if suffix else "took", f" (set through {subresource})" if subresource else ""
        warn(plain(f'{change.target}: {verb} {field} back from "{manager}"{through}'))


async def _prune(client: Client, strays: Sequence[Target], suffix: str) -> bool:
    options = DeleteOptions(propagation_policy="Background", dry_run=("All",) if suffix else ())
    succeeded = True
    for target, _, error in await delete_all(client, strays, options):
        if error is None or isinstance(error, NotFound):
            say(plain(f"{target} pruned{suffix}"))
        else:
            warn(failure_text(error))
            succeeded = False
    return succeeded


async def _wait(client: Client, changes: Sequence[ManifestChange], timeout: float) -> bool:
    rollouts = Rollouts((change.target, change.after) for change in changes if change.after)
    try:
        with showing(rollouts) as report:
            await asyncio.wait_for(rollouts.wait(client, report), timeout or None)
    except TimeoutError:
        warn(f"error: timed out after {timeout:g}s")
    unfinished = rollouts.unfinished()
    if not unfinished:
        return True
    from minikube_py.explain.why import why
    from minikube_py.explain.why.facts import Facts

    facts = Facts(client, await Discovery.load(client), await cluster_time(client))
    for target in unfinished:
        state = rollouts.states[target]
        warn(plain(f"error: {state.message}" if state.failed else state.message))
        for line in (await why(facts, target.resource, rollouts.objects[target])).lines()[1:]:
            warn(plain(line))
    return False


async def _show_trace(client: Client, changes: Sequence[ManifestChange]) -> None:
    try:
        steps = await read_trace(client, changes)
    except NotFound:
        raise click.ClickException("--trace reads mkp's log, and this cluster has none") from None
    except Expired:
        raise click.ClickException("the start of the trace has already been compacted out of the log") from None
    if not steps:
        say("Nothing was written, so there is nothing to trace.")
        return
    rows = [(s.revision, f"+{s.milliseconds:.0f}ms", s.writer, s.verb, s.subject, s.detail) for s in steps]
    say("\n" + table([("REVISION", "AFTER", "WRITER", "WROTE", "OBJECT", "CHANGE"), *rows]))
