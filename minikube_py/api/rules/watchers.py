"""Matches changes against a Watcher's rule, for the controller, `mkp watcher test` and the dashboard."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from minikube_py.api.addons.watchers_v1 import (
    CAUSE_PREFIX,
    FINAL,
    INITIAL,
    LOCAL,
    RUNS_FAIL,
    WATCHER_LABEL,
    EarlierRun,
    Interception,
    InterceptionStatus,
    Namespaces,
    RunbookCall,
    Watcher,
    WatcherSpec,
)
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.secrets import masked_pair
from minikube_py.api.types.meta_v1 import Condition

if TYPE_CHECKING:
    from minikube_py.api.cel import Expression

PART_KEY = "part"  # The data key of the ConfigMaps that hold a large manifest.
WAITING = "waiting: "  # How the message of a run that cannot go on begins.

_VARIABLES = dict.fromkeys([INITIAL, FINAL, "initial", "final"], "dyn") | {"action": "string"}


class ObjectChange(NamedTuple):
    """An object before and after a change. `initial` is None for a creation, and `final` for a deletion."""

    initial: Json | None
    final: Json | None

    @classmethod
    def of(cls, initial: Json | None, final: Json | None) -> ObjectChange:
        """Builds a change with a Secret's values masked, before anything can read them."""
        either = final or initial or {}
        is_secret = (either.get("apiVersion"), either.get("kind")) == ("v1", "Secret")
        return cls(*masked_pair(initial, final)) if is_secret else cls(initial, final)

    @property
    def action(self) -> str:
        return "Created" if self.initial is None else "Deleted" if self.final is None else "Updated"

    @property
    def object(self) -> Json:
        return self.final or self.initial or {}

    @property
    def metadata(self) -> Json:
        metadata: Json = self.object.get("metadata", {})
        return metadata

    @property
    def causes(self) -> set[str]:
        """The UIDs of the Watchers whose work led to the object."""
        labels = self.metadata.get("labels") or {}
        earlier = (key.removeprefix(CAUSE_PREFIX) for key in labels if key.startswith(CAUSE_PREFIX))
        return set(filter(None, (labels.get(WATCHER_LABEL), *earlier)))


class RuleError(ValueError):
    """`when` does not compile, or fails on an object."""


def compile_when(text: str) -> Expression | None:
    if not text.strip():
        return None
    from minikube_py.api import cel

    try:
        return cel.compile_expression(text, _VARIABLES, ["bool", "dyn"], checks="types")
    except cel.CelError as error:
        raise RuleError(str(error)) from None


def run_state(run: InterceptionStatus | EarlierRun) -> str:
    """A run's state in a word, as every table and page shows it. A Job whose command never ran has not succeeded."""
    return "Simulated" if run.simulated and run.phase == "Succeeded" else run.phase


def state_of(conditions: Sequence[Condition]) -> Condition | None:
    """The condition that gives the state of a Watcher or a WatchedCluster, as every table and page shows it."""
    ready = find_condition(conditions, "Ready")
    return (find_condition(conditions, RUNS_FAIL) if ready and ready.status == "True" else None) or ready


def runbook_of(interception: Interception) -> RunbookCall:
    """What its latest run uses."""
    return interception.status.runbook or interception.spec.runbook


def interception_prefix(watcher: str) -> str:
    """The prefix of a Watcher's Interception names, short and plain enough to name a Job and its pods."""
    return watcher.replace(".", "-")[:30].rstrip("-") + "-run-"


def namespaces_in(spec: WatcherSpec, cluster: str) -> Namespaces:
    return spec.namespaces_by_cluster.get(cluster) or spec.namespaces or Namespaces()


def covers(among: Namespaces, namespace: str) -> bool:
    return not namespace or (namespace in among.include if among.include else namespace not in among.exclude)


class Rule:
    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self._when = compile_when(watcher.spec.when)

    def wants(self, action: str) -> bool:
        return not self.watcher.spec.events or action in self.watcher.spec.events

    def matches(self, change: ObjectChange, cluster: str = LOCAL) -> bool:
        """Whether the change matches the rule, ignoring the cooldown. Raises `RuleError`."""
        among = namespaces_in(self.watcher.spec, cluster)
        if not self.wants(change.action) or not covers(among, change.metadata.get("namespace", "")):
            return False
        if self._is_own(change) or not self._holds(change):
            return False
        if not self.watcher.spec.only_on_transition or change.action != "Updated":
            return True
        # Evaluate the old state alone, so that the result is the same after a restart.
        try:
            return not self._holds(ObjectChange(change.initial, change.initial))
        except RuleError:
            return True

    def _holds(self, change: ObjectChange) -> bool:
        if self._when is None:
            return True
        from minikube_py.api import cel

        values: Json = {"initial": change.initial, "final": change.final, "action": change.action}
        values |= {INITIAL: change.initial, FINAL: change.final}
        try:
            return bool(self._when.evaluate(values))
        except cel.CelError as error:
            if null := next((name for name in self._when.variables if values[name] is None), None):
                event = "a creation" if change.initial is None else "a deletion"
                raise RuleError(f"{error} (`{null}` is null on {event})") from None
            raise RuleError(str(error)) from None

    def _is_own(self, change: ObjectChange) -> bool:
        """Whether the object is the Watcher, was caused by it, or is an Event about it or its Jobs."""
        ours = self.watcher.metadata
        if ours.uid and ours.uid in (change.metadata.get("uid"), *change.causes):
            return True
        if change.object.get("kind") != "Event":
            return False
        about = change.object.get("involvedObject") or change.object.get("regarding") or {}
        if (about.get("kind"), about.get("name")) == (Watcher.RESOURCE.kind, ours.name):
            return True
        return about.get("kind") in ("Job", "Pod") and about.get("name", "").startswith(interception_prefix(ours.name))
