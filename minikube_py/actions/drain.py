"""Emptying a node through evictions, so that disruption budgets hold."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

from minikube_py.actions.nodes import cordon_node
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.annotations import MIRROR
from minikube_py.api.meta.errors import Conflict, Expired, NotFound, TooManyRequests
from minikube_py.api.meta.objects import Object, controller_of
from minikube_py.api.rules.pods import is_active
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.meta_v1 import DeleteOptions, ObjectMeta, Preconditions
from minikube_py.api.types.policy_v1 import Eviction, PodDisruptionBudget
from minikube_py.client import Client


async def drain_node(
    client: Client,
    name: str,
    *,
    force: bool = False,
    grace_seconds: int | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> None:
    """Cordons the node, and returns when its pods are gone, but for those of DaemonSets.

    It waits for as long as a budget forbids an eviction. Without `force`, it changes nothing if a running pod has
    no controller to replace it.
    """
    await _pods_to_evict(client, name, force)
    if await cordon_node(client, name):
        report(f"node/{name} cordoned")
    pods = await _pods_to_evict(client, name, force)
    try:
        async with asyncio.TaskGroup() as evictions:
            for pod in pods:
                evictions.create_task(_see_off(client, pod, grace_seconds, report))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def evict(client: Client, pod: Pod, *, grace_seconds: int | None = None) -> None:
    """Raises `TooManyRequests` if the pod's budget has no room."""
    meta = pod.metadata
    options = DeleteOptions(preconditions=Preconditions(uid=meta.uid), grace_period_seconds=grace_seconds)
    body = encode(Eviction(metadata=ObjectMeta(name=meta.name, namespace=meta.namespace), delete_options=options))
    await client.send(client.request("create", Pod, meta.namespace, name=meta.name, subresource="eviction", body=body))


async def _pods_to_evict(client: Client, node: str, force: bool) -> list[Pod]:
    listed = await client.list(Pod, "", field_selector=f"spec.nodeName={node}")
    pods = [pod for pod in listed.items if not _belongs_to_the_node(pod)]
    if not force and (lost := [_title(pod) for pod in pods if is_active(pod) and not controller_of(pod)]):
        raise ValueError(f"no controller would replace {', '.join(lost)}; --force evicts such pods all the same")
    return pods


def _belongs_to_the_node(pod: Pod) -> bool:
    owner = controller_of(pod)
    return (owner is not None and owner.kind == "DaemonSet") or MIRROR in pod.metadata.annotations


async def _see_off(client: Client, pod: Pod, grace_seconds: int | None, report: Callable[[str], None]) -> None:
    with suppress(NotFound, Conflict):  # It has gone already, and another may have its name.
        await _evict_when_allowed(client, pod, grace_seconds, report)
    namespace, by_name = pod.metadata.namespace, f"metadata.name={pod.metadata.name}"
    while True:
        found = await client.list(Pod, namespace, field_selector=by_name)
        if all(each.metadata.uid != pod.metadata.uid for each in found.items):
            break
        await _next_change(client, Pod, namespace, resource_version=found.resource_version, field_selector=by_name)
    report(f"pod/{_title(pod)} evicted")


async def _evict_when_allowed(
    client: Client, pod: Pod, grace_seconds: int | None, report: Callable[[str], None]
) -> None:
    namespace, last_reason = pod.metadata.namespace, ""
    while True:
        before = (await client.list(PodDisruptionBudget, namespace)).resource_version
        try:
            return await evict(client, pod, grace_seconds=grace_seconds)
        except TooManyRequests as refusal:
            if not refusal.causes:
                raise
            if (reason := refusal.causes[0].message) != last_reason:
                report(f"pod/{_title(pod)} must wait: {reason}")
            last_reason = reason
        await _next_change(client, PodDisruptionBudget, namespace, resource_version=before)


async def _next_change(client: Client, kind: type[Object], namespace: str, **options: str) -> None:
    with suppress(Expired):
        async with aclosing(client.watch(kind, namespace, **options)) as changes:
            await anext(changes, None)


def _title(pod: Pod) -> str:
    return f"{pod.metadata.name} (in {pod.metadata.namespace})"
