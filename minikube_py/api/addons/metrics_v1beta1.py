"""metrics.k8s.io/v1beta1, which on Kubernetes comes from metrics-server."""

from typing import ClassVar

from minikube_py.api.meta.model import Model, always
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.times import Time

_VERSION = "metrics.k8s.io/v1beta1"
# While kube-system has this ConfigMap, discovery lists the group only if an APIService registers it, as on kind.
NO_METRICS_SERVER = "no-metrics-server"


class ContainerMetrics(Model, frozen=True, kw_only=True):
    name: str = always("")
    usage: dict[str, Quantity] = {}


class PodMetrics(Object, frozen=True, kw_only=True):
    """What a pod's running containers use."""

    RESOURCE: ClassVar[Resource] = Resource(_VERSION, "PodMetrics", "pods", namespaced=True)
    SCHEMA: ClassVar[str] = "io.k8s.metrics.pkg.apis.metrics.v1beta1.PodMetrics"
    kind: str = always("PodMetrics")
    api_version: str = always(_VERSION)
    timestamp: Time | None = always(None)
    window: str = always("15s")
    containers: tuple[ContainerMetrics, ...] = always(())


class NodeMetrics(Object, frozen=True, kw_only=True):
    """What the pods of a node use together."""

    RESOURCE: ClassVar[Resource] = Resource(_VERSION, "NodeMetrics", "nodes", namespaced=False)
    SCHEMA: ClassVar[str] = "io.k8s.metrics.pkg.apis.metrics.v1beta1.NodeMetrics"
    kind: str = always("NodeMetrics")
    api_version: str = always(_VERSION)
    timestamp: Time | None = always(None)
    window: str = always("15s")
    usage: dict[str, Quantity] = {}
