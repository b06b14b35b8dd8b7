"""Real clusters, and what can be done to their processes. A fault returns once the cluster has recovered."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

from minikube_py.cluster.folder import COMPONENTS
from minikube_py.cluster.status import read_status
from tests.support.etcd import Etcd
from tests.support.processes import MKP, ProcessCluster, is_alive, wait_for

# About two hundred changes, so the log is compacted every few tenths of a second.
HISTORY_BYTES = 250_000


class OnDisk:
    def __init__(self, folder, random):
        self.cluster = small_history_cluster(folder / "first")
        self.kubeconfigs = [self.cluster.kubeconfig]
        self._random = random

    @contextmanager
    def running(self):
        try:
            self.cluster.mkp("up")
            yield self
        finally:
            self.cluster.mkp("down")

    def faults(self):
        """Rounds take these in turn. Each ends in a `kill -9`."""
        return [
            self.kill_the_api_server,
            self.kill_everything,
            self.pause_the_api_server_and_kill_it,
            self.kill_the_controller_manager,
            self.kill_the_api_server_again_as_it_starts,
            self.kill_the_node_agent,
            self.pause_anything_and_kill_the_api_server,
            self.kill_the_supervisor,
        ]

    def kill_the_api_server(self):
        self._kill("apiserver")

    def kill_the_controller_manager(self):
        self._kill("controller-manager")

    def kill_the_node_agent(self):
        self._kill("node-agent")

    def kill_the_supervisor(self):
        self._kill("supervisor")

    def kill_everything(self):
        self._kill("supervisor", *COMPONENTS)

    def pause_the_api_server_and_kill_it(self):
        os.kill(self._pids()["apiserver"], signal.SIGSTOP)
        self._let_time_pass()
        self._kill("apiserver")

    def pause_anything_and_kill_the_api_server(self):
        self._pause(self._random.choice(list(self._pids().values())))
        self._let_time_pass()
        self._kill("apiserver")

    def kill_the_api_server_again_as_it_starts(self):
        os.kill(old := self._pids()["apiserver"], signal.SIGKILL)
        wait_for(lambda: self._pids()["apiserver"] not in (old, None), "a new API server")
        time.sleep(self._random.uniform(0, 1))
        self._kill("apiserver")

    def _kill(self, *names):
        pids = self._pids()
        doomed = [pids[name] for name in names]
        _kill(doomed)
        if "supervisor" in names:
            self.cluster.mkp("up")
        self._wait_until_ready(doomed)

    def _wait_until_ready(self, dead=()):
        def is_ready():
            status = read_status(self.cluster.folder)
            return status.ready and not any(each.pid in dead for each in status.components)

        wait_for(is_ready, "the cluster to recover")

    def _pause(self, pid, seconds=None):
        os.kill(pid, signal.SIGSTOP)
        try:
            self._let_time_pass(seconds)
        finally:
            os.kill(pid, signal.SIGCONT)

    def _let_time_pass(self, seconds=None):
        time.sleep(seconds or self._random.uniform(0.1, 1.5))

    def _pids(self):
        status = read_status(self.cluster.folder)
        return {"supervisor": status.pid} | {each.name: each.pid for each in status.components}


class OnEtcd(OnDisk):
    """Three members of etcd, and a second API server."""

    def __init__(self, folder, random):
        super().__init__(folder, random)
        self._folder = folder
        self._second = small_history_cluster(folder / "second")
        self._second_process = None
        self.kubeconfigs.append(self._second.kubeconfig)

    @contextmanager
    def running(self):
        self._etcd = self._new_etcd()
        with ExitStack() as ending:
            ending.callback(self._etcd.kill)
            self._etcd.start()
            ending.callback(self.cluster.mkp, "down")
            self.cluster.mkp("up", "--store", self._etcd.url(), *self._options_of(0))
            ending.callback(lambda: self._second_process and self._kill_second())
            self._wait_until_ready()
            yield self

    def faults(self):
        return [
            self.kill_the_leader_of_etcd,
            self.kill_the_second_api_server,
            self.kill_the_quorum,
            self.kill_the_api_server,
            self.kill_everything,
            self.pause_a_member_and_kill_it,
            self.pause_the_second_api_server_and_kill_the_first,
            self.kill_the_controller_manager,
            self.kill_a_member,
            self.kill_the_node_agent,
        ]

    def kill_a_member(self):
        self._lose(self._random.randrange(3))

    def kill_the_leader_of_etcd(self):
        self._lose(self._leader())

    def kill_the_quorum(self):
        self._lose(*self._random.sample(range(3), 2), seconds=8)

    def pause_a_member_and_kill_it(self):
        self._etcd.pause(member := self._random.randrange(3))
        self._let_time_pass(6)
        self._lose(member)

    def kill_the_second_api_server(self):
        self._kill_second()
        self._let_time_pass()
        self._wait_until_ready()

    def pause_the_second_api_server_and_kill_the_first(self):
        self._pause(self._second_process.pid, 3)
        self._kill("apiserver")

    def kill_everything(self):
        doomed = list(self._pids().values())
        self._etcd.kill()
        _kill(doomed)
        self._kill_second()
        self._etcd.start()
        self.cluster.mkp("up")
        self._wait_until_ready(doomed)

    def _new_etcd(self):
        return Etcd(self._folder / "etcd", size=3)

    def _options_of(self, server):
        return []

    def _second_command(self):
        return [*MKP, "apiserver", "--join", self.cluster.folder.path, *self._options_of(1)]

    def _leader(self):
        statuses = [self._etcd.ctl("endpoint", "status", "-w", "json", member=each).stdout for each in range(3)]
        statuses = [json.loads(each)[0]["Status"] for each in statuses]
        return next((n for n, each in enumerate(statuses) if each["leader"] == each["header"]["member_id"]), 0)

    def _lose(self, *members, seconds=3):
        self._etcd.kill(*members)
        self._let_time_pass(seconds)
        self._etcd.start(*members)
        self._wait_until_ready()

    def _kill_second(self):
        self._second_process.kill()
        self._second_process.wait()

    def _wait_until_ready(self, dead=()):
        """An API server that has lost its place in etcd ends, and nothing else would start the second one again."""
        super()._wait_until_ready(dead)

        def is_ready():
            if self._second_process is None or self._second_process.poll() is not None:
                with (self._folder / "second.log").open("ab") as log:
                    self._second_process = subprocess.Popen(
                        self._second_command(), env=self._second.environment, stdout=log, stderr=log
                    )
            return (status := read_status(self._second.folder)) and status.ready

        wait_for(is_ready, "the second API server")


def small_history_cluster(path):
    cluster = ProcessCluster(path)
    cluster.environment["MKP_HISTORY_BYTES"] = str(HISTORY_BYTES)
    return cluster


def _kill(pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, pids)), "the killed processes to end")
