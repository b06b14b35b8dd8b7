"""A client for each WatchedCluster, and its health."""

import asyncio
import re
from collections.abc import Callable
from urllib.parse import urlsplit

from minikube_py.api import ApiError, Key, Request, replace
from minikube_py.api.addons.watchers_v1 import LOCAL, RUNBOOK_NAMESPACE, SecretKey, WatchedCluster
from minikube_py.api.rules.addresses import is_simulated_host
from minikube_py.api.types.core_v1 import Secret
from minikube_py.client import Client, Connection, KubeconfigError, connect, kubeconfig
from minikube_py.runtime import Manager, save_changes, updated_conditions

from ..shared.base import Loop

CHECK_SECONDS = 10  # Also how soon a change to the Secret is noticed.
ANSWER_SECONDS = 5


class Missing(LookupError):
    """Something that is needed does not exist yet. The message names it."""


async def secret_value(client: Client, source: SecretKey, default_key: str = "") -> bytes:
    namespace, key = source.namespace or RUNBOOK_NAMESPACE, source.key or default_key
    if (secret := await client.find(Secret, source.name, namespace)) is None:
        raise Missing(f"the Secret {namespace}/{source.name} does not exist")
    if key not in secret.data:
        raise Missing(f'the Secret {namespace}/{source.name} has no key "{key}"')
    return secret.data[key]


class Clusters(Loop):
    """Connects to each WatchedCluster and keeps its Ready condition. Get it with `manager.shared(Clusters)`."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "watched-cluster-controller")
        self.informer = manager.informer(WatchedCluster)
        self.on_disconnect: list[Callable[[str], None]] = []
        self._remotes: dict[str, tuple[Connection, Client]] = {}
        self._controller = manager.controller(self.name, self.reconcile)
        self.informer.on_change(self._changed)
        manager.run_beside(self._close_at_shutdown)

    def names(self) -> list[str]:
        return [LOCAL, *sorted(each.metadata.name for each in self.informer)]

    def client_of(self, name: str, local: Client) -> Client:
        if name == LOCAL:
            return local
        if name not in self._remotes:
            known = self.informer.get(Key("", name))
            raise Missing(f'the WatchedCluster "{name}" {"is not connected" if known else "does not exist"}')
        return self._remotes[name][1]

    async def reconcile(self, key: Key) -> float | None:
        if (cluster := self.informer.get(key)) is None:
            await self._disconnect(key.name)
            return None
        status, reason, message = cluster.status, "Connected", ""
        try:
            connection, client = await self._connect(cluster)
            status = replace(status, server=_without_password(connection.server))
            async with asyncio.timeout(ANSWER_SECONDS):
                # Anyone may read the version, so discovery is what shows that the credentials are valid.
                await client.send(Request(verb="get", path="/api", agent=self.name))
                version = (await client.send(Request(verb="get", path="/version", agent=self.name))).json()
            status = replace(status, version=str(version.get("gitVersion", "")))
        except (Missing, KubeconfigError) as error:
            await self._disconnect(key.name)
            reason, message = "BadKubeconfig", str(error)
        except (ApiError, TimeoutError, ValueError) as error:
            reason, message = "Unreachable", str(error) or f"it did not answer within {ANSWER_SECONDS} seconds"
        conditions = updated_conditions(cluster, self.clock, ("Ready", not message, reason, message))
        new = replace(cluster, status=replace(status, conditions=conditions))
        await save_changes(self.client, cluster, new, subresource="status")
        return CHECK_SECONDS

    async def _connect(self, cluster: WatchedCluster) -> tuple[Connection, Client]:
        name = cluster.metadata.name
        text = await secret_value(self.client, cluster.spec.kubeconfig_secret, "kubeconfig")
        connection = kubeconfig.parse(text, cluster.spec.context)
        for url in filter(None, (connection.server, connection.proxy_url)):
            if is_simulated_host(urlsplit(url if "//" in url else f"//{url}").hostname or ""):
                raise KubeconfigError(f"{_without_password(url)} is a simulated address, which is never dialled")
        if name not in self._remotes or self._remotes[name][0] != connection:
            await self._disconnect(name)
            self._remotes[name] = connection, connect(connection, agent="mkp-watcher", transport="https")
        return self._remotes[name]

    async def _disconnect(self, name: str) -> None:
        if remote := self._remotes.pop(name, None):
            for callback in self.on_disconnect:
                callback(name)
            await remote[1].transport.close()

    async def _close_at_shutdown(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            for name in list(self._remotes):
                await self._disconnect(name)

    def _changed(self, old: WatchedCluster | None, new: WatchedCluster | None) -> None:
        if (either := new or old) and (old is None or new is None or old.spec != new.spec):
            self._controller.enqueue(either.key)


def _without_password(url: str) -> str:
    return re.sub(r"[^/]*@", "", url)
