"""The objects that the benchmarks create."""

from minikube_py.api import Json, from_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import Service

IMAGE, NEXT_IMAGE = "nginx:1.27", "nginx:1.28"


def numbered(count: int) -> list[str]:
    return [f"web-{number}" for number in range(count)]


def pod_spec() -> Json:
    resources = {"requests": {"cpu": "100m", "memory": "64Mi"}}
    return {"containers": [{"name": "web", "image": IMAGE, "ports": [{"containerPort": 80}], "resources": resources}]}


def deployment(name: str, replicas: int, placement: Json | None = None) -> Deployment:
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec() | (placement or {})}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return from_dict(Deployment, {"metadata": {"name": name}, "spec": spec})


def service(name: str) -> Service:
    return from_dict(
        Service, {"metadata": {"name": name}, "spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}
    )


def one_a_node(name: str) -> Json:
    term = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": "kubernetes.io/hostname"}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def evenly_spread(name: str) -> Json:
    even = {"labelSelector": {"matchLabels": {"app": name}}, "maxSkew": 1}
    by_zone = even | {"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    by_node = even | {"topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    return {"topologySpreadConstraints": [by_zone, by_node]}
