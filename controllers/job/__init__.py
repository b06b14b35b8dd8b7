"""Jobs: running their pods, counting each pod once, and clearing up afterwards."""

from .controller import JobController
from .expiry import FinishedJobExpiry

__all__ = ["FinishedJobExpiry", "JobController"]
