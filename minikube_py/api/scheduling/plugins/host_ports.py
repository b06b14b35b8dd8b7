"""Kubernetes' NodePorts plugin: two pods on a node cannot use the same host port."""

from collections.abc import Iterator

from minikube_py.api.scheduling.framework import CycleState, Explanation, Filter, Rejection
from minikube_py.api.scheduling.node_info import NodeInfo

_TAKEN = Rejection(("node(s) didn't have free ports for the requested pod ports",), resolvable=True)


def free(state: CycleState) -> Iterator[Filter]:
    wanted = state.requirements.ports

    def check(node: NodeInfo) -> Rejection | None:
        return _TAKEN if any(port.clashes_with(used) for port in wanted for used in node.ports) else None

    def explain(node: NodeInfo) -> Explanation:
        used = ((port, each.pod) for each in node.pods.values() for port in each.requirements.ports)
        port, holder = next((port, pod) for port, pod in used if any(port.clashes_with(each) for each in wanted))
        return f"its port {port.number} is taken by {state.name_of(holder)}", "drop or change the hostPort"

    if wanted:
        yield Filter(check, explain)
