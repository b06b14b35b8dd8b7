"""Keeps the numbered pods of each StatefulSet, and their claims."""

from .controller import StatefulSetController

__all__ = ["StatefulSetController"]
