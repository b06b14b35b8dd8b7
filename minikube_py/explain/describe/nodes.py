"""Describes a node, with its pods and the resources that they request."""

from collections import Counter

from minikube_py.actions.targets import field_term
from minikube_py.api import Json, Quantity, from_dict, replace
from minikube_py.api.meta.times import format_age
from minikube_py.api.rules.pods import Amounts, amounts, is_finished, pod_requests
from minikube_py.api.types.core_v1 import Container, Node, Pod, PodSpec, ResourceRequirements
from minikube_py.client import Client
from minikube_py.explain.describe.lines import (
    NONE,
    Line,
    Lines,
    date,
    grid,
    identity,
    indented,
    labels_and_annotations,
    listed,
    outline,
    present,
    section,
)
from minikube_py.explain.describe.pods import taint

_ROLE = "node-role.kubernetes.io/"


async def node(client: Client, obj: Json, now: float) -> list[Line]:
    metadata, spec, status = obj["metadata"], obj.get("spec", {}), obj.get("status", {})
    roles = sorted(label.removeprefix(_ROLE) for label in metadata.get("labels", ()) if label.startswith(_ROLE))
    pods = await client.list(Pod, "", field_selector=field_term("spec.nodeName", metadata["name"]))
    allocatable = amounts(from_dict(Node, obj).status.allocatable)
    return [
        *identity(metadata),
        ("Roles:", ",".join(roles) or NONE),
        *labels_and_annotations(metadata),
        ("CreationTimestamp:", date(metadata["creationTimestamp"])),
        *listed("Taints", sorted(map(taint, spec.get("taints", ())))),
        ("Unschedulable:", str(spec.get("unschedulable", False)).lower()),
        *_conditions(status),
        *section("Addresses", [(f"{each['type']}:", each["address"]) for each in status.get("addresses", ())]),
        *section("Capacity", [(f"{name}:", amount) for name, amount in status.get("capacity", {}).items()]),
        *section("Allocatable", [(f"{name}:", amount) for name, amount in status.get("allocatable", {}).items()]),
        *section("System Info", outline({key: value for key, value in status.get("nodeInfo", {}).items() if value})),
        *present(spec, podCIDR="PodCIDR", providerID="ProviderID"),
        *_load([pod for pod in pods.items if not is_finished(pod)], allocatable, now),
    ]


def _conditions(status: Json) -> Lines:
    times = ("lastHeartbeatTime", "lastTransitionTime")
    rows = [
        (
            each["type"],
            each["status"],
            *map(date, map(each.get, times)),
            each.get("reason", ""),
            each.get("message", ""),
        )
        for each in status.get("conditions", ())
    ]
    headings = ["Type", "Status", "LastHeartbeatTime", "LastTransitionTime", "Reason", "Message"]
    return section("Conditions", grid(headings, rows))


def _load(pods: list[Pod], allocatable: Amounts, now: float) -> Lines:
    def shares(name: str, *wanted: Amounts) -> list[str]:
        texts = [Quantity.from_milli(each[name], binary=name != "cpu") for each in wanted]
        return [f"{text} ({100 * text.milli // allocatable[name] if allocatable[name] else 0}%)" for text in texts]

    requested: Amounts = Counter()
    limited: Amounts = Counter()
    rows: list[Line] = []
    for pod in pods:
        requests, limits = pod_requests(pod.spec), _pod_limits(pod.spec)
        requested += requests
        limited += limits
        created = pod.metadata.creation_timestamp
        age = format_age(now - created.epoch) if created else "<unknown>"
        rows.append((*pod.key, *shares("cpu", requests, limits), *shares("memory", requests, limits), age))
    yield "Non-terminated Pods:", f"({len(pods)} in total)"
    headings = ["Namespace", "Name", "CPU Requests", "CPU Limits", "Memory Requests", "Memory Limits", "Age"]
    yield from indented(grid(headings, rows))
    names = dict.fromkeys(["cpu", "memory", "ephemeral-storage", *sorted(requested + limited)])
    totals = [(name, *shares(name, requested, limited)) for name in names]
    yield from section("Allocated resources", grid(["Resource", "Requests", "Limits"], totals))


def _pod_limits(spec: PodSpec) -> Amounts:
    """Limits add up by the same rule as requests."""

    def swapped(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(each, resources=ResourceRequirements(requests=each.resources.limits)) for each in containers
        )

    whole = spec.resources and ResourceRequirements(requests=spec.resources.limits)
    return pod_requests(
        PodSpec(containers=swapped(spec.containers), init_containers=swapped(spec.init_containers), resources=whole)
    )
