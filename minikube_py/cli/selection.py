"""The arguments and options by which commands choose objects."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, TypeVar

import click

from minikube_py.api.errors import ApiError, NotFound, Unreachable
from minikube_py.api.fields import Json
from minikube_py.cli.shell import failure_text
from minikube_py.cli.target import cluster_command, with_client
from minikube_py.cli.terminal import plain, warn
from minikube_py.client import Client, KubeconfigError
from minikube_py.client.discovery import Discovery
from minikube_py.explain.targets import Target, fetch, parse_targets

T = TypeVar("T")
Action = Callable[..., Awaitable[int]]

_COMPLETION_SECONDS = 2


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    """Types first and then names, both from the cluster."""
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
    except (click.ClickException, ApiError, KubeconfigError, ValueError, TimeoutError):
        return []  # A complaint would land in the middle of the line being typed.
    return [plain(each) for each in found if each.startswith(typed) and each not in words]


@dataclass
class Selection:
    """What the command line says about which objects are meant."""

    words: Sequence[str]
    sources: Sequence[str]
    recursive: bool
    selector: str
    field_selector: str = ""
    all_namespaces: bool = False
    everything: bool | None = None  # None where a bare type means all of its objects.

    async def resolve(self, client: Client) -> tuple[Discovery, list[Target]]:
        if self.sources:
            return await self._from_files(client)
        discovery = await Discovery.load(client)
        namespace = "" if self.all_namespaces else client.namespace
        targets = parse_targets(discovery, self.words, namespace, self.selector, self.field_selector)
        if self.everything and targets[0].name:
            raise click.UsageError("give names or --all, not both")
        if self.everything is False and not (targets[0].name or self.selector or self.field_selector):
            raise click.UsageError("give a name, a selector with -l, or --all")
        return discovery, targets

    async def targets(self, client: Client) -> list[Target]:
        return (await self.resolve(client))[1]

    async def _from_files(self, client: Client) -> tuple[Discovery, list[Target]]:
        from minikube_py.cli.files import load, selected
        from minikube_py.explain.manifests import BadManifests

        if self.words or self.field_selector or self.all_namespaces or self.everything:
            raise click.UsageError("-f names the objects, so only -l can be added to it")
        try:
            discovery, located = await load(client, self.sources, self.recursive, check_fields=False)
        except BadManifests as bad:
            raise ValueError(str(bad.mistakes[0])) from None
        return discovery, [target for target, _ in selected(located, self.selector)]


field_selector_option = click.option(
    "--field-selector", default="", metavar="FIELDS", help="Only the objects with these fields, as in type=Warning."
)
all_option = click.option("--all", "everything", is_flag=True, help="Every object of the type.")
all_namespaces_option = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")


def selection_command(*extra_options: Callable[[Any], Any]) -> Callable[[Action], Callable[..., None]]:
    """A `cluster_command` whose function takes a `Selection` after the client."""
    options = [
        click.argument("words", nargs=-1, metavar="[TYPE/NAME... | TYPE [NAME...]]", shell_complete=_complete),
        click.option("-f", "--filename", "sources", multiple=True, type=click.Path(), help="Those in this manifest."),
        click.option("-R", "--recursive", is_flag=True, help="With -f, look in subfolders too."),
        click.option("-l", "--selector", default="", metavar="LABELS", help="Only the objects with these labels."),
        *extra_options,
    ]

    def decorate(function: Action) -> Callable[..., None]:
        @wraps(function)
        def gathered(client: Client, **given: Any) -> Awaitable[int]:
            chosen = {each.name: given.pop(each.name) for each in fields(Selection) if each.name in given}
            return function(client, Selection(**chosen), **given)

        callback = cluster_command(gathered)
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def report_none_found(targets: Sequence[Target]) -> None:
    namespace = next((each.namespace for each in targets if each.namespace), "")
    warn(f"No resources found in {namespace} namespace." if namespace else "No resources found")


class Outcome:
    """Lets a command carry on past an object that fails, as kubectl does, and fail in the end."""

    def __init__(self) -> None:
        self.status = 0

    def fail(self, error: Exception) -> None:
        warn(failure_text(error))
        self.status = 1

    async def found(self, targets: Sequence[Target], read: Callable[[Target], Awaitable[T]]) -> list[tuple[Target, T]]:
        """What `read` gives for each target. One that is missing is reported."""
        results = []
        for target, result in zip(
            targets, await asyncio.gather(*map(read, targets), return_exceptions=True), strict=True
        ):
            if isinstance(result, NotFound):
                self.fail(result)
            elif isinstance(result, BaseException):
                raise result
            else:
                results.append((target, result))
        return results

    async def objects(self, client: Client, targets: Sequence[Target]) -> list[tuple[Target, Json]]:
        """Each object that the targets match, with a target of its own."""
        found = await self.found(targets, lambda target: fetch(client, target))
        return [(target.of(obj), obj) for target, objects in found for obj in objects]

    async def for_each(
        self, client: Client, targets: Sequence[Target], action: Callable[[Target, Json], Awaitable[None]]
    ) -> int:
        """Acts on each object, and gives the exit status."""
        objects = await self.objects(client, targets)
        if not objects and not self.status:
            report_none_found(targets)
            return 1
        for target, obj in objects:
            try:
                await action(target, obj)
            except Unreachable:
                raise
            except (ApiError, ValueError) as error:
                self.fail(error)
        return self.status
