"""Reconciles a DaemonSet: reads the nodes and its pods, carries out one plan, and writes the status."""

from collections.abc import Iterable, Sequence

from minikube_py.api import Key, replace, with_metadata
from minikube_py.api.types.apps_v1 import ControllerRevision, DaemonSet
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager, save_changes

from ..shared.availability import Availability
from ..shared.base import Loop, off_loop, together, unless_namespace_terminating
from ..shared.controller_ref import ControllerRefManager
from ..shared.history import REVISION_LABEL, History, revision_of, template_hash
from ..shared.pod_control import MOST_AT_ONCE, PodControl
from . import placement
from .plan import DaemonSetPlan, Planner

FIRST_BACKOFF_SECONDS = 1.0
LONGEST_BACKOFF_SECONDS = 900.0
_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class NodeCache:
    """For one generation of a DaemonSet: which nodes suit it, and each node's backoff after failed pods."""

    def __init__(self, ds: DaemonSet, nodes: Iterable[Node]) -> None:
        self.version = ds.metadata.uid, ds.metadata.generation
        self.spec = placement.with_tolerations(ds.spec.template.spec)
        self.fits = {node.metadata.name: placement.fit(self.spec, node) for node in nodes}
        self._failures: dict[str, tuple[float, float]] = {}  # When a failed pod was last deleted, and the pause since.

    def update(self, name: str, node: Node | None) -> bool:
        """Records a changed or deleted node, and returns whether that matters to the DaemonSet."""
        if node is None:
            self._failures.pop(name, None)
            return self.fits.pop(name, None) is not None
        before, self.fits[name] = self.fits.get(name), placement.fit(self.spec, node)
        return before is not self.fits[name]

    def back_off(self, node: str, now: float) -> float:
        """The seconds until the node's failed pod may be replaced. If none are left, the next pause is doubled."""
        last, pause = self._failures.get(node, (now, 0))
        if now < last + pause:
            return last + pause - now
        is_fresh_start = not pause or now - last > 2 * LONGEST_BACKOFF_SECONDS
        self._failures[node] = now, FIRST_BACKOFF_SECONDS if is_fresh_start else min(2 * pause, LONGEST_BACKOFF_SECONDS)
        return 0


class DaemonSetController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "daemonset-controller")
        self._sets = manager.informer(DaemonSet)
        self._nodes = manager.informer(Node)
        self._node_caches: dict[Key, NodeCache] = {}
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._sets)
        self._nodes.on_change(self._node_changed)
        self._pods = ControllerRefManager(self.client, self._controller, self._sets, manager.informer(Pod))
        revisions = manager.informer(ControllerRevision)
        self._history = History(self.client, self._controller, self._sets, revisions, REVISION_LABEL)
        self._control = PodControl(self)

    async def reconcile(self, key: Key) -> float | None:
        if (ds := self._sets.get(key)) is None or ds.is_deleting:
            self._node_caches.pop(key, None)
            return None
        with unless_namespace_terminating():
            return min(await self._advance(ds), default=None)
        return None

    async def _advance(self, ds: DaemonSet) -> list[float]:
        """Plans and acts once. Returns the delays after which there will be more to do."""
        revisions = await self._history.record(ds)
        latest = revision_of(revisions.latest) or template_hash(ds.spec.template, revisions.collisions)
        pods = await self._pods.claim(ds)
        cache, availability = self._node_cache(ds), Availability(ds.spec.min_ready_seconds, self.clock.now())
        fits = dict(cache.fits)
        planner = await off_loop(len(fits), lambda: Planner(ds, fits, pods, latest, availability))
        plan = await off_loop(len(fits), planner.plan)
        status = replace(await off_loop(len(fits), planner.status), collision_count=revisions.collisions or None)
        pauses = self._plan_finished_pods(ds, cache, plan)
        created = self._new_pods(ds, cache, plan.create[:MOST_AT_ONCE], latest)
        try:
            await together([self._control.create(ds, created), self._control.delete(ds, plan.delete[:MOST_AT_ONCE])])
        finally:
            await save_changes(self.client, ds, replace(ds, status=status), subresource="status")
        used = set(map(revision_of, pods))
        await self._history.prune(ds, revisions, lambda each: revision_of(each) in used)
        return pauses + availability.waits(pods)

    def _plan_finished_pods(self, ds: DaemonSet, cache: NodeCache, plan: DaemonSetPlan) -> list[float]:
        """Adds finished pods to `plan.delete`, except failed ones in backoff. Returns the remaining backoffs."""
        pauses = []
        for pod in plan.finished:
            node = placement.node_of(pod)
            which = f"daemon pod {pod.metadata.namespace}/{pod.metadata.name} on node {node}"
            if pod.status.phase == "Succeeded":
                self.events.normal(ds, "SucceededDaemonPod", f"Found succeeded {which}, will try to delete it")
            elif pause := cache.back_off(node, self.clock.now()):
                pauses.append(pause)
                continue
            else:
                self.events.warning(ds, "FailedDaemonPod", f"Found failed {which}, will try to kill it")
            plan.delete.append(pod)
        return pauses

    def _new_pods(self, ds: DaemonSet, cache: NodeCache, nodes: Sequence[str], latest: str) -> list[Pod]:
        generation = ds.metadata.annotations.get(_TEMPLATE_GENERATION, "1")
        labels = ds.spec.template.metadata.labels | {REVISION_LABEL: latest, "pod-template-generation": generation}
        templates = (replace(ds.spec.template, spec=placement.tied_to(cache.spec, node)) for node in nodes)
        return [with_metadata(self._control.from_template(ds, each), labels=labels) for each in templates]

    def _node_cache(self, ds: DaemonSet) -> NodeCache:
        known = self._node_caches.get(ds.key)
        if known is None or known.version != (ds.metadata.uid, ds.metadata.generation):
            known = self._node_caches[ds.key] = NodeCache(ds, self._nodes)
        return known

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if old and new and (old.metadata.labels, old.spec.taints) == (new.metadata.labels, new.spec.taints):
            return
        if node := new or old:
            for key, cache in self._node_caches.items():
                if cache.update(node.metadata.name, new):
                    self._controller.enqueue(key)
