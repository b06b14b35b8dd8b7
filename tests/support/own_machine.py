"""Runs a function with processes, mounts and a network of its own, where all that it starts or sends can be seen.

The network's only route leads to a link that ends here, so a packet for any address but loopback's is caught.
"""

import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from tests.support.namespaces import unshare
from tests.support.processes import wait_for

_IPV4 = 0x0800
_LINKS = """
link set lo up
link add out arp off up type veth peer name caught
link set caught up
address add 192.0.2.1/32 dev out
route add default dev out
"""
_CONTROL = "10.96.0.1"


def on_its_own_machine(function, *arguments):
    """Fails if the function does, sends a packet out, or leaves a process, a mount or a namespace behind."""
    own = unshare("--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc")
    reaper = ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin "$@"; exit', "sh"]
    name = Path(sys.modules[function.__module__].__file__).stem
    call = [sys.executable, "-m", __name__, f"tests.nodeagent.{name}", function.__name__, *arguments]
    subprocess.run([*own, *reaper, *call], cwd=Path(__file__).parents[2], check=True)


def other_processes():
    """All but this one and its parent, which reaps."""
    return [each for each in psutil.process_iter() if each.pid not in (1, psutil.Process().pid)]


def wait_until_nothing_is_left():
    wait_for(lambda: not other_processes(), "the processes to go")
    # Each namespace keeps the user namespace that owns it, and the kernel counts those against this limit.
    limit = Path("/proc/sys/user/max_user_namespaces")
    usual = limit.read_text()
    limit.write_text("1")
    wait_for(lambda: subprocess.run(unshare("true"), capture_output=True).returncode == 0, "the namespaces to go")
    limit.write_text(usual)


def _main(module, name, *arguments):
    assert psutil.Process().ppid() == 1 and not Path("/proc/net/route").read_text().splitlines()[1:]
    subprocess.run(["ip", "-batch", "-"], input=_LINKS, text=True, check=True)
    mounts = Path("/proc/self/mounts").read_text()
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as caught, socket.socket() as control:
        caught.bind(("caught", _IPV4))
        getattr(import_module(module), name)(*arguments)
        wait_until_nothing_is_left()
        assert Path("/proc/self/mounts").read_text() == mounts

        control.setblocking(False)  # One attempt of this process's own, which must be the first that is caught.
        with suppress(BlockingIOError):
            control.connect((_CONTROL, 9))
        packet = caught.recv(64)
        assert (dialled := (socket.inet_ntoa(packet[16:20]), int.from_bytes(packet[22:24]))) == (_CONTROL, 9), dialled


if __name__ == "__main__":
    _main(*sys.argv[1:])
