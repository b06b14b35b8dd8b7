"""Hosts on one bridge, each in a network namespace of its own. No route leads out, and none of it needs root."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from ipaddress import ip_network
from itertools import product
from typing import NamedTuple

import pytest

from tests.support.programs import program

SUBNET = ip_network("192.0.2.0/24")  # Reserved for documentation.

# Dropped on arrival, since a sender would notice a drop on its own host.
_FILTER = """
table ip faults {
    set unheard { type ipv4_addr; }
    chain input { type filter hook input priority 0; ip saddr @unheard drop; }
}
"""


def isolated(*python_arguments):
    """The command that runs Python in new namespaces, where it can make a `network`. All it starts ends with it."""
    namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    return [_tool("unshare"), *namespaces, sys.executable, *python_arguments]


class Host(NamedTuple):
    address: str
    enter: tuple[str, ...] = ()  # Goes before a command that is to run there.

    def run(self, tool, *arguments, script=None):
        command = [*self.enter, _tool(tool), *arguments]
        return subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout

    def ip(self, *commands):
        self.run("ip", "-batch", "-", script="\n".join(commands))


def drop(senders, receivers):
    """Silently loses every packet that goes that way."""
    for sender, receiver in product(senders, receivers):
        receiver.run("nft", f"add element ip faults unheard {{ {sender.address} }}")


def cut(one_side, other_side):
    drop(one_side, other_side)
    drop(other_side, one_side)


def heal(hosts):
    for host in hosts:
        host.run("nft", "flush set ip faults unheard")


@contextmanager
def network(size):
    """That many hosts. This process is on the first."""
    hosts = [here := Host(str(SUBNET[1]))]
    if any(each["addr_info"] for each in json.loads(here.run("ip", "-json", "address"))):
        raise RuntimeError("this network namespace is in use: a test network needs a new one")
    here.ip("link add name wire type bridge")
    with ExitStack() as holders:
        for number in range(2, size + 1):
            # It holds the namespace until its input is closed, and echoes once it is in there.
            command = [_tool("unshare"), "--net", "cat"]
            holder = holders.enter_context(subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            holder.stdin.write(b"\n")
            assert holder.stdout.read(1)
            here.ip(f"link add name port{number} up master wire type veth peer name wire netns {holder.pid}")
            hosts.append(Host(str(SUBNET[number]), (_tool("nsenter"), f"--net=/proc/{holder.pid}/ns/net")))
        for host in hosts:
            host.ip(f"address add {host.address}/{SUBNET.prefixlen} dev wire", "link set wire up", "link set lo up")
            host.run("nft", "--file", "-", script=_FILTER)
        yield hosts


def require_namespaces():
    """Like `program`, for a system that gives none to its users."""
    if (probe := subprocess.run(isolated("-c", ""), capture_output=True, text=True)).returncode:
        reason = f"this system allows no user namespaces: {probe.stderr}"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    for name in ("ip", "nft", "nsenter"):
        _tool(name)


def _tool(name):
    return program(name, "it comes with Linux's iproute2, nftables or util-linux")
