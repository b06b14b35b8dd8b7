"""Starts a folder's `etcd` and `kube-apiserver` as controller-runtime's envtest does, for tests and the benchmark.

The folder is the one that `mkp envtest` prints, or that of the real programs.
"""

import http.client
import json
import ssl
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

from minikube_py.client.credentials import load_pair
from minikube_py.cluster.certificates import make_authority, make_client_certificate, make_server_certificate
from minikube_py.cluster.ports import free_port
from scripts.reference import START_SECONDS

POLL_SECONDS = 0.1


class Environment:
    """One control plane, with its files in `home`. A flag of `flags` replaces the default of the same name."""

    def __init__(self, assets: Path, home: Path, *flags: str) -> None:
        self.assets, self.home, self.flags = assets, home, flags
        self.port, self._etcd_port = free_port(), free_port()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._serving_authority, self._client_authority = make_authority(), make_authority()
        pairs = {"apiserver": make_server_certificate(self._serving_authority), "sa-signer": make_authority()}
        (home / "etcd").mkdir(parents=True)
        for name, pair in pairs.items():
            (home / f"{name}.crt").write_bytes(pair.certificate)
            (home / f"{name}.key").write_bytes(pair.key)
        (home / "client-cert-auth-ca.crt").write_bytes(self._client_authority.certificate)
        self.admin, self.anonymous = self.add_user("admin", "system:masters"), self._tls()

    def __enter__(self) -> Self:
        try:
            self.start_etcd()
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.processes)):
            self.stop(name)

    def add_user(self, name: str, *groups: str) -> ssl.SSLContext:
        load_pair(tls := self._tls(), *make_client_certificate(self._client_authority, name, groups))
        return tls

    @property
    def etcd_url(self) -> str:
        return f"http://127.0.0.1:{self._etcd_port}"

    def arguments(self) -> list[str]:
        defaults = {
            "allow-privileged": "true",
            "authorization-mode": "RBAC",
            "bind-address": "127.0.0.1",
            "cert-dir": self.home,
            "client-ca-file": self.home / "client-cert-auth-ca.crt",
            "disable-admission-plugins": "ServiceAccount",
            "etcd-servers": self.etcd_url,
            "secure-port": self.port,
            "service-account-issuer": f"https://127.0.0.1:{self.port}/",
            "service-account-key-file": self.home / "sa-signer.crt",
            "service-account-signing-key-file": self.home / "sa-signer.key",
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        replaced = {flag.partition("=")[0] for flag in self.flags}
        return [*(f"--{name}={value}" for name, value in defaults.items() if f"--{name}" not in replaced), *self.flags]

    def start_etcd(self) -> None:
        url = self.etcd_url
        flags = [f"--advertise-client-urls={url}", f"--data-dir={self.home / 'etcd'}", f"--listen-client-urls={url}"]
        flags.append(f"--listen-peer-urls=http://127.0.0.1:{free_port()}")
        if b"--unsafe-no-fsync" in self._help("etcd"):
            flags.append("--unsafe-no-fsync=true")
        self._start("etcd", flags, lambda: http.client.HTTPConnection("127.0.0.1", self._etcd_port), "/health")

    def start_api_server(self) -> None:
        if b"--insecure-port" in self._help("kube-apiserver"):
            raise RuntimeError("kube-apiserver offers --insecure-port")
        self._start("kube-apiserver", self.arguments(), lambda: self._connect(self.anonymous), "/healthz")
        self.wait_for("/api/v1/namespaces/default")

    def stop(self, name: str) -> int:
        (process := self.processes.pop(name)).terminate()
        return process.wait()

    def ask(
        self, method: str, path: str, body: object = None, *, user: ssl.SSLContext | str | None = None
    ) -> tuple[int, Any]:
        """The status and the body of an answer. `user` is from `add_user`, or a token, and by default the admin."""
        headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        if isinstance(user, str):
            headers["Authorization"], user = f"Bearer {user}", self.anonymous
        with closing(self._connect(user or self.admin)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        return reply.status, json.loads(text) if "json" in reply.getheader("Content-Type", "") else text

    def wait_for(self, path: str, holds: Callable[[int, Any], object] = lambda status, _: status == 200) -> Any:
        give_up = time.monotonic() + START_SECONDS
        while not holds(*(answer := self.ask("GET", path))):
            if time.monotonic() > give_up:
                raise TimeoutError(f"{path} still answers {answer}")
            time.sleep(POLL_SECONDS / 2)
        return answer[1]

    def _help(self, name: str) -> bytes:
        command = [str(self.assets / name), "--help"]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True).stdout

    def _start(
        self, name: str, flags: Sequence[str], connect: Callable[[], http.client.HTTPConnection], health: str
    ) -> None:
        hidden = subprocess.DEVNULL
        self.processes[name] = process = subprocess.Popen(
            [self.assets / name, *flags], stdin=hidden, stdout=hidden, stderr=hidden, process_group=0
        )
        give_up = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < give_up:
            with suppress(OSError), closing(connect()) as connection:
                connection.request("GET", health)
                if connection.getresponse().status == 200:
                    return
            time.sleep(POLL_SECONDS)
        raise RuntimeError(f"{name} did not start")

    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self._serving_authority.certificate.decode())

    def _connect(self, tls: ssl.SSLContext) -> http.client.HTTPConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=START_SECONDS)
