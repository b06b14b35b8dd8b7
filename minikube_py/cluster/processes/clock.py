"""A cluster's clock. Its offset from real time is saved in the folder, so that time never goes backwards."""

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

import msgspec

from minikube_py.cluster.config import read
from minikube_py.cluster.folder import Folder
from minikube_py.runtime import JumpingClock

if TYPE_CHECKING:
    from minikube_py.cluster.inprocess import InProcessCluster

_RESERVE_SECONDS = 60  # Saved ahead of need, so that few jumps wait for the disk.
_STEP_SECONDS = 30
_STEP_TIMEOUT_SECONDS = 60
_REPORT_SECONDS = 0.1


class _Saved(msgspec.Struct):
    offset: float


def saved_offset(folder: Folder) -> float:
    return read(folder.clock, _Saved).offset if folder.clock.exists() else 0.0


class PersistentClock(JumpingClock):
    """A clock that saves its offset before each jump. After a crash it may resume a little later than it stopped."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder = folder
        self._offset = self._saved = saved_offset(folder)
        self._moving = asyncio.Lock()

    def jump_to(self, moment: float) -> None:
        if moment > self.now() and (offset := moment - time.time()) > self._saved:
            self._save(offset + _RESERVE_SECONDS)
        super().jump_to(moment)

    async def advance_cluster(self, cluster: "InProcessCluster", seconds: float) -> AsyncGenerator[float, None]:
        """Advances the clock, yielding the seconds passed at intervals and at the end. It can be cancelled."""
        async with self._moving:
            start, report_at = self.now(), 0.0
            try:
                while (passed := self.now() - start) < seconds:
                    if time.monotonic() >= report_at:
                        yield passed
                        report_at = time.monotonic() + _REPORT_SECONDS
                    await cluster.advance(min(seconds - passed, _STEP_SECONDS), _STEP_TIMEOUT_SECONDS)
            finally:
                self._save(self._offset)
        yield seconds

    def _save(self, offset: float) -> None:
        self._folder.write(self._folder.clock, msgspec.json.encode(_Saved(offset)))
        self._saved = offset
