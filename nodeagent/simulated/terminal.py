"""The line editing that a terminal's driver does, for an exec with a tty."""

from collections.abc import Iterator
from typing import NamedTuple

_INTERRUPT, _END, _ERASE = 3, 4, (8, 127)
_LONGEST_LINE = 4096


class Keystroke(NamedTuple):
    echo: bytes
    entered: bytes | None = None  # A whole line, or b"" for the end of the input.
    interrupts: bool = False


class Terminal:
    def __init__(self) -> None:
        self._line = b""

    def type(self, keys: bytes) -> Iterator[Keystroke]:
        for key in keys:
            line = self._line
            if key in b"\r\n" or key == _END:
                self._line = b""
                yield Keystroke(b"", line) if key == _END else Keystroke(b"\r\n", line + b"\n")
            elif key == _INTERRUPT:
                self._line = b""
                yield Keystroke(b"^C\r\n", interrupts=True)
            elif key in _ERASE:
                self._line = line.decode(errors="ignore")[:-1].encode()
                yield Keystroke(b"\b \b" * bool(line))
            elif len(line) < _LONGEST_LINE:
                self._line += bytes([key])
                yield Keystroke(bytes([key]))
