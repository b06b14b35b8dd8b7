"""A cluster of real processes, driven through the `mkp` command."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from minikube_py.client import connect
from minikube_py.cluster.folder import Folder

MKP = [sys.executable, "-P", "-m", "minikube_py"]
PATIENCE = 60


def wait_for(condition, what=""):
    """Polls what no watch can report, such as the end of a process, and returns the first true answer."""
    deadline = time.monotonic() + PATIENCE
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.02)
    return answer


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class ProcessCluster:
    def __init__(self, path):
        self.folder = Folder(path)
        self.kubeconfig = self.folder.kubeconfig
        self.environment = {k: v for k, v in os.environ.items() if k != "KUBECONFIG"} | {"MKP_DIR": str(path)}
        self._spawned = []

    def mkp(self, *arguments, check=True, **options):
        options = {"env": self.environment, "capture_output": True, "text": True, "timeout": 2 * PATIENCE} | options
        result = subprocess.run([*MKP, *map(str, arguments)], **options)
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def spawn(self, *arguments, until=None):
        """Runs `mkp` beside the test, and first waits for a line of its output that holds `until`."""
        command = [*MKP, *map(str, arguments)]
        process = subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._spawned.append(process)
        seen = ""
        while until and until not in seen:
            line = process.stdout.readline()
            assert line, f"mkp ended before it said {until!r}:\n{seen}"
            seen += line
        return process

    def client(self):
        return connect(self.kubeconfig, agent="test")

    def status(self):
        return json.loads(self.mkp("status", "-o", "json", check=False).stdout)

    def pids(self):
        status = self.status()
        return {"supervisor": status["pid"]} | {each["name"]: each["pid"] for each in status["components"]}

    def wait_for_restart(self, name, old_pid):
        def restarted():
            return [c for c in self.status()["components"] if c["name"] == name and c["ready"] and c["pid"] != old_pid]

        return wait_for(restarted, f"{name} to start again")[0]

    def kill_and_wait_for_restart(self, name):
        pid = self.pids()[name]
        os.kill(pid, signal.SIGKILL)
        return self.wait_for_restart(name, pid)

    def logs(self):
        return "".join(f"--- {log.name}\n{log.read_text()}" for log in sorted(self.folder.own.glob("*.log")))

    def close(self):
        for process in self._spawned:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()
            process.stdout.close()
        if self.folder.has_cluster():
            self.mkp("down")
        print(self.logs())  # pytest shows it beside a failure.


@contextmanager
def process_cluster(path, *up_options, start=True):
    """A cluster in `path` that is down again after the block, whatever happened in it."""
    cluster = ProcessCluster(path)
    try:
        if start:
            cluster.mkp("up", *up_options)
        yield cluster
    finally:
        cluster.close()
