"""Adds and removes the stand-ins that test suites expect of a kind cluster.

They are ordinary stored objects that no loop maintains. So a restart and a snapshot keep them, and a user's edits.
"""

import asyncio
from contextlib import suppress

from minikube_py.actions.delete import PendingDeletions, delete_all
from minikube_py.actions.rollout import Rollouts
from minikube_py.actions.system_pods import objects
from minikube_py.actions.system_pods.objects import NAMESPACE, STAND_IN
from minikube_py.actions.targets import Target, fetch
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import AlreadyExists, Invalid, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.addresses import SERVICE_RANGE
from minikube_py.api.rules.nodes import is_simulated
from minikube_py.api.rules.volumes import DEFAULT_CLASS_MARKS
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Node, Pod, Service, ServiceAccount
from minikube_py.api.types.meta_v1 import DeleteOptions
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.client import Client

_RESOURCES = {
    each.RESOURCE.kind: each.RESOURCE
    for each in (Deployment, DaemonSet, Pod, Service, ConfigMap, ServiceAccount, StorageClass)
}
_WAIT_SECONDS = 30


async def add_system_pods(client: Client) -> None:
    """Creates those that are missing. An object that has the name of one, and a default class, stay as they are."""
    try:
        await _create(client, objects.dns_service(str(SERVICE_RANGE[10])))
    except Invalid:  # The usual address is taken, perhaps by this very Service.
        await _create(client, objects.dns_service(""))
    classes = (await client.list(StorageClass)).items
    if not any(each.metadata.annotations.get(mark) == "true" for each in classes for mark in DEFAULT_CLASS_MARKS):
        await _create(client, objects.storage_class())
    for each in objects.addons():
        await _create(client, each)
    if node := await _control_plane_node(client):
        for each in objects.control_plane(node):
            await _create(client, each)


async def add_and_wait(client: Client) -> list[str]:
    """Also waits until their pods are ready, and returns those that are not."""
    await add_system_pods(client)
    rollouts = Rollouts(await _stand_ins(client))
    if await _control_plane_node(client):
        with suppress(TimeoutError):
            await asyncio.wait_for(rollouts.wait(client), _WAIT_SECONDS)
    return [str(target) for target in rollouts.unfinished()]


async def remove_and_wait(client: Client) -> list[str]:
    """Deletes every stand-in, and returns those that have not gone."""
    found = [target for target, obj in await _stand_ins(client) if not obj["metadata"].get("ownerReferences")]
    deletions = await delete_all(client, found, DeleteOptions(propagation_policy="Foreground"))
    for each in deletions:
        if each.error and not isinstance(each.error, NotFound):
            raise each.error
    pending = PendingDeletions(deletions)
    with suppress(TimeoutError):
        await asyncio.wait_for(pending.wait(client), _WAIT_SECONDS)
    return [str(target) for target, _ in pending.remaining()]


async def _create(client: Client, obj: Json) -> None:
    with suppress(AlreadyExists):
        await client.send(Target(_RESOURCES[obj["kind"]], NAMESPACE).request("create", body=encode(obj)))


async def _stand_ins(client: Client) -> list[tuple[Target, Json]]:
    kinds = [Target(resource, NAMESPACE, label_selector=STAND_IN) for resource in _RESOURCES.values()]
    return [(kind.of(obj), obj) for kind in kinds for obj in await fetch(client, kind)]


async def _control_plane_node(client: Client) -> str:
    """The node that has the control plane's pods, or else the first simulated one. Without any, ""."""
    if pods := (await client.list(Pod, NAMESPACE, label_selector=f"{STAND_IN},tier=control-plane")).items:
        return pods[0].spec.node_name
    return next((node.metadata.name for node in (await client.list(Node)).items if is_simulated(node)), "")
