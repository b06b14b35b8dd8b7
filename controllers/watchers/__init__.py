"""Watchers turn changes into Interceptions, and each Interception runs its Runbook."""

from .runs import RunbookRunner
from .watchers import WatcherController

__all__ = ["RunbookRunner", "WatcherController"]
