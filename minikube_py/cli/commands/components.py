"""The commands that run one component alone."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from minikube_py import durable
from minikube_py.cli.arguments.cluster_options import (
    apiserver_options,
    port_option,
    processes_option,
    server_options,
)
from minikube_py.cli.arguments.folders import command_for, target_folder
from minikube_py.cli.arguments.options import (
    NODE_COUNT,
    agent_name,
    controller_list,
    dir_option,
    kubeconfig_option,
    not_empty,
)
from minikube_py.cli.arguments.target import kubeconfig_path, target_connection
from minikube_py.cli.output.terminal import warn
from minikube_py.cluster import control, locks
from minikube_py.cluster.config import Start, read_config
from minikube_py.cluster.folder import SINGLE_PROCESS, ClusterError, Folder

_foreign_option = click.option(
    "--foreign-cluster", is_flag=True, help="Also run on a cluster that is not mkp's. Only for a scratch one."
)


@click.command()
@dir_option
@port_option
@apiserver_options
@click.option(
    "--join",
    callback=not_empty,
    metavar="DIR",
    help="Join as another API server of the cluster in that folder, which is on etcd.",
)
def apiserver(dir: str | None, port: int | None, join: str | None, **given: Any) -> None:
    """Run only the API server, in the foreground."""
    start = Start(port=port, options=server_options(given), joining=Folder.resolve(join) if join else None)
    control.run_apiserver_alone(target_folder(dir), start)


@click.command("controller-manager")
@dir_option
@kubeconfig_option
@_foreign_option
@click.option(
    "--controllers",
    type=controller_list,
    default="*",
    show_default=True,
    metavar="LIST",
    help="Which loops, as in '*,-scheduler'.",
)
def controller_manager(dir: str | None, kubeconfig: str | None, foreign_cluster: bool, controllers: str) -> None:
    """Run only the controllers and the scheduler, in the foreground."""
    from minikube_py.cluster.processes import components

    connection = target_connection(kubeconfig, dir, may_be_down=True)
    home = Folder(kubeconfig_path(kubeconfig, dir).parent)
    is_at_home = home.ca_key.exists() and home.ca_certificate.read_bytes() == connection.ca
    if is_at_home and _would_run_twice(home, controllers):
        warn(
            "warning: `mkp up` runs every controller of this cluster already, so these will run twice. To run only "
            f"some, run `{command_for(home.kubeconfig, 'down')}`, and start `mkp apiserver` and `mkp node-agent` alone."
        )
    root_key = home.ca_key.read_bytes() if is_at_home else b""
    manager = components.controller_manager(connection, controllers, root_key=root_key, allows_foreign=foreign_cluster)
    components.run("controller-manager", manager)


@click.command("node-agent")
@dir_option
@kubeconfig_option
@_foreign_option
@click.option(
    "--nodes", type=NODE_COUNT, metavar="N", help="How many nodes to simulate. [default: the cluster's, or 3]"
)
@click.option(
    "--name", type=agent_name, metavar="NAME", help="Run as another agent, which serves NAME-1 to NAME-N and no others."
)
@processes_option
def node_agent(
    dir: str | None,
    kubeconfig: str | None,
    foreign_cluster: bool,
    nodes: int | None,
    name: str | None,
    allow_processes: bool,
) -> None:
    """Run only the simulated nodes, in the foreground."""
    from minikube_py.cluster.processes import components

    connection = target_connection(kubeconfig, dir, may_be_down=True)
    folder = Folder(kubeconfig_path(kubeconfig, dir).parent.absolute())
    if nodes is None:
        nodes = read_config(folder).nodes
    pods_folder = None
    if name:
        pods_folder = _claim_named(_agents_home(folder, connection.server), name)
    elif folder.has_cluster() and any(locks.holder(folder.lock(each)) for each in (SINGLE_PROCESS, "node-agent")):
        raise ClusterError(f"the cluster in {folder.path} has a node agent already: give this one a --name")
    elif allow_processes:
        locks.hold((home := _agents_home(folder, connection.server)).lock("node-agent"))
        pods_folder = home.pods
    pods_folder = pods_folder if allow_processes else None
    agent = components.node_agent(
        connection,
        nodes,
        pods_folder,
        allow_processes,
        name or "",
        allows_foreign=foreign_cluster,
        private_paths=[*folder.private_paths(), kubeconfig_path(kubeconfig, dir)],
    )
    components.run("node-agent", agent)


def _would_run_twice(home: Folder, selection: str) -> bool:
    """Whether `mkp up` runs these loops and shares no Lease with them. A cluster in one process holds none."""
    lease_of = import_module("minikube_py.controllers").lease_of
    rivals = [SINGLE_PROCESS] if lease_of(selection) == lease_of("*") else [SINGLE_PROCESS, "controller-manager"]
    with suppress(ClusterError):  # Held from another container, which is no reason not to start.
        return any(locks.holder(home.lock(each)) for each in rivals)
    return True


def _agents_home(folder: Folder, server: str) -> Folder:
    """The folder for a node agent's files. It is the same at each start, so that the agent finds its pods again."""
    if not folder.has_cluster():
        import platformdirs

        folder = Folder(platformdirs.user_state_path("mkp") / quote(server, safe=""))
        durable.make_folder(folder.own, 0o700)
    return folder


def _claim_named(home: Folder, name: str) -> Path:
    """Locks a named agent's folder, and returns the folder of its pods."""
    durable.make_folder(own := home.agents / name, 0o700)
    if pid := locks.holder(own / "lock"):
        raise ClusterError(f"the node agent {name} is running already (pid {pid})")
    locks.hold(own / "lock")
    return own / "pods"
