"""Containers of all three kinds, with their ports and mounts."""

from collections.abc import Collection, Iterable, Mapping

from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.pods import is_sidecar
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.common import AnyContainer, descending_path
from minikube_py.apiserver.kinds.core.pods.validation.env import env_errors
from minikube_py.apiserver.kinds.core.pods.validation.probes import hooks_and_probes, probe_errors
from minikube_py.apiserver.kinds.core.pods.validation.resources import requirement_errors
from minikube_py.apiserver.kinds.core.pods.validation.security import container_security_errors
from minikube_py.apiserver.kinds.shared import indexed, present, repeats, required_choice, required_name
from minikube_py.apiserver.kinds.shared.addresses import PROTOCOLS, port_errors, port_name

_NOT_FOR_EPHEMERAL = (
    "ports",
    "resources",
    "resizePolicy",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "lifecycle",
)


def container_errors(path: str, spec: v1.PodSpec, volumes: Mapping[str, v1.Volume]) -> Errors:
    """Validates the containers. `volumes` holds only the valid volumes, so a mount of any other is refused."""
    claims = {each.name for each in spec.resource_claims if each.name}
    grace_period = spec.termination_grace_period_seconds or 0
    seen: set[str] = set()

    def any_kind(at: str, container: AnyContainer, *, counts_name: bool = True) -> Errors:
        yield from _container(at, container, spec, volumes, claims)
        if container.name in seen:
            yield check.duplicate(f"{at}.name", container.name)
        if counts_name:
            seen.add(container.name)

    yield from present(f"{path}.containers", spec.containers)
    for at, container in indexed(f"{path}.containers", spec.containers):
        yield from any_kind(at, container)
        yield from probe_errors(at, container, grace_period)
    yield from _host_ports(indexed(f"{path}.containers", spec.containers))
    for at, container in indexed(f"{path}.initContainers", spec.init_containers):
        yield from any_kind(at, container, counts_name=bool(container.name))
        yield from _init_container(at, container, grace_period)
    targets = set(seen)
    for at, ephemeral in indexed(f"{path}.ephemeralContainers", spec.ephemeral_containers):
        yield from any_kind(at, ephemeral)
        yield from _ephemeral_container(at, ephemeral, targets)


def _container(
    path: str, container: AnyContainer, spec: v1.PodSpec, volumes: Mapping[str, v1.Volume], claims: Collection[str]
) -> Errors:
    yield from required_name(f"{path}.name", container.name)
    yield from present(f"{path}.image", container.image)
    policy = container.termination_message_policy
    yield from check.one_of(f"{path}.terminationMessagePolicy", policy, ("File", "FallbackToLogsOnError"))
    yield from _ports(f"{path}.ports", container.ports)
    yield from env_errors(path, container)
    yield from _mounts(f"{path}.volumeMounts", container, volumes)
    yield from _devices(f"{path}.volumeDevices", container, volumes)
    yield from check.one_of(f"{path}.imagePullPolicy", container.image_pull_policy, ("Always", "IfNotPresent", "Never"))
    yield from requirement_errors(f"{path}.resources", container.resources, claims)
    yield from _resize_policy(f"{path}.resizePolicy", container.resize_policy, spec.restart_policy)
    if container.security_context:
        yield from container_security_errors(f"{path}.securityContext", container.security_context, spec)


def _init_container(path: str, container: v1.Container, grace_period: int) -> Errors:
    yield from _host_ports([(f"{path.rpartition('[')[0]}[0]", container)])  # Each runs alone, so counts as the first.
    if is_sidecar(container):
        yield from probe_errors(path, container, grace_period)
        return
    for name in hooks_and_probes(container):
        yield check.forbidden(f"{path}.{name}", "may not be set for init containers without restartPolicy=Always")


def _ephemeral_container(path: str, container: v1.EphemeralContainer, targets: Collection[str]) -> Errors:
    if container.target_container_name and container.target_container_name not in targets:
        yield check.not_found(f"{path}.targetContainerName", container.target_container_name)
    written = to_dict(container)
    unwanted = [
        f"{path}.{name}"
        for name in _NOT_FOR_EPHEMERAL
        if name in written and (name != "resources" or written[name])  # The resources are always written.
    ]
    for at, mount in indexed(f"{path}.volumeMounts", container.volume_mounts):
        unwanted += [f"{at}.subPath"] * bool(mount.sub_path) + [f"{at}.subPathExpr"] * bool(mount.sub_path_expr)
    yield from (check.forbidden(at, "cannot be set for an Ephemeral Container") for at in unwanted)


def _ports(path: str, ports: tuple[v1.ContainerPort, ...]) -> Errors:
    seen: set[str] = set()
    for at, port in indexed(path, ports):
        if port.name and port_name(port.name):
            yield from check.spelling(f"{at}.name", port.name, port_name)
        elif port.name and repeats(port.name, seen):
            yield check.duplicate(f"{at}.name", port.name)
        yield from present(f"{at}.containerPort", port.container_port)
        yield from port_errors(f"{at}.containerPort", port.container_port or None)
        yield from port_errors(f"{at}.hostPort", port.host_port or None)
        yield from check.one_of(f"{at}.protocol", port.protocol, PROTOCOLS)


def _host_ports(together: Iterable[tuple[str, v1.Container]]) -> Errors:
    seen: set[str] = set()
    for path, container in together:
        for at, port in indexed(f"{path}.ports", container.ports):
            if port.host_port and repeats(address := f"{port.protocol}/{port.host_ip}/{port.host_port}", seen):
                yield check.duplicate(f"{at}.hostPort", address)


def _resize_policy(path: str, policies: tuple[v1.ContainerResizePolicy, ...], pod_restart_policy: str) -> Errors:
    seen: set[str] = set()
    for at, policy in indexed(path, policies):
        if repeats(policy.resource_name, seen):
            yield check.duplicate(at, policy.resource_name)
        yield from required_choice(path, policy.resource_name, ("cpu", "memory"))
        yield from required_choice(path, policy.restart_policy, ("NotRequired", "RestartContainer"))
        if pod_restart_policy == "Never" and policy.restart_policy != "NotRequired":
            yield check.invalid(path, policy.restart_policy, "must be 'NotRequired' when `restartPolicy` is 'Never'")


def _mounts(path: str, container: AnyContainer, volumes: Mapping[str, v1.Volume]) -> Errors:
    devices = {each.name: each.device_path for each in container.volume_devices}
    device_paths = set(devices.values())
    seen: set[str] = set()
    for at, mount in indexed(path, container.volume_mounts):
        yield from present(f"{at}.name", mount.name)
        if mount.name not in volumes:
            yield check.not_found(f"{at}.name", mount.name)
        yield from present(f"{at}.mountPath", mount.mount_path)
        if repeats(mount.mount_path, seen):
            yield check.invalid(f"{at}.mountPath", mount.mount_path, "must be unique")
        if mount.name in devices:
            yield check.invalid(f"{at}.name", mount.name, "must not already exist in volumeDevices")
        if mount.mount_path in device_paths:
            why = "must not already exist as a path in volumeDevices"
            yield check.invalid(f"{at}.mountPath", mount.mount_path, why)
        if mount.sub_path and mount.sub_path_expr:
            why = "subPathExpr and subPath are mutually exclusive"
            yield check.invalid(f"{at}.subPathExpr", mount.sub_path_expr, why)
        yield from _mount_options(path, mount, container.security_context)


def _mount_options(path: str, mount: v1.VolumeMount, security: v1.SecurityContext | None) -> Errors:
    """Kubernetes reports these against the list, without the mount's index."""
    yield from descending_path(f"{path}.subPath", mount.sub_path)
    yield from descending_path(f"{path}.subPathExpr", mount.sub_path_expr)
    propagation, at = mount.mount_propagation, f"{path}.mountPropagation"
    yield from check.one_of(at, propagation, ("Bidirectional", "HostToContainer", "None"))
    if propagation == "Bidirectional" and not (security and security.privileged):
        yield check.forbidden(at, "Bidirectional mount propagation is available only to privileged containers")
    at = f"{path}.recursiveReadOnly"
    yield from check.one_of(at, mount.recursive_read_only, ("Disabled", "Enabled", "IfPossible"))
    if mount.recursive_read_only in ("Enabled", "IfPossible"):
        if not mount.read_only:
            yield check.forbidden(at, "may only be specified when readOnly is true")
        if propagation not in (None, "None"):
            yield check.forbidden(at, "may only be specified when mountPropagation is None or not specified")


def _devices(path: str, container: AnyContainer, volumes: Mapping[str, v1.Volume]) -> Errors:
    mounts = {each.name: each.mount_path for each in container.volume_mounts}
    mount_paths = set(mounts.values())
    seen_names: set[str] = set()
    seen_paths: set[str] = set()
    for at, device in indexed(path, container.volume_devices):
        name, file = device.name, device.device_path
        yield from present(f"{at}.name", name)
        if name and repeats(name, seen_names):
            yield check.invalid(f"{at}.name", name, "must be unique")
        if (volume := volumes.get(name)) is None:
            yield check.not_found(f"{at}.name", name)
        elif not (volume.persistent_volume_claim or volume.ephemeral):
            why = "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode"
            yield check.invalid(f"{at}.name", name, why)
        yield from present(f"{at}.devicePath", file)
        if ".." in file.split("/"):
            yield check.invalid(f"{at}.devicePath", file, "can not contain backsteps ('..')")
        elif repeats(file, seen_paths):
            yield check.invalid(f"{at}.devicePath", file, "must be unique")
        if name in mounts:
            yield check.invalid(f"{at}.name", name, "must not already exist in volumeMounts")
        if file in mount_paths:
            yield check.invalid(f"{at}.devicePath", file, "must not already exist as a path in volumeMounts")
