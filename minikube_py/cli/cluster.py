"""The commands that start, stop and show a cluster, and those that run one component alone."""

import json
import os
import shlex
from pathlib import Path
from urllib.parse import quote

import click

from minikube_py.cli.agents import agent_name
from minikube_py.cli.store_options import server_options, store_options
from minikube_py.cli.terminal import say, table, warn
from minikube_py.cluster import control, locks
from minikube_py.cluster.config import LOCAL_STORE, read_config
from minikube_py.cluster.errors import ClusterError
from minikube_py.cluster.folder import SINGLE_PROCESS, Folder
from minikube_py.cluster.status import Status, read_status

_NODES = click.IntRange(0, 5000)

dir_option = click.option(
    "--dir", type=click.Path(file_okay=False), metavar="DIR", help="The cluster's folder. [env: MKP_DIR]"
)
_kubeconfig_option = click.option(
    "--kubeconfig", type=click.Path(), metavar="FILE", help="Use the cluster that this file names."
)
_processes_option = click.option(
    "--allow-processes",
    is_flag=True,
    help="Let pods with `runtimeClassName: process` run programs on this machine, as you. It is no sandbox.",
)
_port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="P", help="The HTTPS port. [default: as last time, or a free one]"
)


def _webhook_services(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    if given in ((), ("none",)):
        return {} if given else None
    from minikube_py.apiserver.settings import check_webhook_service

    pairs = [each.partition("=")[::2] for each in given]
    try:
        for service, address in pairs:
            check_webhook_service(service, address)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return dict(pairs)


_webhook_service_option = click.option(
    "--webhook-service",
    "services",
    multiple=True,
    callback=_webhook_services,
    metavar="NS/NAME=127.0.0.1:PORT",
    help="Call this Service's webhooks there. Repeatable; 'none' clears. [default: as last time]",
)
_skip_webhooks_option = click.option(
    "--skip-simulated-webhooks/--no-skip-simulated-webhooks",
    "skip",
    default=None,
    help="Pass over admission webhooks behind any other Service. [default: as last time, or no]",
)


@click.command()
@dir_option
@click.option("--nodes", type=_NODES, metavar="N", help="How many nodes to simulate. [default: as last time, or 3]")
@_port_option
@click.option("--foreground", is_flag=True, help="Stay attached and show the logs, until Ctrl-C.")
@click.option("--single-process", is_flag=True, help="Run all three components in one process.")
@_webhook_service_option
@_skip_webhooks_option
@store_options
@_processes_option
def up(
    dir: str | None,
    nodes: int | None,
    port: int | None,
    foreground: bool,
    single_process: bool,
    services: dict[str, str] | None,
    skip: bool | None,
    allow_processes: bool,
    **placement: str | None,
) -> None:
    """Start a cluster, and return once a pod could run."""
    folder, options = Folder.resolve(dir), server_options(services, skip, **placement)
    has_data = folder.has_cluster() and (folder.store.exists() or folder.has_used_etcd.exists())
    nodes_before = read_config(folder).nodes if has_data else 0

    def announce() -> None:
        say(f"The cluster in {folder.path} is up, at {read_config(folder).server}.")
        say(f"For kubectl and other tools: {_export_line(folder)}")
        if allow_processes:
            warn("warning: whoever may create pods in this cluster can run programs as you.")
        if nodes is not None and nodes < nodes_before:
            warn(f"warning: node-{nodes + 1} and up stay, with their pods, until you `mkp node remove` them.")

    try:
        if foreground:
            control.run_in_foreground(
                folder,
                nodes=nodes,
                port=port,
                single_process=single_process,
                options=options,
                allow_processes=allow_processes,
                on_ready=announce,
            )
        else:
            control.up(
                folder,
                nodes=nodes,
                port=port,
                single_process=single_process,
                options=options,
                allow_processes=allow_processes,
            )
            announce()
    except control.AlreadyUp as already:
        _refuse_if_unfit(folder, already.status)
        config = read_config(folder)
        say(f"The cluster in {folder.path} is up already.")
        is_single = len({each.pid for each in already.status.components}) == 1
        differs = nodes not in (None, config.nodes) or port not in (None, 0, config.port)
        if differs or single_process > is_single or options.applied_to(config) != config:
            warn("warning: it keeps the settings that it was started with. To change them, run `mkp down` first.")
        if allow_processes != config.allows_processes:
            state = "still allows" if config.allows_processes else "does not allow"
            warn(f"warning: it {state} pods to run processes. To change that, run `mkp down` first.")


@click.command()
@dir_option
@click.option("--purge", is_flag=True, help="Also delete the cluster's data, keys and logs.")
def down(dir: str | None, purge: bool) -> None:
    """Stop a cluster, and keep its data."""
    folder = target_folder(dir)
    if not folder.has_cluster():
        say(f"There is no cluster in {folder.path}.")
        return
    store = read_config(folder).store if purge and folder.has_used_etcd.exists() else LOCAL_STORE
    was_up = control.down(folder, purge=purge)
    outcome = "deleted" if purge else "down, and its data is kept" if was_up else "down already"
    say(f"The cluster in {folder.path} is {outcome}.")
    if store != LOCAL_STORE:
        warn(f"warning: its objects are still in {store}, which other API servers may be using.")


@click.command()
@dir_option
@click.option("-o", "--output", type=click.Choice(["json"]), help="Print JSON.")
def status(dir: str | None, output: str | None) -> None:
    """Show a cluster's processes.

    The exit status is 1 if the cluster is down.
    """
    from minikube_py.cluster import condition

    folder = target_folder(dir)
    running = read_status(folder)
    problems = condition.problems(folder, running) if running else []
    if output == "json":
        click.echo(json.dumps(_status_document(folder, running, problems), indent=2))
    elif running:
        say(f"The cluster in {folder.path} is up, at {read_config(folder).server}.\n")
        rows = [(c.name, c.pid or "-", _state(c.pid, c.ready), c.restarts, c.log or "-") for c in running.components]
        say(table([("NAME", "PID", "STATE", "RESTARTS", "LOG"), *rows]))
        for problem in problems:
            warn(f"warning: {problem}")
    else:
        say(
            f"The cluster in {folder.path} is down."
            if folder.has_cluster()
            else f"There is no cluster in {folder.path}."
        )
    if not running:
        click.get_current_context().exit(1)


@click.command()
@dir_option
def env(dir: str | None) -> None:
    """Print the line that points kubectl at a cluster.

    Use it as: eval "$(mkp env)"
    """
    folder = target_folder(dir)
    if not (folder.has_cluster() and folder.kubeconfig.exists()):
        raise ClusterError(f"there is no cluster in {folder.path}: start one with `mkp up`")
    click.echo(os.fsencode(_export_line(folder)))  # A shell must get the path byte for byte.


@click.command()
@dir_option
@_port_option
@_webhook_service_option
@_skip_webhooks_option
@store_options
@click.option("--join", metavar="DIR", help="Be one more API server of the cluster in that folder, which is on etcd.")
def apiserver(
    dir: str | None,
    port: int | None,
    services: dict[str, str] | None,
    skip: bool | None,
    join: str | None,
    **placement: str | None,
) -> None:
    """Run only the API server, in the foreground."""
    options, joining = server_options(services, skip, **placement), Folder.resolve(join) if join else None
    control.run_apiserver_alone(Folder.resolve(dir), port=port, options=options, joining=joining)


@click.command("controller-manager")
@dir_option
@_kubeconfig_option
@click.option(
    "--controllers", default="*", show_default=True, metavar="LIST", help="Which loops, as in '*,-scheduler'."
)
def controller_manager(dir: str | None, kubeconfig: str | None, controllers: str) -> None:
    """Run only the controllers and the scheduler, in the foreground."""
    from minikube_py.cli.target import target_connection
    from minikube_py.cluster import components

    components.run("controller-manager", components.controller_manager(target_connection(kubeconfig, dir), controllers))


@click.command("node-agent")
@dir_option
@_kubeconfig_option
@click.option("--nodes", type=_NODES, metavar="N", help="How many nodes to simulate. [default: the cluster's, or 3]")
@click.option(
    "--name", type=agent_name, metavar="NAME", help="Be one more agent, which serves NAME-1 to NAME-N and no others."
)
@_processes_option
def node_agent(
    dir: str | None, kubeconfig: str | None, nodes: int | None, name: str | None, allow_processes: bool
) -> None:
    """Run only the simulated nodes, in the foreground."""
    from minikube_py.cli.target import kubeconfig_path, target_connection
    from minikube_py.cluster import components

    connection = target_connection(kubeconfig, dir)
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
    agent = components.node_agent(
        connection, nodes, pods_folder if allow_processes else None, allow_processes, name or ""
    )
    components.run("node-agent", agent)


def _agents_home(folder: Folder, server: str) -> Folder:
    """The same one at each start, so that an agent finds its pods again."""
    if not folder.has_cluster():
        import platformdirs

        folder = Folder(platformdirs.user_state_path("mkp") / quote(server, safe=""))
        folder.own.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def _claim_named(home: Folder, name: str) -> Path:
    """Gives the folder of the agent's pods."""
    (own := home.agents / name).mkdir(0o700, parents=True, exist_ok=True)
    if pid := locks.holder(own / "lock"):
        raise ClusterError(f"the node agent {name} is running already (pid {pid})")
    locks.hold(own / "lock")
    return own / "pods"


def _refuse_if_unfit(folder: Folder, running: Status) -> None:
    if not running.ready:
        raise ClusterError(f"the cluster in {folder.path} is up already, but not ready: see `mkp status` and its logs")
    if len(running.components) == 1:
        raise ClusterError(f"an API server runs alone in {folder.path} (pid {running.pid}): run `mkp down` first")


def _export_line(folder: Folder) -> str:
    return f"export KUBECONFIG={shlex.quote(str(folder.kubeconfig))}"


def _state(pid: int | None, ready: bool) -> str:
    from minikube_py.cluster.condition import is_paused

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


def target_folder(option: str | None) -> Folder:
    """The folder of the cluster that `mkp get` would ask, so that `mkp env` carries over to these commands too."""
    if option is None and os.environ.get("KUBECONFIG"):
        from minikube_py.cli.target import kubeconfig_path

        path = Path(os.path.abspath(kubeconfig_path(None, None)))
        if (folder := Folder(path.parent)).kubeconfig != path:
            raise ClusterError(f"KUBECONFIG names {path}, which is not in a cluster's folder: name one with --dir")
        return folder
    return Folder.resolve(option)
