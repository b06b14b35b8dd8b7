"""A real etcd on loopback, of one member or several, any of which a test can stop."""

import signal
import subprocess
from contextlib import contextmanager
from itertools import count

from scripts.reference import free_port
from tests.support.processes import wait_for
from tests.support.programs import program


class Etcd:
    def __init__(self, folder, size=1, options=(), tls=None):
        """`tls` is a folder with ca.crt, server.crt and server.key. Clients then need a certificate too."""
        self.members = [f"127.0.0.1:{free_port()}" for _ in range(size)]
        self._peers = [f"http://127.0.0.1:{free_port()}" for _ in range(size)]
        self._folder, self._options, self._tls = folder, options, tls
        self._scheme = "https" if tls else "http"
        self._processes = {}
        self._prefixes = count(1)

    def url(self, prefix=""):
        return f"etcd://{','.join(self.members)}{prefix}"

    def fresh_url(self):
        """With a prefix that no other test has."""
        return self.url(f"/test-{next(self._prefixes)}")

    def start(self, *indexes):
        """Starts those members, or all, and waits until they answer. So enough for a quorum must then be up."""
        indexes = indexes or range(len(self.members))
        self._folder.mkdir(parents=True, exist_ok=True)
        for index in indexes:
            with (self._folder / f"member-{index}.log").open("ab") as log:
                self._processes[index] = subprocess.Popen(self._command(index), stdout=log, stderr=log)
        for index in indexes:
            wait_for(lambda index=index: self._answers(index), f"etcd's member {index}")

    def kill(self, *indexes):
        for index in indexes or list(self._processes):
            process = self._processes.pop(index)
            process.kill()
            process.wait()

    def pause(self, index):
        self._processes[index].send_signal(signal.SIGSTOP)

    def resume(self, index):
        self._processes[index].send_signal(signal.SIGCONT)

    def ctl(self, *arguments, member=None, check=True):
        """Runs etcdctl, by default on the first member that is up."""
        address = self.members[min(self._processes) if member is None else member]
        command = [program("etcdctl"), f"--endpoints={self._scheme}://{address}", "--dial-timeout=1s"]
        if self._tls:
            command += [f"--cacert={self._tls}/ca.crt", f"--cert={self._tls}/client.crt"]
            command += [f"--key={self._tls}/client.key"]
        return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, check=check)

    def _answers(self, index):
        assert self._processes[index].poll() is None, (self._folder / f"member-{index}.log").read_text()
        return self.ctl("get", "anything", member=index, check=False).returncode == 0

    def _command(self, index):
        clients, tls = f"{self._scheme}://{self.members[index]}", self._tls
        secure = [f"--cert-file={tls}/server.crt", f"--key-file={tls}/server.key", f"--trusted-ca-file={tls}/ca.crt"]
        return [
            program("etcd"),
            f"--name=member-{index}",
            f"--data-dir={self._folder}/member-{index}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={self._peers[index]}",
            f"--initial-advertise-peer-urls={self._peers[index]}",
            "--initial-cluster=" + ",".join(f"member-{n}={peer}" for n, peer in enumerate(self._peers)),
            # A member that is alone has nobody to lose an election to.
            *(["--heartbeat-interval=10", "--election-timeout=100"] if len(self.members) == 1 else []),
            *([*secure, "--client-cert-auth"] if tls else []),
            *self._options,
        ]


@contextmanager
def running_etcd(folder, size=1, options=(), tls=None):
    etcd = Etcd(folder, size, options, tls)
    try:
        etcd.start()
        yield etcd
    finally:
        etcd.kill()
