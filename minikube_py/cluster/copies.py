"""Tells a copy of a cluster's folder from the original, whose ports and credentials it starts out with."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import msgspec

from minikube_py.cluster.errors import ClusterError
from minikube_py.cluster.folder import Folder


class _Place(msgspec.Struct, frozen=True):
    """Where a folder was last started. A move keeps the inode, and a restored backup keeps the path."""

    path: str  # Percent-encoded, since it need not be UTF-8.
    inode: tuple[int, int] | None = None


def record_place(folder: Folder) -> None:
    folder.write(folder.place, msgspec.json.encode(_present_place(folder)))


def is_copy(folder: Folder) -> bool:
    """Whether the folder was copied, and has not been started since. The original may be gone."""
    recorded, present = _recorded_place(folder), _present_place(folder)
    if recorded and recorded.inode not in (None, present.inode) and recorded.path != present.path:
        return True
    return original_of(folder) is not None


def original_of(folder: Folder) -> Folder | None:
    """The folder that this one is a copy of, if that is still there and the copy has not been started."""
    if recorded := _recorded_place(folder):
        other = Folder(Path(os.fsdecode(unquote_to_bytes(recorded.path))))
        with suppress(OSError):
            if not other.own.samefile(folder.own) and other.has_authority_of(folder):
                return other
    return None


def refuse_copy(folder: Folder) -> None:
    """Raises if the folder's kubeconfigs would lead to the cluster that it was copied from."""
    if original := original_of(folder):
        raise ClusterError(
            f"{folder.path} is a copy of {original.path}, and its kubeconfig still leads there: "
            "start the copy first, with `mkp up --dir`"
        )


def _present_place(folder: Folder) -> _Place:
    found = folder.own.stat()
    return _Place(quote(bytes(folder.path.resolve())), (found.st_dev, found.st_ino))


def _recorded_place(folder: Folder) -> _Place | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(folder.place.read_bytes(), type=_Place)
    # A folder that is older than that file shows its place in the paths of its logs.
    with suppress(OSError, msgspec.DecodeError, LookupError, TypeError):
        log = msgspec.json.decode(folder.status.read_bytes())["components"][0]["log"]
        return _Place(quote(bytes(Path(log).parent.parent)))
    return None
