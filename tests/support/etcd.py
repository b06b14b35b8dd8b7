"""A real etcd on loopback, of one member or several, any of which a test can stop."""

import asyncio
import signal
import subprocess
from contextlib import contextmanager, suppress
from itertools import count

from minikube_py.api.meta.errors import Timeout, Unavailable
from minikube_py.cluster.ports import free_port
from minikube_py.store.contract import StoreError
from tests.support.processes import PATIENCE, wait_for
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


async def until_answered(ask):
    """Asks again for as long as etcd is away, which no watch can report."""
    async with asyncio.timeout(PATIENCE):
        while True:
            with suppress(StoreError, Unavailable, Timeout):
                return await ask()
            await asyncio.sleep(0.02)


class Wire:
    """A way to a member that a test can cut, or have delay or lose what the member says."""

    def __init__(self, member, lag=0):
        self._lag = lag
        self.loses_answers = False
        self._member = member.split(":")
        self._is_cut = False
        self._ends = []

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._listener.close()

    def cut(self):
        self._is_cut = True
        while self._ends:
            self._ends.pop().transport.abort()

    def mend(self):
        self._is_cut = self.loses_answers = False

    async def _connect(self, questions, to_client):
        answers, to_member = await asyncio.open_connection(*self._member)
        self._ends += [to_client, to_member]
        if self._is_cut:
            self.cut()
        await asyncio.gather(self._carry(questions, to_member, False), self._carry(answers, to_client, True))

    async def _carry(self, source, target, are_answers):
        with suppress(ConnectionError):
            while data := await source.read(65536):
                await asyncio.sleep(self._lag * are_answers)
                if not (are_answers and self.loses_answers):
                    target.write(data)
        target.close()
