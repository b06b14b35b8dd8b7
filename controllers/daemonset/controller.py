"""Reads a DaemonSet, the nodes and its pods, takes one step, and reports."""

from collections.abc import Iterable, Sequence

from minikube_py.api import ApiError, Key, replace, with_metadata
from minikube_py.api.types.apps_v1 import ControllerRevision, DaemonSet
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager, save_changes

from ..shared.availability import Availability
from ..shared.base import Loop, is_namespace_terminating, off_loop, together
from ..shared.controller_ref import ControllerRefManager
from ..shared.history import REVISION_LABEL, History, revision_of, template_hash
from ..shared.pod_control import MOST_AT_ONCE, PodControl
from . import placement
from .steps import Step, Survey

FIRST_BACKOFF_SECONDS = 1.0
LONGEST_BACKOFF_SECONDS = 900.0
_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class Territory:
    """What is remembered about the nodes for one generation of one DaemonSet."""

    def __init__(self, ds: DaemonSet, nodes: Iterable[Node]) -> None:
        self.version = ds.metadata.uid, ds.metadata.generation
        self.spec = placement.with_tolerations(ds.spec.template.spec)
        self.fits = {node.metadata.name: placement.fit(self.spec, node) for node in nodes}
        self._failures: dict[str, tuple[float, float]] = {}  # When a failed pod was last deleted, and the pause since.

    def note(self, name: str, node: Node | None) -> bool:
        """Whether the node's change makes a difference."""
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
        self._territories: dict[Key, Territory] = {}
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._sets)
        self._nodes.on_change(self._node_changed)
        self._pods = ControllerRefManager(self.client, self._controller, self._sets, manager.informer(Pod))
        revisions = manager.informer(ControllerRevision)
        self._history = History(self.client, self._controller, self._sets, revisions, REVISION_LABEL)
        self._control = PodControl(self)

    async def reconcile(self, key: Key) -> float | None:
        if (ds := self._sets.get(key)) is None or ds.is_deleting:
            self._territories.pop(key, None)
            return None
        try:
            return min(await self._advance(ds), default=None)
        except ApiError as error:
            if is_namespace_terminating(error):
                return None
            raise

    async def _advance(self, ds: DaemonSet) -> list[float]:
        """Gives the delays after which there will be more to do."""
        revisions = await self._history.record(ds)
        latest = revision_of(revisions.latest) or template_hash(ds.spec.template, revisions.collisions)
        pods = await self._pods.claim(ds)
        territory, availability = self._territory(ds), Availability(ds.spec.min_ready_seconds, self.clock.now())
        fits = dict(territory.fits)
        survey = await off_loop(len(fits), lambda: Survey(ds, fits, pods, latest, availability))
        step = await off_loop(len(fits), survey.next_step)
        status = replace(await off_loop(len(fits), survey.status), collision_count=revisions.collisions or None)
        pauses = self._sweep(ds, territory, step)
        try:
            await together(
                [
                    self._control.create(ds, self._new_pods(ds, territory, step.create[:MOST_AT_ONCE], latest)),
                    self._control.delete(ds, step.delete[:MOST_AT_ONCE]),
                ]
            )
        finally:
            await save_changes(self.client, ds, replace(ds, status=status), subresource="status")
        used = set(map(revision_of, pods))
        await self._history.prune(ds, revisions, lambda each: revision_of(each) in used)
        return pauses + availability.waits(pods)

    def _sweep(self, ds: DaemonSet, territory: Territory, step: Step) -> list[float]:
        """Adds the finished pods to those to delete, but for failed ones that must wait. Gives those waits."""
        pauses = []
        for pod in step.finished:
            node = placement.node_of(pod)
            which = f"daemon pod {pod.metadata.namespace}/{pod.metadata.name} on node {node}"
            if pod.status.phase == "Succeeded":
                self.events.normal(ds, "SucceededDaemonPod", f"Found succeeded {which}, will try to delete it")
            elif pause := territory.back_off(node, self.clock.now()):
                pauses.append(pause)
                continue
            else:
                self.events.warning(ds, "FailedDaemonPod", f"Found failed {which}, will try to kill it")
            step.delete.append(pod)
        return pauses

    def _new_pods(self, ds: DaemonSet, territory: Territory, nodes: Sequence[str], latest: str) -> list[Pod]:
        generation = ds.metadata.annotations.get(_TEMPLATE_GENERATION, "1")
        labels = ds.spec.template.metadata.labels | {REVISION_LABEL: latest, "pod-template-generation": generation}
        templates = (replace(ds.spec.template, spec=placement.tied_to(territory.spec, node)) for node in nodes)
        return [with_metadata(self._control.from_template(ds, each), labels=labels) for each in templates]

    def _territory(self, ds: DaemonSet) -> Territory:
        known = self._territories.get(ds.key)
        if known is None or known.version != (ds.metadata.uid, ds.metadata.generation):
            known = self._territories[ds.key] = Territory(ds, self._nodes)
        return known

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if old and new and (old.metadata.labels, old.spec.taints) == (new.metadata.labels, new.spec.taints):
            return
        if node := new or old:
            for key, territory in self._territories.items():
                if territory.note(node.metadata.name, new):
                    self._controller.enqueue(key)
