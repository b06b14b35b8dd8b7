"""Reads all of a cluster's objects, at one revision."""

import asyncio

from minikube_py.api.fields import Json
from minikube_py.api.nodes import LEASE_NAMESPACE
from minikube_py.api.resources import Resource
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.explain.targets import Target, items_of

_MARKS_OF_THE_SERVER = {
    ("kubernetes.io/bootstrapping", "rbac-defaults"),
    ("kube-aggregator.kubernetes.io/automanaged", "onstart"),
    ("kube-aggregator.kubernetes.io/automanaged", "true"),
    ("ipaddress.kubernetes.io/managed-by", "ipallocator.k8s.io"),
    ("apiserver.kubernetes.io/identity", "kube-apiserver"),
}


async def all_objects(client: Client) -> list[Json]:
    first = (await client.send(Target(Namespace.RESOURCE).request("list", view="metadata"))).json()
    moment = {"resource_version": first["metadata"]["resourceVersion"], "resource_version_match": "Exact"}

    async def read(resource: Resource) -> list[Json]:
        return items_of(Target(resource), (await client.send(Target(resource).request("list", **moment))).json())

    kinds = (await Discovery.load(client)).preferred("list", "create")
    kinds = [each for each in kinds if each.full_name != "events.events.k8s.io"]  # The same as the core group's.
    kinds.sort(key=lambda each: (each.namespaced, each.plural == "events"))
    listed = await asyncio.gather(*map(read, kinds))
    return [obj for objects in listed for obj in objects if not is_clusters_own(obj)]


def is_clusters_own(obj: Json) -> bool:
    """Whether every cluster makes this for itself, so that another's would be wrong or of no use."""
    metadata = obj["metadata"]
    labels = metadata.get("labels") or {}
    if any(labels.get(key) == value for key, value in _MARKS_OF_THE_SERVER):
        return True
    match obj["apiVersion"], obj["kind"], metadata.get("namespace", ""), metadata["name"]:
        case (
            ("v1", "ConfigMap", _, "kube-root-ca.crt")
            | ("v1", "Service" | "Endpoints", "default", "kubernetes")
            | ("discovery.k8s.io/v1", "EndpointSlice", "default", "kubernetes")
            | ("networking.k8s.io/v1", "ServiceCIDR", _, "kubernetes")
            | ("node.k8s.io/v1", "RuntimeClass", _, "process")
            | ("scheduling.k8s.io/v1", "PriorityClass", _, "system-node-critical" | "system-cluster-critical")
        ):
            return True
        case "coordination.k8s.io/v1", "Lease", namespace, _:
            return bool(namespace == LEASE_NAMESPACE)
    return False
