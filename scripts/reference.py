"""Real Kubernetes on loopback: the reference that mkp is compared with.

python -m scripts.reference bin          install it if need be, and print the folder of its programs
python -m scripts.reference up DIR       start it and print the path of its kubeconfig
python -m scripts.reference down DIR     stop it; DIR keeps its data and logs

It needs micromamba and openssl. Rate limits are lifted. The packaged etcd is too old to report watch
progress, so with the watch cache on (--fast) streaming lists fail: use --fast for timing only.
"""

import argparse
import json
import os
import secrets
import ssl
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from minikube_py.cluster.ports import free_port

PREFIX = Path(os.environ.get("MKP_REFERENCE", Path.home() / ".cache/mkp-reference"))
PACKAGES = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd", "kubernetes-helm", "k9s"]
UNTHROTTLED = ["--kube-api-qps=10000", "--kube-api-burst=10000", "--leader-elect=false", "--secure-port=0"]
START_SECONDS = 120


def binaries() -> Path:
    if not (PREFIX / "bin/kube-apiserver").exists():
        create = ["micromamba", "create", "-y", "-q", "-p", str(PREFIX), "-c", "conda-forge"]
        subprocess.run([*create, *PACKAGES], check=True, stdout=sys.stderr)
    return PREFIX / "bin"


class Reference:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.kubeconfig = self.home / "kubeconfig"
        self._token = secrets.token_hex(16)
        self._port = free_port()
        self._server = f"https://127.0.0.1:{self._port}"

    def up(self, *, nodes: int = 3, api_only: bool = False, fast: bool = False) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        self._write_credentials()
        self._start_api_server(self._start_etcd(), watch_cache=fast)
        self.wait_for("/readyz")
        if api_only:
            return
        common = ["--kubeconfig=kubeconfig", *UNTHROTTLED]
        signing = ["--service-account-private-key-file=sa.key", "--root-ca-file=tls.crt"]
        signing += ["--cluster-signing-cert-file=tls.crt", "--cluster-signing-key-file=tls.key"]
        self._spawn("controller-manager", binaries() / "kube-controller-manager", *common, *signing)
        self._spawn("scheduler", binaries() / "kube-scheduler", *common)
        if nodes:
            stand_ins = Path(__file__).resolve().with_name("reference_nodes.py")
            self._spawn("nodes", sys.executable, stand_ins, "kubeconfig", str(nodes))
        self.wait_for("/api/v1/namespaces/default/serviceaccounts/default")
        self.wait_for("/api/v1/nodes", lambda body: _untainted_nodes(body) >= nodes)

    def processes(self) -> Iterator[psutil.Process]:
        for record in self.home.glob("*.pid"):
            with suppress(psutil.Error):
                process = psutil.Process(int(record.read_text()))
                if Path(process.cwd()) == self.home:  # A stale file may hold a reused pid.
                    yield process

    def down(self) -> None:
        processes = list(self.processes())
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=2)
        for record in self.home.glob("*.pid"):
            record.unlink()

    def _write_credentials(self) -> None:
        if not (self.home / "tls.crt").exists():
            for command in (
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 "
                "-subj /CN=reference -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt",
                "ecparam -genkey -name prime256v1 -noout -out sa.key",
            ):
                subprocess.run(["openssl", *command.split()], cwd=self.home, check=True, capture_output=True)
        cluster = {"server": self._server, "certificate-authority": str(self.home / "tls.crt")}
        context = {"cluster": "reference", "user": "admin", "namespace": "default"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "reference",
            "clusters": [{"name": "reference", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "reference", "context": context}],
        }
        tokens = f"{self._token},admin,admin,system:masters\n"
        for path, text in ((self.kubeconfig, json.dumps(config)), (self.home / "tokens.csv", tokens)):
            path.touch(mode=0o600)
            path.write_text(text)

    def _start_etcd(self) -> str:
        clients, peers = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            binaries() / "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--heartbeat-interval=10",
            "--election-timeout=100",
            "--quota-backend-bytes=8000000000",
            "--experimental-watch-progress-notify-interval=2s",
        )
        return clients

    def _start_api_server(self, etcd: str, *, watch_cache: bool) -> None:
        # Traffic into the cluster goes to a socket that does not exist, so none leaves the machine.
        nowhere = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "nowhere.sock"}}}
        egress = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": nowhere}],
        }
        (self.home / "egress.json").write_text(json.dumps(egress))
        self._spawn(
            "apiserver",
            binaries() / "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--client-ca-file=tls.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--egress-selector-config-file=egress.json",
            "--enable-priority-and-fairness=false",
            "--max-requests-inflight=0",
            "--max-mutating-requests-inflight=0",
            f"--watch-cache={watch_cache}",
        )

    def _spawn(self, name: str, *command: str | Path) -> None:
        with (self.home / f"{name}.log").open("ab") as log:
            child = subprocess.Popen(
                command, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        (self.home / f"{name}.pid").write_text(str(child.pid))

    def wait_for(self, path: str, holds: Callable[[bytes], bool] = bool) -> None:
        context = ssl.create_default_context(cafile=self.home / "tls.crt")
        request = urllib.request.Request(self._server + path, headers={"Authorization": f"Bearer {self._token}"})
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            with suppress(OSError), urllib.request.urlopen(request, context=context, timeout=5) as reply:
                if holds(reply.read()):
                    return
            time.sleep(0.05)
        self.down()
        raise TimeoutError(f"{path} never became ready: see the logs in {self.home}")


def _untainted_nodes(body: bytes) -> int:
    return sum(not node["spec"].get("taints") for node in json.loads(body)["items"])


@contextmanager
def scratch_reference(*, nodes: int = 3, api_only: bool = False, fast: bool = False) -> Iterator[Reference]:
    """A reference cluster that is gone, data and all, when the block ends."""
    with TemporaryDirectory() as home:
        reference = Reference(Path(home))
        try:
            reference.up(nodes=nodes, api_only=api_only, fast=fast)
            yield reference
        finally:
            reference.down()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verb", choices=["bin", "up", "down"])
    parser.add_argument("dir", nargs="?", type=Path)
    parser.add_argument("--nodes", type=int, default=3, help="stand-in nodes, node-1 and up (default 3)")
    parser.add_argument("--api-only", action="store_true", help="etcd and kube-apiserver alone")
    parser.add_argument("--fast", action="store_true", help="turn the watch cache on")
    args = parser.parse_args()
    if args.verb == "bin":
        print(binaries())
    elif args.dir is None:
        parser.error(f"{args.verb} needs DIR")
    elif args.verb == "up":
        reference = Reference(args.dir)
        reference.up(nodes=args.nodes, api_only=args.api_only, fast=args.fast)
        print(reference.kubeconfig)
    else:
        Reference(args.dir).down()


if __name__ == "__main__":
    main()
