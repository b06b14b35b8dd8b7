"""Reconciles a DaemonSet: reads the nodes and its pods, carries out one plan, and writes the status."""

from collections.abc import Sequence

from minikube_py.api import Key, replace, with_metadata
from minikube_py.api.types.apps_v1 import ControllerRevision, DaemonSet
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager
from minikube_py.runtime.status import StatusWriter
from minikube_py.runtime.tasks import together

from ..shared.base import Loop, off_loop, unless_namespace_terminating
from ..shared.census import OwnedPods
from ..shared.history import REVISION_LABEL, History, revision_of, template_hash
from ..shared.pod_control import MOST_AT_ONCE, PodControl
from . import placement
from .census import DaemonSetCensus
from .plan import DaemonSetPlan, Planner

FIRST_BACKOFF_SECONDS = 1.0
LONGEST_BACKOFF_SECONDS = 900.0
_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class FailureBackoff:
    """Each node's backoff after failed pods, for one generation of a DaemonSet."""

    def __init__(self, ds: DaemonSet) -> None:
        self.version = ds.metadata.uid, ds.metadata.generation
        self._failures: dict[str, tuple[float, float]] = {}  # When a failed pod was last deleted, and the pause since.

    def forget(self, node: str) -> None:
        self._failures.pop(node, None)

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
        self._backoffs: dict[Key, FailureBackoff] = {}
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._sets)
        self._nodes.on_change(self._node_changed)
        self._pods = OwnedPods[DaemonSetCensus](self, self._controller, self._sets, manager.informer(Pod))
        revisions = manager.informer(ControllerRevision)
        self._history = History(self.client, self._controller, self._sets, revisions, REVISION_LABEL)
        self._status = StatusWriter(self.client, self._controller, self._sets)
        self._control = PodControl(self)

    async def reconcile(self, key: Key) -> float | None:
        if (ds := self._sets.get(key)) is None or ds.is_deleting:
            self._pods.forget(key)
            self._backoffs.pop(key, None)
            return None
        with unless_namespace_terminating():
            return min(await self._advance(ds), default=None)
        return None

    async def _advance(self, ds: DaemonSet) -> list[float]:
        """Plans and acts once. Returns the delays after which there will be more to do."""
        revisions = await self._history.record(ds)
        latest = revision_of(revisions.latest) or template_hash(ds.spec.template, revisions.collisions)
        basis = ds.metadata.generation, latest
        census = await self._pods.census(ds, lambda: DaemonSetCensus(ds, latest, self._nodes), basis)
        status = replace(census.status(ds), collision_count=revisions.collisions or None)
        planner = Planner(ds, census)
        plan = await off_loop(len(planner.fits), planner.plan)
        pauses = self._plan_finished_pods(ds, plan)
        created = self._new_pods(ds, census, plan.create[:MOST_AT_ONCE])
        try:
            await together([self._control.create(ds, created), self._control.delete(ds, plan.delete[:MOST_AT_ONCE])])
            if created or plan.delete:
                self._status.hold(ds)
        finally:
            is_done = status.updated_number_scheduled == status.number_available == status.desired_number_scheduled
            is_final = is_done or status.observed_generation != ds.status.observed_generation
            await self._status.save(ds, replace(ds, status=status), is_final=is_final)
        await self._history.prune(ds, revisions, lambda each: census.revisions[revision_of(each)] > 0)
        return pauses if (wait := census.next_change(self.clock.now())) is None else [*pauses, wait]

    def _plan_finished_pods(self, ds: DaemonSet, plan: DaemonSetPlan) -> list[float]:
        """Adds finished pods to `plan.delete`, except failed ones in backoff. Returns the remaining backoffs."""
        pauses = []
        for pod in plan.finished:
            node = placement.node_of(pod)
            which = f"daemon pod {pod.metadata.namespace}/{pod.metadata.name} on node {node}"
            if pod.status.phase == "Succeeded":
                self.events.normal(ds, "SucceededDaemonPod", f"Found succeeded {which}, will try to delete it")
            elif pause := self._backoff(ds).back_off(node, self.clock.now()):
                pauses.append(pause)
                continue
            else:
                self.events.warning(ds, "FailedDaemonPod", f"Found failed {which}, will try to kill it")
            plan.delete.append(pod)
        return pauses

    def _new_pods(self, ds: DaemonSet, census: DaemonSetCensus, nodes: Sequence[str]) -> list[Pod]:
        generation = ds.metadata.annotations.get(_TEMPLATE_GENERATION, "1")
        labels = ds.spec.template.metadata.labels | {
            REVISION_LABEL: census.latest,
            "pod-template-generation": generation,
        }
        templates = (replace(ds.spec.template, spec=placement.tied_to(census.spec, node)) for node in nodes)
        return [with_metadata(self._control.from_template(ds, each), labels=labels) for each in templates]

    def _backoff(self, ds: DaemonSet) -> FailureBackoff:
        known = self._backoffs.get(ds.key)
        if known is None or known.version != (ds.metadata.uid, ds.metadata.generation):
            known = self._backoffs[ds.key] = FailureBackoff(ds)
        return known

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if old and new and (old.metadata.labels, old.spec.taints) == (new.metadata.labels, new.spec.taints):
            return
        if node := new or old:
            for key, census in self._pods.censuses().items():
                if census.set_node(node.metadata.name, new):
                    self._controller.enqueue(key)
            for backoff in () if new else self._backoffs.values():
                backoff.forget(node.metadata.name)
