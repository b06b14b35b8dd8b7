"""Gives a new PersistentVolumeClaim or Ingress that names no class the default one."""

from collections.abc import Iterable

from msgspec.structs import replace

from minikube_py.api.meta.annotations import INGRESS_CLASS
from minikube_py.api.meta.objects import Object
from minikube_py.api.rules.volumes import CLASS_ANNOTATION, DEFAULT_CLASS_MARKS
from minikube_py.api.types.core_v1 import PersistentVolumeClaim
from minikube_py.api.types.networking_v1 import Ingress, IngressClass
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.registry.admission import Attributes


class DefaultStorageClass(BuiltinPlugin):
    kinds = (PersistentVolumeClaim,)

    async def mutate(self, attrs: Attributes) -> None:
        claim: PersistentVolumeClaim = attrs.object
        if claim.spec.storage_class_name is None and CLASS_ANNOTATION not in claim.metadata.annotations:
            name = _default_among(self._registry.storage.find_all(StorageClass), *DEFAULT_CLASS_MARKS)
            attrs.object = replace(claim, spec=replace(claim.spec, storage_class_name=name))


class DefaultIngressClass(BuiltinPlugin):
    kinds = (Ingress,)

    async def mutate(self, attrs: Attributes) -> None:
        ingress: Ingress = attrs.object
        if ingress.spec.ingress_class_name is None and INGRESS_CLASS not in ingress.metadata.annotations:
            name = _default_among(
                self._registry.storage.find_all(IngressClass), "ingressclass.kubernetes.io/is-default-class"
            )
            attrs.object = replace(ingress, spec=replace(ingress.spec, ingress_class_name=name))


def _default_among(classes: Iterable[Object], *marks: str) -> str | None:
    """The name of the class that is annotated as the default: of several, the newest, and then the first by name."""
    marked = [each.metadata for each in classes if "true" in map(each.metadata.annotations.get, marks)]
    marked.sort(key=lambda meta: meta.name)
    return max(marked, key=lambda meta: meta.creation_timestamp or "").name if marked else None
