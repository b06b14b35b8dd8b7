"""The controllers that keep the `default` ServiceAccount and the `kube-root-ca.crt` ConfigMap in each namespace."""

from contextlib import suppress
from typing import Generic

from minikube_py.api import AlreadyExists, Key, NotFound, ObjectMeta, replace, with_metadata
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, ServiceAccount
from minikube_py.runtime import Manager, save_changes

from .shared.base import Loop, unless_namespace_terminating


class _InEveryNamespace(Loop, Generic[ObjectT]):
    def __init__(self, manager: Manager, name: str, wanted: ObjectT) -> None:
        super().__init__(manager, name)
        self._wanted = wanted
        self._namespaces = manager.informer(Namespace)
        self._objects = manager.informer(type(wanted))
        controller = manager.controller(name, self.reconcile)
        controller.watch(self._namespaces)
        controller.watch(
            self._objects,
            lambda obj: [Key("", obj.metadata.namespace)] if obj.metadata.name == wanted.metadata.name else (),
        )

    def repaired(self, found: ObjectT) -> ObjectT:
        """The existing object with any unwanted edit undone."""
        return found

    async def reconcile(self, key: Key) -> None:
        if (namespace := self._namespaces.get(key)) is None or namespace.is_deleting:
            return
        if found := self._objects.get(Key(key.name, self._wanted.metadata.name)):
            await save_changes(self.client, found, self.repaired(found))
            return
        with unless_namespace_terminating(), suppress(AlreadyExists, NotFound):
            await self.client.write("create", with_metadata(self._wanted, namespace=key.name))


class ServiceAccountController(_InEveryNamespace[ServiceAccount]):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "service-account-controller", ServiceAccount(metadata=ObjectMeta(name="default")))


class RootCaPublisher(_InEveryNamespace[ConfigMap]):
    """Keeps the ConfigMap from which every pod's token volume takes the cluster's certificate authority."""

    def __init__(self, manager: Manager, root_ca: str) -> None:
        about = {"kubernetes.io/description": "The certificate authority that the API server can be verified with."}
        wanted = ConfigMap(metadata=ObjectMeta(name="kube-root-ca.crt", annotations=about), data={"ca.crt": root_ca})
        super().__init__(manager, "root-ca-cert-publisher", wanted)

    def repaired(self, found: ConfigMap) -> ConfigMap:
        return replace(found, data=self._wanted.data)
