"""Gives each pod a node: plugins filter and score the nodes, and the best one is bound."""

from .controller import Scheduler

__all__ = ["Scheduler"]
