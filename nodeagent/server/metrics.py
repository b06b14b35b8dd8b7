"""Serves pod and node metrics from the PodBehaviors' `usage`, in place of the kubelet's resource metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator

from minikube_py.api import ObjectMeta, Quantity, Selector
from minikube_py.api.addons.metrics_v1beta1 import ContainerMetrics, NodeMetrics, PodMetrics
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.kubelet import MetricsRequest
from minikube_py.api.meta.objects import Object
from minikube_py.api.rules.pod_behaviors import effective_rule
from minikube_py.api.rules.pods import Amounts, amounts
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Clock
from minikube_py.runtime.index import by_node
from minikube_py.runtime.labels import by_label, selected

from ..behaviors import Behaviors
from ..cri import ContainerRun, containers_of
from ..nodes import NodeManager
from ..pod.workers import PodWorkers


class MetricsReading:
    """One reading of usage. It counts the containers that share each `totalUsage` only once."""

    def __init__(self, workers: PodWorkers, node_manager: NodeManager, behaviors: Behaviors, clock: Clock) -> None:
        self._workers = workers
        self._node_manager = node_manager
        self._rules = [
            rule for rule in behaviors.rules.values() if (rule.spec.usage, rule.spec.total_usage) != (None, None)
        ]
        self._now = clock.timestamp()
        self._sharers: dict[str, int] = {}

    def read(self, request: MetricsRequest) -> list[PodMetrics] | list[NodeMetrics]:
        selector = Selector.parse(request.label_selector)
        if request.of_nodes:
            nodes = (node for node in self._node_manager.nodes if self._node_manager.served(node.metadata.name))
            return [self._of_node(node) for node in nodes if selector.matches(node.metadata.labels)]
        pods = self._pods_in(request.namespace, selector)
        return [measured for pod in pods if (measured := self._of_pod(pod)).containers]

    def _of_pod(self, pod: Pod) -> PodMetrics:
        containers = tuple(ContainerMetrics(name=name, usage=_quantities(used)) for name, used in self._used(pod))
        return PodMetrics(metadata=self._metadata(pod), timestamp=self._now, containers=containers)

    def _of_node(self, node: Object) -> NodeMetrics:
        pods = self._workers.pods.index(by_node)[node.metadata.name]
        total: Amounts = sum((used for pod in pods for _, used in self._used(pod)), Counter())
        return NodeMetrics(metadata=self._metadata(node), timestamp=self._now, usage=_quantities(total))

    def _used(self, pod: Pod) -> Iterator[tuple[str, Amounts]]:
        for name, run, rule in self._running(pod):
            if rule and rule.spec.total_usage and run.is_ready:
                count = self._sharers_of(rule)
                yield name, Counter({each: milli // count for each, milli in amounts(rule.spec.total_usage).items()})
            else:
                yield name, amounts((rule and rule.spec.usage) or {})

    def _running(self, pod: Pod) -> Iterator[tuple[str, ContainerRun, PodBehavior | None]]:
        record = self._workers.records.get(pod.metadata.uid)
        if record is None or not self._node_manager.served(pod.spec.node_name):
            return
        for container, _ in containers_of(pod):
            if (entry := record.containers.get(container.name)) and entry.run and entry.run.is_running:
                yield container.name, entry.run, effective_rule(self._rules, pod, container, "usage", "total_usage")

    def _sharers_of(self, rule: PodBehavior) -> int:
        """The number of ready containers that share the rule's `totalUsage`."""
        if (name := rule.metadata.name) not in self._sharers:
            pods = self._pods_in(rule.spec.match.namespace if rule.spec.match else "", Selector())
            self._sharers[name] = sum(
                won is rule and run.is_ready for pod in pods for _, run, won in self._running(pod)
            )
        return self._sharers[name]

    def _pods_in(self, namespace: str, selector: Selector) -> Iterable[Pod]:
        if namespace:
            return selected(self._workers.pods.index(by_label), namespace, selector)
        return (pod for pod in self._workers.pods if selector.matches(pod.metadata.labels))

    def _metadata(self, obj: Object) -> ObjectMeta:
        meta = obj.metadata
        return ObjectMeta(name=meta.name, namespace=meta.namespace, labels=meta.labels, creation_timestamp=self._now)


def _quantities(used: Amounts) -> dict[str, Quantity]:
    whole_bytes = used["memory"] // 1000 * 1000
    return {"cpu": Quantity.from_milli(used["cpu"]), "memory": Quantity.from_milli(whole_bytes, binary=True)}
