"""A short form of `make partitions`, and the network that it runs on."""

import subprocess
import sys

import pytest

from tests.checkers.network import isolated, require_namespaces
from tests.support.programs import program

_CUT_AND_HEAL = """
import json, socket
from tests.checkers.network import SUBNET, cut, heal, network

def answer(host):
    try:
        socket.create_connection((host.address, 9), timeout=1)
    except OSError as error:
        return type(error).__name__

with network(3) as (here, far, near):
    for host in (here, far, near):
        assert [each["dst"] for each in json.loads(host.run("ip", "-json", "route"))] == [str(SUBNET)]
    cut([here], [far])
    print(answer(far), answer(near))
    heal([here, far])
    print(answer(far), flush=True)
    with network(1):
        pass
"""

_READ_THROUGH_A_CUT = """
import asyncio, contextlib, pathlib, sys
from aetcd.rpc import rpc_pb2 as pb
from minikube_py.store.contract import StoreError
from minikube_py.store.etcd.address import Address
from minikube_py.store.etcd.members import Members
from tests.checkers.network import cut, network
from tests.checkers.partitions import EtcdOnHosts

async def main():
    members = Members(Address.parse(etcd.url()), None)
    await members.read(pb.RangeRequest(key=b"any"))
    cut([here], [there])
    async with asyncio.timeout(60):
        while members.current.is_connected:
            with contextlib.suppress(StoreError):
                await members.read(pb.RangeRequest(key=b"any"))
    print("dropped")

with network(2) as (here, there):
    (etcd := EtcdOnHosts(pathlib.Path(sys.argv[1]), [there])).start()
    asyncio.run(main())
"""


@pytest.fixture
def run(pytestconfig):
    require_namespaces()
    return lambda *command: subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)


def test_a_cut_is_silent_and_only_a_new_namespace_is_configured(run):
    result = run(*isolated("-c", _CUT_AND_HEAL))
    assert result.stdout == "TimeoutError ConnectionRefusedError\nConnectionRefusedError\n", result.stderr
    assert "this network namespace is in use" in result.stderr


def test_a_silent_connection_to_etcd_is_dropped_and_not_left_to_the_back_off_of_tcp(run, tmp_path):
    program("etcd")
    result = run(*isolated("-c", _READ_THROUGH_A_CUT, tmp_path))
    assert result.stdout == "dropped\n", result.stderr


def test_a_history_across_a_partition(run):
    program("etcd")
    result = run(sys.executable, "-m", "tests.checkers.partitions", "--rounds=1")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "1: cut off the leader with a server" in result.stdout
