"""CronJobs: Jobs on a schedule."""

from .controller import CronJobController

__all__ = ["CronJobController"]
