"""Fits a snapshot's objects to the cluster that they are to join."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from uuid import uuid4

from minikube_py.api.codec import to_dict
from minikube_py.api.conform import conform
from minikube_py.api.fields import Json
from minikube_py.api.nodes import SIMULATED, simulated_node
from minikube_py.api.resources import Resource, group_of
from minikube_py.api.schema import schema_named
from minikube_py.api.times import Time
from minikube_py.api.types.core_v1 import Namespace, Node, Pod, ServiceAccount
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.explain.checks import locate
from minikube_py.explain.manifests import BadManifests, Manifest, Mistake
from minikube_py.explain.snapshot.file import Contents
from minikube_py.explain.snapshot.saving import is_clusters_own
from minikube_py.explain.snapshot.trust import defined_kind, untrusted
from minikube_py.explain.targets import Target, fetch, reference

Located = list[tuple[Target, Manifest]]


@dataclass
class Plan:
    objects: Located = field(default_factory=list)
    left_out: list[tuple[Manifest, str]] = field(default_factory=list)
    kept: list[Target] = field(default_factory=list)  # The cluster has these already.
    stand_ins: list[Target] = field(default_factory=list)  # Needed, and neither in the file nor in the cluster.
    orphans: list[tuple[Target, str]] = field(default_factory=list)  # Each with the owner that is missing.


async def plan_load(client: Client, contents: Contents, now: Time, *, trust: bool) -> Plan:
    """Raises `BadManifests`. It writes nothing, but changes the manifests' bodies."""
    if mistakes := [mistake for each in contents.manifests for mistake in _metadata_mistakes(each)]:
        raise BadManifests(mistakes)
    manifests = [each for each in contents.manifests if not is_clusters_own(each.body)]
    reasons = {} if trust else untrusted(manifests, await fetch(client, Target(RuntimeClass.RESOURCE)))
    plan = Plan(left_out=[(manifests[index], why) for index, why in reasons.items()])
    discovery = await Discovery.load(client)
    located = _located([each for at, each in enumerate(manifests) if at not in reasons], discovery, client.namespace)
    present = await _present(client, discovery, located)

    uids = {uid: uid for uid in present.values()}  # What each UID in the file is in the cluster.
    for target, manifest in located:
        metadata, ours = manifest.body["metadata"], present.get(_identity(target))
        metadata["namespace"] = target.namespace
        uids[metadata["uid"]] = ours or metadata["uid"]
        if ours is None or (ours != metadata["uid"] and contents.saved_at and _comes_with_a_cluster(target)):
            metadata["uid"] = uids[metadata["uid"]]
            plan.objects.append((target, manifest))
        else:
            plan.kept.append(target)
    for target, manifest in plan.objects:
        plan.orphans += ((target, owner) for owner in _relink(manifest.body, uids))
        if target.resource == Node.RESOURCE and contents.saved_at is None:
            manifest.body["metadata"].setdefault("annotations", {})[SIMULATED] = "true"
        if target.resource == Pod.RESOURCE and contents.saved_at is None:
            _name_containers(manifest.body.get("status", {}))
    known = {*present, *(_identity(target) for target, _ in plan.objects)}
    for target, manifest in list(_needed(plan.objects)):
        if _identity(target) not in known:
            known.add(_identity(target))
            plan.stand_ins.append(target)
            plan.objects.append((target, Manifest(_stand_in(target, now), manifest.file, manifest.place)))
    return plan


def _metadata_mistakes(manifest: Manifest) -> Iterator[Mistake]:
    """Those of a custom kind have not been checked yet."""
    metadata, misfits = conform(manifest.body["metadata"], schema_named(ObjectMeta.SCHEMA))
    manifest.body["metadata"] = metadata
    yield from (manifest.mistake(("metadata", *each.path), each.problem) for each in misfits)
    if not misfits and not metadata.get("uid") and not is_clusters_own(manifest.body):
        yield manifest.mistake(("metadata", "uid"), "required; for a manifest that no cluster has held, use mkp apply")


def _located(manifests: Sequence[Manifest], discovery: Discovery, namespace: str) -> Located:
    """Each object once: `kubectl get all,pods` prints some twice."""
    definitions = {kind: each.body["spec"] for each in manifests if (kind := defined_kind(each.body))}
    located, served = [], []
    for each in manifests:
        if spec := definitions.get((group_of(each.api_version), each.kind)):
            namespaced = spec.get("scope") == "Namespaced"
            resource = Resource(each.api_version, each.kind, spec["names"].get("plural", ""), namespaced)
            located.append((Target(resource, (each.namespace or namespace) if namespaced else "", each.name), each))
        else:
            served.append(each)
    by_name: dict[tuple[str, str, str], tuple[Target, Manifest]] = {}
    by_uid: dict[str, Manifest] = {}
    mistakes = []
    for target, each in [*locate(served, discovery, namespace), *located]:
        first = by_name.setdefault(_identity(target), (target, each))[1]
        if first.body["metadata"]["uid"] != (uid := each.body["metadata"]["uid"]):
            mistakes.append(each.mistake(("metadata", "name"), f"the object at line {first.place.line} has it too"))
        elif (holder := by_uid.setdefault(uid, first)) is not first:
            mistakes.append(each.mistake(("metadata", "uid"), f"the object at line {holder.place.line} has it too"))
    if mistakes:
        raise BadManifests(mistakes)
    return list(by_name.values())


def _identity(target: Target) -> tuple[str, str, str]:
    return target.resource.full_name.removesuffix(".events.k8s.io"), target.namespace, target.name


async def _present(client: Client, discovery: Discovery, located: Located) -> dict[tuple[str, str, str], str]:
    """The UIDs of the cluster's objects, of the kinds that the file holds or names as owners."""
    kinds = {("", "Namespace"), ("", "Node")} | {(each.resource.group, each.resource.kind) for each, _ in located}
    for _, manifest in located:
        owners = manifest.body["metadata"].get("ownerReferences", ())
        kinds |= {(group_of(each.get("apiVersion", "")), each.get("kind", "")) for each in owners}
    targets = [Target(each) for each in discovery.preferred("list") if (each.group, each.kind) in kinds]
    answers = await asyncio.gather(*(client.send(each.request("list", view="metadata")) for each in targets))
    return {
        _identity(target.of(obj)): obj["metadata"].get("uid", "")
        for target, answer in zip(targets, answers, strict=True)
        for obj in answer.json()["items"] or ()
    }


def _comes_with_a_cluster(target: Target) -> bool:
    """A fresh cluster has these, so keeping its own would lose the saved labels, taints and pull secrets."""
    if target.resource == Namespace.RESOURCE:
        return target.name in ("default", "kube-system", "kube-public", "kube-node-lease")
    return target.resource == Node.RESOURCE or (target.resource == ServiceAccount.RESOURCE and target.name == "default")


def _relink(obj: Json, uids: dict[str, str]) -> list[str]:
    """Points references at the UIDs that the cluster will have. Missing owners are dropped, and returned."""
    links = [obj.get("involvedObject")] if obj["kind"] == "Event" else []
    if obj["kind"] == "PersistentVolume" and obj["apiVersion"] == "v1":
        links.append(obj.get("spec", {}).get("claimRef"))
    owners = obj["metadata"].pop("ownerReferences", [])
    missing = [f"{each.get('kind')}/{each.get('name')}" for each in owners if each.get("uid") not in uids]
    if owners := [each for each in owners if each.get("uid") in uids]:
        obj["metadata"]["ownerReferences"] = owners
    for link in (*owners, *links):
        if isinstance(link, dict) and isinstance(uid := link.get("uid"), str):
            link["uid"] = uids.get(uid, uid)
    return missing


def _name_containers(status: Json) -> None:
    """The node agent takes up only the runs that have an ID, and other simulators give none."""
    for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        if each.get("state", {}).keys() & {"running", "terminated"}:
            each.setdefault("containerID", f"mkp://{uuid4().hex}")


def _needed(objects: Located) -> Iterator[tuple[Target, Manifest]]:
    """The namespaces and nodes that objects are in, each with an object that needs it."""
    for target, manifest in objects:
        if target.namespace:
            yield Target(Namespace.RESOURCE, name=target.namespace), manifest
        if target.resource == Pod.RESOURCE and (node := manifest.body.get("spec", {}).get("nodeName")):
            yield Target(Node.RESOURCE, name=node), manifest


def _stand_in(target: Target, now: Time) -> Json:
    body: Json
    if target.resource == Node.RESOURCE:
        body = to_dict(simulated_node(target.name, zone="zone-a"))
        body["metadata"]["labels"] = {key: value[:63].rstrip("-.") for key, value in body["metadata"]["labels"].items()}
    else:
        body = {
            "metadata": {"name": target.name},
            "spec": {"finalizers": ["kubernetes"]},
            "status": {"phase": "Active"},
        }
    body["metadata"] |= {"uid": str(uuid4()), "creationTimestamp": now}
    return body | {"apiVersion": "v1", "kind": target.resource.kind}


def shown(target: Target) -> str:
    return reference(target.resource, target.name) + (f" in {target.namespace}" if target.namespace else "")
