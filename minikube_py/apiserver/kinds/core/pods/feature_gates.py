"""Fields behind feature gates that are off in Kubernetes 1.34. They are accepted, and not stored."""

from typing import TypeVar

from msgspec.structs import replace

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.types import core_v1 as v1

ContainerT = TypeVar("ContainerT", v1.Container, v1.EphemeralContainer)


@memoized_by_value
def without_gated_fields(spec: v1.PodSpec) -> v1.PodSpec:
    images = {each.name for each in spec.volumes if each.image}
    kept = replace(
        spec,
        volumes=tuple(_volume(each) for each in spec.volumes if each.image is None),
        init_containers=tuple(_container(each, images, may_be_sidecar=True) for each in spec.init_containers),
        containers=tuple(_container(each, images) for each in spec.containers),
        ephemeral_containers=tuple(_container(each, images) for each in spec.ephemeral_containers),
        hostname_override=None,
    )
    return spec if kept == spec else kept


def template_without_gated_fields(template: v1.PodTemplateSpec) -> v1.PodTemplateSpec:
    return replace(template, spec=without_gated_fields(template.spec))


def status_without_gated_fields(status: v1.PodStatus) -> v1.PodStatus:
    return replace(
        status,
        container_statuses=_container_statuses(status.container_statuses),
        init_container_statuses=_container_statuses(status.init_container_statuses),
        ephemeral_container_statuses=_container_statuses(status.ephemeral_container_statuses),
        extended_resource_claim_status=None,
    )


def _container_statuses(statuses: tuple[v1.ContainerStatus, ...]) -> tuple[v1.ContainerStatus, ...]:
    return statuses and tuple(
        replace(each, allocated_resources_status=()) if each.allocated_resources_status else each for each in statuses
    )


def _volume(volume: v1.Volume) -> v1.Volume:
    if projected := volume.projected:
        sources = [replace(each, cluster_trust_bundle=None, pod_certificate=None) for each in projected.sources or ()]
        projected = replace(projected, sources=tuple(sources) or None)
    return replace(volume, projected=projected)


def _container(container: ContainerT, image_volumes: set[str], *, may_be_sidecar: bool = False) -> ContainerT:
    lifecycle = container.lifecycle
    if lifecycle and lifecycle.stop_signal is not None:
        lifecycle = replace(lifecycle, stop_signal=None) if lifecycle.post_start or lifecycle.pre_stop else None
    env = tuple(
        replace(each, value_from=replace(each.value_from, file_key_ref=None)) if each.value_from else each
        for each in container.env
    )
    mounts = tuple(each for each in container.volume_mounts if each.name not in image_volumes)
    return replace(
        container,
        lifecycle=lifecycle,
        env=env,
        volume_mounts=mounts,
        restart_policy="Always" if may_be_sidecar and container.restart_policy == "Always" else None,
        restart_policy_rules=(),
    )
