"""The nodes that a pod asks for by their labels."""

from minikube_py.api import Selector

from ..framework import Filter, Refusal, Subject

_MISMATCH = Refusal(("node(s) didn't match Pod's node affinity/selector",))


def required(subject: Subject) -> Filter | None:
    if not (selector := Selector.of(subject.pod.spec.node_selector)):
        return None
    return Filter(lambda node: None if selector.matches(node.labels) else _MISMATCH)
