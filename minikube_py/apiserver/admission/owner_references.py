"""The OwnerReferencesPermissionEnforcement plugin, which is off by default, and on in OpenShift.

An owner reference can get an object deleted, or hold up its owner's deletion, so setting one takes the same rights.
"""

from collections.abc import Sequence

from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.v1 import OwnerReference
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.registry.admission import Attributes

_CANNOT_BLOCK = "cannot set blockOwnerDeletion"


class OwnerReferencesPermissionEnforcement(BuiltinPlugin):
    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return operation in ("CREATE", "UPDATE") and (resource.full_name, subresource) != ("pods", "status")

    async def validate(self, attrs: Attributes) -> None:
        before: Sequence[OwnerReference] = attrs.old.metadata.owner_references if attrs.old else ()
        after: Sequence[OwnerReference] = attrs.object.metadata.owner_references
        if before == after:
            return
        if attrs.old and not self._is_allowed(attrs, Action.of(attrs.ctx.request)._replace(verb="delete")):
            raise attrs.forbidden("cannot set an ownerRef on a resource you can't delete: , <nil>")
        blocking = {owner.uid for owner in before if owner.block_owner_deletion}
        for owner in after:
            if owner.block_owner_deletion and owner.uid not in blocking:
                self._check_blocking(attrs, owner)

    def _check_blocking(self, attrs: Attributes, owner: OwnerReference) -> None:
        if self._is_allowed(attrs, Action("update", "*", "*", "finalizers", name="*")):
            return
        served = (strategy.resource for strategy in self._registry.catalog.within(owner.api_version))
        if (resource := next((each for each in served if each.kind == owner.kind), None)) is None:
            unknown = f"cannot find RESTMapping for APIVersion {owner.api_version} Kind {owner.kind}"
            why = f'no matches for kind "{owner.kind}" in version "{owner.api_version}"'
            raise attrs.forbidden(f"{_CANNOT_BLOCK} in this case because {unknown}: {why}")
        namespace = attrs.ctx.request.namespace if resource.namespaced else ""
        finalize = Action("update", resource.group, resource.plural, "finalizers", namespace, name=owner.name)
        if not self._is_allowed(attrs, finalize):
            why = "if an ownerReference refers to a resource you can't set finalizers on: , <nil>"
            raise attrs.forbidden(f"{_CANNOT_BLOCK} {why}")

    def _is_allowed(self, attrs: Attributes, action: Action) -> bool:
        return self._registry.authorizer.is_allowed(attrs.ctx.user, action)
