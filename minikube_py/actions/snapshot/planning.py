"""Fits a snapshot's objects to the cluster that loads them. Only each object's name and UID stay in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from minikube_py.actions.manifests.checks import locate
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake
from minikube_py.actions.snapshot.builtin import comes_with_a_cluster, is_clusters_own, is_default
from minikube_py.actions.snapshot.file import Contents
from minikube_py.actions.snapshot.saving import pages, stored_objects
from minikube_py.actions.snapshot.spool import Spool
from minikube_py.actions.snapshot.trust import TrustCheck, defined_kind
from minikube_py.actions.targets import Target, fetch, reference
from minikube_py.api.addons.watchers_v1 import WATCHER_LABEL
from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.encoding.yaml import Position
from minikube_py.api.meta.annotations import ACCOUNT_UID
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource, group_of
from minikube_py.api.meta.times import Time
from minikube_py.api.rules.nodes import SIMULATED, simulated_node
from minikube_py.api.rules.secrets import TOKEN_TYPE
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.core_v1 import Namespace, Node, Pod
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

_Identity = tuple[str, str, str]
_MOST_MISTAKES = 100
# Where a resource refers to another object by UID, apart from its owners: the path of an object, and the key in it.
_UID_FIELDS = {
    "cronjobs.batch": [("status.active", "uid")],
    "endpoints": [("subsets.addresses.targetRef", "uid"), ("subsets.notReadyAddresses.targetRef", "uid")],
    "endpointslices.discovery.k8s.io": [("endpoints.targetRef", "uid")],
    "events": [("involvedObject", "uid"), ("related", "uid")],
    "events.events.k8s.io": [("regarding", "uid"), ("related", "uid")],
    "interceptions.mkp.local": [("metadata.labels", WATCHER_LABEL)],
    "persistentvolumes": [("spec.claimRef", "uid")],
    "pods": [("metadata.labels", "controller-uid"), ("metadata.labels", "batch.kubernetes.io/controller-uid")],
    "secrets": [("metadata.annotations", ACCOUNT_UID)],
    "serviceaccounts": [("secrets", "uid")],
}


@dataclass
class ObjectsToLoad:
    """The objects to send."""

    is_as_saved: bool
    targets: list[Target] = field(default_factory=list)
    manifests: Spool = field(default_factory=Spool)

    def add(self, target: Target, manifest: Manifest) -> None:
        self.targets.append(target)
        self.manifests.append(manifest)


@dataclass
class Plan:
    objects: ObjectsToLoad
    left_out: list[Mistake] = field(default_factory=list)
    kept: list[Target] = field(default_factory=list)  # The cluster has these already.
    placeholders: list[Target] = field(default_factory=list)  # Needed, and neither in the file nor in the cluster.
    orphans: list[tuple[Target, str]] = field(default_factory=list)  # Each with the owner that is missing.


class _Found(NamedTuple):
    target: Target
    uid: str
    position: int  # In the file.


class _Existing(NamedTuple):
    uid: str
    is_replaceable: bool  # By the saved object.


async def plan_load(client: Client, contents: Contents, now: Time, *, trust: bool) -> Plan:
    """Decides what to load, keep, add and leave out, without writing anything. Raises `BadManifests`."""
    is_saved = contents.saved_at is not None
    plan = Plan(ObjectsToLoad(is_saved and not contents.is_edited))
    discovery = await Discovery.load(client)
    index = _FileIndex(discovery, client.namespace)
    async for definition in pages(client, Target(CustomResourceDefinition.RESOURCE)):
        index.define(definition)
    trust_check = TrustCheck(await fetch(client, Target(RuntimeClass.RESOURCE)))
    for _, manifest in _loadable(contents):
        index.define(manifest.body)
        trust_check.learn(manifest)
    for position, manifest in _loadable(contents):
        if not trust and (why := trust_check.reason(manifest)):
            plan.left_out.append(manifest.mistake((), why))
        else:
            index.add(position, manifest, contents.manifests)
    index.raise_any()
    present = await _present(client, index)

    uids = {each.uid: each.uid for each in present.values()}  # What each UID in the file is in the cluster.
    uids |= {each.uid: present[name].uid if name in present else each.uid for name, each in index.found.items()}
    needed: dict[Target, Manifest] = {}
    for name, (target, uid, position) in index.found.items():
        if (ours := present.get(name)) and not (is_saved and ours.is_replaceable and ours.uid != uid):
            plan.kept.append(target)
            continue
        manifest = contents.manifests[position]
        manifest.body["metadata"] |= {"namespace": target.namespace, "uid": uids[uid]}
        plan.orphans += ((target, owner) for owner in _relink(manifest.body, target, uids))
        if target.resource == Node.RESOURCE and not is_saved:
            manifest.body["metadata"].setdefault("annotations", {})[SIMULATED] = "true"
        if target.resource == Pod.RESOURCE and not is_saved:
            _name_containers(manifest.body.get("status", {}))
        plan.objects.add(target, manifest)
        for prerequisite in _prerequisites(target, manifest):
            wanted = _identity(prerequisite)
            if prerequisite not in needed and wanted not in present and wanted not in index.found:
                place = Position(manifest.place.line, {})
                needed[prerequisite] = Manifest(_placeholder(prerequisite, now), manifest.file, place)
    for target, manifest in needed.items():
        plan.placeholders.append(target)
        plan.objects.add(target, manifest)
    return plan


def _loadable(contents: Contents) -> Iterator[tuple[int, Manifest]]:
    """The file's objects, without those that describe their source cluster or are another Kubernetes' defaults."""
    for position, each in enumerate(contents.manifests):
        if not (is_clusters_own(each.body) or (contents.saved_at is None and is_default(each.body))):
            yield position, each


class _FileIndex:
    """The target and UID of each object in the file, once each: `kubectl get all,pods` prints some twice."""

    def __init__(self, discovery: Discovery, namespace: str) -> None:
        self.discovery = discovery
        self.found: dict[_Identity, _Found] = {}
        self.kinds = {("", "Namespace"), ("", "Node")}  # That the file holds, or names as owners.
        self.defined: dict[tuple[str, str], Resource] = {}  # By group and kind, since a version need not be served.
        self._namespace = namespace
        self._served: dict[tuple[str, str], Resource] = {}  # By apiVersion and kind.
        self._by_uid: dict[str, _Found] = {}
        self._mistakes: list[Mistake] = []

    def define(self, obj: Json) -> None:
        if named := defined_kind(obj):
            spec = obj["spec"]
            is_refused = (obj.get("status", {}).get("acceptedNames") or spec["names"]).get("kind") != named[1]
            if not (is_refused and named in self.defined):
                plural, namespaced = spec["names"].get("plural", ""), spec.get("scope") == "Namespaced"
                self.defined[named] = Resource(f"{named[0]}/v1", named[1], plural, namespaced)

    def add(self, position: int, manifest: Manifest, file: Spool) -> None:
        try:
            target = self._target(manifest)
        except BadManifests as error:
            self._note(error.mistakes)
            return
        metadata = manifest.body["metadata"]
        if not metadata.get("uid"):
            problem = "required; for a manifest that no cluster has held, use mkp apply"
            self._note([manifest.mistake(("metadata", "uid"), problem)])
            return
        first = self.found.setdefault(_identity(target), _Found(target, metadata["uid"], position))
        holder = self._by_uid.setdefault(first.uid, first)
        if first.uid != metadata["uid"] or holder is not first:
            shared, other = ("name", first) if first.uid != metadata["uid"] else ("uid", holder)
            problem = f"the object at line {file[other.position].place.line} has it too"
            self._note([manifest.mistake(("metadata", shared), problem)])
        self.kinds.add((target.resource.group, target.resource.kind))
        owners = metadata.get("ownerReferences", ())
        self.kinds.update((group_of(each.get("apiVersion", "")), each.get("kind", "")) for each in owners)

    def raise_any(self) -> None:
        if self._mistakes:
            raise BadManifests(self._mistakes)

    def _target(self, manifest: Manifest) -> Target:
        named = manifest.api_version, manifest.kind
        resource = self._served.get(named) or self.defined.get((group_of(manifest.api_version), manifest.kind))
        if resource is None:
            [(target, _)] = locate([manifest], self.discovery, self._namespace)
            resource = self._served[named] = target.resource
        return Target(resource, (manifest.namespace or self._namespace) if resource.namespaced else "", manifest.name)

    def _note(self, mistakes: Iterable[Mistake]) -> None:
        self._mistakes += mistakes
        if len(self._mistakes) >= _MOST_MISTAKES:
            self.raise_any()


def _identity(target: Target) -> _Identity:
    return target.resource.full_name.removesuffix(".events.k8s.io"), target.namespace, target.name


async def _present(client: Client, index: _FileIndex) -> dict[_Identity, _Existing]:
    """The cluster's objects, of the kinds that matter. Custom ones are read as stored, which needs no webhook."""
    builtin = {(each.group, each.kind): each for each in index.discovery.preferred("list")}
    present = {}
    for named, resource in (builtin | index.defined).items():
        if named in index.kinds:
            target, type_ = Target(resource), {"apiVersion": resource.api_version, "kind": resource.kind}
            is_custom = named in index.defined
            async for obj in stored_objects(client, resource) if is_custom else pages(client, target, view="metadata"):
                is_replaceable = comes_with_a_cluster(obj | type_)
                present[_identity(target.of(obj))] = _Existing(obj["metadata"].get("uid", ""), is_replaceable)
    return present


def _relink(obj: Json, target: Target, uids: dict[str, str]) -> list[str]:
    """Points references at the UIDs that the cluster will have. Missing owners are dropped, and returned."""
    owners = obj["metadata"].pop("ownerReferences", [])
    missing = [f"{each.get('kind')}/{each.get('name')}" for each in owners if each.get("uid") not in uids]
    if owners := [each for each in owners if each.get("uid") in uids]:
        obj["metadata"]["ownerReferences"] = owners
    for path, key in (("metadata.ownerReferences", "uid"), *_UID_FIELDS.get(target.resource.full_name, ())):
        for holder in _at(obj, path.split(".")):
            if isinstance(uid := holder.get(key), str) and uids.get(uid, uid) != uid:
                holder[key] = uids[uid]
                if key == ACCOUNT_UID and obj.get("type") == TOKEN_TYPE and not obj.get("immutable"):
                    obj.get("data", {}).pop("token", None)  # It names the old UID. The controller issues a new one.
    return missing


def _at(value: object, path: list[str]) -> Iterator[Json]:
    """The objects at a path of field names, through any lists on the way."""
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict):
            yield from _at(each.get(path[0]), path[1:]) if path else [each]


def _name_containers(status: Json) -> None:
    """Gives containers an ID. The node agent resumes only containers with one, and other simulators set none."""
    for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        if each.get("state", {}).keys() & {"running", "terminated"}:
            each.setdefault("containerID", f"mkp://{uuid4().hex}")


def _prerequisites(target: Target, manifest: Manifest) -> Iterator[Target]:
    """The namespace and the node that an object is in."""
    if target.namespace:
        yield Target(Namespace.RESOURCE, name=target.namespace)
    if target.resource == Pod.RESOURCE and (node := manifest.body.get("spec", {}).get("nodeName")):
        yield Target(Node.RESOURCE, name=node)


def _placeholder(target: Target, now: Time) -> Json:
    body: Json
    if target.resource == Node.RESOURCE:
        body = to_dict(simulated_node(target.name))
        body["metadata"]["labels"] = {key: value[:63].rstrip("-.") for key, value in body["metadata"]["labels"].items()}
    else:
        body = {
            "metadata": {"name": target.name},
            "spec": {"finalizers": ["kubernetes"]},
            "status": {"phase": "Active"},
        }
    body["metadata"] |= {"uid": str(uuid4()), "creationTimestamp": str(now)}
    return body | {"apiVersion": "v1", "kind": target.resource.kind}


def shown(target: Target) -> str:
    return reference(target.resource, target.name) + (f" in {target.namespace}" if target.namespace else "")
