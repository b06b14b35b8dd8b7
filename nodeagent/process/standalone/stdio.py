"""The standard streams of a container's process, as its shim holds them. Paths are in the run's folder."""

import fcntl
import os
import termios
from contextlib import suppress

INPUT = "stdin"  # A named pipe, to which attached clients write.
SIZE = "size"  # The terminal's rows and columns.


class Stdio:
    def __init__(self, *, stdin: bool, tty: bool) -> None:
        self.is_interactive = stdin or tty
        self.stderr: int | None = None  # Apart from stdout only with `stdin`, so that other logs keep their order.
        self.keyboard: int | None = None  # The named pipe, if its bytes are to be typed into a terminal.
        self.untyped = b""
        self._tty = tty
        self._writer: int | None = None  # Keeps the input open between clients.
        if stdin:
            os.mkfifo(INPUT, 0o600)
            reader = os.open(INPUT, os.O_RDONLY | os.O_NONBLOCK)
            self._writer = os.open(INPUT, os.O_WRONLY)
            os.set_blocking(reader, True)
        if tty:
            self.stdout, terminal = os.openpty()
            os.set_blocking(self.stdout, False)
            self.keyboard = reader if stdin else None
            self.theirs = terminal, terminal, terminal
        else:
            self.stdout, out = os.pipe()
            self.stderr, err = os.pipe() if stdin else (None, out)
            self.theirs = reader if stdin else os.open(os.devnull, os.O_RDWR), out, err

    def take_terminal(self) -> None:
        """Call it in the child, once that leads a session."""
        if self._tty:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def close_theirs(self) -> None:
        for each in set(self.theirs):
            os.close(each)

    def type(self) -> None:
        """Writes as much of `untyped` to the terminal as it takes now."""
        if not self.untyped:
            return
        try:
            self.untyped = self.untyped[os.write(self.stdout, self.untyped) :]
        except BlockingIOError:
            pass
        except OSError:
            self.untyped = b""

    def end_input(self) -> None:
        if self._writer is not None:
            os.close(self._writer)
            self._writer = None
            with suppress(OSError):
                os.unlink(INPUT)

    def resize(self) -> None:
        with suppress(OSError, ValueError, termios.error), open(SIZE) as file:
            rows, columns = map(int, file.read().split())
            termios.tcsetwinsize(self.stdout, (rows, columns))
