"""`mkp clock`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from time import monotonic

import click

from minikube_py.actions import clock as cluster_time
from minikube_py.api.meta.times import Time, format_age, parse_duration
from minikube_py.cli.arguments.folders import command_for
from minikube_py.cli.arguments.options import checked_by, target_options
from minikube_py.cli.arguments.parsing import CommandGroup
from minikube_py.cli.arguments.target import cluster_command, given_kubeconfig, with_client
from minikube_py.cli.output.terminal import say, warn
from minikube_py.client import Client

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 5


@click.group(cls=CommandGroup, invoke_without_command=True)
@target_options
def clock(kubeconfig: str | None, dir: str | None, namespace: str | None) -> None:
    """Show the cluster's time, or move it forward."""
    if click.get_current_context().invoked_subcommand is None:
        with_client(_show, kubeconfig, dir, namespace)


@clock.command()
@click.argument("duration", type=checked_by(parse_duration))
@cluster_command
async def advance(client: Client, duration: str) -> None:
    """Move cluster time forward without waiting.

    Each timer fires at its due time, and its work is done. The cluster must be a --single-process one.

    \b
      mkp clock advance 10m
    """
    seconds, passed = parse_duration(duration), -1.0
    if not (await cluster_time.read_clock(client)).movable:
        down, up = (command_for(given_kubeconfig(), verb) for verb in ("down", "up"))
        raise click.ClickException(
            "this cluster's clock cannot be moved, since its timers are not all in one process. "
            f"Run `{down}` and then `{up} --single-process`: the data is kept."
        )
    try:
        with _progress(duration, seconds) as report:
            async with aclosing(cluster_time.advance(client, duration)) as steps:
                async for passed in steps:
                    report(passed)
    finally:
        if 0 <= passed < seconds:
            warn(f"Stopped after about {format_age(passed)} of {duration}. The cluster goes on from there.")
    if passed < seconds:
        raise click.ClickException("the cluster stopped before the advance was complete")
    await _show(client)


async def _show(client: Client) -> None:
    now, offset, _ = await cluster_time.read_clock(client)
    # The real time that an advance takes is part of it, so an hour would show as 59m.
    rounded = round(offset / 60) * 60 if offset > 570 else round(offset)
    lead = f"{format_age(rounded)} ahead of" if offset >= 1 else "the same as"
    say(f"The cluster's time is {Time.at(now)}, {lead} real time.")


@contextmanager
def _progress(duration: str, seconds: float) -> Iterator[Callable[[float], None]]:
    """One line that is redrawn on a terminal, and a line now and then in a pipe. A short advance shows neither."""
    in_place, due = sys.stderr.isatty(), monotonic() + _QUIET_SECONDS
    width = 0

    def report(passed: float) -> None:
        nonlocal due, width
        if monotonic() >= due and passed < seconds:
            line = f"{format_age(passed)} of {duration} ({passed / seconds:.0%})"
            width = max(width, len(line))
            click.echo(f"\r{line:{width}}" if in_place else line, nl=not in_place, err=True)
            due = 0 if in_place else monotonic() + _SECONDS_BETWEEN_LINES

    try:
        yield report
    finally:
        if in_place and width:
            click.echo(f"\r{'':{width}}\r", nl=False, err=True)
