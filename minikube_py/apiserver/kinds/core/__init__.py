"""The core group, v1."""

from minikube_py.apiserver.kinds.core.binding import Bindings
from minikube_py.apiserver.kinds.core.component_statuses import ComponentStatuses
from minikube_py.apiserver.kinds.core.configuration import ConfigMaps, Secrets
from minikube_py.apiserver.kinds.core.endpoints import ServiceEndpoints
from minikube_py.apiserver.kinds.core.events import Events
from minikube_py.apiserver.kinds.core.limit_ranges import LimitRanges
from minikube_py.apiserver.kinds.core.namespaces import Namespaces
from minikube_py.apiserver.kinds.core.nodes import Nodes
from minikube_py.apiserver.kinds.core.pods.strategy import Pods
from minikube_py.apiserver.kinds.core.resource_quotas import ResourceQuotas
from minikube_py.apiserver.kinds.core.service_accounts import ServiceAccounts
from minikube_py.apiserver.kinds.core.services import Services
from minikube_py.apiserver.kinds.core.templates import PodTemplates, ReplicationControllers
from minikube_py.apiserver.kinds.core.volume_claims import PersistentVolumeClaims
from minikube_py.apiserver.kinds.core.volumes import PersistentVolumes

STRATEGIES = (
    Bindings(),
    ComponentStatuses(),
    ConfigMaps(),
    Events(),
    LimitRanges(),
    Namespaces(),
    Nodes(),
    PersistentVolumeClaims(),
    PersistentVolumes(),
    Pods(),
    PodTemplates(),
    ReplicationControllers(),
    ResourceQuotas(),
    Secrets(),
    ServiceAccounts(),
    ServiceEndpoints(),
    Services(),
)
