"""The controller-manager: one module or package a loop."""

from collections.abc import Callable
from zlib import crc32

from minikube_py.api import Key
from minikube_py.runtime import Manager

from .autoscaler import Autoscaler
from .cronjob import CronJobController
from .daemonset import DaemonSetController
from .deployment import DeploymentController
from .disruption import DisruptionController
from .garbage_collector import GarbageCollector
from .job import FinishedJobExpiry, JobController
from .namespace import NamespaceController
from .namespace_defaults import RootCaPublisher, ServiceAccountController
from .node_lifecycle import NodeLifecycle, PodCollector, TaintEvictor
from .quota import QuotaController
from .replicaset import ReplicaSetController, ReplicationManager
from .role_aggregation import RoleAggregator
from .scheduler import Scheduler
from .service_account_tokens import TokenController
from .services import EndpointsController, LoadBalancers, SliceController, SliceMirror
from .statefulset import StatefulSetController
from .volumes import ClaimProtection, EphemeralClaims, VolumeProtection, bind_and_reclaim
from .watchers import RunbookRunner, WatcherController


def loops(root_ca: str = "") -> dict[str, Callable[[Manager], object]]:
    return {
        "deployment": DeploymentController,
        "replicaset": ReplicaSetController,
        "replicationcontroller": ReplicationManager,
        "statefulset": StatefulSetController,
        "daemonset": DaemonSetController,
        "job": JobController,
        "ttl-after-finished": FinishedJobExpiry,
        "cronjob": CronJobController,
        "scheduler": Scheduler,
        "horizontal-pod-autoscaler": Autoscaler,
        "node-lifecycle": NodeLifecycle,
        "taint-eviction": TaintEvictor,
        "pod-garbage-collector": PodCollector,
        "disruption": DisruptionController,
        "endpoints": EndpointsController,
        "endpointslice": SliceController,
        "endpointslice-mirroring": SliceMirror,
        "service-lb": LoadBalancers,
        "persistentvolume-binder": bind_and_reclaim,
        "persistentvolumeclaim-protection": ClaimProtection,
        "persistentvolume-protection": VolumeProtection,
        "ephemeral-volume": EphemeralClaims,
        "resourcequota": QuotaController,
        "watcher": WatcherController,
        "runbook": RunbookRunner,
        "garbage-collector": GarbageCollector,
        "namespace": NamespaceController,
        "serviceaccount": ServiceAccountController,
        "serviceaccount-token": lambda manager: TokenController(manager, root_ca),
        "clusterrole-aggregation": RoleAggregator,
        "root-ca-publisher": lambda manager: RootCaPublisher(manager, root_ca),
    }


def chosen(selection: str) -> list[str]:
    """`selection` is a list such as `*,-scheduler`: a name turns a loop on, `-name` off, and `*` all the rest on."""
    available = loops()
    words = {word.strip() for word in selection.split(",")} - {""}
    if unknown := sorted({word.removeprefix("-") for word in words - {"*"}} - available.keys()):
        raise ValueError(f"unknown controller {', '.join(unknown)}; there are: {', '.join(available)}")
    return [name for name in available if f"-{name}" not in words and words & {name, "*"}]


def lease_of(selection: str) -> Key:
    """Processes that run the same loops compete for one lease. Those that share the loops out do not."""
    names = chosen(selection)
    suffix = "" if len(names) == len(loops()) else f"-{crc32(','.join(names).encode()):08x}"
    return Key("kube-system", f"kube-controller-manager{suffix}")


def install(manager: Manager, selection: str = "*", *, root_ca: str = "") -> None:
    available = loops(root_ca)
    for name in chosen(selection):
        available[name](manager)
