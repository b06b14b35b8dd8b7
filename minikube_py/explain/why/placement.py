"""Why no node takes a pod: each node's own reason, where that can be told without the scheduler."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from minikube_py.api.codec import encode
from minikube_py.api.placement import admits
from minikube_py.api.pods import Amounts, amounts, is_finished, is_tolerated, pod_requests
from minikube_py.api.quantity import Quantity
from minikube_py.api.types.core_v1 import Node, Pod, Taint
from minikube_py.explain.why.facts import Cause, Facts

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
_MOST_NAMES = 4
_MOST_GROUPS = 6
_OTHER_RULE = "it is ruled out by affinity, spread, host ports or volumes"


async def no_place(pod: Pod, scheduler_says: str, facts: Facts) -> Cause:
    spec = pod.spec
    alike = encode([scheduler_says, pod_requests(spec), spec.tolerations, spec.node_selector, spec.affinity])
    return await facts.once(
        alike, lambda: _no_place(pod, scheduler_says.partition(" preemption: ")[0].removesuffix(" not found"), facts)
    )


async def _no_place(pod: Pod, summary: str, facts: Facts) -> Cause:
    used = await facts.once(_used, lambda: _used(facts))
    nodes_by_reason = defaultdict(list)
    remedies: dict[str, None] = {}
    for node in await facts.all(Node):
        reason, remedy = next(_objections(pod, node, used[node.metadata.name]), (_OTHER_RULE, "loosen that rule"))
        nodes_by_reason[reason].append(node.metadata.name)
        remedies[remedy] = None
    groups = sorted(nodes_by_reason.items(), key=lambda group: -len(group[1]))
    details = [f"{_some_of(names)}: {reason}" for reason, names in groups[:_MOST_GROUPS]]
    if others := sum(len(names) for _, names in groups[_MOST_GROUPS:]):
        details.append(f"{others} more nodes, for like reasons")
    remedy = ", or ".join([*list(remedies)[:3], "add a node that fits with `mkp node add`"])
    return Cause(f"no node can take it: {summary}", remedy, tuple(details))


def _objections(pod: Pod, node: Node, used: Amounts) -> Iterator[tuple[str, str]]:
    """Each with its remedy, in the order that the scheduler looks."""
    name = node.metadata.name
    if node.spec.unschedulable and not is_tolerated(_CORDON, pod.spec.tolerations):
        yield "it is cordoned", f"`mkp node uncordon {name}`"
    for taint in node.spec.taints:
        if taint.effect != "PreferNoSchedule" and not is_tolerated(taint, pod.spec.tolerations):
            spelt = f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
            yield f"it has the taint {spelt}", f"tolerate or remove the taint {taint.key}"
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


def _some_of(names: list[str]) -> str:
    if len(names) <= _MOST_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[: _MOST_NAMES - 1])} and {len(names) - _MOST_NAMES + 1} more"
