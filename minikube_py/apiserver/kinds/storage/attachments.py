"""VolumeAttachments."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.storage_v1 import VolumeAttachment
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared.checks import driver_name_errors, present
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import STATUS_ALONE


class VolumeAttachments(Strategy[VolumeAttachment]):
    type = VolumeAttachment
    subresources = (STATUS_ALONE,)
    returns_deleted_object = True
    needs_version_to_update = True
    columns = (
        Column("Attacher", lambda attachment, _: attachment.spec.attacher),
        Column("PV", lambda attachment, _: attachment.spec.source.persistent_volume_name or ""),
        Column("Node", lambda attachment, _: attachment.spec.node_name),
        Column("Attached", lambda attachment, _: attachment.status.attached, "boolean"),
        AGE,
    )

    def validate(self, attachment: VolumeAttachment) -> Errors:
        spec = attachment.spec
        name, inline = spec.source.persistent_volume_name, spec.source.inline_volume_spec
        yield from present("spec.attacher", spec.attacher)
        one = "must specify exactly one of inlineVolumeSpec and persistentVolumeName"
        if name is None and inline is None:
            yield check.required("spec.source", one)
        elif name is not None and inline:
            yield check.forbidden("spec.source", one)
        elif inline:
            yield from present("spec.source.inlineVolumeSpec.accessModes", inline.access_modes)
            why = "has to be specified in the context of inline volumes"
            yield from present("spec.source.inlineVolumeSpec.csi", inline.csi, why)
        else:
            yield from present("spec.source.persistentVolumeName", name, "must specify non empty persistentVolumeName")
        yield from check.spelling("spec.nodeName", spec.node_name, names.dns_subdomain)

    def validate_create(self, attachment: VolumeAttachment) -> Errors:
        yield from driver_name_errors("spec.attacher", attachment.spec.attacher)
        if (name := attachment.spec.source.persistent_volume_name) is not None:
            yield from check.spelling("spec.source.persistentVolumeName", name, names.dns_subdomain)

    def validate_update(self, old: VolumeAttachment, new: VolumeAttachment) -> Errors:
        return check.immutable("spec", old.spec, new.spec)

    def validate_status(self, old: VolumeAttachment, new: VolumeAttachment) -> Errors:
        for field, failure in (("attachError", new.status.attach_error), ("detachError", new.status.detach_error)):
            if failure and len(failure.message.encode()) > 1024:
                yield check.too_long(f"status.{field}.message", 256 * 1024)  # The limit that Kubernetes names.
