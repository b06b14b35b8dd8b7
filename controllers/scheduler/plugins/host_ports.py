"""A port of a node serves one pod."""

from collections.abc import Iterator

from ..framework import Filter, Refusal, Subject
from ..nodes import ANY_ADDRESS, HostPort, NodeInfo

_TAKEN = Refusal(("node(s) didn't have free ports for the requested pod ports",), curable=True)


def free(subject: Subject) -> Iterator[Filter]:
    wanted = subject.demand.ports

    def objection(node: NodeInfo) -> Refusal | None:
        return _TAKEN if any(_clash(port, used) for port in wanted for used in node.ports) else None

    if wanted:
        yield Filter(objection)


def _clash(one: HostPort, other: HostPort) -> bool:
    addresses = {one.address, other.address}
    is_same_port = (one.number, one.protocol) == (other.number, other.protocol)
    return is_same_port and (len(addresses) == 1 or ANY_ADDRESS in addresses)
