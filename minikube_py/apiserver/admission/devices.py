"""Admission for ResourceClaims and their templates."""

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.api.types.resource_v1 import ResourceClaim, ResourceClaimTemplate
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.kinds.resource.allocations import prepared_status
from minikube_py.apiserver.kinds.shared import indexed
from minikube_py.apiserver.registry.admission import Attributes

_LABEL = "resource.kubernetes.io/admin-access"


class DeviceAdminAccess(BuiltinPlugin):
    """Allows `adminAccess` only in a namespace that is labelled for it.

    In Kubernetes this is a part of validation. So it runs after every mutation, and reports the other faults too.
    """

    kinds = (ResourceClaim, ResourceClaimTemplate)
    operations = ("CREATE", "UPDATE")
    subresources = ("", "status")

    async def mutate(self, attrs: Attributes) -> None:
        old, new, strategy = attrs.old, attrs.object, attrs.ctx.strategy
        if old is None:
            paths, other_errors = _requested(new), strategy.validate_create(new)
        elif attrs.ctx.request.subresource and not _allocated(old):
            prepared = replace(new, status=prepared_status(old.status, new.status))
            paths, other_errors = _allocated(new), strategy.validate_status(old, prepared)
        else:
            return
        namespace = self._registry.storage.find(Namespace, attrs.ctx.request.namespace)
        if paths and not (namespace and namespace.metadata.labels.get(_LABEL) == "true"):
            why = f"admin access to devices requires the `{_LABEL}: true` label on the containing namespace"
            denial = [check.forbidden(f"{paths[0]}.adminAccess", why)]
            await attrs.ctx.compute(lambda: check.refuse(new, denial, other_errors))


def _requested(obj: ResourceClaim | ResourceClaimTemplate) -> list[str]:
    requests = (obj.spec if isinstance(obj, ResourceClaim) else obj.spec.spec).devices.requests
    return [at for at, each in indexed("spec.devices.requests", requests) if each.exactly and each.exactly.admin_access]


def _allocated(claim: ResourceClaim) -> list[str]:
    results = claim.status.allocation.devices.results if claim.status.allocation else ()
    return [at for at, each in indexed("status.allocation.devices.results", results) if each.admin_access]
