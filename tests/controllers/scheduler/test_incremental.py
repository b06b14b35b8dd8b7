"""What the scheduler keeps from pod to pod must equal a judgement made from nothing."""

import math
from collections import Counter
from random import Random

import pytest
from minikube_py.controllers.scheduler.equivalence import EquivalenceCache
from minikube_py.controllers.scheduler.preemption import Candidate, Preemption
from minikube_py.controllers.scheduler.schedule_one import find_node
from minikube_py.controllers.scheduler.state import SchedulerState

from minikube_py.api import Selector, from_dict, to_dict
from minikube_py.api.rules.nodes import HOSTNAME, ZONE
from minikube_py.api.rules.pods import is_tolerated, pod_requests
from minikube_py.api.scheduling.node_info import PodInfo, requirements_of
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.runtime import Manager
from tests.support.scheduling import PREFERRED, REQUIRED, apart, beside, host_port, manifest, rather, spread, term

APPS, KEYS, SPACES = "abc", (HOSTNAME, ZONE), ("one", "two")


def scheduler_parts(manager, random):
    state = SchedulerState(manager, lambda _: None)
    return state.cache, state.nominator, EquivalenceCache(state.cache, state.volumes, random)


def any_node(random, name):
    labels = {HOSTNAME: name, "disk": random.choice("xy")} | (
        {ZONE: random.choice("pqr")} if random.random() < 0.9 else {}
    )
    taints = [{"key": "t", "effect": e} for e in ("NoSchedule", "PreferNoSchedule") if random.random() < 0.15]
    size = {"cpu": random.choice("48"), "memory": "8Gi", "pods": "6"}
    fields = {"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}, "status": {"allocatable": size}}
    return from_dict(Node, fields)


def any_template(random):
    def any_term():
        reach = [{}, {}, {"namespaces": SPACES}, {"namespaceSelector": {"matchLabels": {"team": "x"}}}]
        return term(random.choice(APPS), random.choice(KEYS), **random.choice(reach))

    def any_spread(key):
        policies = {name: random.choice(("Honor", "Ignore")) for name in ("nodeAffinityPolicy", "nodeTaintsPolicy")}
        when = random.choice(("DoNotSchedule", "ScheduleAnyway"))
        return spread(app, key, when, maxSkew=random.randint(1, 2), minDomains=random.choice((1, 1, 3)), **policies)

    app = random.choice(APPS)
    wish = rather(random.choice(("podAffinity", "podAntiAffinity")), any_term(), random.randint(1, 100))
    made = manifest(
        "",
        {"app": app},
        {"cpu": random.choice("12"), "memory": random.choice(("1Gi", "256Mi"))},
        ports=[host_port(80)] * (random.random() < 0.15),
        affinity=random.choice([{}, wish, wish, beside(any_term()), beside(any_term(), any_term()), apart(any_term())]),
        topologySpreadConstraints=[any_spread(key) for key in KEYS if random.random() < 0.35],
        nodeSelector=random.choice([{}, {}, {"disk": "x"}]),
        tolerations=random.choice([[], [{"operator": "Exists"}]]),
    )
    made["metadata"]["namespace"] = random.choice(SPACES)
    return made


def terms(pod, kind, part):
    found = (to_dict(pod.spec.affinity) or {}).get(kind, {}).get(part, [])
    return [(each.get("weight", 1), each.get("podAffinityTerm", each)) for each in found]


class Naive:
    """The rules as Kubernetes documents them, with a walk over everything for each question."""

    def __init__(self, nodes, placed, namespaces, pod):
        self.nodes, self.namespaces, self.pod = nodes, namespaces, pod
        self.placed = [(other, nodes[name]) for other, name in placed if name in nodes]

    def selects(self, owner, rule, pod):
        space = pod.metadata.namespace
        if "namespaceSelector" in rule:
            reaches = Selector.of(from_dict(LabelSelector, rule["namespaceSelector"])).matches(self.namespaces[space])
        else:
            reaches = space in rule.get("namespaces", [owner.metadata.namespace])
        return reaches and rule["labelSelector"]["matchLabels"] == pod.metadata.labels

    def near(self, node, key):
        domain = node.metadata.labels.get(key)
        return [other for other, at in self.placed if domain and at.metadata.labels.get(key) == domain]

    def pulls(self, node, kind, part):
        pod = self.pod
        return sum(
            w * self.selects(pod, t, o) for w, t in terms(pod, kind, part) for o in self.near(node, t["topologyKey"])
        )

    def pulled(self, node, kind, part):
        return sum(
            weight
            for other, _ in self.placed
            for weight, rule in terms(other, kind, part)
            if self.selects(other, rule, self.pod)
            and any(other is each for each in self.near(node, rule["topologyKey"]))
        )

    def untolerated(self, node, effect):
        return sum(t.effect == effect and not is_tolerated(t, self.pod.spec.tolerations) for t in node.spec.taints)

    def is_selected(self, node):
        return self.pod.spec.node_selector.items() <= node.metadata.labels.items()

    def constraints(self, when):
        return [each for each in self.pod.spec.topology_spread_constraints if each.when_unsatisfiable == when]

    def domains(self, rule):
        keys, counts = {each.topology_key for each in self.constraints(rule.when_unsatisfiable)}, Counter()
        for node in self.nodes.values():
            if (
                keys <= node.metadata.labels.keys()
                and (rule.node_affinity_policy == "Ignore" or self.is_selected(node))
                and (rule.node_taints_policy == "Ignore" or not self.untolerated(node, "NoSchedule"))
            ):
                mine = self.pod.metadata.namespace, self.pod.metadata.labels
                here = [(o.metadata.namespace, o.metadata.labels) for o in self.near(node, HOSTNAME)]
                counts[node.metadata.labels[rule.topology_key]] += here.count(mine)
        return counts

    def use(self, node, name):
        used = sum(pod_requests(each.spec)[name] for each in [self.pod, *self.near(node, HOSTNAME)])
        return used, node.status.allocatable[name].milli

    def has_company(self, node):
        rules = [rule for _, rule in terms(self.pod, "podAffinity", REQUIRED)]
        keys = [rule["topologyKey"] for rule in rules]

        def counts(pod):
            return all(self.selects(self.pod, rule, pod) for rule in rules)

        exists = any(counts(other) and key in at.metadata.labels for other, at in self.placed for key in keys)
        is_near = all(any(map(counts, self.near(node, key))) for key in keys)
        return set(keys) <= node.metadata.labels.keys() and (is_near or (not exists and counts(self.pod)))

    def is_even(self, node, rule):
        counts, domain = self.domains(rule), node.metadata.labels.get(rule.topology_key)
        least = min(counts.values()) if len(counts) >= rule.min_domains else 0
        return domain and counts[domain] + 1 - least <= rule.max_skew

    def fits(self, node):
        here = self.near(node, HOSTNAME)
        return (
            self.is_selected(node)
            and not self.untolerated(node, "NoSchedule")
            and not (self.pod.spec.containers[0].ports and any(each.spec.containers[0].ports for each in here))
            and len(here) < 6
            and all(int.__le__(*self.use(node, name)) for name in ("cpu", "memory"))
            and all(self.is_even(node, rule) for rule in self.constraints("DoNotSchedule"))
            and self.has_company(node)
            and not self.pulls(node, "podAntiAffinity", REQUIRED)
            and not self.pulled(node, "podAntiAffinity", REQUIRED)
        )

    def spread_scores(self, fitting):
        rules = self.constraints("ScheduleAnyway")
        nodes = [each for each in fitting if all(rule.topology_key in each.metadata.labels for rule in rules)]
        crowding = Counter()
        for rule in rules:
            domain = {each.metadata.name: each.metadata.labels[rule.topology_key] for each in nodes}
            for name in domain:
                weight = math.log(len(set(domain.values())) + 2)
                crowding[name] += self.domains(rule)[domain[name]] * weight + rule.max_skew - 1
        raw = {name: round(each) for name, each in crowding.items()}
        least, most = min(raw.values(), default=0), max(raw.values(), default=0)
        return Counter({name: 100 * (most + least - each) // most if most else 100 for name, each in raw.items()})

    def best(self):
        fitting = list(filter(self.fits, self.nodes.values()))
        pulls = [
            self.pulled(node, "podAffinity", REQUIRED)
            + sum(
                sign * (self.pulls(node, kind, PREFERRED) + self.pulled(node, kind, PREFERRED))
                for sign, kind in ((1, "podAffinity"), (-1, "podAntiAffinity"))
            )
            for node in fitting
        ]
        evenness, totals = self.spread_scores(fitting), {}
        for node, pull in zip(fitting, pulls, strict=True):
            (cpu, cpus), (memory, memories) = self.use(node, "cpu"), self.use(node, "memory")
            totals[node.metadata.name] = (
                -300 * self.untolerated(node, "PreferNoSchedule")
                + ((cpus - cpu) * 100 // cpus + (memories - memory) * 100 // memories) // 2
                + int((1 - abs(cpu / cpus - memory / memories) / 2) * 100)
                + 2 * evenness[node.metadata.name]
                + 2 * (100 * (pull - min(pulls)) // (max(pulls) - min(pulls) or 1))
            )
        return {name for name, total in totals.items() if total == max(totals.values())}


@pytest.mark.parametrize("seed", range(20))
async def test_every_choice_is_among_the_best_by_a_naive_judgement(server, seed):
    random = Random(seed)
    cache, nominator, equivalence = scheduler_parts(Manager(LocalTransport(server)), random)
    templates = [any_template(random) for _ in range(6)]
    nodes, placed, namespaces = {}, {}, {}

    def set_node(name):
        nodes[name] = any_node(random, name)
        cache.set_node(nodes[name])

    def set_namespace(name):
        namespaces[name] = {"team": random.choice("xy")}
        cache.set_namespace(name, namespaces[name])

    names = [f"node-{number}" for number in range(7)]
    for name in names:
        set_node(name)
    for name in SPACES:
        set_namespace(name)
    for step in range(120):
        roll = random.random()
        if roll < 0.04:
            set_node(random.choice(names))
        elif roll < 0.06 and nodes:
            cache.remove_node(nodes.pop(random.choice(list(nodes))).metadata.name)
        elif roll < 0.08:
            set_namespace(random.choice(SPACES))
        elif roll < 0.35 and placed:
            cache.remove_pod(placed.pop(random.choice(list(placed)))[0].metadata.uid)
        else:
            made = random.choice(templates)
            pod = from_dict(Pod, made | {"metadata": made["metadata"] | {"name": f"p{step}", "uid": str(step)}})
            chosen = find_node(pod, equivalence.class_of(pod, None), nominator, random)
            assert (chosen and chosen.name) in (Naive(nodes, placed.values(), namespaces, pod).best() or {None})
            if chosen:
                placed[str(step)] = pod, chosen.name
                cache.add_pod(PodInfo(pod, chosen.name, requirements_of(pod)))


@pytest.mark.parametrize("seed", range(20))
async def test_candidates_and_rejections_that_are_kept_equal_fresh_ones(server, seed):
    random, manager = Random(seed), Manager(LocalTransport(server), clock=server.clock)
    cache, nominator, equivalence = scheduler_parts(manager, random)
    preemption = Preemption(manager, cache, nominator)
    templates = [any_template(random) for _ in range(6)]
    for priority, made in enumerate(templates):
        made["spec"]["priority"] = priority
        if priority % 2:
            made["spec"] |= {"affinity": None, "topologySpreadConstraints": []}
    for number in range(4):
        cache.set_node(any_node(random, f"node-{number}"))
    nominees = []
    for step in range(120):
        if (roll := random.random()) < 0.15 and cache.pods:
            cache.remove_pod(random.choice(list(cache.pods)))
            continue
        if roll < 0.35 and nominees:
            pod = nominees.pop(random.randrange(len(nominees)))
        else:
            made = random.choice(templates)
            pod = from_dict(Pod, made | {"metadata": made["metadata"] | {"name": f"p{step}", "uid": str(step)}})
        pod_class = equivalence.class_of(pod, None)
        chosen = find_node(pod, pod_class, nominator, random)
        assert chosen in (
            [node for node in cache.nodes.values() if not nominator.check(pod, pod_class.filters, node)] or [None]
        )
        if chosen:
            nominator.drop(pod)
            cache.add_pod(PodInfo(pod, chosen.name, requirements_of(pod)))
            continue
        kept = await preemption.find_candidate(pod, pod_class)
        assert kept == await Preemption(manager, cache, nominator).find_candidate(pod, pod_class)
        nominator.drop(pod)
        if isinstance(kept, Candidate):
            nominator.add(pod, kept.node)
            nominees.append(pod)
