"""The HorizontalPodAutoscaler."""

from .controller import Autoscaler

__all__ = ["Autoscaler"]
