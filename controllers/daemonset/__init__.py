"""Keeps one pod of each DaemonSet on every node that suits it."""

from .controller import DaemonSetController

__all__ = ["DaemonSetController"]
