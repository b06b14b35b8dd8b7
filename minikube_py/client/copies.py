"""Detects a copy of an mkp cluster's folder. Until the copy is started, its kubeconfigs lead to the original."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import msgspec

from minikube_py.client.kubeconfig import KubeconfigError

_SUBFOLDER = "mkp-cluster"  # `cluster/folder.py` has the whole layout.


class Location(msgspec.Struct, frozen=True):
    """Where a folder was last started. A move keeps the inode, and a restored backup keeps the path."""

    path: str  # Percent-encoded, since it need not be UTF-8.
    inode: tuple[int, int] | None = None


def present_location(folder: Path) -> Location:
    found = (folder / _SUBFOLDER).stat()
    return Location(quote(bytes(folder.resolve())), (found.st_dev, found.st_ino))


def recorded_location(folder: Path) -> Location | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / _SUBFOLDER / "place.json").read_bytes(), type=Location)
    # A folder that is older than that file shows its location in the paths of its logs.
    with suppress(OSError, msgspec.DecodeError, LookupError, TypeError):
        log = msgspec.json.decode((folder / _SUBFOLDER / "status.json").read_bytes())["components"][0]["log"]
        return Location(quote(bytes(Path(log).parent.parent)))
    return None


def original_of(folder: Path) -> Path | None:
    """The folder that this one is a copy of, if that is still there and the copy has not been started."""
    if recorded := recorded_location(folder):
        original = Path(os.fsdecode(unquote_to_bytes(recorded.path)))
        ours, theirs = folder / _SUBFOLDER, original / _SUBFOLDER
        with suppress(OSError):
            if not theirs.samefile(ours) and (theirs / "ca.crt").read_bytes() == (ours / "ca.crt").read_bytes():
                return original
    return None


def is_copy(folder: Path) -> bool:
    """Whether the folder was copied, and has not been started since. The original may be gone."""
    recorded, present = recorded_location(folder), present_location(folder)
    if recorded and recorded.inode not in (None, present.inode) and recorded.path != present.path:
        return True
    return original_of(folder) is not None


def refuse_copy(kubeconfig: Path) -> None:
    """Raises if the file, or the one that it links to, is a kubeconfig that mkp wrote and that is now in a copy."""
    for file in (kubeconfig.absolute(), Path(os.path.realpath(kubeconfig))):
        is_components = file.parent.name == _SUBFOLDER
        folder = file.parent.parent if is_components else file.parent
        if (is_components or file.name == "kubeconfig") and (original := original_of(folder)):
            raise KubeconfigError(
                f"{folder} is a copy of {original}, and its kubeconfig still leads there: "
                "start the copy first, with `mkp up --dir`"
            )
