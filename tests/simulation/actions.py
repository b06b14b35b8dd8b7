"""What users do. They act side by side, and do not try again when they are refused."""

from contextlib import suppress

from minikube_py.actions import nodes
from minikube_py.actions.nodes import drain_node
from minikube_py.api import NotFound, from_dict
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.addons.watchers_v1 import Watcher
from minikube_py.api.types import core_v1 as core
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from tests.simulation import manifests
from tests.simulation.world import NODES
from tests.support.samples import config_map, namespace

_NAMESPACES = ("default", "shop")
_NODE_NAMES = [f"node-{number}" for number in range(1, NODES + 2)]
_WORKLOADS = (Deployment, StatefulSet, DaemonSet, Job, CronJob)
_OTHERS = [kind for kind in manifests.MAKERS if kind not in _WORKLOADS]
_MADE_FOR = {
    Deployment: (ReplicaSet, core.Pod),
    StatefulSet: (core.PersistentVolumeClaim, core.Pod),
    DaemonSet: (core.Pod,),
    Job: (core.Pod,),
    CronJob: (Job,),
    core.Service: (core.Endpoints,),
    Watcher: (core.ConfigMap,),
}


class Users:
    """Those of one seed care for only a few kinds, so that their actions meet."""

    def __init__(self, world):
        self._world = world
        self._client = world.user
        self._record = world.record
        self._random = random = world.random("users")
        self.kinds = random.sample(_WORKLOADS, 2) + random.sample(_OTHERS, 4)
        self.actions = {self.create: 6, self.change: 14, self.delete: 5, self.toggle_namespace: 1}
        if Watcher in self.kinds:
            self.actions[self.edit_settings] = 5
        if random.random() < 0.6:
            self.actions |= {self.toggle_power: 2, self.toggle_drain: 1, self.toggle_node: 1}

    async def move_in(self):
        for name in _NODE_NAMES[:NODES]:
            await self._add_node(name)
        await self._client.create(namespace("shop"))
        for kind, manifest in manifests.FURNITURE:
            await self._client.create(from_dict(kind, manifest))

    async def create(self, kind=None):
        kind = kind or self._random.choice(self.kinds)
        manifest = manifests.MAKERS[kind](self._random)
        if kind.RESOURCE.namespaced:
            manifest["metadata"]["namespace"] = self._random.choice(("default", "shop", "shop", "shop"))
        await self._client.create(from_dict(kind, manifest))

    async def change(self):
        random = self._random
        rollout = {"template": {"spec": {"containers": manifests.containers(random)}}}
        scaling = {"replicas": random.randint(0, 4)}
        choices = {
            Deployment: (rollout, rollout, rollout, rollout, scaling, {"paused": random.random() < 0.4}),
            StatefulSet: (rollout, rollout, scaling),
            DaemonSet: (rollout,),
            Job: ({"suspend": random.random() < 0.5}, {"parallelism": random.randint(1, 3)}),
            CronJob: ({"suspend": random.random() < 0.3},),
            core.Service: ({"type": random.choice(("ClusterIP", "NodePort", "LoadBalancer"))},),
            core.ResourceQuota: ({"hard": manifests.limits(random)},),
        }
        if obj := self._pick(kind for kind in self.kinds if kind in choices):
            await self._patch(obj, random.choice(choices[type(obj)]))

    async def delete(self):
        kinds = [each for kind in self.kinds for each in (kind, *_MADE_FOR.get(kind, ()))]
        if obj := self._pick(kind for kind in kinds if kind is not PodDisruptionBudget):
            propagation = self._random.choice(("Background", "Foreground", "Orphan"))
            grace = self._random.choice((None, None, 0))
            self._world.note(f"user: delete {obj.kind} {obj.key}, {propagation}, grace {grace}")
            self._record.tally[propagation] += 1
            name, home = obj.metadata.name, obj.metadata.namespace
            await self._client.delete(type(obj), name, home, propagation=propagation, grace_seconds=grace)

    async def edit_settings(self):
        home, data = self._random.choice(_NAMESPACES), {"n": str(self._random.getrandbits(16))}
        try:
            await self._client.patch(core.ConfigMap, "settings", {"data": data}, home)
        except NotFound:
            await self._client.create(config_map(data=data, namespace=home))

    async def toggle_namespace(self):
        if self._record.get(core.Namespace, "shop") is None:
            await self._client.create(namespace("shop"))
        elif self._random.random() < 0.4:
            await self._client.delete(core.Namespace, "shop")

    async def toggle_power(self):
        name = self._random.choice(_NODE_NAMES)
        await nodes.start_node(self._client, name) or await nodes.stop_node(self._client, name)

    async def toggle_drain(self):
        if not await nodes.uncordon_node(self._client, name := self._random.choice(_NODE_NAMES)):
            await drain_node(self._client, name, force=True)

    async def toggle_node(self):
        if self._record.get(core.Node, name := self._random.choice(_NODE_NAMES)):
            await nodes.remove_node(self._client, name)
        else:
            await self._add_node(name)

    async def leave(self):
        """Takes back whatever asks for work without end, or forbids work that is asked for."""
        for node in self._record.all(core.Node):
            await nodes.start_node(self._client, node.metadata.name)
            await nodes.uncordon_node(self._client, node.metadata.name)
        for rule in self._record.all(PodBehavior):
            await self._client.delete(PodBehavior, rule.metadata.name, missing_ok=True)
        plenty = {"hard": dict.fromkeys(manifests.limits(self._random), "100")}
        last_words = {CronJob: {"suspend": True}, Job: {"suspend": False}, Deployment: {"paused": False}}
        for kind, spec in (last_words | {core.ResourceQuota: plenty}).items():
            for obj in self._record.all(kind):
                with suppress(NotFound):
                    await self._patch(obj, spec)

    def _pick(self, kinds):
        found = ([each for each in self._record.all(kind) if _is_fair_game(each)] for kind in kinds)
        groups = list(filter(None, found))
        return self._random.choice(self._random.choice(groups)) if groups else None

    async def _patch(self, obj, spec):
        await self._client.patch(type(obj), obj.metadata.name, {"spec": spec}, obj.metadata.namespace)

    async def _add_node(self, name):
        """Small, so that pods have to wait and to preempt."""
        await nodes.add_node(self._client, name, zone=f"zone-{_NODE_NAMES.index(name) % 2}", cpu="2", pods=6)


def _is_fair_game(obj):
    return obj.metadata.namespace in ("", *_NAMESPACES) and obj.metadata.name != "kubernetes" and not obj.is_deleting
