"""Each change that a Watcher matches runs its runbook once, unless the Watcher reports the change as missed."""

from collections import defaultdict

from minikube_py.api.addons.watchers_v1 import INTERCEPTION_LABEL, WATCHER_LABEL, Interception, Watcher
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ConfigMap
from tests.simulation.record import require, title


class Runbooks:
    def __init__(self, record):
        self._record = record
        # These three are by the Watcher's UID, and hold revisions.
        self._matched = defaultdict(set)
        self._intercepted = defaultdict(set)
        self._missed = defaultdict(set)
        self._started = set()  # The names of Interceptions.

    def check(self, change):
        match obj := change.object:
            case ConfigMap():
                action = "Created" if change.old is None else "Deleted" if change.new is None else "Updated"
                for watcher in self._record.all(Watcher):
                    spec = watcher.spec
                    if obj.metadata.namespace in spec.namespaces.include and action in (spec.events or [action]):
                        self._matched[watcher.metadata.uid].add(change.revision)
            case Watcher():
                for gap in obj.status.missed:
                    self._missed[obj.metadata.uid].update(range(gap.after + 1, gap.until + 1))
            case Interception() if change.old is None:
                self._check_interception(obj)
            case Job() if name := obj.metadata.labels.get(INTERCEPTION_LABEL):
                self._check_job(change, name)

    def lost(self):
        for watcher in self._record.all(Watcher):
            uid = watcher.metadata.uid
            for revision in sorted(self._matched[uid] - self._intercepted[uid] - self._missed[uid]):
                yield f"{title(watcher)} has neither intercepted revision {revision} nor reported a gap"

    def _check_interception(self, interception):
        """A Watcher that has been deleted goes on until the controller hears of that."""
        uid, revision = interception.metadata.labels[WATCHER_LABEL], int(interception.spec.object.resource_version)
        require(revision not in self._intercepted[uid], f"revision {revision} is intercepted twice")
        is_wanted = revision in self._matched[uid] or uid not in self._record.by_uid
        require(is_wanted, f"revision {revision} is intercepted, though it does not match")
        self._intercepted[uid].add(revision)

    def _check_job(self, change, name):
        """A Job that somebody else deletes before its Interception names it leaves no trace, and is made again."""
        if change.old is None:
            self._record.tally["runbook"] += 1
            require(name not in self._started, f"the runbook of {name} runs twice")
            self._started.add(name)
        is_taken_away = change.begins_deletion and change.writer in ("user", "namespace-controller")
        if is_taken_away and self._record.get(Interception, name).status.job is None:
            self._started.discard(name)
