"""What is in the cluster before a check installs anything: manifests, snapshots, or what `kubectl get` printed."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from minikube_py.actions.manifests.documents import BadManifests, Manifest
from minikube_py.actions.snapshot.file import Contents, read_snapshot, well_formed
from minikube_py.actions.snapshot.loading import restore
from minikube_py.actions.snapshot.planning import plan_load
from minikube_py.actions.snapshot.spool import Spool
from minikube_py.api.meta.times import Time
from minikube_py.check.offline import WEBHOOK_KINDS, simulated
from minikube_py.check.reading import Release, read_release
from minikube_py.check.trial import Trial

_HEADER = re.compile(rb"^kind: Snapshot\r?$", re.MULTILINE)
_HEADER_BYTES = 1024


@dataclass
class Baseline:
    release: Release = field(default_factory=Release)  # Manifests, which are applied.
    stored: list[Contents] = field(default_factory=list)  # Objects that a cluster has held, which are loaded.
    kinds: set[str] = field(default_factory=set)
    webhooks: list[Manifest] = field(default_factory=list)

    @property
    def saved_at(self) -> float:
        return max((each.saved_at or 0 for each in self.stored), default=0)

    async def load(self, trial: Trial) -> None:
        """Loads the stored objects. They need no trust, since nothing in a check's cluster can call out."""
        client = trial.cluster.client
        for contents in self.stored:
            plan = await plan_load(client, contents, Time.at(trial.cluster.clock.now()), trust=True)
            await restore(client, plan.objects)
            await trial.settle()
            await trial.rediscover()

    def store(self, manifests: Iterator[Manifest], saved_at: float | None = None, is_edited: bool = False) -> None:
        spool = Spool()
        for each in manifests:
            self.note(each)
            spool.append(simulated(each))
        self.stored.append(Contents(spool, saved_at, is_edited))

    def note(self, manifest: Manifest) -> None:
        self.kinds.add(manifest.kind)
        self.webhooks += [manifest] * (manifest.kind in WEBHOOK_KINDS)


def read_baseline(sources: Sequence[str], *, recursive: bool) -> Baseline:
    """Raises `BadManifests` if any of it cannot be read."""
    baseline = Baseline()
    for snapshot in (snapshots := list(filter(_is_snapshot, sources))):
        manifests, saved_at, is_edited = read_snapshot(snapshot)
        baseline.store(iter(manifests), saved_at, is_edited)
    release = baseline.release = read_release([each for each in sources if each not in snapshots], recursive=recursive)
    if release.unreadable:
        raise BadManifests(release.mistakes)
    # A snapshot may also come from a pipe, or lie in a folder.
    objects = [each for each in release.manifests if (each.api_version, each.kind) != ("mkp.local/v1", "Snapshot")]
    if held := [each for each in objects if "uid" in each.body["metadata"]]:
        baseline.store(map(well_formed, held))
    release.manifests = [each for each in objects if "uid" not in each.body["metadata"]]
    for each in release.manifests:
        baseline.note(each)
    return baseline


def _is_snapshot(source: str) -> bool:
    """Whether it is a file that `mkp snapshot save` wrote, which may be too large to read whole."""
    if not os.path.isfile(source):
        return False
    with open(source, "rb") as file:
        return _HEADER.search(file.read(_HEADER_BYTES)) is not None
