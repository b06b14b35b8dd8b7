"""What `apply`, `diff` and `delete` share: the options that name manifests, and reading those."""

from collections.abc import Sequence
from typing import Any

import click

from minikube_py.api.fields import Json
from minikube_py.api.selectors import Selector
from minikube_py.api.times import parse_duration
from minikube_py.cli.shell import F
from minikube_py.cli.target import given_namespace
from minikube_py.cli.terminal import plain, warn
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.explain.checks import checked, locate
from minikube_py.explain.manifests import BadManifests, Manifest, read_manifests
from minikube_py.explain.targets import Target

_MOST_MISTAKES = 100
DRY_RUN_SUFFIXES = {"none": "", "client": " (dry run)", "server": " (server dry run)"}


class FileCommand(click.Command):
    """Shows mistakes in manifests, and reads `--flag` and `--flag=value` as kubectl does."""

    failure_status = 1

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # click would take the `pod` of `delete --wait pod web` for the flag's value.
        optional = [each for each in self.params if isinstance(each, OptionalValue)]
        bare = {name: f"{each.opts[0]}={each.flag_value}" for each in optional for name in each.opts}
        return super().parse_args(ctx, [bare.get(word, word) for word in args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BadManifests as bad:
            for mistake in bad.mistakes[:_MOST_MISTAKES]:
                warn(plain(str(mistake)))
            if (rest := len(bad.mistakes) - _MOST_MISTAKES) > 0:
                warn(f"and {rest} more")
            ctx.exit(self.failure_status)


class OptionalValue(click.Option):
    """An option whose value comes after `=`, or else is `flag_value`."""

    def __init__(self, declarations: Sequence[str], is_flag: bool = False, **attributes: Any) -> None:
        super().__init__(declarations, is_flag=is_flag, **attributes)

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        values = f"[={'|'.join(self.type.choices)}]" if isinstance(self.type, click.Choice) else ""
        return self.opts[0] + values, self.help or ""


def file_options(function: F) -> F:
    options = [
        click.option(
            "-f",
            "--filename",
            "sources",
            multiple=True,
            type=click.Path(allow_dash=True, readable=False),
            help="A YAML or JSON file, a folder of them, or - for standard input. May be repeated.",
        ),
        click.option("-R", "--recursive", is_flag=True, help="Look in subfolders too."),
        click.option("-l", "--selector", default="", metavar="LABELS", help="Only the objects with these labels."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


dry_run_option = click.option(
    "--dry-run",
    cls=OptionalValue,
    type=click.Choice(list(DRY_RUN_SUFFIXES)),
    default="none",
    flag_value="client",
    help="Have the server try it, and store nothing.",
)
timeout_option = click.option(
    "--timeout",
    type=parse_duration,
    default="5m",
    metavar="DURATION",
    show_default=True,
    help="How long to wait; 0 is without end.",
)


async def load(
    client: Client, sources: Sequence[str], recursive: bool, *, check_fields: bool = True
) -> tuple[Discovery, list[tuple[Target, Manifest]]]:
    """Every file is read and checked before the first request."""
    if not sources:
        raise click.UsageError("name the manifests with -f", click.get_current_context())
    reading = read_manifests(sources, recursive=recursive)
    if reading.mistakes and not check_fields:
        raise BadManifests(reading.mistakes)
    manifests = checked(reading) if check_fields else reading.manifests
    discovery = await Discovery.load(client)
    return discovery, locate(manifests, discovery, client.namespace, insist=given_namespace() is not None)


def selected(located: list[tuple[Target, Manifest]], selector: str) -> list[tuple[Target, Manifest]]:
    wanted = Selector.parse(selector)
    if chosen := [(target, manifest) for target, manifest in located if wanted.matches(_labels(manifest))]:
        return chosen
    raise click.ClickException(f'no object in the manifests matches "{plain(selector)}"')


def _labels(manifest: Manifest) -> Json:
    labels = manifest.body["metadata"].get("labels")
    return {key: str(value) for key, value in labels.items()} if isinstance(labels, dict) else {}
