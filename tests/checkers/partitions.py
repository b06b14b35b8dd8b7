"""Cuts two API servers and three members of etcd apart, round after round, and checks the history of a load."""

import argparse
import asyncio
import os
import time
from contextlib import contextmanager
from itertools import combinations

from msgspec.structs import replace

from minikube_py.api.meta import errors
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import connect, kubeconfig
from tests.checkers.faults import OnEtcd
from tests.checkers.kills import run_and_check
from tests.checkers.network import cut, drop, heal, isolated, network
from tests.checkers.recorder import FAILURES, PATIENCE
from tests.support.etcd import Etcd
from tests.support.processes import wait_for

# By then TCP waits 25 s between its tries, so a connection that was kept would stay silent long after the cut.
LONG_SECONDS = 30


class Partitioned(OnEtcd):
    """During a cut, a server that can reach the quorum must take writes, and one that cannot must answer 503."""

    @contextmanager
    def running(self):
        with network(5) as hosts:
            self._servers, self._members = hosts[:2], hosts[2:]
            with super().running():
                yield self

    def faults(self):
        return [
            self.cut_off_the_leader_with_a_server,
            self.lose_the_answers_to_a_server,
            self.leave_each_server_one_member,
            self.cut_the_leader_from_the_other_members,
            self.cut_the_members_from_each_other,
            self.cut_off_a_member,
            self.cut_a_server_from_etcd_for_long,
        ]

    def cut_off_the_leader_with_a_server(self):
        leader, followers = self._roles()
        stranded, other = self._random.sample(self._servers, 2)
        cut([leader, stranded], followers)
        cut([leader], [other])
        self._expect_and_heal(stranded)

    def lose_the_answers_to_a_server(self):
        drop(self._members, [server := self._random.choice(self._servers)])
        self._expect_and_heal(server)

    def leave_each_server_one_member(self):
        for server in self._servers:
            cut([server], self._random.sample(self._members, 2))
        self._expect_and_heal()

    def cut_the_leader_from_the_other_members(self):
        leader, followers = self._roles()
        cut([leader], followers)
        self._expect_and_heal()

    def cut_the_members_from_each_other(self):
        for one, other in combinations(self._members, 2):
            cut([one], [other])
        self._expect_and_heal(*self._servers)

    def cut_off_a_member(self):
        member, *others = self._random.sample(self._members, 3)
        cut([member], [*others, *self._servers])
        self._expect_and_heal()

    def cut_a_server_from_etcd_for_long(self):
        cut([server := self._random.choice(self._servers)], self._members)
        self._let_time_pass(LONG_SECONDS)
        self._expect_and_heal(server)

    def _roles(self):
        members = list(self._members)
        return members.pop(self._leader()), members

    def _expect_and_heal(self, *stranded):
        self._let_time_pass()
        self._expect(stranded)
        heal([*self._servers, *self._members])
        healed = time.monotonic()
        self._expect(())
        print(f"   Both servers took writes {time.monotonic() - healed:.1f} s after the cut had ended.", flush=True)

    def _expect(self, stranded):
        for server, file in zip(self._servers, self.kubeconfigs, strict=True):
            wanted = "a 503" if server in stranded else "success"

            def answers_so(file=file, wanted=wanted):
                self._wait_until_ready()
                return asyncio.run(_answer_to_a_write(file)) == wanted

            wait_for(answers_so, f"{wanted} from the API server on {server.address}")

    def _new_etcd(self):
        return EtcdOnHosts(self._folder / "etcd", self._members)

    def _options_of(self, server):
        return ["--address", self._servers[server].address]

    def _second_command(self):
        return [*self._servers[1].enter, *super()._second_command()]


class EtcdOnHosts(Etcd):
    def __init__(self, folder, hosts):
        super().__init__(folder, len(hosts))
        self._hosts = hosts
        self.members = [f"{host.address}:2379" for host in hosts]
        self._peers = [f"http://{host.address}:2380" for host in hosts]

    def _command(self, index):
        return [*self._hosts[index].enter, *super()._command(index)]


async def _answer_to_a_write(file):
    """Of that one server: the client is not told of the other."""
    try:
        async with (
            asyncio.timeout(PATIENCE),
            connect(replace(kubeconfig.load(file), peers=()), transport="https") as client,
        ):
            await client.apply(ConfigMap, {"metadata": {"name": "probe"}, "data": {"at": str(time.monotonic())}})
    except FAILURES as error:
        return "a 503" if type(error) is errors.Unavailable else "none"
    return "success"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.checkers.partitions", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21, help="(default: %(default)s)")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds is at least 1")
    if not arguments.isolated:
        command = isolated("-m", __spec__.name, f"--rounds={arguments.rounds}", "--isolated")
        os.execv(command[0], command)
    run_and_check(Partitioned, arguments.rounds)


if __name__ == "__main__":
    main()
