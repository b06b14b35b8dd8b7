"""What the loops of this package share."""

from minikube_py.api import Object, Time
from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE, Interception, SecretKey
from minikube_py.api.objects import find_condition, with_condition
from minikube_py.api.types.core_v1 import Secret
from minikube_py.api.types.meta_v1 import Condition
from minikube_py.client import Client


class Missing(LookupError):
    """Its text names what is not there yet."""


async def secret_value(client: Client, source: SecretKey, usual_key: str = "") -> bytes:
    namespace, key = source.namespace or RUNBOOK_NAMESPACE, source.key or usual_key
    if (secret := await client.find(Secret, source.name, namespace)) is None:
        raise Missing(f"the Secret {namespace}/{source.name} does not exist")
    if key not in secret.data:
        raise Missing(f'the Secret {namespace}/{source.name} has no key "{key}"')
    return secret.data[key]


def with_readiness(
    obj: Object, conditions: tuple[Condition, ...], holds: bool, reason: str, message: str, now: Time
) -> tuple[Condition, ...]:
    old = find_condition(conditions, "Ready")
    new = Condition(
        type="Ready",
        status=str(holds),
        reason=reason,
        message=message,
        observed_generation=obj.metadata.generation,
        last_transition_time=old.last_transition_time if old and old.status == str(holds) else now,
    )
    return with_condition(conditions, new)


def is_finished(interception: Interception) -> bool:
    status = interception.status
    return status.phase != "InProgress" and status.reruns == interception.spec.reruns


def by_watcher_and_end(interception: Interception) -> tuple[tuple[str, bool]]:
    return ((interception.spec.watcher, is_finished(interception)),)
