"""What rules a node out because of other pods or of volumes: host ports, affinity, spread, and where a volume is."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.node_affinity import admits, selects
from minikube_py.api.rules.pods import is_finished, is_sidecar, is_tolerated
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.types import core_v1 as core
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.explain.why.facts import Facts

Objection = tuple[str, str]  # A reason and its remedy.
ByNode = Iterator[tuple[str, Objection]]


async def objections_by_node(pod: Pod, facts: Facts) -> dict[str, list[Objection]]:
    nodes = {each.metadata.name: each for each in await facts.all(Node)}
    placed = [each for each in await facts.all(Pod) if each.spec.node_name in nodes and not is_finished(each)]
    namespaces = {each.metadata.name: each.metadata.labels for each in await facts.all(core.Namespace)}
    around, found = _Surroundings(pod, nodes, placed, namespaces), defaultdict(list)
    claims = [
        each
        for each in await facts.all(core.PersistentVolumeClaim, pod.metadata.namespace)
        if each.metadata.name in claim_names(pod)
    ]
    volumes = {each.metadata.name: each for each in await facts.all(core.PersistentVolume)} if claims else {}
    for rule in (around.ports(), around.volumes(claims, volumes), around.spread(), around.beside(), around.apart()):
        for node, objection in rule:
            found[node].append(objection)
    return found


class _Surroundings:
    def __init__(
        self, pod: Pod, nodes: dict[str, Node], placed: list[Pod], namespaces: dict[str, dict[str, str]]
    ) -> None:
        self._pod = pod
        self._nodes = nodes
        self._placed = placed
        self._namespaces = namespaces

    def ports(self) -> ByNode:
        wanted = list(_host_ports(self._pod))
        for other in self._placed if wanted else ():
            for port in _host_ports(other):
                if any(_clash(port, each) for each in wanted):
                    reason = f"its port {port.host_port} is taken by {self._called(other)}"
                    yield other.spec.node_name, (reason, "drop or change the hostPort")

    def volumes(self, claims: list[core.PersistentVolumeClaim], volumes: dict[str, core.PersistentVolume]) -> ByNode:
        for claim in claims:
            name, volume = claim.metadata.name, volumes.get(claim.spec.volume_name)
            reach = volume.spec.node_affinity.required if volume and volume.spec.node_affinity else None
            users = (
                each
                for each in self._placed
                if each.metadata.namespace == claim.metadata.namespace and name in claim_names(each)
            )
            holder = next(users, None) if "ReadWriteOncePod" in claim.spec.access_modes else None
            for node in self._nodes.values():
                if holder:
                    reason = f'the claim "{name}" is ReadWriteOncePod, and {self._called(holder)} has it'
                    yield node.metadata.name, (reason, "give each pod a claim of its own")
                elif not selects(reach, node):
                    reason = f'the volume of the claim "{name}" cannot be reached from it'
                    yield node.metadata.name, (reason, "make room on a node that the volume's nodeAffinity allows")

    def spread(self) -> ByNode:
        pod = self._pod
        rules = [each for each in pod.spec.topology_spread_constraints if each.when_unsatisfiable == "DoNotSchedule"]
        for rule in rules:
            key, counts = rule.topology_key, self._spread_counts(rule, {each.topology_key for each in rules})
            fewest = min(counts.values()) if len(counts) >= (rule.min_domains or 1) else 0
            itself = Selector.of(rule.label_selector).matches(pod.metadata.labels)
            for name, node in self._nodes.items():
                if key not in node.metadata.labels:
                    yield (
                        name,
                        (f"it lacks the label {key}, by which the pods are spread", f"label the nodes with {key}"),
                    )
                elif (skew := counts[node.metadata.labels[key]] + itself - fewest) > rule.max_skew:
                    reason = f"the skew by {key} would be {skew}, and maxSkew is {rule.max_skew}"
                    yield name, (reason, "loosen the spread constraint")

    def _spread_counts(self, rule: core.TopologySpreadConstraint, keys: set[str]) -> Counter[str]:
        spec, meta = self._pod.spec, self._pod.metadata
        domains = {
            name: node.metadata.labels[rule.topology_key]
            for name, node in self._nodes.items()
            if keys <= node.metadata.labels.keys()
            and (rule.node_affinity_policy == "Ignore" or admits(spec, node))
            and (rule.node_taints_policy != "Honor" or not any(barring_taints(self._pod, node)))
        }
        shared = Selector.of({key: meta.labels[key] for key in rule.match_label_keys if key in meta.labels})
        selector, counts = (
            Selector([*Selector.of(rule.label_selector), *shared]),
            Counter(dict.fromkeys(domains.values(), 0)),
        )
        counts.update(
            domains[each.spec.node_name]
            for each in self._placed
            if each.spec.node_name in domains
            and each.metadata.namespace == meta.namespace
            and not each.is_deleting
            and selector.matches(each.metadata.labels)
        )
        return counts

    def beside(self) -> ByNode:
        pod, terms = self._pod, _required(self._pod, attracts=True)
        friends = [each for each in self._placed if all(self._is_about(term, pod, each) for term in terms)]
        is_first = not friends and all(self._is_about(term, pod, pod) for term in terms)
        for term in terms:
            key, wanted = term.topology_key, Selector.of(term.label_selector)
            near = {self._domain(each.spec.node_name, key) for each in friends}
            for name in self._nodes:
                if (domain := self._domain(name, key)) is None or not (is_first or domain in near):
                    reason = f"the pod's affinity asks for a pod with {wanted} in the same {key}, and there is none"
                    yield name, (reason, f"run a pod with {wanted}")

    def apart(self) -> ByNode:
        pod, ours = self._pod, _required(self._pod, attracts=False)
        first: dict[tuple[str, str | None], Objection] = {}  # For each domain.
        for other in self._placed:
            called = self._called(other)
            feuds = [
                (term, f"the pod's anti-affinity keeps it from {called}")
                for term in ours
                if self._is_about(term, pod, other)
            ]
            feuds += [
                (term, f"the anti-affinity of {called} keeps the pod away")
                for term in _required(other, attracts=False)
                if self._is_about(term, other, pod)
            ]
            for term, reason in feuds:
                domain = term.topology_key, self._domain(other.spec.node_name, term.topology_key)
                first.setdefault(domain, (reason, "make the anti-affinity a preference"))
        for name, node in self._nodes.items():
            yield from ((name, first[label]) for label in node.metadata.labels.items() if label in first)

    def _is_about(self, term: core.PodAffinityTerm, holder: Pod, other: Pod) -> bool:
        namespace = other.metadata.namespace
        if term.namespace_selector is None:
            is_in_reach = namespace in (term.namespaces or (holder.metadata.namespace,))
        else:
            labels = self._namespaces.get(namespace, {})
            is_in_reach = namespace in term.namespaces or Selector.of(term.namespace_selector).matches(labels)
        return is_in_reach and Selector.of(term.label_selector).matches(other.metadata.labels)

    def _domain(self, node: str, key: str) -> str | None:
        return self._nodes[node].metadata.labels.get(key)

    def _called(self, other: Pod) -> str:
        meta = other.metadata
        return f"pod/{meta.name}" + f' in "{meta.namespace}"' * (meta.namespace != self._pod.metadata.namespace)


def barring_taints(pod: Pod, node: Node) -> Iterator[core.Taint]:
    hard = (each for each in node.spec.taints if each.effect != "PreferNoSchedule")
    return (each for each in hard if not is_tolerated(each, pod.spec.tolerations))


def _required(pod: Pod, *, attracts: bool) -> tuple[core.PodAffinityTerm, ...]:
    affinity = pod.spec.affinity or core.Affinity()
    rules = affinity.pod_affinity if attracts else affinity.pod_anti_affinity
    return rules.required_during_scheduling_ignored_during_execution if rules else ()


def _host_ports(pod: Pod) -> Iterator[core.ContainerPort]:
    containers = (*filter(is_sidecar, pod.spec.init_containers), *pod.spec.containers)
    return (port for each in containers for port in each.ports if port.host_port)


def _clash(one: core.ContainerPort, other: core.ContainerPort) -> bool:
    addresses = {one.host_ip, other.host_ip} - {"", "0.0.0.0"}
    return (one.host_port, one.protocol) == (other.host_port, other.protocol) and len(addresses) < 2
