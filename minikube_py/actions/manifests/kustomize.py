"""Builds a kustomization with the `kustomize` or `kubectl` on the PATH, since mkp has no kustomize of its own."""

import os
import shutil
import subprocess
from collections.abc import Iterator

from minikube_py.actions.manifests.documents import Manifest, ManifestWarning, Mistake, manifests_in

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_PROGRAMS = (("kustomize", "build"), ("kubectl", "kustomize"))


def has_kustomization(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in FILE_NAMES)


def build(folder: str) -> Iterator[Manifest | Mistake]:
    """The objects that the folder's kustomization makes. Their line numbers are those of the program's output."""
    if not has_kustomization(folder):
        yield Mistake(folder, 0, "this is not a folder with a kustomization.yaml")
        return
    if not (found := next((each for each in _PROGRAMS if shutil.which(each[0])), None)):
        yield Mistake(folder, 0, "a kustomization needs kustomize or kubectl, and neither is on the PATH")
        return
    command = " ".join(found)
    try:
        # A relative path could be taken for a flag or for a Git repository.
        ended = subprocess.run([*found, os.path.abspath(folder)], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        yield Mistake(folder, 0, f"`{command}` could not be run: {error.strerror}")
        return
    said = [line.removeprefix("# Warning: ") for line in ended.stderr.decode(errors="replace").splitlines() if line]
    if ended.returncode:
        yield Mistake(folder, 0, f"`{command}` failed: {' '.join(said) or f'exit status {ended.returncode}'}")
        return
    yield from (ManifestWarning(folder, 0, line) for line in said)
    yield from manifests_in(ended.stdout, f"<{command} {folder}>")
