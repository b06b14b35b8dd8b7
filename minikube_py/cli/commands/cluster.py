"""The commands that start, stop and show a cluster."""

import json
import os
import shlex
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from minikube_py.cli.arguments.cluster_options import (
    apiserver_options,
    port_option,
    processes_option,
    server_options,
)
from minikube_py.cli.arguments.folders import command_for, is_named, no_cluster, target_folder
from minikube_py.cli.arguments.options import NODE_COUNT, dir_option
from minikube_py.cli.output.terminal import if_slow, say, table, warn
from minikube_py.cluster import control
from minikube_py.cluster.config import Start, read_config
from minikube_py.cluster.folder import ClusterError, Folder
from minikube_py.cluster.status import Status, read_status


@click.command()
@dir_option
@click.option("--nodes", type=NODE_COUNT, metavar="N", help="How many nodes to simulate. [default: as last time, or 3]")
@port_option
@click.option("--foreground", is_flag=True, help="Stay attached and show the logs, until Ctrl-C.")
@click.option("--single-process", is_flag=True, help="Run all three components in one process.")
@click.option(
    "--system-pods/--no-system-pods",
    default=None,
    help="Add or remove stand-ins for kind's system pods, DNS Service and default StorageClass.",
)
@apiserver_options
@processes_option
def up(
    dir: str | None,
    nodes: int | None,
    port: int | None,
    foreground: bool,
    single_process: bool,
    system_pods: bool | None,
    allow_processes: bool,
    **given: Any,
) -> None:
    """Start a cluster, and return once a pod could run."""
    folder, options = target_folder(dir), server_options(given)
    has_data = folder.has_cluster() and folder.has_data()
    nodes_before = read_config(folder).nodes if has_data else 0

    def announce() -> None:
        _set_system_pods(folder, system_pods)
        say(f"The cluster in {folder.path} is up, at {read_config(folder).server}.")
        say(f"For kubectl and other tools: {_export_line(folder)}")
        if allow_processes:
            warn("warning: whoever may create pods in this cluster can run programs as you.")
            if why := import_module("minikube_py.nodeagent.process.support").warning_at_start():
                warn(f"warning: {why}.")
        if nodes is not None and nodes < nodes_before:
            warn(f"warning: node-{nodes + 1} and up stay, with their pods, until you `mkp node remove` them.")

    start = Start(nodes, port, options, allow_processes)
    try:
        if foreground:
            control.run_in_foreground(folder, start, single_process=single_process, on_ready=announce)
        else:
            with if_slow(lambda: f"Still starting. The logs are in {folder.own}."):
                control.up(folder, start, single_process=single_process)
            announce()
    except PermissionError as error:
        raise ClusterError(f"cannot write {error.filename}: permission denied. Choose another --dir") from None
    except control.AlreadyUp as already:
        _require_whole_and_ready(folder, already.status)
        config = read_config(folder)
        _set_system_pods(folder, system_pods)
        say(f"The cluster in {folder.path} is up already.")
        remedy = f"run `{command_for(folder.kubeconfig, 'down')}` first"
        is_single = len({each.pid for each in already.status.components}) == 1
        differs = nodes not in (None, config.nodes) or port not in (None, 0, config.port)
        if differs or single_process > is_single or options.applied_to(config) != config:
            warn(f"warning: it keeps the settings that it was started with. To change them, {remedy}.")
        if allow_processes != config.allows_processes:
            state = "still allows" if config.allows_processes else "does not allow"
            warn(f"warning: it {state} pods to run processes. To change that, {remedy}.")


@click.command()
@dir_option
@click.option("--purge", is_flag=True, help="Also delete the cluster's data, keys and logs.")
def down(dir: str | None, purge: bool) -> None:
    """Stop a cluster, and keep its data."""
    folder = target_folder(dir)
    if not folder.has_cluster():
        if is_named(dir):
            raise ClusterError(f"there is no cluster in {folder.path}")
        say(f"There is no cluster in {folder.path}.")
        return
    with if_slow(lambda: "Still stopping."):
        was_up = control.down(folder, purge=purge, say=say, warn=lambda text: warn(f"warning: {text}"))
    outcome = "deleted" if purge else "down, and its data is kept" if was_up else "down already"
    say(f"The cluster in {folder.path} is {outcome}.")


@click.command()
@dir_option
@click.option("-o", "--output", type=click.Choice(["json"]), help="Print JSON.")
def status(dir: str | None, output: str | None) -> None:
    """Show a cluster's processes.

    The exit status is 1 if the cluster is down.
    """
    from minikube_py.cluster.processes import health

    folder = target_folder(dir)
    running = read_status(folder)
    problems = health.problems(folder, running) if running else []
    if output == "json":
        click.echo(json.dumps(_status_document(folder, running, problems), indent=2))
    elif running:
        say(f"The cluster in {folder.path} is up, at {read_config(folder).server}.\n")
        rows = [(c.name, c.pid or "-", _state(c.pid, c.ready), c.restarts, c.log or "-") for c in running.components]
        say(table([("NAME", "PID", "STATE", "RESTARTS", "LOG"), *rows]))
        for problem in problems:
            warn(f"warning: {problem}")
    elif folder.has_cluster():
        say(f"The cluster in {folder.path} is down.")
    else:
        say(f"There is no cluster in {folder.path}.")
    if not running:
        click.get_current_context().exit(1)


@click.command()
@dir_option
def env(dir: str | None) -> None:
    """Print the line that points kubectl at a cluster.

    Use it as: eval "$(mkp env)"
    """
    folder = target_folder(dir)
    missing_file = folder.own / "no-kubeconfig" if folder.kubeconfig.exists() else folder.kubeconfig
    click.get_current_context().obj["line_on_failure"] = _export_line(folder, missing_file)
    if not (folder.has_cluster() and folder.kubeconfig.exists()):
        raise no_cluster(folder.kubeconfig)
    from minikube_py.client.copies import refuse_copy  # `up` starts its supervisor before it imports the client.

    refuse_copy(folder.kubeconfig)
    click.echo(os.fsencode(_export_line(folder)))  # A shell must get the path byte for byte.


def _set_system_pods(folder: Folder, wanted: bool | None) -> None:
    if wanted is None:
        return
    import asyncio

    from minikube_py.actions import system_pods
    from minikube_py.client import connect
    from minikube_py.cluster.prepare import admin_connection

    # `with_client` would test the supervisor's lock, which in the foreground is this process's own.
    async def change() -> list[str]:
        if (connection := admin_connection(folder)) is None:
            raise no_cluster(folder.kubeconfig)
        async with connect(connection, agent="mkp") as client:
            return await (system_pods.add_and_wait if wanted else system_pods.remove_and_wait)(client)

    if unfinished := asyncio.run(change()):
        warn(f"warning: still {'not ready' if wanted else 'terminating'} in kube-system: {', '.join(unfinished)}.")


def _require_whole_and_ready(folder: Folder, running: Status) -> None:
    if not running.ready:
        look = command_for(folder.kubeconfig, "status")
        raise ClusterError(f"the cluster in {folder.path} is up already, but not ready: see `{look}` and its logs")
    if len(running.components) == 1:
        stop = command_for(folder.kubeconfig, "down")
        raise ClusterError(f"an API server runs alone in {folder.path} (pid {running.pid}): run `{stop}` first")


def _export_line(folder: Folder, kubeconfig: Path | None = None) -> str:
    line = f"export KUBECONFIG={shlex.quote(str(kubeconfig or folder.kubeconfig))}"
    if os.environ.get("MKP_DIR") and Folder.resolve().path != folder.path:  # It would outrank KUBECONFIG.
        line += f" MKP_DIR={shlex.quote(str(folder.path))}"
    return line


def _state(pid: int | None, ready: bool) -> str:
    from minikube_py.cluster.processes.health import is_paused

    return "Paused" if is_paused(pid) else "Ready" if ready else "Starting" if pid else "Restarting"


def _status_document(folder: Folder, running: Status | None, problems: list[str]) -> dict[str, object]:
    document: dict[str, object] = {"dir": str(folder.path), "up": bool(running), "ready": False, "components": []}
    if running:
        document |= {
            "ready": running.ready and not problems,
            "problems": problems,
            "pid": running.pid,
            "server": read_config(folder).server,
            "kubeconfig": str(folder.kubeconfig),
            "components": [each._asdict() for each in running.components],
        }
    return document
