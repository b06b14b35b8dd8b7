"""VolumeAttachments."""

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import storage_v1 as v1
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeSpec
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.volumes import PersistentVolumes
from minikube_py.apiserver.kinds.shared import by_json_name, driver_name_errors, present
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import RESET_METADATA, StatusSubresource

_INLINE = "in the context of inline volumes"


class _Status(StatusSubresource):
    def prepare(self, strategy: Strategy[Any], old: v1.VolumeAttachment, new: v1.VolumeAttachment) -> Any:
        """Drops `errorCode`, whose feature gate is off in Kubernetes 1.34."""
        status = new.status
        attach, detach = (
            each and replace(each, error_code=None) for each in (status.attach_error, status.detach_error)
        )
        return replace(new, status=replace(status, attach_error=attach, detach_error=detach))


class VolumeAttachments(Strategy[v1.VolumeAttachment]):
    type = v1.VolumeAttachment
    subresources = (_Status(keeps=RESET_METADATA),)
    returns_deleted_object = True
    needs_version_to_update = True
    columns = (
        Column("Attacher", lambda attachment: attachment.spec.attacher, format="name"),
        Column("PV", lambda attachment: attachment.spec.source.persistent_volume_name or ""),
        Column("Node", lambda attachment: attachment.spec.node_name),
        Column("Attached", lambda attachment: attachment.status.attached, "boolean"),
        AGE,
    )

    def _spec_errors(self, attachment: v1.VolumeAttachment) -> Errors:
        spec = attachment.spec
        name, inline = spec.source.persistent_volume_name, spec.source.inline_volume_spec
        yield from present("spec.attacher", spec.attacher)
        one = "must specify exactly one of inlineVolumeSpec and persistentVolumeName"
        if name is None and inline is None:
            yield check.required("spec.source", one)
        elif name is not None and inline:
            yield check.forbidden("spec.source", one)
        elif inline:
            yield from _inline_errors("spec.source.inlineVolumeSpec", inline)
        else:
            yield from present("spec.source.persistentVolumeName", name, "must specify non empty persistentVolumeName")
        yield from check.spelling("spec.nodeName", spec.node_name, names.dns_subdomain)

    def validate_create(self, attachment: v1.VolumeAttachment) -> Errors:
        yield from self._spec_errors(attachment)
        yield from driver_name_errors("spec.attacher", attachment.spec.attacher)
        if (name := attachment.spec.source.persistent_volume_name) is not None:
            yield from check.spelling("spec.source.persistentVolumeName", name, names.dns_subdomain)

    def validate_update(self, old: v1.VolumeAttachment, new: v1.VolumeAttachment) -> Errors:
        if changed := check.immutable("spec", old.spec, new.spec):
            yield from changed
            yield from self._spec_errors(new)

    def validate_status(self, old: v1.VolumeAttachment, new: v1.VolumeAttachment) -> Errors:
        for field, failure in (("attachError", new.status.attach_error), ("detachError", new.status.detach_error)):
            if failure and len(failure.message.encode()) > 1024:
                yield check.too_long(f"status.{field}.message", 256 * 1024)  # The limit that Kubernetes names.


def _inline_errors(path: str, spec: PersistentVolumeSpec) -> Errors:
    """An inline volume is a CSI PersistentVolume, less the fields that serve for binding and reclaiming."""
    yield from present(f"{path}.csi", spec.csi, f"has to be specified {_INLINE}")
    for field in ("capacity", "claimRef", "nodeAffinity", "storageClassName"):
        if by_json_name(spec)[field]:
            yield check.forbidden(f"{path}.{field}", f"may not be specified {_INLINE}")
    if spec.persistent_volume_reclaim_policy not in ("", "Retain"):
        yield check.forbidden(f"{path}.persistentVolumeReclaimPolicy", f"may only be Retain {_INLINE}")
    if spec.volume_mode not in (None, "Filesystem"):
        yield check.forbidden(f"{path}.volumeMode", f"may not specify volumeMode other than Filesystem {_INLINE}")
    volume = replace(
        spec,
        capacity={"storage": Quantity("1")},
        node_affinity=None,
        storage_class_name="",
        volume_attributes_class_name=None,
        persistent_volume_reclaim_policy="Retain",
        volume_mode="Filesystem",
    )
    for cause in PersistentVolumes().validate(PersistentVolume(spec=volume)):
        yield cause._replace(field=path + cause.field.removeprefix("spec"))
