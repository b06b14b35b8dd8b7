"""The core kinds that are stored as they are sent."""

from minikube_py.api.types.core_v1 import ConfigMap, Event, Node, NodeStatus, Secret, Service, ServiceAccount
from minikube_py.apiserver.endpoints import Status
from minikube_py.apiserver.strategy import Strategy


class ConfigMaps(Strategy[ConfigMap]):
    type = ConfigMap


class Events(Strategy[Event]):
    type = Event


class Nodes(Strategy[Node]):
    type = Node
    subresources = (Status(),)

    def status_on_create(self, node: Node) -> NodeStatus:
        return node.status


class Secrets(Strategy[Secret]):
    type = Secret


class ServiceAccounts(Strategy[ServiceAccount]):
    type = ServiceAccount


class Services(Strategy[Service]):
    type = Service
    subresources = (Status(),)
