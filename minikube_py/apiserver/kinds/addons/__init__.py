"""mkp.local/v1 and metrics.k8s.io/v1beta1."""

from minikube_py.apiserver.kinds.addons.metrics import NodeUsage, PodUsage
from minikube_py.apiserver.kinds.addons.pod_behaviors import PodBehaviors
from minikube_py.apiserver.kinds.addons.relays import Relays
from minikube_py.apiserver.kinds.addons.watchers import Interceptions, Runbooks, WatchedClusters, Watchers

STRATEGIES = (
    PodBehaviors(),
    Runbooks(),
    Watchers(),
    Interceptions(),
    WatchedClusters(),
    Relays(),
    PodUsage(),
    NodeUsage(),
)
