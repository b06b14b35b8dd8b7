"""Cuts a container's output into the pieces that exec and attach send."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from minikube_py.api.kubelet import STDERR, STDOUT

from .cri import LogLine

_FRAME_BYTES = 32 * 1024


def text_frames(channel: int, text: str) -> Iterator[tuple[int, bytes]]:
    data = text.encode(errors="surrogateescape")
    for start in range(0, len(data), _FRAME_BYTES):
        yield channel, data[start : start + _FRAME_BYTES]


def log_frames(lines: Iterable[LogLine]) -> Iterator[tuple[int, bytes]]:
    for is_stderr, group in groupby(lines, key=lambda line: line.is_stderr):
        text = "".join(line.text + "\n" * line.ends_line for line in group)
        yield from text_frames(STDERR if is_stderr else STDOUT, text)
