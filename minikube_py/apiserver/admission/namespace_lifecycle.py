"""The NamespaceLifecycle plugin: no creates in a missing or terminating namespace, and no deleting a system one."""

from functools import partial

from minikube_py.api.meta.errors import Cause, Forbidden, NotFound
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.types.authorization_v1 import LocalSubjectAccessReview
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.store.contract import Guard

_IMMORTAL = ("default", "kube-system", "kube-public")


class NamespaceLifecycle(BuiltinPlugin):
    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        if resource == Namespace.RESOURCE:
            return operation == "DELETE"
        if resource == LocalSubjectAccessReview.RESOURCE:  # A refusal would tell anyone which namespaces exist.
            return False
        return resource.namespaced and operation == "CREATE" and not subresource

    async def mutate(self, attrs: Attributes) -> None:
        request, resource = attrs.ctx.request, attrs.ctx.strategy.resource
        if attrs.operation == "DELETE":
            if request.name in _IMMORTAL:
                raise Forbidden.of(resource, request.name, "this namespace may not be deleted")
        else:
            _require_open_namespace(self._registry, attrs)


class NamespaceLifecycleAtCommit(BuiltinPlugin):
    """Checks the namespace again at the commit, since it can be deleted while a webhook is being called."""

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource.namespaced and operation == "CREATE" and not subresource

    async def validate(self, attrs: Attributes) -> None:
        attrs.checks.append(partial(self._check, attrs))

    def _check(self, attrs: Attributes) -> Guard:
        _require_open_namespace(self._registry, attrs)
        return self._registry.storage.guard("namespaces", Key("", attrs.ctx.request.namespace))


def _require_open_namespace(registry: Registry, attrs: Attributes) -> None:
    request, resource = attrs.ctx.request, attrs.ctx.strategy.resource
    if (namespace := registry.storage.find(Namespace, request.namespace)) is None:
        raise NotFound.of(Namespace.RESOURCE, request.namespace)
    if namespace.is_deleting:
        name = attrs.object.metadata.name or attrs.object.metadata.generate_name
        why = f"unable to create new content in namespace {request.namespace} because it is being terminated"
        cause = Cause(
            "NamespaceTerminating", "metadata.namespace", f"namespace {request.namespace} is being terminated"
        )
        raise Forbidden.of(resource, name, why, [cause])
