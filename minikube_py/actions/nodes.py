"""Adds, removes, stops, taints and drains nodes."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.annotations import MIRROR
from minikube_py.api.meta.errors import AlreadyExists, Conflict, Expired, NotFound, TooManyRequests
from minikube_py.api.meta.objects import Object, controller_of, with_metadata
from minikube_py.api.rules.nodes import REMOVED_NODES, STOPPED, is_simulated, simulated_node
from minikube_py.api.rules.pods import is_active
from minikube_py.api.types.core_v1 import ConfigMap, Node, Pod, Taint
from minikube_py.api.types.meta_v1 import DeleteOptions, ObjectMeta, Preconditions
from minikube_py.api.types.policy_v1 import Eviction, PodDisruptionBudget
from minikube_py.client import Client
from minikube_py.runtime import save_changes

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def node_name(text: str) -> str:
    """The name in `node-1`, or in `node/node-1` as kubectl takes it and as mkp prints it."""
    kind, slash, name = text.partition("/")
    return name if slash and name and kind.lower() in ("node", "nodes", "no") else text


async def add_node(client: Client, name: str, **options: Any) -> Node:
    """Creates a node with the options of `simulated_node`. The node agent then reports it Ready."""
    node = await client.create(simulated_node(name, **options))
    with suppress(NotFound):
        await client.patch(ConfigMap, REMOVED_NODES.name, {"data": {name: None}}, REMOVED_NODES.namespace)
    return node


async def remove_node(client: Client, name: str) -> None:
    """Deletes a node, and keeps the node agent from registering it again at its next start."""
    if is_simulated(node := await client.get(Node, name)):
        with suppress(AlreadyExists):
            where = ObjectMeta(name=REMOVED_NODES.name, namespace=REMOVED_NODES.namespace)
            await client.create(ConfigMap(metadata=where))
        await client.patch(ConfigMap, REMOVED_NODES.name, {"data": {name: ""}}, REMOVED_NODES.namespace)
    await client.delete(Node, name, uid=node.metadata.uid)


async def stop_node(client: Client, name: str) -> bool:
    """Simulates a power cut. Returns whether anything changed, as do start, cordon, uncordon and taint."""
    return await _edit(client, name, lambda node: _with_stop_annotation(node, {STOPPED: "true"}))


async def start_node(client: Client, name: str) -> bool:
    return await _edit(client, name, lambda node: _with_stop_annotation(node, {}))


async def cordon_node(client: Client, name: str) -> bool:
    return await _edit(client, name, lambda node: replace(node, spec=replace(node.spec, unschedulable=True)))


async def uncordon_node(client: Client, name: str) -> bool:
    return await _edit(client, name, lambda node: replace(node, spec=replace(node.spec, unschedulable=False)))


async def taint_node(client: Client, name: str, changes: Sequence[str], *, overwrite: bool = False) -> bool:
    """Makes all the changes or none: `key[=value]:effect` adds a taint, and `key[:effect]-` removes one."""

    def tainted(node: Node) -> Node:
        taints = node.spec.taints
        for change in changes:
            taints = _without(taints, change[:-1]) if change.endswith("-") else _with(taints, change, overwrite)
        return replace(node, spec=replace(node.spec, taints=taints))

    return await _edit(client, name, tainted)


async def _edit(client: Client, name: str, change: Callable[[Node], Node]) -> bool:
    while True:
        node = await client.get(Node, name)
        changed = change(node)
        with suppress(Conflict):
            await save_changes(client, node, changed, guarded=True)
            return changed != node


def _with_stop_annotation(node: Node, mark: dict[str, str]) -> Node:
    if not is_simulated(node):
        raise ValueError(f'node "{node.metadata.name}" is not simulated by mkp, so mkp cannot stop or start it')
    others = {key: value for key, value in node.metadata.annotations.items() if key != STOPPED}
    return with_metadata(node, annotations=others | mark)


def _parse(text: str) -> Taint:
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return Taint(key=key, value=value, effect=effect)


def parse_taint(text: str) -> Taint:
    """A taint to be added, which must have a key and an effect."""
    taint = _parse(text)
    if not taint.key or taint.effect not in _EFFECTS:
        raise ValueError(f'invalid taint "{text}": write KEY[=VALUE]:EFFECT, with one of {", ".join(_EFFECTS)}')
    return taint


def _with(taints: tuple[Taint, ...], text: str, overwrite: bool) -> tuple[Taint, ...]:
    new = parse_taint(text)
    old = next((each for each in taints if (each.key, each.effect) == (new.key, new.effect)), None)
    if old is None:
        return (*taints, new)
    if old.value != new.value and not overwrite:
        raise ValueError(f"the node already has {old.key}={old.value}:{old.effect}; --overwrite replaces it")
    return tuple(replace(each, value=new.value) if each is old else each for each in taints)


def _without(taints: tuple[Taint, ...], text: str) -> tuple[Taint, ...]:
    gone = _parse(text)
    kept = tuple(each for each in taints if each.key != gone.key or gone.effect not in ("", each.effect))
    if kept == taints:
        raise ValueError(f'taint "{text}" not found')
    return kept


async def drain_node(
    client: Client,
    name: str,
    *,
    force: bool = False,
    grace_seconds: int | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> None:
    """Like `kubectl drain`: cordons the node, evicts all but DaemonSets' pods, and waits until they are gone.

    It waits for as long as a budget forbids an eviction. Without `force`, it changes nothing if a running pod has
    no controller to replace it.
    """
    await pods_to_evict(client, name, force)
    if await cordon_node(client, name):
        report(f"node/{name} cordoned")
    pods = await pods_to_evict(client, name, force)
    try:
        async with asyncio.TaskGroup() as evictions:
            for pod in pods:
                evictions.create_task(_evict_and_wait(client, pod, grace_seconds, report))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def evict(client: Client, pod: Pod, *, grace_seconds: int | None = None) -> None:
    """Evicts a pod. Raises `TooManyRequests` if its disruption budget forbids that."""
    meta = pod.metadata
    options = DeleteOptions(preconditions=Preconditions(uid=meta.uid), grace_period_seconds=grace_seconds)
    body = encode(Eviction(metadata=ObjectMeta(name=meta.name, namespace=meta.namespace), delete_options=options))
    await client.send(client.request("create", Pod, meta.namespace, name=meta.name, subresource="eviction", body=body))


async def pods_to_evict(client: Client, node: str, force: bool) -> list[Pod]:
    listed = await client.list(Pod, "", field_selector=f"spec.nodeName={node}")
    pods = [pod for pod in listed.items if not _belongs_to_the_node(pod)]
    if not force and (lost := [_display_name(pod) for pod in pods if is_active(pod) and not controller_of(pod)]):
        raise ValueError(f"no controller would replace {', '.join(lost)}; --force evicts such pods all the same")
    return pods


def _belongs_to_the_node(pod: Pod) -> bool:
    owner = controller_of(pod)
    return (owner is not None and owner.kind == "DaemonSet") or MIRROR in pod.metadata.annotations


async def _evict_and_wait(client: Client, pod: Pod, grace_seconds: int | None, report: Callable[[str], None]) -> None:
    with suppress(NotFound, Conflict):  # The pod is gone, and another may have its name.
        await _evict_when_allowed(client, pod, grace_seconds, report)
    namespace, by_name = pod.metadata.namespace, f"metadata.name={pod.metadata.name}"
    while True:
        found = await client.list(Pod, namespace, field_selector=by_name)
        if all(each.metadata.uid != pod.metadata.uid for each in found.items):
            break
        await _next_change(client, Pod, namespace, resource_version=found.resource_version, field_selector=by_name)
    report(f"pod/{_display_name(pod)} evicted")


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
                report(f"pod/{_display_name(pod)} must wait: {reason}")
            last_reason = reason
        await _next_change(client, PodDisruptionBudget, namespace, resource_version=before)


async def _next_change(client: Client, kind: type[Object], namespace: str, **options: str) -> None:
    with suppress(Expired):
        async with aclosing(client.watch(kind, namespace, **options)) as changes:
            await anext(changes, None)


def _display_name(pod: Pod) -> str:
    return f"{pod.metadata.name} (in {pod.metadata.namespace})"
