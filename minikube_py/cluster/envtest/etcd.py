"""The stand-in for etcd. It stores nothing: it answers envtest's health check, and says where its data folder is.

envtest looks again only every 100 ms, so this uses a plain socket: importing `http.server` could cost a whole turn.
"""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

_SCHEME = "http://"
_DATA_DIR = b"/mkp/data-dir"
_TIMEOUT_SECONDS = 5


def serve(arguments: Sequence[str]) -> None:
    url = _value("listen-client-urls", arguments, "http://127.0.0.1:2379")
    if (address := _address(url)) is None:
        raise ValueError(f"--listen-client-urls={url} is not supported: give one http://HOST:PORT")
    data_dir = os.path.abspath(_value("data-dir", arguments, "default.etcd"))
    os.makedirs(data_dir, 0o700, exist_ok=True)
    answers = {b"/health": b'{"health":"true"}', _DATA_DIR: os.fsencode(data_dir)}
    with socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET) as listening:
        while True:
            with suppress(OSError), listening.accept()[0] as caller:
                caller.settimeout(_TIMEOUT_SECONDS)
                with caller.makefile("rb") as head:
                    body = answers.get(head.readline().partition(b" ")[2].partition(b" ")[0], b"")
                    while head.readline().strip():
                        pass
                status = b"200 OK" if body else b"404 Not Found"
                caller.sendall(b"HTTP/1.0 %s\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


def data_dir_at(url: str) -> str | None:
    """The data folder of the stand-in at this URL, or None if there is no stand-in on loopback."""
    if (address := _address(url)) and (address[0] in ("localhost", "::1") or address[0].startswith("127.")):
        with suppress(ConnectionError), socket.create_connection(address) as etcd, etcd.makefile("rb") as answer:
            etcd.sendall(b"GET %s HTTP/1.0\r\n\r\n" % _DATA_DIR)
            head, _, body = answer.read().partition(b"\r\n\r\n")
            return os.fsdecode(body) if head.startswith(b"HTTP/1.0 200") else None
    return None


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
