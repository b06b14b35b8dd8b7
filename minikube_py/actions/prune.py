"""Plans `apply --prune`, sparing any object whose deletion would cascade to an object that was not selected."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from minikube_py.actions.apply import applied_fields
from minikube_py.actions.manifests.custom_kinds import DEFINITIONS
from minikube_py.actions.targets import Target
from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of
from minikube_py.api.meta.selectors import Selector
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

_Key = tuple[str, str, str]  # The resource, the namespace and the name.

_IN_EVERY_NAMESPACE = {("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")}
_CONTAINERS = ("namespaces", DEFINITIONS)  # Deleting one deletes its contents, whoever owns them.
_MANUAL_MANAGERS = {"kubectl", "kubectl-create", "kubectl-run", "kubectl-client-side-apply", "helm"}
# What Kubernetes' own controllers make for an owner. Whatever else such an owner has, somebody attached to it.
_BUILT_IN_OWNERS = {"", "apps", "batch"}
_MADE_BY_BUILT_INS = {
    "pods",
    "persistentvolumeclaims",
    "replicasets.apps",
    "controllerrevisions.apps",
    "jobs.batch",
    "endpointslices.discovery.k8s.io",
    "resourceclaims.resource.k8s.io",
}


class Prune(NamedTuple):
    strays: list[Target]  # To delete.
    spared: dict[Target, str]  # With the reason.


async def plan_prune(
    client: Client, discovery: Discovery, selector: str, keep: Collection[Target], namespaces: Iterable[str] = ()
) -> Prune:
    """Finds the strays: objects that mkp once applied, that `selector` matches and that are not in `keep`.

    It looks at cluster-scoped objects, in the namespaces of `keep`, and in `namespaces`.
    """
    in_use = {target.namespace for target in keep if target.namespace}
    kept = {_key(target) for target in keep} | {("namespaces", "", name) for name in in_use}
    kept |= {(DEFINITIONS, "", target.resource.full_name) for target in keep}
    matching, _ = await _list_objects(client, discovery, in_use.union(namespaces), selector)
    strays = [
        target
        for target, obj in matching.items()
        if _key(target) not in kept and applied_fields(obj) and "deletionTimestamp" not in obj["metadata"]
    ]
    if not strays:
        return Prune([], {})
    # What a cluster-scoped object takes with it may be in any namespace, which "" stands for.
    reach = {each.namespace for each in strays} | {each.name for each in strays if _key(each)[0] == "namespaces"}
    objects, hidden = await _list_objects(
        client, discovery, reach, with_nodes=any(_key(s)[0] == "nodes" for s in strays)
    )
    served = {each.full_name for each in discovery.preferred("list", "delete")}
    spared = {
        each: "not all that is in it can be listed" for each in strays if _has_unlistable_contents(each, hidden, served)
    }
    cascade = _Cascade(objects | {each: matching[each] for each in strays}, Selector.parse(selector), set(strays))
    # An object that is spared is one more that the others must not take.
    while losses := cascade.losses([each for each in strays if each not in spared]):
        for stray, lost in losses.items():
            where = f" in the namespace {lost.namespace}" if lost.namespace else ""
            spared[stray] = f"it would take {lost}{where} with it"
    return Prune([each for each in strays if each not in spared], spared)


async def _list_objects(
    client: Client, discovery: Discovery, namespaces: set[str], selector: str = "", *, with_nodes: bool = False
) -> tuple[dict[Target, Json], list[Target]]:
    """The objects in those namespaces and outside any, mostly as metadata, and the lists that were forbidden."""
    whole = {"persistentvolumes", *["pods"] * with_nodes}

    async def listed(collection: Target) -> list[Json] | None:
        view = "" if collection.resource.full_name in whole else "metadata"
        try:
            return list((await client.send(collection.request("list", view=view))).json().get("items") or ())
        except Forbidden:
            return None

    collections = [
        Target(resource, namespace, label_selector=selector)
        for resource in discovery.preferred("list", "delete")
        if resource.full_name != "events.events.k8s.io"  # The core Events, under another name.
        for namespace in (sorted(namespaces) if resource.namespaced else [""])
    ]
    answers = list(zip(collections, await asyncio.gather(*map(listed, collections)), strict=True))
    objects = {collection.of(obj): obj for collection, found in answers for obj in found or ()}
    return objects, [collection for collection, found in answers if found is None]


def _has_unlistable_contents(stray: Target, hidden: list[Target], served: set[str]) -> bool:
    if stray.resource.full_name == DEFINITIONS:
        return stray.name not in served or (stray.name, "", "") in map(_key, hidden)
    return stray.resource.full_name == "namespaces" and any(each.namespace == stray.name for each in hidden)


class _Cascade:
    """Which objects each deletion cascades to. Some belong to the deleted object, as a Deployment's pods do."""

    def __init__(self, objects: dict[Target, Json], selector: Selector, strays: set[Target]) -> None:
        self._objects = {t: obj for t, obj in objects.items() if "deletionTimestamp" not in obj["metadata"]}
        by_uid = {obj["metadata"]["uid"]: _key(target) for target, obj in self._objects.items()}
        self._owners: dict[Target, set[_Key]] = defaultdict(set)
        self._takes: dict[_Key, list[tuple[Target, bool]]] = defaultdict(list)  # And whether it is the holder's own.
        for target, obj in self._objects.items():
            for reference in obj["metadata"].get("ownerReferences") or ():
                if owner := by_uid.get(reference["uid"]):
                    self._owners[target].add(owner)
                    self._takes[owner].append((target, _is_made_for(reference, target, obj)))
            is_chosen = bool(applied_fields(obj)) and selector.matches(obj["metadata"].get("labels") or {})
            for holder, is_own in _holders(target, obj, is_chosen and target not in strays):
                self._takes[holder].append((target, is_own))
        claims = {_key(each): each for each in self._objects if _key(each)[0] == "persistentvolumeclaims"}
        for target, obj in self._objects.items():
            if claim := claims.get(_claim_of(obj)):  # It would lose its data.
                self._takes[_key(target)].append((claim, False))

    def losses(self, strays: list[Target]) -> dict[Target, Target]:
        """Maps each stray to an object that its deletion would wrongly delete too, if there is one."""
        going = {_key(each): each for each in strays}  # Each with the stray that it goes with.
        queue = list(going)
        for holder in queue:
            for target, is_own in self._taken_by(holder, going):
                if is_own:
                    going[_key(target)] = going[holder]
                    queue.append(_key(target))
        return {going[holder]: target for holder in queue for target, _ in self._taken_by(holder, going)}

    def _taken_by(self, holder: _Key, going: dict[_Key, Target]) -> Iterator[tuple[Target, bool]]:
        for target, is_own in self._takes.get(holder, ()):
            owners = self._owners[target]
            has_another_owner = holder in owners and holder[0] not in _CONTAINERS and not owners <= going.keys()
            if _key(target) not in going and not has_another_owner:
                yield target, is_own


def _holders(target: Target, obj: Json, is_chosen: bool) -> Iterator[tuple[_Key, bool]]:
    """The non-owners whose deletion also deletes this object, each with whether the object belongs to it."""
    resource, namespace, name = _key(target)
    annotations, spec = obj["metadata"].get("annotations") or {}, obj.get("spec") or {}
    is_generated = not _is_written_by_hand(obj)
    yield (DEFINITIONS, "", resource), False
    if namespace:
        is_standard = resource == "events" or ((resource, name) in _IN_EVERY_NAMESPACE and is_generated)
        yield ("namespaces", "", namespace), is_standard or is_chosen
    if resource == "endpoints":
        yield ("services", namespace, name), is_generated
    elif resource == "secrets" and (account := annotations.get("kubernetes.io/service-account.name")):
        yield ("serviceaccounts", namespace, account), False
    elif resource == "pods" and (node := spec.get("nodeName")):
        yield ("nodes", "", node), False
    elif resource == "persistentvolumes" and spec.get("persistentVolumeReclaimPolicy") == "Delete":
        is_provisioned = "pv.kubernetes.io/provisioned-by" in annotations and is_generated
        yield _claim_of(obj), is_provisioned


def _claim_of(volume: Json) -> _Key:
    claim = (volume.get("spec") or {}).get("claimRef") or {}
    return "persistentvolumeclaims", claim.get("namespace", ""), claim.get("name", "")


def _is_made_for(owner: Json, target: Target, obj: Json) -> bool:
    """Whether the object is what its owner's controller made, and not something that was attached to the owner."""
    if _is_written_by_hand(obj):
        return False
    if (owner["apiVersion"], owner["kind"]) == ("v1", "Node"):
        return target.namespace == "kube-node-lease" or target.resource.full_name == "csinodes.storage.k8s.io"
    is_usual = group_of(owner["apiVersion"]) not in _BUILT_IN_OWNERS or target.resource.full_name in _MADE_BY_BUILT_INS
    return is_usual and bool(owner.get("controller"))


def _is_written_by_hand(obj: Json) -> bool:
    metadata = obj["metadata"]
    managers = {each.get("manager") for each in metadata.get("managedFields") or () if not each.get("subresource")}
    return bool(
        applied_fields(obj) or managers & _MANUAL_MANAGERS or LAST_APPLIED in (metadata.get("annotations") or ())
    )


def _key(target: Target) -> _Key:
    return target.resource.full_name, target.namespace, target.name
