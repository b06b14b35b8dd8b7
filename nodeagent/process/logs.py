"""Reads the files that a shim's `LogWriter` writes."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ..cri import LogLine


class LogReader:
    def __init__(self, folder: Path | None, clock_offset: float) -> None:
        self._folder = folder
        self._clock_offset = clock_offset
        self._number = self._position = 0
        self.has_gap = False  # Whether a file was removed before it had been read to its end.

    async def __call__(self) -> list[LogLine]:
        return await asyncio.to_thread(self._fresh)

    def _fresh(self) -> list[LogLine]:
        lines: list[LogLine] = []
        if self._folder is None:
            return lines
        # Listed first: a file that has a successor by now is complete when it is read.
        numbers = sorted(int(path.stem) for path in self._folder.glob("*.log"))
        self.has_gap |= bool(numbers) and numbers[0] > self._number
        for number in numbers:
            if number > self._number:
                self._number, self._position = number, 0
            if number == self._number:
                try:
                    lines += self._rest_of(self._folder / f"{number}.log")
                except FileNotFoundError:
                    self.has_gap = True
        return lines

    def _rest_of(self, path: Path) -> list[LogLine]:
        lines = []
        with path.open("rb") as file:
            file.seek(self._position)
            for record in file:
                if not record.endswith(b"\n"):
                    break
                self._position += len(record)
                with suppress(ValueError):  # Torn by a full disk.
                    stamp, kind, text = record[:-1].decode(errors="surrogateescape").split(" ", 2)
                    lines.append(LogLine(float(stamp) + self._clock_offset, text, kind in "Ff", kind.islower()))
        return lines
