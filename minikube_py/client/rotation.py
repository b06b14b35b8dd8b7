"""Credentials in files, which are replaced as they run out."""

from contextlib import suppress
from pathlib import Path


def reread(file: str, last: bytes) -> bytes:
    """What the file holds now. In mid-rotation, or with no file, the last value is the best guess."""
    if file:
        with suppress(OSError):
            return Path(file).read_bytes() or last
    return last


def reread_token(file: str, last: str) -> str:
    return reread(file, b"").decode(errors="replace").strip() or last
