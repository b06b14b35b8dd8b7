"""`mkp diff`."""

from collections.abc import Sequence
from typing import Any

import click

from minikube_py.actions.apply import plan
from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.cli.arguments.files import TOLERATING_ARGUMENTS, load, selected
from minikube_py.cli.arguments.options import file_options
from minikube_py.cli.arguments.target import cluster_command
from minikube_py.cli.output.terminal import diff_line, wants_color
from minikube_py.client import Client
from minikube_py.explain.diff import differences


class _DiffCommand(click.Command):
    """A command whose failures exit with 2, since 1 means that there are differences."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            error.exit_code = 2  # type: ignore[attr-defined]
            raise


@click.command(cls=_DiffCommand, context_settings=TOLERATING_ARGUMENTS)
@file_options
@cluster_command
async def diff(
    client: Client, sources: Sequence[str], kustomization: str | None, recursive: bool, selector: str
) -> int:
    """Show what apply would change.

    The exit status is 0 if nothing would change, 1 if something would, and 2 on an error.
    """
    _, located = await load(client, sources, kustomization, recursive)
    changes = await plan(client, selected(located, selector))
    if mistakes := [mistake for change in changes for mistake in change.mistakes]:
        raise BadManifests(mistakes)
    changed = [change for change in changes if change.outcome != "unchanged"]
    lines = [line for change in changed for line in differences(change.target, *change.compared())]
    for line in lines:
        click.echo(diff_line(line), color=wants_color())
    return int(bool(lines))
