"""The arguments and options by which commands choose objects."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from minikube_py.actions.targets import Target, parse_targets
from minikube_py.api.meta.errors import ApiError
from minikube_py.cli.arguments.options import file_options, stacked
from minikube_py.cli.arguments.target import cluster_command, with_client
from minikube_py.cli.output.terminal import plain
from minikube_py.client import Client, KubeconfigError
from minikube_py.client.discovery import Discovery, UnknownResource
from minikube_py.cluster.folder import ClusterError

Action = Callable[..., Awaitable[int]]

_COMPLETION_SECONDS = 2


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    """Completes resource types and then object names, both from the cluster."""
    words: Sequence[str] = ctx.params.get("words") or []

    async def candidates(client: Client) -> list[str]:
        async with asyncio.timeout(_COMPLETION_SECONDS):
            discovery = await Discovery.load(client)
            kind, slash, _ = typed.partition("/")
            if not slash and (not words or "/" in words[0]):
                return sorted({each.plural for each in discovery.preferred("list")})
            target = Target(discovery.resolve(kind if slash else words[0]), client.namespace)
            items = (await client.send(target.request("list", view="metadata"))).json()["items"] or ()
            return [(kind + slash if slash else "") + item["metadata"]["name"] for item in items]

    try:
        found = with_client(
            candidates, ctx.params.get("kubeconfig"), ctx.params.get("dir"), ctx.params.get("namespace")
        )
    except (click.ClickException, ClusterError, ApiError, KubeconfigError, ValueError, TimeoutError):
        return []  # A complaint would land in the middle of the line being typed.
    return [plain(each) for each in found if each.startswith(typed) and each not in words]


@dataclass
class Selection:
    """What the command line says about which objects are meant."""

    words: Sequence[str]
    sources: Sequence[str]
    kustomization: str | None
    recursive: bool
    selector: str
    field_selector: str = ""
    all_namespaces: bool = False
    everything: bool | None = None  # None where a bare type means all of its objects.

    async def resolve(self, client: Client) -> tuple[Discovery, list[Target]]:
        if self.sources or self.kustomization:
            return await self._from_files(client)
        discovery = await Discovery.load(client)
        namespace = "" if self.all_namespaces else client.namespace
        try:
            targets = parse_targets(discovery, self.words, namespace, self.selector, self.field_selector)
        except UnknownResource:
            raise  # The same words may be right for another cluster.
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        if self.everything and targets[0].name:
            raise click.UsageError("give names or --all, not both")
        has_selector = self.selector.strip() or self.field_selector.strip(", ")  # A blank one would match everything.
        if self.everything is False and not (targets[0].name or has_selector):
            raise click.UsageError("give a name, a selector with -l, or --all")
        return discovery, targets

    async def targets(self, client: Client) -> list[Target]:
        return (await self.resolve(client))[1]

    async def _from_files(self, client: Client) -> tuple[Discovery, list[Target]]:
        from minikube_py.cli.arguments.files import load, selected

        if self.words or self.field_selector or self.all_namespaces or self.everything:
            raise click.UsageError(f"{'-f' if self.sources else '-k'} names the objects, so only -l can be added to it")
        discovery, located = await load(client, self.sources, self.kustomization, self.recursive, check_fields=False)
        return discovery, [target for target, _ in selected(located, self.selector)]


def selection_command(*extra_options: Callable[[Any], Any]) -> Callable[[Action], Callable[..., None]]:
    """A `cluster_command` whose function takes a `Selection` after the client."""
    words = click.argument("words", nargs=-1, metavar="[TYPE/NAME... | TYPE [NAME...]]", shell_complete=_complete)

    def decorate(function: Action) -> Callable[..., None]:
        @wraps(function)
        def gathered(client: Client, **given: Any) -> Awaitable[int]:
            chosen = {each.name: given.pop(each.name) for each in fields(Selection) if each.name in given}
            return function(client, Selection(**chosen), **given)

        return stacked(words, file_options, *extra_options)(cluster_command(gathered))

    return decorate
