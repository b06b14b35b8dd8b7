"""Namespaces. One that is deleted stays, Terminating, until the namespace controller has emptied it."""

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.times import NO_TIMES
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Namespace, NamespaceSpec, NamespaceStatus
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import MainResource, RequestContext, StoredSubresource, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource


class _WithoutFinalizers(MainResource):
    def prepare(self, strategy: Strategy[Any], old: Namespace, new: Namespace) -> Namespace:
        return replace(new, spec=old.spec)


class _Finalize(StoredSubresource):
    """The `finalize` subresource, the only way to change spec.finalizers."""

    name = "finalize"
    verbs = ("update",)

    def write(self, strategy: Strategy[Any], old: Namespace, sent: Namespace) -> Namespace:
        return replace(sent, status=old.status)

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        return {}


class Namespaces(Strategy[Namespace]):
    type = Namespace
    name_check = staticmethod(names.dns_label)
    subresources = (_WithoutFinalizers(without=("deletecollection",)), StatusSubresource(), _Finalize())
    columns = (Column("Status", lambda namespace: namespace.status.phase), AGE)
    selectable_fields = {"status.phase": lambda namespace: namespace.status.phase}
    returns_deleted_object = True

    def default(self, namespace: Namespace) -> Namespace:
        namespace = replace(namespace, status=fill(namespace.status, phase="Active"))
        if name := namespace.metadata.name:
            return with_metadata(namespace, labels=namespace.metadata.labels | {"kubernetes.io/metadata.name": name})
        return namespace

    def status_on_create(self, namespace: Namespace) -> NamespaceStatus:
        return NamespaceStatus(phase="Active")

    def prepare_create(self, namespace: Namespace, ctx: RequestContext) -> Namespace:
        finalizers = namespace.spec.finalizers
        finalizers += () if "kubernetes" in finalizers else ("kubernetes",)
        labelled = namespace if self.name_check(namespace.metadata.name) else self.default(namespace)
        return replace(labelled, spec=NamespaceSpec(finalizers=finalizers))

    def validate(self, namespace: Namespace) -> Errors:
        for finalizer in namespace.spec.finalizers:
            yield from check.spelling("spec.finalizers", finalizer, names.qualified_name)
            if "/" not in finalizer and finalizer not in ("kubernetes", "orphan", "foregroundDeletion"):
                why = "name is neither a standard finalizer name nor is it fully qualified"
                yield check.invalid("spec.finalizers", finalizer, why)

    def validate_status(self, old: Namespace, new: Namespace) -> Errors:
        is_live = new.metadata.deletion_timestamp in NO_TIMES
        if new.status.phase != (phase := "Active" if is_live else "Terminating"):
            why = f"may only be '{phase}' if `deletionTimestamp` is {'empty' if is_live else 'not empty'}"
            yield check.invalid("status.Phase", new.status.phase, why)

    def mark_deleting(self, namespace: Namespace) -> Namespace:
        marked = with_metadata(namespace, deletion_grace_period_seconds=None)
        return replace(marked, status=replace(namespace.status, phase="Terminating"))

    def is_held(self, namespace: Namespace) -> bool:
        return bool(namespace.metadata.finalizers or namespace.spec.finalizers)
