"""Helpers for the controllers of Watchers, Interceptions and WatchedClusters."""

from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE, Interception, SecretKey
from minikube_py.api.types.core_v1 import Secret
from minikube_py.client import Client


class Missing(LookupError):
    """Something that is needed does not exist yet. The message names it."""


async def secret_value(client: Client, source: SecretKey, default_key: str = "") -> bytes:
    namespace, key = source.namespace or RUNBOOK_NAMESPACE, source.key or default_key
    if (secret := await client.find(Secret, source.name, namespace)) is None:
        raise Missing(f"the Secret {namespace}/{source.name} does not exist")
    if key not in secret.data:
        raise Missing(f'the Secret {namespace}/{source.name} has no key "{key}"')
    return secret.data[key]


def is_finished(interception: Interception) -> bool:
    status = interception.status
    return status.phase != "InProgress" and status.reruns == interception.spec.reruns


def by_watcher_and_finished(interception: Interception) -> tuple[tuple[str, bool]]:
    return ((interception.spec.watcher, is_finished(interception)),)
