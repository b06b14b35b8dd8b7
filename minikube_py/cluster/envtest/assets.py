"""Writes the folder that KUBEBUILDER_ASSETS names."""

import os
import shlex
import shutil
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

import platformdirs

from minikube_py import KUBERNETES_VERSION
from minikube_py.cluster.processes.protocol import python_command

# envtest runs each program with --help before it starts it, so the shell answers that without Python.
_STAND_IN = """\
#!/bin/sh
case $1 in
-h | --help) echo "mkp's stand-in for {program}, which envtest starts. See: mkp envtest --help"; exit ;;
--version) echo "{version}"; exit ;;
esac
exec {python} "$PPID" {arguments} "$@"
"""
_NO_KUBECTL = """\
#!/bin/sh
echo 'mkp envtest found no kubectl on the PATH: install one, and run mkp envtest again' >&2
exit 127
"""


def write_assets(controllers: str, nodes: int) -> Path:
    """Returns a folder in the user's cache. It is named after its content, so callers never disturb one another."""
    kubectl = shutil.which("kubectl")
    scripts = {
        "etcd": _stand_in("etcd", "etcd Version: none"),
        "kube-apiserver": _stand_in("kube-apiserver", f"Kubernetes v{KUBERNETES_VERSION}", controllers, str(nodes)),
        "kubectl": f'#!/bin/sh\nexec {shlex.quote(os.path.abspath(kubectl))} "$@"\n' if kubectl else _NO_KUBECTL,
    }
    digest = sha256(os.fsencode("".join(scripts.values()))).hexdigest()
    folder = platformdirs.user_cache_path("mkp").absolute() / "envtest" / digest[:16]
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for name, script in scripts.items():
        _write_program(folder / name, os.fsencode(script))
    return folder


def _stand_in(program: str, version: str, *options: str) -> str:
    python, arguments = shlex.join(python_command("minikube_py.cluster.envtest")), shlex.join([program, *options])
    return _STAND_IN.format(program=program, version=version, python=python, arguments=arguments)


def _write_program(file: Path, content: bytes) -> None:
    if os.access(file, os.X_OK) and file.read_bytes() == content:
        return
    # Renamed into place, since another package's tests may be about to run it.
    with NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(content)
    os.chmod(draft.name, 0o700)
    os.replace(draft.name, file)
