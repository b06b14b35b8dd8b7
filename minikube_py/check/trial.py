"""The cluster of a check: writing manifests to it, and letting its time pass until nothing more will change."""

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from minikube_py.actions.apply import MANAGER, ManifestChange, carry_out, wave_of
from minikube_py.actions.manifests.documents import Manifest
from minikube_py.actions.rollout import progress
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import AlreadyExists, ApiError, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.settings import Settings
from minikube_py.check.diagnosis import Diagnosis, diagnose, identity_of
from minikube_py.check.findings import Finding
from minikube_py.check.offline import simulated
from minikube_py.client.discovery import Discovery
from minikube_py.cluster.inprocess import InProcessCluster, in_process_cluster
from minikube_py.explain.why.facts import Facts, Identity, Rehearsal
from minikube_py.runtime import JumpingClock

# Watchers call out. A CronJob is run once by hand, and a finished Job is kept so that it can be examined.
_CONTROLLERS = "*,-watcher,-runbook,-cronjob,-ttl-after-finished"
_FIRST_WAIT = 60.0  # Seconds. Long enough for an early crash, and for an autoscaler to read its metrics.
_LONGEST_WAIT = 2 * 3600.0
_PATIENCE = 300.0  # Real seconds for the work of one moment, which controllers that undo each other never finish.
_RUNS_PODS = re.compile(r"pods|replicationcontrollers|.*\.apps|.*\.batch")

Installed = Mapping[Target, Manifest]


@dataclass
class Trial:
    cluster: InProcessCluster
    rehearsal: Rehearsal
    discovery: Discovery
    doubts: dict[Identity, Finding] = field(default_factory=dict)  # One warning for each object that was made up.
    _stand_ins: set[bytes] = field(default_factory=set)

    def facts(self) -> Facts:
        return Facts(self.cluster.client, self.discovery, self.cluster.clock.now(), self.rehearsal)

    async def settle(self, *, after: float | None = None) -> None:
        """Lets the controllers finish their work, if need be after that many seconds of the cluster's time."""
        try:
            await (self.cluster.settle(_PATIENCE) if after is None else self.cluster.advance(after, _PATIENCE))
        except TimeoutError:
            raise TimeoutError(f"the cluster was still busy after {_PATIENCE:g} seconds") from None

    async def rediscover(self) -> None:
        self.discovery = await Discovery.load(self.cluster.client)

    async def apply(self, changes: Sequence[ManifestChange]) -> list[ManifestChange]:
        """Applies wave by wave. The controllers catch up in between, so that no result depends on a race."""
        written = []
        for _, wave in groupby(sorted(changes, key=_wave), key=_wave):
            tried = await carry_out(self.cluster.client, [replace(it, manifest=simulated(it.manifest)) for it in wave])
            written += [await self._as_client_side(each) for each in tried]
            await self.settle()
        return written

    async def delete(self, target: Target) -> None:
        with suppress(ApiError):
            options = encode({"propagationPolicy": "Background", "gracePeriodSeconds": 0})
            await self.cluster.client.send(target.request("delete", body=options))

    async def diagnoses(self, installed: Installed, *, only_unfinished: bool = False) -> dict[Target, Diagnosis]:
        facts, checked, found = self.facts(), set(map(identity_of, installed)), {}
        for target, manifest in installed.items():
            if not only_unfinished or await _is_unfinished(target, facts):
                found[target] = await diagnose(target, manifest, facts, checked)
        return found

    async def wait_for(self, installed: Installed, *, at_least: float = _FIRST_WAIT) -> dict[Target, Diagnosis]:
        """Lets time pass, in steps that double, until each object is ready or stuck. Returns how they then are."""
        await self.settle()
        before = await self._with_stand_ins(installed, only_unfinished=True)
        waited, step = 0.0, at_least or (1.0 if before else 0.0)
        while True:
            await self.settle(after=step)
            waited += step
            now = await self._with_stand_ins(installed)
            # A Job that fails deletes its pods, and with them the reason.
            now |= {key: before[key] for key, each in now.items() if key in before and _has_lost(each, before[key])}
            unfinished = {key: each for key, each in now.items() if each.is_unfinished}
            # A controller that was refused tries again only after a pause, so stuck means the same twice.
            is_stuck = all(key in before and _problems(before[key]) == _problems(it) for key, it in unfinished.items())
            if (is_stuck and not any(each.may_pass for each in now.values())) or waited >= _LONGEST_WAIT:
                return now
            before, step = now, min(waited, _LONGEST_WAIT - waited) or 1.0

    async def _with_stand_ins(self, installed: Installed, *, only_unfinished: bool = False) -> dict[Target, Diagnosis]:
        """Diagnoses, once what a real cluster would probably have has been made up, so that the rest is checked."""
        while True:
            found, count = await self.diagnoses(installed, only_unfinished=only_unfinished), len(self._stand_ins)
            for each in found.values():
                for cause in each.causes:
                    if obj := cause.stand_in:
                        identity = obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
                        self.doubts.setdefault(identity, each._replace(causes=[cause]).findings()[0])
                        await self._make_up(obj)
            if len(self._stand_ins) == count:
                return found
            await self.settle()

    async def _make_up(self, obj: Json) -> None:
        resource = self.discovery.find_kind(obj["apiVersion"], obj["kind"])
        if resource and (body := encode(obj)) not in self._stand_ins:
            self._stand_ins.add(body)
            manager = f"stand-in-{len(self._stand_ins)}"  # One each, so that the keys which pods need add up.
            request = Target(resource).of(obj).request("patch", patch_type="apply", body=body, field_manager=manager)
            with suppress(ApiError):
                await self.cluster.client.send(request)

    async def _as_client_side(self, change: ManifestChange) -> ManifestChange:
        """Writes an object that repeats a port or a variable, which only server-side apply refuses."""
        if not change.mistakes or not all("duplicate entries for key" in each.problem for each in change.mistakes):
            return change
        client, target = self.cluster.client, change.target
        how = {"body": encode(change.manifest.body), "field_manager": MANAGER}
        try:
            try:
                response = await client.send(target._replace(name="").request("create", **how))
            except AlreadyExists:
                response = await client.send(target.request("update", **how))
        except NotFound:
            return change
        except ApiError as error:
            mistakes = [change.manifest.mistake_in(each.field, each.message) for each in error.causes]
            return replace(change, mistakes=tuple(mistakes or [change.manifest.mistake((), error.message)]))
        warnings = (f"{each.field}: {each.problem}, which server-side apply refuses" for each in change.mistakes)
        return replace(change, after=response.json(), mistakes=(), warnings=tuple(warnings))


@asynccontextmanager
async def new_trial(nodes: int, rehearsal: Rehearsal, time: float) -> AsyncIterator[Trial]:
    """A fresh cluster whose clock stands still and whose choices are seeded, so that a check repeats exactly."""
    clock, settings = JumpingClock(frozen_at=time), Settings(calls_webhooks=False)
    async with in_process_cluster(nodes=nodes, controllers=_CONTROLLERS, seed=0, clock=clock, settings=settings) as it:
        yield Trial(it, rehearsal, await Discovery.load(it.client))


def _wave(change: ManifestChange) -> float:
    """As `apply` has them, but with quotas, limits and classes ahead of the claims and Services that they govern."""
    governs = change.target.resource.kind in ("ResourceQuota", "LimitRange", "StorageClass", "Node")
    return wave_of(change.target) - governs / 2


async def _is_unfinished(target: Target, facts: Facts) -> bool:
    if not _RUNS_PODS.fullmatch(target.resource.full_name):
        return target.resource.kind == "PersistentVolumeClaim"
    found = await facts.find(target.resource, target.name, target.namespace)
    return found is not None and not ((state := progress(found.json)) and state.done)


def _problems(diagnosis: Diagnosis) -> set[object]:
    return {each.path for each in diagnosis.causes}


def _has_lost(now: Diagnosis, before: Diagnosis) -> bool:
    was_stuck = before.is_unfinished and not before.may_pass
    return was_stuck and any(re.match("(its Job )?has failed: Job ", each.problem) for each in now.causes)
