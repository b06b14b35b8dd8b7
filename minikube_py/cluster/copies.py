"""Records where a cluster's folder is, so that `client/copies.py` can tell a copy from the original."""

from urllib.parse import quote

import msgspec

from minikube_py.client import copies
from minikube_py.cluster.folder import Folder


def record_place(folder: Folder) -> None:
    folder.write(folder.place, msgspec.json.encode(_present_location(folder)))


def is_copy(folder: Folder) -> bool:
    """Whether the folder was copied, and has not been started since. The original may be gone."""
    recorded, present = copies.recorded_location(folder.path), _present_location(folder)
    if recorded and recorded.inode not in (None, present.inode) and recorded.path != present.path:
        return True
    return copies.original_of(folder.path) is not None


def _present_location(folder: Folder) -> copies.Location:
    found = folder.own.stat()
    return copies.Location(quote(bytes(folder.path.resolve())), (found.st_dev, found.st_ino))
