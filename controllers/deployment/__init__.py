"""Rolls Deployments out, by sizing one ReplicaSet for each of their templates."""

from .controller import DeploymentController

__all__ = ["DeploymentController"]
