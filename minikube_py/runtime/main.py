"""Runs an operator as a program: logging, signals, the connection and leader election."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from minikube_py.api.meta.resources import Key
from minikube_py.client import Connection, KubeconfigError, Transport, connect
from minikube_py.client.connect import connection_of, find_connection
from minikube_py.runtime.election import Election
from minikube_py.runtime.manager import Manager

log = logging.getLogger(__name__)


def run(
    install: Callable[[Manager], object], *, kubeconfig: str | os.PathLike[str] | None = None, lease: str = ""
) -> None:
    """Calls `install` with a manager, and runs the manager until SIGINT or SIGTERM. Call it from the main thread.

    The cluster is that of `kubeconfig`, or else of KUBECONFIG, the pod's ServiceAccount or ~/.kube/config.
    With `lease`, a NAME or NAMESPACE/NAME, only the one copy that holds that Lease runs, and the others stand by.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    try:
        asyncio.run(_serve(install, connection_of(kubeconfig) if kubeconfig is not None else find_connection(), lease))
    except KubeconfigError as error:
        raise SystemExit(f"error: {error}") from None


async def _serve(install: Callable[[Manager], object], connection: Connection, lease: str) -> None:
    task = asyncio.current_task()
    assert task is not None
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    async def manage(transport: Transport) -> None:
        install(manager := Manager(transport))
        async with manager.running():
            log.info("running %s", ", ".join(each.name for each in manager.controllers))
            await asyncio.Event().wait()

    log.info("waiting for the API server at %s", connection.server)
    with suppress(asyncio.CancelledError):
        async with connect(connection) as client:
            namespace, _, name = lease.rpartition("/")
            election = Election(client.transport, Key(namespace or client.namespace, name))
            await (election.run(manage) if lease else manage(client.transport))
