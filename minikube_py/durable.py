"""Writes files and folders so that they survive a power loss, whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path


def write_file(file: Path, data: bytes, draft: Path) -> None:
    """Replaces the file atomically, through the temporary file `draft`. Only its owner can read the result."""
    if not _holds(file, data):  # So a cluster can start on a full disk.
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    sync_folder(file.parent)  # Also for an unchanged file: its writer may have been killed before this step.


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Makes the folder and its parents, where they are missing."""
    if not folder.is_dir():
        if not folder.parent.exists():
            make_folder(folder.parent)
        folder.mkdir(mode, exist_ok=True)
        with suppress(PermissionError):  # A folder can be writable without being readable.
            sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Flushes a folder's entries to disk, which syncing its files does not do."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _holds(file: Path, data: bytes) -> bool:
    with suppress(OSError):
        return file.read_bytes() == data and not file.stat().st_mode & 0o077
    return False
