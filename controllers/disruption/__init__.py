"""PodDisruptionBudgets: how many of a budget's pods may be evicted now."""

from .controller import DisruptionController

__all__ = ["DisruptionController"]
