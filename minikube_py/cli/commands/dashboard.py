"""`mkp dashboard`."""

import asyncio
import os
import sys
import webbrowser
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from operator import attrgetter
from pathlib import Path
from threading import Thread

import click

from minikube_py.cli.arguments.options import whole
from minikube_py.cli.arguments.target import cluster_command, kubeconfig_path
from minikube_py.cli.output.terminal import say
from minikube_py.client import Client, connect
from minikube_py.client.client import clock_offset
from minikube_py.client.kubeconfig import KubeconfigError, load
from minikube_py.cluster.folder import Folder

_FOLDER_SECONDS = 1.0


@click.command()
@click.option("--port", type=whole(0, 65535), default=0, metavar="P", help="The port. [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@cluster_command
async def dashboard(client: Client, port: int, no_browser: bool) -> None:
    """Show the cluster, its Watchers and what they intercepted in a browser.

    The page acts with your rights. It listens on loopback, and each link opens it once.
    """
    from minikube_py.dashboard.server import serving

    await clock_offset(client)  # A cluster that is down is better reported here than by an empty page.
    async with AsyncExitStack() as stack:
        try:
            guard = await stack.enter_async_context(serving(client, port))
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
            raise click.ClickException(f"cannot listen on port {port}: {reason}. Choose another with --port") from None
        say(f"The dashboard is at {guard.new_link()}")
        can_ask = _on_enter(lambda: say(guard.new_link()))
        say(f"The link works once. {'Press Enter for another, or ' if can_ask else 'Press '}Ctrl-C to stop.")
        if not no_browser and _has_desktop():
            Thread(target=webbrowser.open, args=[guard.new_link()], daemon=True).start()
        options = click.get_current_context().params
        await _follow_cluster(client, kubeconfig_path(options["kubeconfig"], options["dir"]).resolve())
        await asyncio.Event().wait()


async def _follow_cluster(client: Client, kubeconfig: Path) -> None:
    """Moves the client to each new cluster in the same folder, which has a new authority and maybe new ports.

    Any other kubeconfig is left alone, since a change of its context must not move an open page to another cluster.
    """
    if not (folder := Folder(kubeconfig.parent)).has_cluster() or folder.kubeconfig != kubeconfig:
        return
    identity = attrgetter("ca", "server", "rpc_address")
    known = load(kubeconfig)
    while True:
        await asyncio.sleep(_FOLDER_SECONDS)
        with suppress(KubeconfigError, OSError):
            if (found := load(kubeconfig)).is_mkp and identity(found) != identity(known):
                former, client.transport = client.transport, connect(found).transport
                known = found
                await former.close()


def _on_enter(action: Callable[[], None]) -> bool:
    """Calls `action` on each Enter, and returns whether it can. A background job must not read the terminal."""
    try:
        terminal = sys.stdin.fileno()
        if os.tcgetpgrp(terminal) != os.getpgrp():
            return False
    except OSError:
        return False
    loop = asyncio.get_running_loop()
    loop.add_reader(terminal, lambda: action() if os.read(terminal, 1024) else loop.remove_reader(terminal))
    return True


def _has_desktop() -> bool:
    """Whether there is a graphical desktop. Without one, Python would start a text browser in this terminal."""
    return sys.platform == "darwin" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
