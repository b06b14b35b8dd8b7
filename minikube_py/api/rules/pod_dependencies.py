"""The ConfigMaps, Secrets and claims without which a pod cannot start."""

from collections.abc import Iterator
from typing import NamedTuple

from minikube_py.api.rules.volumes import ephemeral_claim_name
from minikube_py.api.types import core_v1
from minikube_py.api.types.core_v1 import ConfigMap, Container, EphemeralContainer, PersistentVolumeClaim, Pod, Secret

DependencyObject = ConfigMap | Secret | PersistentVolumeClaim
_ConfigMapSource = core_v1.ConfigMapVolumeSource | core_v1.ConfigMapProjection
_SecretSource = core_v1.SecretVolumeSource | core_v1.SecretProjection


class Dependency(NamedTuple):
    kind: type[DependencyObject]
    name: str
    key: str = ""
    volume: str = ""  # Empty for a dependency of an environment variable.

    def problem(self, found: DependencyObject | None) -> str:
        """The kubelet's message if `found`, the object of this name, does not meet the dependency; else ""."""
        if self.kind is PersistentVolumeClaim:
            if not isinstance(found, PersistentVolumeClaim):
                return f'persistentvolumeclaims "{self.name}" not found'
            return "" if found.status.phase == "Bound" else f'PVC "{self.name}" is not bound'
        if not isinstance(found, ConfigMap | Secret):
            return f'{self.kind.RESOURCE.kind.lower()} "{self.name}" not found'
        is_binary = self.volume and isinstance(found, ConfigMap) and self.key in found.binary_data
        if not self.key or self.key in found.data or is_binary:
            return ""
        if not self.volume:
            return f"couldn't find key {self.key} in {found.kind} {found.key}"
        if isinstance(found, Secret):
            return f"references non-existent secret key: {self.key}"
        return f"configmap references non-existent config key: {self.key}"


def parts_of(volume: core_v1.Volume) -> tuple[core_v1.Volume | core_v1.VolumeProjection, ...]:
    return (volume.projected.sources or ()) if volume.projected else (volume,)


def volume_dependencies(pod: Pod) -> Iterator[Dependency]:
    """The kubelet skips a volume that no container mounts, but the scheduler needs every claim."""
    # Every pod has its token's volume, and every namespace is about to have that ConfigMap.
    volumes = [each for each in pod.spec.volumes if not each.name.startswith("kube-api-access-")]
    mounted = mounted_volumes(pod) if volumes else set()
    for volume in volumes:
        if claim := volume.persistent_volume_claim:
            yield Dependency(PersistentVolumeClaim, claim.claim_name, volume=volume.name)
        elif volume.ephemeral:
            yield Dependency(PersistentVolumeClaim, ephemeral_claim_name(pod, volume), volume=volume.name)
        elif volume.name in mounted:
            yield from file_dependencies(volume)


def mounted_volumes(pod: Pod) -> set[str]:
    groups = pod.spec.init_containers, pod.spec.containers, pod.spec.ephemeral_containers
    return {mount.name for containers in groups for each in containers for mount in each.volume_mounts}


def file_dependencies(volume: core_v1.Volume) -> Iterator[Dependency]:
    for holder in parts_of(volume):
        yield from _files(volume.name, holder.config_map)
        yield from _files(volume.name, holder.secret)


def environment_dependencies(container: Container | EphemeralContainer) -> Iterator[Dependency]:
    for source in container.env_from:
        if source.config_map_ref and not source.config_map_ref.optional:
            yield Dependency(ConfigMap, source.config_map_ref.name)
        if source.secret_ref and not source.secret_ref.optional:
            yield Dependency(Secret, source.secret_ref.name)
    for variable in container.env:
        if (origin := variable.value_from) is None:
            continue
        if origin.config_map_key_ref and not origin.config_map_key_ref.optional:
            yield Dependency(ConfigMap, origin.config_map_key_ref.name, origin.config_map_key_ref.key)
        if origin.secret_key_ref and not origin.secret_key_ref.optional:
            yield Dependency(Secret, origin.secret_key_ref.name, origin.secret_key_ref.key)


def _files(volume: str, source: _ConfigMapSource | _SecretSource | None) -> Iterator[Dependency]:
    if source is None or source.optional:
        return
    kind = Secret if isinstance(source, _SecretSource) else ConfigMap
    name = source.secret_name if isinstance(source, core_v1.SecretVolumeSource) else source.name
    for item in source.items or (core_v1.KeyToPath(),):
        yield Dependency(kind, name, item.key, volume)
