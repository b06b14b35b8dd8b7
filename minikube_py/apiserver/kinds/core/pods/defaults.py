"""The defaults of a pod spec: those that templates get too, and those that only a Pod gets."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.rules.images import is_latest
from minikube_py.api.rules.pods import container_totals
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill, with_defaults

_PROBE = {"timeout_seconds": 1, "period_seconds": 10, "success_threshold": 1, "failure_threshold": 3}
_RBD = {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}

constant_defaults(v1.ContainerPort, protocol="TCP")
constant_defaults(v1.HTTPGetAction, path="/", scheme="HTTP")
constant_defaults(v1.GRPCAction, service="")
constant_defaults(v1.ObjectFieldSelector, api_version="v1")
constant_defaults(
    v1.SecretVolumeSource,
    v1.ConfigMapVolumeSource,
    v1.DownwardAPIVolumeSource,
    v1.ProjectedVolumeSource,
    default_mode=0o644,
)
constant_defaults(v1.ServiceAccountTokenProjection, expiration_seconds=3600)
constant_defaults(v1.HostPathVolumeSource, type="")
constant_defaults(v1.PersistentVolumeClaimSpec, volume_mode="Filesystem")
constant_defaults(v1.ISCSIVolumeSource, v1.ISCSIPersistentVolumeSource, iscsi_interface="default")
constant_defaults(v1.RBDPersistentVolumeSource, **_RBD)
constant_defaults(
    v1.ScaleIOVolumeSource, v1.ScaleIOPersistentVolumeSource, storage_mode="ThinProvisioned", fs_type="xfs"
)
constant_defaults(v1.AzureDiskVolumeSource, caching_mode="ReadWrite", fs_type="ext4", read_only=False, kind="Shared")


def rounded(quantities: Mapping[str, Quantity]) -> dict[str, Quantity]:
    """Amounts of resources are kept to the thousandth, rounded away from zero."""
    return {name: _to_thousandths(amount) if amount.nano % 10**6 else amount for name, amount in quantities.items()}


def _to_thousandths(amount: Quantity) -> Quantity:
    milli = amount.milli if amount.nano > 0 else amount.nano // 10**6
    return Quantity(f"{milli}e-3") if "e" in amount else Quantity.from_milli(milli)


@defaults_for(v1.ResourceRequirements, v1.VolumeResourceRequirements)
def _requirements(resources: Any) -> Any:
    return replace(resources, limits=rounded(resources.limits), requests=rounded(resources.requests))


@defaults_for(v1.RBDVolumeSource, v1.CephFSVolumeSource)
def _ceph(source: Any) -> Any:
    source = replace(source, monitors=source.monitors or None)
    return fill(source, **_RBD) if isinstance(source, v1.RBDVolumeSource) else source


@defaults_for(v1.PodSpec)
def _spec(spec: v1.PodSpec) -> v1.PodSpec:
    account = spec.service_account_name or spec.service_account
    return fill(
        replace(spec, service_account_name=account, service_account=account, overhead=rounded(spec.overhead)),
        dns_policy="ClusterFirst",
        restart_policy="Always",
        scheduler_name="default-scheduler",
        security_context=v1.PodSecurityContext(),
        termination_grace_period_seconds=30,
    )


@defaults_for(v1.Container, v1.EphemeralContainer)
def _container(container: Any) -> Any:
    return fill(
        container,
        image_pull_policy="Always" if is_latest(container.image) else "IfNotPresent",
        termination_message_path="/dev/termination-log",
        termination_message_policy="File",
    )


@defaults_for(v1.Probe)
def _probe(probe: v1.Probe) -> v1.Probe:
    return replace(probe, **{name: getattr(probe, name) or value for name, value in _PROBE.items()})


@defaults_for(v1.Volume)
def _volume(volume: v1.Volume) -> v1.Volume:
    return replace(volume, empty_dir=v1.EmptyDirVolumeSource()) if volume == v1.Volume(name=volume.name) else volume


@memoized_by_value
def with_pod_defaults(spec: v1.PodSpec) -> v1.PodSpec:
    """Applies the defaults that only a Pod gets. A template keeps what its author wrote."""
    grace = spec.termination_grace_period_seconds
    spec = replace(
        fill(spec, enable_service_links=True),
        init_containers=tuple(_pod_container(each, spec) for each in spec.init_containers),
        containers=tuple(_pod_container(each, spec) for each in spec.containers),
        termination_grace_period_seconds=1 if grace and grace < 0 else grace,
    )
    if spec.resources is not None:
        spec = replace(spec, resources=_pod_resources(spec.resources, spec))
    return with_defaults(v1.Pod(spec=spec)).spec


def with_rounded_amounts(statuses: tuple[v1.ContainerStatus, ...]) -> tuple[v1.ContainerStatus, ...]:
    """Applies the only defaults that a pod's status has."""
    return statuses and tuple(
        replace(
            each,
            resources=each.resources and _requirements(each.resources),
            allocated_resources=rounded(each.allocated_resources),
        )
        if each.resources or each.allocated_resources
        else each
        for each in statuses
    )


def _pod_container(container: v1.Container, spec: v1.PodSpec) -> v1.Container:
    resources, ports = container.resources, container.ports
    if spec.host_network:
        ports = tuple(replace(port, host_port=port.host_port or port.container_port) for port in ports)
    return replace(container, ports=ports, resources=replace(resources, requests=resources.limits | resources.requests))


def is_pod_level_resource(name: str) -> bool:
    return name in ("cpu", "memory") or name.startswith("hugepages-")


def _pod_resources(resources: v1.ResourceRequirements, spec: v1.PodSpec) -> v1.ResourceRequirements:
    if not resources.limits and not resources.requests:
        return resources
    huge_pages = {
        name: amount
        for name, amount in container_totals(spec, "limits").items()
        if name.startswith("hugepages-") and name not in resources.requests
    }
    if not (limits := huge_pages | resources.limits):
        return resources
    from_limits = {name: amount for name, amount in limits.items() if is_pod_level_resource(name)}
    summed = {name: amount for name, amount in container_totals(spec, "requests").items() if name in ("cpu", "memory")}
    return replace(resources, limits=limits, requests=from_limits | summed | resources.requests)
