"""The server and the clients of `bench.traffic`, which runs this file in pods: `serve PORT`, `first` or `measure`."""

import json
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

Address = tuple[str, int]

_MEGABYTE = bytes(1_000_000)


def serve(port: int) -> None:
    """Answers `GET /N` with N megabytes."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            while line := self.rfile.readline():
                self.rfile.readline()
                for _ in range(int(line.split()[1][1:])):
                    self.wfile.write(_MEGABYTE)
                self.wfile.write(b".")

    ThreadingHTTPServer(("127.0.0.1" if port != 80 else "", port), Handler).serve_forever()


def ask(peer: socket.socket, megabytes: int = 0) -> None:
    peer.sendall(b"GET /%d\n\n" % megabytes)
    left = megabytes * len(_MEGABYTE) + 1
    while left:
        if not (data := peer.recv(min(left, len(_MEGABYTE)))):
            raise ConnectionError("the answer was cut short")
        left -= len(data)


def ask_anew(address: Address) -> None:
    with socket.create_connection(address) as peer:
        ask(peer)


def first_answer(address: Address) -> float:
    """Asks until there is an answer, and returns its time on the machine's monotonic clock."""
    while True:
        with suppress(OSError):
            ask_anew(address)
            return time.monotonic()
        time.sleep(0.005)


def measure(address: Address, count: int, megabytes: int) -> list[float]:
    """Seconds for a request at p50 and p99, the same on a new connection each, and megabytes a second."""

    def timed(work: Callable[[], None]) -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    first_answer(address)
    with socket.create_connection(address) as peer:
        kept = sorted(timed(lambda: ask(peer)) for _ in range(count))
        rate = megabytes / timed(lambda: ask(peer, megabytes))
    anew = sorted(timed(lambda: ask_anew(address)) for _ in range(count))
    return [*(times[count * rank // 100] for times in (kept, anew) for rank in (50, 99)), rate]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", port]:
            serve(int(port))
        case ["first"]:
            print(first_answer(("server", 80)))
        case ["measure", count, megabytes]:
            print(json.dumps(measure(("server", 80), int(count), int(megabytes))))
