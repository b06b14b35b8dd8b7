"""Prints text safely to a terminal or a pipe, and lays out tables."""

import io
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, zip_longest
from unicodedata import combining, east_asian_width

import click

# Control characters, line separators, lone surrogates, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_SLOW_SECONDS = 2
_GAP = 3
_NARROWEST = 6


def plain(text: str) -> str:
    """Escapes control characters, as `\\x1b`, so that text stays on one line and cannot control the terminal."""
    return text if text.isprintable() else _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def plain_lines(text: str) -> str:
    """Like `plain`, but line breaks are kept."""
    return "\n".join(map(plain, text.split("\n")))


def plain_json(text: str) -> str:
    """JSON that means the same, with escapes for the control characters that JSON allows."""
    return _UNSAFE.sub(lambda found: "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def prepare_output() -> None:
    """Sets stdout to UTF-8 for a pipe, so that saved output reads back. A terminal escapes what it cannot show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def drawable(lines: str) -> str:
    """The lines of a tree, in ASCII where the terminal has nothing better."""
    return lines if sys.stdout.encoding.lower() == "utf-8" else lines.translate(str.maketrans("├└│─", "|`|-"))


def say(text: str) -> None:
    click.echo(plain_lines(text))


def warn(text: str) -> None:
    click.echo(plain_lines(text), err=True)


@contextmanager
def if_slow(notice: Callable[[], str]) -> Iterator[None]:
    """Tells someone at a terminal what a silent command is doing. `notice` is called on another thread."""
    timer = threading.Timer(_SLOW_SECONDS, lambda: warn(plain(notice())))
    if sys.stderr and sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def still_waiting(obstacles: Sequence[tuple[object, str]]) -> str:
    """The notice of a slow wait, from pairs of an object and what blocks it."""
    first = "".join(f" for {name}: {obstacle}" for name, obstacle in obstacles[:1])
    return f"Still waiting{first}" + (f" (and for {len(obstacles) - 1} more)" if obstacles[1:] else "")


def diff_line(line: str) -> str:
    """Colours one line of a diff. Print the result with `color=wants_color()`."""
    return click.style(plain(line), fg=_DIFF_COLORS.get(line[:1]))


def wants_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)


class Columns:
    """Lays rows out as kubectl does. It remembers its widths, so the rows of a watch line up with earlier ones."""

    def __init__(self) -> None:
        self._widths: dict[int, int] = {}

    def lines(self, rows: Iterable[Sequence[object]]) -> list[str]:
        texts = [[plain(str(cell)) for cell in row] for row in rows]
        columns = [self._padded(*each) for each in enumerate(zip_longest(*texts, fillvalue=""))]
        return ["".join(row).rstrip() for row in zip(*columns, strict=True)] or [""] * len(texts)

    def _padded(self, index: int, cells: Sequence[str]) -> list[str]:
        widths = list(map(width_of, cells))
        room = self._widths[index] = max(self._widths.get(index, _NARROWEST), max(widths) + _GAP)
        return [cell + " " * (room - width) for cell, width in zip(cells, widths, strict=True)]


def table(rows: Iterable[Sequence[object]]) -> str:
    """Aligned rows, with every cell made plain. The first row is usually the headings."""
    return "\n".join(Columns().lines(rows))


def aligned(lines: Iterable[Sequence[object]]) -> str:
    """Like `table`, but a column is only as wide as it needs to be among neighbouring lines that have it."""
    rows = [[plain(str(cell)) for cell in line] for line in lines]
    for index in range(max(map(len, rows), default=0) - 1):
        for has_column, group in groupby(rows, key=lambda row: len(row) > index + 1):
            if has_column:
                block = list(group)
                width = max(width_of(row[index]) for row in block) + 2
                for row in block:
                    row[index] += " " * (width - width_of(row[index]))
    return "\n".join("".join(row).rstrip() for row in rows)
