"""Which cluster a command talks to. Only `--kubeconfig` can name one that is not mkp's."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from minikube_py.api.errors import Unreachable
from minikube_py.cli.folders import no_cluster, up_command
from minikube_py.cli.options import target_options
from minikube_py.client import Client, connect
from minikube_py.client.kubeconfig import Connection, KubeconfigError, load
from minikube_py.cluster.folder import Folder

T = TypeVar("T")


def kubeconfig_path(kubeconfig: str | None, folder: str | None) -> Path:
    """`--kubeconfig`, else `--dir` or MKP_DIR, else KUBECONFIG if mkp wrote that file, else the default folder."""
    if kubeconfig is not None:
        return Path(kubeconfig).expanduser()
    if folder is None and not os.environ.get("MKP_DIR"):
        # Of several files, kubectl takes its current context from the first.
        first = Path(os.environ.get("KUBECONFIG", "").strip(os.pathsep).partition(os.pathsep)[0])
        if _written_by_mkp(first):
            return first
    return Folder.resolve(folder).kubeconfig


def target_connection(kubeconfig: str | None, folder: str | None) -> Connection:
    path = kubeconfig_path(kubeconfig, folder)
    return load(path) if kubeconfig is not None else _own_cluster(path)


def _written_by_mkp(path: Path) -> bool:
    try:
        return path.is_file() and load(path).is_mkp
    except (OSError, KubeconfigError):
        return False


def cluster_command(function: Callable[..., Awaitable[int | None]]) -> Callable[..., None]:
    """Turns `async def command(client, ...)` into a click callback with `--kubeconfig`, `--dir` and `-n`.

    The client's namespace is the one that the user chose. What the function returns is the exit status.
    A `ClickException`, `ApiError` or `ValueError` that it raises is shown as one line.
    """

    @target_options
    @wraps(function)
    def callback(kubeconfig: str | None, dir: str | None, namespace: str | None, **options: Any) -> None:
        if status := with_client(lambda client: function(client, **options), kubeconfig, dir, namespace):
            click.get_current_context().exit(status)

    return callback


def given_namespace() -> str | None:
    """What `-n` said, if it was given."""
    return click.get_current_context().params.get("namespace") or None


def with_client(
    work: Callable[[Client], Awaitable[T]], kubeconfig: str | None, folder: str | None, namespace: str | None
) -> T:
    connection = target_connection(kubeconfig, folder)

    async def connected() -> T:
        async with connect(connection, agent="mkp") as client:
            client.namespace = namespace or client.namespace
            return await work(client)

    try:
        return asyncio.run(connected())
    except Unreachable as error:
        if not connection.rpc_address:
            raise
        remedy = f"start it with `{up_command(kubeconfig_path(kubeconfig, folder))}`"
        raise click.ClickException(f"the cluster does not answer at {connection.rpc_address}: {remedy}") from error


def _own_cluster(path: Path) -> Connection:
    if not path.exists():
        raise no_cluster(path)
    connection = load(path)
    if not connection.is_mkp:
        raise click.ClickException(f"mkp did not write {path}: to use that cluster, name the file with --kubeconfig")
    return connection
