"""Why no node takes a pod: runs the scheduler's own filters, and has them explain each node."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress

from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.conform import Path
from minikube_py.api.rules.node_affinity import required_nodes, selector_matcher
from minikube_py.api.rules.pods import amounts, is_finished, pod_requests
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.scheduling import plugins
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.framework import CycleState, Explanation, Filter, Unschedulable
from minikube_py.api.scheduling.node_info import NodeInfo, PodInfo, requirements_of
from minikube_py.api.scheduling.volume_cache import VolumeCache, by_claim_or_class
from minikube_py.api.types.core_v1 import Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.types.storage_v1 import CSIDriver, CSINode, CSIStorageCapacity, StorageClass
from minikube_py.explain.why.absent import is_misspelt
from minikube_py.explain.why.dependencies import path_of
from minikube_py.explain.why.facts import Cause, Facts
from minikube_py.explain.why.platform import provides_label

_TAINT_PLUGINS = (plugins.taints.not_cordoned, plugins.taints.tolerated)
_MAX_NAMES = 4
_MAX_GROUPS = 6
_OTHER_RULE = "see the scheduler's message", "change what that message names"
_USUAL_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_OTHER_NODES = "Simulation cannot know whether the real nodes would; describe them with --on."
_MORE_NODES = "Simulation cannot know the size of the real cluster; give it with --nodes or --on."
# The field of a pod's spec behind a phrase in the scheduler's message.
_FIELDS = {
    "anti-affinity": ("affinity", "podAntiAffinity"),
    "pod affinity": ("affinity", "podAffinity"),
    "topology spread": ("topologySpreadConstraints",),
    "olume": ("volumes",),
}
_MESSAGE_SUFFIXES = re.compile(r"(?<=\.) (?:not found$|no new claims to deallocate|preemption: )")


async def unschedulable_cause(pod: Pod, scheduler_message: str, facts: Facts) -> Cause:
    spec, meta, summary = pod.spec, pod.metadata, _MESSAGE_SUFFIXES.split(scheduler_message)[0]
    rules = spec.tolerations, spec.node_selector, spec.affinity, spec.topology_spread_constraints
    needs = (
        pod_requests(spec),
        [each.ports for each in spec.containers],
        list(claim_names(pod)),
        list(plugins.disks.disks_of(pod)),
    )
    alike = encode([summary, meta.namespace, meta.labels, rules, needs])
    cause = await facts.memoized(alike, lambda: _explain_nodes(pod, summary, facts))
    path, doubt = await _field_and_doubt(pod, summary, facts)
    cause = cause._replace(path=path, of_owner=f"no node can take its pod: {summary}")
    if not doubt:
        return cause
    return cause._replace(problem=f"{cause.problem} {doubt}", of_owner=f"{cause.of_owner} {doubt}", severity="warning")


async def _field_and_doubt(pod: Pod, summary: str, facts: Facts) -> tuple[Path, str]:
    """The field that keeps the pod off the nodes, and why a rehearsal's nodes may not settle the matter."""
    nodes, rehearsal = await facts.all(Node), facts.rehearsal
    are_made_up = rehearsal is not None and not rehearsal.knows_nodes
    if lacking := re.findall(r"Insufficient ([^\s,]+?)[.,](?: |$)", summary):
        device = next((name for name in lacking if name not in _USUAL_RESOURCES), None)
        name = device or lacking[0]
        needed = pod_requests(pod.spec).get(name, 0)
        is_too_large = all(amounts(node.status.allocatable).get(name, 0) < needed for node in nodes)
        greediest = max(
            pod.spec.containers + pod.spec.init_containers, key=lambda it: amounts(it.resources.requests).get(name, 0)
        )
        path = (*path_of(pod, greediest), "resources", "requests", name)
        if device:
            return path, _OTHER_NODES if are_made_up else ""
        return path, _MORE_NODES if rehearsal and not rehearsal.knows_node_count and not is_too_large else ""
    if "Too many pods" in summary:
        return (), _MORE_NODES if rehearsal and not rehearsal.knows_node_count else ""
    if re.search("missing required label|node affinity/selector", summary) and (unmet := [*_unmet_labels(pod, nodes)]):
        path = min(unmet, key=lambda each: each[1])[0]
        return path, _OTHER_NODES if are_made_up and all(is_provided for _, is_provided in unmet) else ""
    if "free ports" in summary:
        host = next(it for it in pod.spec.containers + pod.spec.init_containers if any(p.host_port for p in it.ports))
        at = next(at for at, port in enumerate(host.ports) if port.host_port)
        return (*path_of(pod, host), "ports", at, "hostPort"), ""
    selection = ("nodeSelector",) if pod.spec.node_selector else ("affinity", "nodeAffinity")
    fields = (*_FIELDS.items(), ("node affinity/selector", selection), ("taint", ("tolerations",)))
    return next((("spec", *path) for text, path in fields if text in summary), ()), ""


def _unmet_labels(pod: Pod, nodes: list[Node]) -> Iterator[tuple[Path, bool]]:
    """Each field that asks for a label which no node has, and whether some platform gives its nodes that label."""
    labels = [node.metadata.labels for node in nodes]
    keys = {key for each in labels for key in each}

    def is_provided(key: str, value: str | None = None) -> bool:
        is_typo = key not in keys and any(is_misspelt(key.rpartition("/")[2], it.rpartition("/")[2]) for it in keys)
        return provides_label(key, value) and not is_typo

    for key, value in pod.spec.node_selector.items():
        if all(each.get(key) != value for each in labels):
            yield ("spec", "nodeSelector", key), is_provided(key, value)
    if (required := required_nodes(pod.spec)) and not any(map(selector_matcher(required), nodes)):
        path = ("spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
        terms = [term.match_expressions for term in required.node_selector_terms or ()]
        yield path, any(all(is_provided(it.key, next(iter(it.values), None)) for it in term) for term in terms)
    for at, spread in enumerate(pod.spec.topology_spread_constraints):
        if spread.topology_key not in keys:
            yield ("spec", "topologySpreadConstraints", at, "topologyKey"), is_provided(spread.topology_key)


async def _explain_nodes(pod: Pod, summary: str, facts: Facts) -> Cause:
    taint_filters, other_filters = await _filters(pod, facts)
    nodes_by_reason = defaultdict(list)
    remedies: dict[str, None] = {}
    for name, node in (await _cache(facts)).nodes.items():
        taint, other = _explain(taint_filters, node), _explain(other_filters, node)
        if taint and other:  # Removing the taint or the cordon would not be enough.
            reason, remedy = f"{taint[0]}, and {other[0].removeprefix('it ')}", other[1]
        else:
            reason, remedy = taint or other or _OTHER_RULE
        nodes_by_reason[reason].append(name)
        remedies[remedy] = None
    groups = sorted(nodes_by_reason.items(), key=lambda group: -len(group[1]))
    details = [_group_line(names, reason) for reason, names in groups[:_MAX_GROUPS]]
    if others := sum(len(names) for _, names in groups[_MAX_GROUPS:]):
        details.append(f"{others} more nodes, for similar reasons")
    remedy = ", or ".join([*list(remedies)[:3], "add a node that fits with `mkp node add`"])
    return Cause(f"no node can take it: {summary}", remedy, tuple(details))


def _explain(filters: list[Filter], node: NodeInfo) -> Explanation | None:
    return next((each.explain(node) for each in filters if each.check(node)), None)


async def _filters(pod: Pod, facts: Facts) -> tuple[list[Filter], list[Filter]]:
    """The scheduler's filters for the pod: those about cordons and taints, and the others."""
    cache = await _cache(facts)
    state = CycleState(pod, requirements_of(pod), None, cache.terms_selecting(pod), cache, await _volumes(pod, facts))
    taint_filters: list[Filter] = []
    other_filters: list[Filter] = []
    for plugin in plugins.FILTERS:
        if plugin is plugins.volumes.reachable and not await facts.may_list(PersistentVolume.RESOURCE):
            continue  # Every volume would seem to be missing.
        with suppress(Unschedulable):  # A reason that holds for all nodes is in the scheduler's message already.
            (taint_filters if plugin in _TAINT_PLUGINS else other_filters).extend(plugin(state))
    return taint_filters, other_filters


async def _cache(facts: Facts) -> Cache:
    async def load() -> Cache:
        cache = Cache()
        for node in await facts.all(Node):
            cache.set_node(node)
        for namespace in await facts.all(Namespace):
            cache.set_namespace(namespace.metadata.name, namespace.metadata.labels)
        for pod in await facts.all(Pod):
            if pod.spec.node_name and not is_finished(pod):
                cache.add_pod(PodInfo(pod, pod.spec.node_name, requirements_of(pod)))
        return cache

    return await facts.memoized(Cache, load)


async def _volumes(pod: Pod, facts: Facts) -> VolumeCache:
    async def load() -> VolumeCache:
        # A node's limit counts the claims of other namespaces too, if the user may list them.
        visible = await facts.all(PersistentVolumeClaim) or await facts.all(
            PersistentVolumeClaim, pod.metadata.namespace
        )
        claims = {each.key: each for each in visible}
        volumes = {each.key: each for each in await facts.all(PersistentVolume)}
        classes = {each.key: each for each in await facts.all(StorageClass)}
        index: defaultdict[Hashable, list[PersistentVolume]] = defaultdict(list)
        for volume in volumes.values():
            for key in by_claim_or_class(volume):
                index[key].append(volume)
        csi_nodes = {each.key: each for each in await facts.all(CSINode)}
        drivers = {each.key: each for each in await facts.all(CSIDriver)}
        csi = csi_nodes.get, drivers.get, await facts.all(CSIStorageCapacity)
        return VolumeCache(claims.get, volumes.get, classes.get, index.__getitem__, *csi)

    return await facts.memoized((VolumeCache, pod.metadata.namespace), load)


def _group_line(names: list[str], reason: str) -> str:
    return f"{_abbreviated(names)}: {reason if len(names) == 1 else re.sub('^it ', 'each ', reason)}"


def _abbreviated(names: list[str]) -> str:
    if len(names) <= _MAX_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[: _MAX_NAMES - 1])} and {len(names) - _MAX_NAMES + 1} more"
