"""Why no node takes a pod: each node's own reason, where that can be told without the scheduler."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.rules.node_affinity import admits
from minikube_py.api.rules.nodes import CORDON, is_served, is_simulated
from minikube_py.api.rules.pods import Amounts, amounts, is_finished, is_tolerated, pod_requests
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.explain.why.facts import Cause, Facts
from minikube_py.explain.why.neighbours import Objection, barring_taints, objections_by_node

_MOST_NAMES = 4
_MOST_GROUPS = 6
_OTHER_RULE = "only the scheduler's message tells why not", "change what that message names"
_AFTERTHOUGHTS = re.compile(r"(?<=\.) (?:not found$|no new claims to deallocate|preemption: )")


async def no_place(pod: Pod, scheduler_says: str, facts: Facts) -> Cause:
    spec, meta, summary = pod.spec, pod.metadata, _AFTERTHOUGHTS.split(scheduler_says)[0]
    rules = spec.tolerations, spec.node_selector, spec.affinity, spec.topology_spread_constraints
    needs = pod_requests(spec), [each.ports for each in spec.containers], list(claim_names(pod))
    alike = encode([summary, meta.namespace, meta.labels, rules, needs])
    return await facts.once(alike, lambda: _no_place(pod, summary, facts))


async def _no_place(pod: Pod, summary: str, facts: Facts) -> Cause:
    used = await facts.once(_used, lambda: _used(facts))
    from_neighbours, nodes_by_reason = await objections_by_node(pod, facts), defaultdict(list)
    remedies: dict[str, None] = {}
    for node in await facts.all(Node):
        name = node.metadata.name
        bar, misfit = next(_bars(pod, node), None), next(_misfits(pod, node, used[name]), None)
        if bar and misfit:  # Lifting the bar would not help.
            reason, remedy = f"{bar[0]}, and {misfit[0].removeprefix('it ')}", misfit[1]
        else:
            reason, remedy = bar or misfit or [*from_neighbours[name], _OTHER_RULE][0]
        nodes_by_reason[reason].append(name)
        remedies[remedy] = None
    groups = sorted(nodes_by_reason.items(), key=lambda group: -len(group[1]))
    details = [_said_of(names, reason) for reason, names in groups[:_MOST_GROUPS]]
    if others := sum(len(names) for _, names in groups[_MOST_GROUPS:]):
        details.append(f"{others} more nodes, for like reasons")
    remedy = ", or ".join([*list(remedies)[:3], "add a node that fits with `mkp node add`"])
    return Cause(f"no node can take it: {summary}", remedy, tuple(details))


def _bars(pod: Pod, node: Node) -> Iterator[Objection]:
    """What keeps the pod off the node, in the order that the scheduler looks."""
    name = node.metadata.name
    if node.spec.unschedulable and not is_tolerated(CORDON, pod.spec.tolerations):
        yield "it is cordoned", f"`mkp node uncordon {name}`"
    if is_simulated(node) and not is_served(node) and any(barring_taints(pod, node)):
        yield "it is stopped", f"`mkp node start {name}`"
    for taint in barring_taints(pod, node):
        spelt = f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
        yield f"it has the taint {spelt}", f"tolerate or remove the taint {taint.key}"


def _misfits(pod: Pod, node: Node, used: Amounts) -> Iterator[Objection]:
    if not admits(pod.spec, node):
        lacking = [
            f"{key}={value}" for key, value in pod.spec.node_selector.items() if node.metadata.labels.get(key) != value
        ]
        reason = f"it lacks the label {', '.join(lacking)}" if lacking else "it does not match the pod's node affinity"
        yield reason, "label a node to match, or change what the pod selects"
    size = amounts(node.status.allocatable)
    if used["pods"] >= size["pods"]:
        yield f"it is full, at {size['pods'] // 1000} pods", "run fewer pods"
    short = {each: need for each, need in pod_requests(pod.spec).items() if need > size[each] - used[each]}
    if short:
        spelt = ", and ".join(
            f"{_amount(max(size[each] - used[each], 0), each)} {each} free of the {_amount(need, each)} needed"
            for each, need in short.items()
        )
        yield f"it has {spelt}", f"ask for less {' and '.join(short)}"


async def _used(facts: Facts) -> dict[str, Amounts]:
    used: dict[str, Amounts] = defaultdict(Counter)
    for pod in await facts.all(Pod):
        if pod.spec.node_name and not is_finished(pod):
            used[pod.spec.node_name] += pod_requests(pod.spec) + Counter(pods=1000)
    return used


def _amount(milli: int, resource: str) -> str:
    return Quantity.from_milli(milli, binary=resource != "cpu")


def _said_of(names: list[str], reason: str) -> str:
    return f"{_some_of(names)}: {reason if len(names) == 1 else re.sub('^it ', 'each ', reason)}"


def _some_of(names: list[str]) -> str:
    if len(names) <= _MOST_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[: _MOST_NAMES - 1])} and {len(names) - _MOST_NAMES + 1} more"
