"""Which cluster a command talks to. Only `--kubeconfig` can name one that is not mkp's."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from minikube_py.api.meta.errors import NotFound, Unreachable
from minikube_py.cli.arguments.folders import command_for, exported_kubeconfig, is_missing, no_cluster, own_folder
from minikube_py.cli.arguments.options import target_options
from minikube_py.client import Client, connect
from minikube_py.client.copies import refuse_copy
from minikube_py.client.kubeconfig import Connection, load
from minikube_py.cluster import locks
from minikube_py.cluster.folder import Folder

T = TypeVar("T")


def kubeconfig_path(kubeconfig: str | None, folder: str | None) -> Path:
    """`--kubeconfig`, else `--dir` or MKP_DIR, else KUBECONFIG unless it is another cluster's, else the default."""
    if kubeconfig is not None:
        return Path(kubeconfig).expanduser()
    return exported_kubeconfig(folder) or own_folder(folder).kubeconfig


def target_connection(kubeconfig: str | None, folder: str | None, *, may_be_down: bool = False) -> Connection:
    """The connection to the chosen cluster. A folder's cluster must be up, since another may have taken its ports."""
    path = kubeconfig_path(kubeconfig, folder)
    connection = load(path) if kubeconfig is not None else _own_cluster(path)
    file = path if Folder(path.parent).has_cluster() else path.resolve()
    home = Folder(file.parent)
    if home.kubeconfig == file and home.has_cluster() and not locks.is_held(home.lock("supervisor")):
        refuse_copy(home.kubeconfig)
        if not (may_be_down or kubeconfig is not None or connection.peers):
            raise click.ClickException(f"the cluster in {home.path} is down: start it with `{command_for(file, 'up')}`")
    return connection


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


def given_kubeconfig() -> Path:
    """The kubeconfig of the cluster that the running command has chosen."""
    options = click.get_current_context().params
    return kubeconfig_path(options["kubeconfig"], options["dir"])


def with_client(
    work: Callable[[Client], Awaitable[T]], kubeconfig: str | None, folder: str | None, namespace: str | None
) -> T:
    connection = target_connection(kubeconfig, folder)

    async def connected() -> T:
        async with connect(connection, agent="mkp") as client:
            client.namespace = namespace or client.namespace
            try:
                return await work(client)
            except NotFound as error:
                from minikube_py.actions.targets import lookalike_of

                error.message += await lookalike_of(client, error)
                raise

    try:
        return asyncio.run(connected())
    except Unreachable as error:
        if not connection.rpc_address:
            raise
        remedy = f"start it with `{command_for(kubeconfig_path(kubeconfig, folder), 'up')}`"
        raise click.ClickException(f"the cluster does not answer at {connection.rpc_address}: {remedy}") from error


def _own_cluster(path: Path) -> Connection:
    if is_missing(path):
        raise no_cluster(path)
    connection = load(path)
    if not connection.is_mkp:
        raise click.ClickException(f"mkp did not write {path}: to use that cluster, name the file with --kubeconfig")
    return connection
