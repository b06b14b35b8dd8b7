"""The controller manager, which mirrors kube-controller-manager. Each control loop has a module or a package."""

from collections.abc import Callable
from zlib import crc32

from minikube_py.api import Key
from minikube_py.runtime import Manager

from .autoscaler.controller import HorizontalPodAutoscalerController
from .certificates import SigningController, SigningRequestCleaner
from .cronjob import CronJobController
from .daemonset.controller import DaemonSetController
from .deployment.controller import DeploymentController
from .disruption.controller import DisruptionController
from .garbage_collector.controller import GarbageCollector
from .job.controller import JobController
from .job.ttl import TtlAfterFinishedController
from .namespace import NamespaceController
from .namespace_defaults import RootCaPublisher, ServiceAccountController
from .node_lifecycle.health import HealthMonitor
from .node_lifecycle.pod_gc import PodGarbageCollector
from .node_lifecycle.taint_eviction import TaintEvictionController
from .node_lifecycle.taints import ConditionTainter
from .policy_status import PolicyStatusController
from .quota import QuotaController
from .replicaset import ReplicaSetController, ReplicationManager
from .role_aggregation import RoleAggregator
from .scheduler.schedule_one import Scheduler
from .service_account_tokens import TokenController
from .services.endpoints import EndpointsController
from .services.load_balancer import LoadBalancerController
from .services.mirroring import EndpointSliceMirroringController
from .services.slices import EndpointSliceController
from .statefulset.controller import StatefulSetController
from .volumes.binding import ClaimBinder
from .volumes.ephemeral import EphemeralVolumeController
from .volumes.protection import AttributesClassProtection, ClaimProtection, VolumeProtection
from .volumes.reclaiming import VolumeReclaimer
from .watchers.runs import RunbookRunner
from .watchers.watchers import WatcherController


def loops(root_ca: str = "", root_key: bytes = b"") -> dict[str, Callable[[Manager], object]]:
    return {
        "deployment": DeploymentController,
        "replicaset": ReplicaSetController,
        "replicationcontroller": ReplicationManager,
        "statefulset": StatefulSetController,
        "daemonset": DaemonSetController,
        "job": JobController,
        "ttl-after-finished": TtlAfterFinishedController,
        "cronjob": CronJobController,
        "scheduler": Scheduler,
        "horizontal-pod-autoscaler": HorizontalPodAutoscalerController,
        "node-lifecycle": lambda manager: (HealthMonitor(manager), ConditionTainter(manager)),
        "taint-eviction": TaintEvictionController,
        "pod-garbage-collector": PodGarbageCollector,
        "disruption": DisruptionController,
        "endpoints": EndpointsController,
        "endpointslice": EndpointSliceController,
        "endpointslice-mirroring": EndpointSliceMirroringController,
        "service-lb": LoadBalancerController,
        "persistentvolume-binder": lambda manager: (ClaimBinder(manager), VolumeReclaimer(manager)),
        "persistentvolumeclaim-protection": ClaimProtection,
        "persistentvolume-protection": VolumeProtection,
        "volumeattributesclass-protection": AttributesClassProtection,
        "ephemeral-volume": EphemeralVolumeController,
        "resourcequota": QuotaController,
        "watcher": WatcherController,
        "runbook": RunbookRunner,
        "garbage-collector": GarbageCollector,
        "namespace": NamespaceController,
        "serviceaccount": ServiceAccountController,
        "serviceaccount-token": lambda manager: TokenController(manager, root_ca),
        "certificatesigningrequest-signing": lambda manager: SigningController(manager, root_ca, root_key),
        "certificatesigningrequest-cleaner": SigningRequestCleaner,
        "clusterrole-aggregation": RoleAggregator,
        "validatingadmissionpolicy-status": PolicyStatusController,
        "root-ca-publisher": lambda manager: RootCaPublisher(manager, root_ca),
    }


def chosen(selection: str) -> list[str]:
    """The loops that a list such as `*,-scheduler` selects: a name is on, `-name` is off, and `*` is all the rest."""
    available = loops()
    words = {word.strip() for word in selection.split(",")} - {""}
    if unknown := sorted({word.removeprefix("-") for word in words - {"*"}} - available.keys()):
        raise ValueError(f"unknown controller {', '.join(unknown)}; there are: {', '.join(available)}")
    return [name for name in available if f"-{name}" not in words and words & {name, "*"}]


def lease_of(selection: str) -> Key:
    """The Lease for leader election. Only processes that run the same selection of loops compete for one Lease."""
    names = chosen(selection)
    suffix = "" if len(names) == len(loops()) else f"-{crc32(','.join(names).encode()):08x}"
    return Key("kube-system", f"kube-controller-manager{suffix}")


def install(manager: Manager, selection: str = "*", *, root_ca: str = "", root_key: bytes = b"") -> None:
    available = loops(root_ca, root_key)
    for name in chosen(selection):
        available[name](manager)
