"""`mkp node` and its subcommands."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

import click

from minikube_py.actions import nodes
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.rules.nodes import readiness
from minikube_py.api.types.core_v1 import Node
from minikube_py.cli.arguments.options import agent_name, target_options, timeout_option, whole
from minikube_py.cli.arguments.parsing import CommandGroup
from minikube_py.cli.arguments.target import cluster_command
from minikube_py.cli.output.terminal import say, warn
from minikube_py.client import Client

_READY_SECONDS = 10
_names_argument = click.argument("names", type=nodes.node_name, metavar="NAME...", nargs=-1, required=True)


def _quantity(text: str) -> str:
    try:
        milli = Quantity(text).milli
    except ValueError:
        raise ValueError(f'"{text}" is not a quantity, such as 2, 500m or 4Gi') from None
    if milli < 0:
        raise ValueError("it must not be negative")
    return text


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f'write "{text}" as KEY=VALUE')
    return key, value


def _taint_change(text: str) -> str:
    if not text.endswith("-"):
        nodes.parse_taint(text)
    return text


@click.group(cls=CommandGroup)
@target_options
def node(**forwarded: str | None) -> None:
    """Add, remove, stop, taint or drain nodes.

    `mkp get nodes` lists them.
    """


@node.command()
@_names_argument
@click.option("--cpu", type=_quantity, default="32", show_default=True, metavar="QUANTITY", help="Its cores.")
@click.option("--memory", type=_quantity, default="128Gi", show_default=True, metavar="QUANTITY", help="Its memory.")
@click.option("--pods", type=whole(), default=110, show_default=True, metavar="N", help="Its pod capacity.")
@click.option("--zone", default="zone-a", show_default=True, metavar="NAME", help="Its zone label.")
@click.option("--label", "-l", "labels", type=_label, multiple=True, metavar="KEY=VALUE", help="May be repeated.")
@click.option(
    "--agent", type=agent_name, metavar="NAME", help="The node agent that serves them. [default: the unnamed one]"
)
@cluster_command
async def add(
    client: Client, names: tuple[str, ...], labels: tuple[tuple[str, str], ...], agent: str | None, **options: Any
) -> None:
    """Add simulated nodes.

    \b
      mkp node add small --cpu 2 --memory 4Gi --zone zone-b --label disk=ssd
    """
    for name in names:
        await nodes.add_node(client, name, labels=dict(labels), agent=agent or "", **options)
        say(f"node/{name} added")
    await _until_ready(client, names)


@node.command()
@_names_argument
@cluster_command
async def remove(client: Client, names: tuple[str, ...]) -> None:
    """Delete nodes for good. Their pods are collected 40 seconds later."""
    await _require(client, names)
    for name in dict.fromkeys(names):
        await nodes.remove_node(client, name)
        say(f"node/{name} removed")


@node.command()
@_names_argument
@cluster_command
async def stop(client: Client, names: tuple[str, ...]) -> None:
    """Silence nodes, as a power cut would.

    A node turns NotReady within 50 seconds, and most pods are evicted five minutes after that.
    """
    await _change_each(client, names, nodes.stop_node, "stopped")


@node.command()
@_names_argument
@cluster_command
async def start(client: Client, names: tuple[str, ...]) -> None:
    """Bring stopped nodes back."""
    await _change_each(client, names, nodes.start_node, "started")
    await _until_ready(client, names)


@node.command()
@_names_argument
@cluster_command
async def cordon(client: Client, names: tuple[str, ...]) -> None:
    """Keep new pods off nodes."""
    await _change_each(client, names, nodes.cordon_node, "cordoned")


@node.command()
@_names_argument
@cluster_command
async def uncordon(client: Client, names: tuple[str, ...]) -> None:
    """Let nodes take new pods again."""
    await _change_each(client, names, nodes.uncordon_node, "uncordoned")


@node.command()
@click.argument("name", type=nodes.node_name)
@click.argument("changes", type=_taint_change, metavar="TAINT...", nargs=-1, required=True)
@click.option("--overwrite", is_flag=True, help="Replace the value of a taint that is there.")
@cluster_command
async def taint(client: Client, name: str, changes: tuple[str, ...], overwrite: bool) -> None:
    """Add or remove a node's taints.

    \b
      mkp node taint node-1 team=data:NoSchedule
      mkp node taint node-1 team-
    """
    changed = await nodes.taint_node(client, name, changes, overwrite=overwrite)
    outcome = "untainted" if all(each.endswith("-") for each in changes) else "tainted"
    say(f"node/{name} {outcome if changed else 'unchanged'}")


@node.command()
@click.argument("name", type=nodes.node_name)
@click.option("--force", is_flag=True, help="Also evict pods that no controller would replace.")
@click.option(
    "--grace-period", type=whole(), metavar="SECONDS", help="The time to terminate in. [default: each pod's own]"
)
@timeout_option("0")
@cluster_command
async def drain(client: Client, name: str, force: bool, grace_period: int | None, timeout: float) -> None:
    """Cordon a node and evict its pods, within their disruption budgets. DaemonSets' pods stay."""
    if readiness(await client.get(Node, name)) == "Unknown" and grace_period != 0:
        warn(f"warning: {name} is silent, so its pods end only when it returns, or with --grace-period 0.")
    try:
        async with asyncio.timeout(timeout or None):
            await nodes.drain_node(client, name, force=force, grace_seconds=grace_period, report=say)
    except TimeoutError:
        raise click.ClickException(f"timed out draining {name}; it stays cordoned") from None
    except asyncio.CancelledError:
        warn(f"Stopped. `mkp node uncordon {name}` lets the node take pods again.")
        raise
    say(f"node/{name} drained")


async def _require(client: Client, names: tuple[str, ...]) -> None:
    """Checks that every node exists, so that one misspelt name changes none of them."""
    for name in names:
        await client.get(Node, name)


async def _change_each(
    client: Client, names: tuple[str, ...], change: Callable[[Client, str], Awaitable[bool]], outcome: str
) -> None:
    await _require(client, names)
    for name in names:
        say(f"node/{name} {outcome}" if await change(client, name) else f"node/{name} already {outcome}")


async def _until_ready(client: Client, names: tuple[str, ...]) -> None:
    awaited = set(names)
    try:
        async with asyncio.timeout(_READY_SECONDS), aclosing(client.watch(Node)) as changes:
            async for _, changed in changes:
                if readiness(changed) == "True":
                    awaited.discard(changed.metadata.name)
                if not awaited:
                    return
    except TimeoutError:
        warn(f"warning: not Ready yet: {', '.join(sorted(awaited))}. Is the node agent running?")
