"""The arguments and options by which commands choose objects."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import click

from minikube_py.api.errors import ApiError, NotFound, Unreachable
from minikube_py.api.fields import Json
from minikube_py.api.times import parse_duration
from minikube_py.cli.shell import failure_text
from minikube_py.cli.target import with_client
from minikube_py.cli.terminal import plain, warn
from minikube_py.client import Client, KubeconfigError
from minikube_py.explain.discovery import Discovery
from minikube_py.explain.targets import Target, fetch, parse_targets

T = TypeVar("T")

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


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


words_argument = click.argument("words", nargs=-1, metavar="TYPE[/NAME] [NAME]...", shell_complete=_complete)
selector_option = click.option("-l", "--selector", default="", metavar="QUERY", help="Labels to match, as in app=web.")
field_selector_option = click.option(
    "--field-selector", default="", metavar="QUERY", help="Fields to match, as in status.phase=Running."
)
all_option = click.option("--all", "everything", is_flag=True, help="Every object of the type in the namespace.")
all_namespaces_option = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")
dry_run_option = click.option(
    "--dry-run",
    type=click.Choice(["none", "client", "server"]),
    default="none",
    is_flag=False,
    flag_value="client",
    help="Change nothing. With `server`, have the server check the change.",
)


def dry_run_note(dry_run: str) -> str:
    return {"none": "", "client": " (dry run)", "server": " (server dry run)"}[dry_run]


async def select(
    client: Client, words: Sequence[str], selector: str = "", field_selector: str = "", *, all_namespaces: bool = False
) -> list[Target]:
    namespace = "" if all_namespaces else client.namespace
    return parse_targets(await Discovery.load(client), words, namespace, selector, field_selector)


def require_choice(targets: Sequence[Target], everything: bool) -> None:
    """For commands that must not take a bare type to mean all of its objects."""
    if everything and any(each.name for each in targets):
        raise click.UsageError("give names or --all, not both")
    if not everything and not all(each.name or each.label_selector or each.field_selector for each in targets):
        raise click.UsageError("give a name, a selector with -l, or --all")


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
