"""What happens when a node fails, is tainted, or is deleted."""

from minikube_py.runtime import Manager

from .collection import PodCollector
from .eviction import TaintEvictor
from .health import HealthMonitor
from .outage import Outage
from .taints import ConditionTainter

__all__ = ["NodeLifecycle", "PodCollector", "TaintEvictor"]


class NodeLifecycle:
    def __init__(self, manager: Manager) -> None:
        outage = Outage(manager)
        HealthMonitor(manager, outage)
        ConditionTainter(manager, outage)
