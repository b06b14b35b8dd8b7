"""`mkp diff`."""

from collections.abc import Sequence
from typing import Any

import click

from minikube_py.cli.files import FileCommand, file_options, load, selected
from minikube_py.cli.target import cluster_command
from minikube_py.cli.terminal import plain, wants_color
from minikube_py.client import Client
from minikube_py.explain.applying import plan
from minikube_py.explain.diff import diff as diff_of
from minikube_py.explain.manifests import BadManifests

_COLORS = {"+": "green", "-": "red", "@": "cyan"}


class _DiffCommand(FileCommand):
    """The status 1 says that there are differences, so no failure may use it."""

    failure_status = 2

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            error.exit_code = self.failure_status  # type: ignore[attr-defined]
            raise


@click.command(cls=_DiffCommand)
@file_options
@cluster_command
async def diff(client: Client, sources: Sequence[str], recursive: bool, selector: str) -> int:
    """Show what apply would change.

    The exit status is 0 if nothing would change, 1 if something would, and 2 on an error.
    """
    _, located = await load(client, sources, recursive)
    changes = await plan(client, selected(located, selector))
    if mistakes := [mistake for change in changes for mistake in change.mistakes]:
        raise BadManifests(mistakes)
    lines = [plain(line) for change in changes for line in diff_of(change)]
    for line in lines:
        click.echo(click.style(line, fg=_COLORS.get(line[0])) if wants_color() else line)
    return int(bool(lines))
