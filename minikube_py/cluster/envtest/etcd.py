"""The stand-in for etcd. It answers envtest's health check, and holds the API server's journal in memory.

envtest looks again only every 100 ms, so this uses plain sockets: importing `http.server` could cost a whole turn.
"""

import socket
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BufferedIOBase
from itertools import pairwise, takewhile

_SCHEME = "http://"
_JOURNALS = b"/mkp/journals/"
_FRAME = struct.Struct("!?I")  # Before each entry: whether it replaces all earlier ones, and its size.
_TIMEOUT_SECONDS = 5


class Journal:
    """The API server's end of a journal."""

    def __init__(self, connection: socket.socket, entries: Sequence[bytes]) -> None:
        self.entries = entries
        self._connection = connection

    def add(self, entry: bytes, *, replaces: bool) -> None:
        with suppress(ConnectionError):  # The stand-in has stopped, so no later server could ask it for them.
            self._connection.sendall(_framed(entry, replaces=replaces))

    def close(self) -> None:
        self._connection.close()


class _KeptJournal:
    def __init__(self) -> None:
        self.entries: list[bytes] = []
        self.writer = threading.Lock()


def serve(arguments: Sequence[str]) -> None:
    url = _value("listen-client-urls", arguments, "http://127.0.0.1:2379")
    if (address := _address(url)) is None:
        raise ValueError(f"--listen-client-urls={url} is not supported: give one http://HOST:PORT")
    journals: dict[bytes, _KeptJournal] = {}
    with socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET) as listening:
        while True:
            with suppress(ConnectionError):
                threading.Thread(target=_answer, args=(listening.accept()[0], journals), daemon=True).start()


def _answer(caller: socket.socket, journals: dict[bytes, _KeptJournal]) -> None:
    with suppress(OSError), caller, caller.makefile("rb") as received:
        caller.settimeout(_TIMEOUT_SECONDS)
        path = _head(received).partition(b" ")[2].partition(b" ")[0]
        if path.startswith(_JOURNALS):
            caller.settimeout(None)
            _keep(journals.setdefault(path, _KeptJournal()), caller, received)
        elif path == b"/health":
            caller.sendall(b'HTTP/1.0 200 OK\r\nContent-Length: 17\r\n\r\n{"health":"true"}')
        else:
            caller.sendall(b"HTTP/1.0 404 Not Found\r\nContent-Length: 0\r\n\r\n")


def _keep(journal: _KeptJournal, caller: socket.socket, received: BufferedIOBase) -> None:
    """Sends the entries and then an empty one, and keeps those that come back until the API server hangs up."""
    if not journal.writer.acquire(timeout=_TIMEOUT_SECONDS):  # The last entries of a killed one may still be arriving.
        caller.sendall(b"HTTP/1.0 409 Conflict\r\n\r\n")
        return
    try:
        caller.sendall(b"".join([b"HTTP/1.0 200 OK\r\n\r\n", *map(_framed, journal.entries), _framed(b"")]))
        for replaces, entry in _entries(received):
            if replaces:
                journal.entries.clear()
            journal.entries.append(entry)
    finally:
        journal.writer.release()


def open_journal(url: str, name: str) -> Journal | None:
    """The journal of that name, or None if there is no stand-in at this URL on loopback."""
    if not (address := _address(url)) or not (address[0] in ("localhost", "::1") or address[0].startswith("127.")):
        return None
    with suppress(ConnectionError), socket.create_connection(address) as etcd, etcd.makefile("rb") as answer:
        etcd.sendall(b"GET %s%s HTTP/1.0\r\n\r\n" % (_JOURNALS, name.encode()))
        status = _head(answer)
        if status.startswith(b"HTTP/1.0 409"):
            raise ValueError(f"the etcd at {url} is in use by another API server")
        if status.startswith(b"HTTP/1.0 200"):
            return Journal(etcd.dup(), list(takewhile(bool, (entry for _, entry in _entries(answer)))))
    return None


def _framed(entry: bytes, *, replaces: bool = False) -> bytes:
    return _FRAME.pack(replaces, len(entry)) + entry


def _entries(received: BufferedIOBase) -> Iterator[tuple[bool, bytes]]:
    """The entries that arrive whole. A write whose entry was cut short was never acknowledged."""
    while len(frame := received.read(_FRAME.size)) == _FRAME.size:
        replaces, size = _FRAME.unpack(frame)
        if len(entry := received.read(size)) == size:
            yield replaces, entry


def _head(received: BufferedIOBase) -> bytes:
    """Reads the head of a request or an answer, and returns its first line."""
    first = received.readline()
    while received.readline().strip():
        pass
    return first


def _address(url: str) -> tuple[str, int] | None:
    host, _, port = url.removeprefix(_SCHEME).rstrip("/").rpartition(":")
    return (host.strip("[]"), int(port)) if url.startswith(_SCHEME) and port.isdecimal() and "," not in host else None


def _value(flag: str, arguments: Sequence[str], value: str) -> str:
    """The last value of one flag, or else `value`. etcd's other flags change no answer."""
    for word, following in pairwise([*arguments, ""]):
        name, has_value, given = word.partition("=")
        if name in (f"--{flag}", f"-{flag}"):
            value = given if has_value else following
    return value
