"""Runs each Interception's Runbook once, records how it went, and deletes those that are too old or too many."""

import asyncio
from contextlib import suppress
from math import ceil

from minikube_py.api import (
    ApiError,
    Key,
    Time,
    replace,
)
from minikube_py.api.addons import watchers_v1 as v1
from minikube_py.api.rules.watchers import WAITING, runbook_of
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from minikube_py.runtime import Manager, save_changes
from minikube_py.runtime.tasks import together

from ..shared.base import Loop
from . import jobs, webhooks
from .clusters import Clusters, Missing, secret_value
from .interceptions import (
    by_watcher_and_finished,
    ended,
    interception_key,
    is_failing,
    is_finished,
    read_part,
)
from .job_runs import KEPT_SECONDS, POLL_SECONDS, JobRuns

KEPT_FOR_EACH_WATCHER = 1000
KEPT_RUNS = 20  # Of one Interception, besides the latest.
WEBHOOK_ATTEMPTS = 8  # The waits between them double from one second.

Status = v1.InterceptionStatus


class RunbookRunner(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "runbook-controller")
        self._interceptions = manager.informer(v1.Interception)
        self._by_finished = self._interceptions.index(by_watcher_and_finished)
        self._runbooks = manager.informer(v1.Runbook)
        self._jobs = manager.informer(Job)
        self._job_runs = JobRuns(manager, self.client)
        self._watchers = manager.informer(v1.Watcher)
        self._clusters = manager.shared(Clusters)
        self._open_calls: set[asyncio.Task[float | None]] = set()
        manager.run_beside(self._let_calls_finish)
        # Runs wait on other machines, and one that is down must not hold up the rest.
        controller = manager.controller(self.name, self.reconcile, workers=4096)
        controller.watch(self._interceptions)
        controller.watch(self._jobs, interception_key)
        controller.watch(manager.informer(Pod), interception_key)
        controller.watch(self._watchers, self._runs_left_by)
        # The parts of a large manifest are stored after their Interception, which owns them.
        controller.watch(manager.informer(ConfigMap), interception_key)
        by_runbook = self._interceptions.index(lambda each: () if is_finished(each) else (runbook_of(each).name,))
        controller.watch(self._runbooks, lambda runbook: [each.key for each in by_runbook[runbook.metadata.name]])
        trimmer = manager.controller("interception-limit", self._trim)
        trimmer.watch(self._interceptions, lambda each: [each.spec.watcher])

    async def reconcile(self, key: Key) -> float | None:
        if (interception := self._interceptions.get(key)) is None or interception.is_deleting:
            return None
        status, since = interception.status, interception.status.finished or interception.metadata.creation_timestamp
        if is_finished(interception) and since:
            # The pass that recorded the outcome may have got no further.
            if (at := status.job) and at.cluster == v1.LOCAL:
                job = self._jobs.get(Key(at.namespace, at.name))
                if job and job.spec.ttl_seconds_after_finished is None:
                    await self._job_runs.let_expire(interception, at)
            if (left := since.epoch + KEPT_SECONDS - self.clock.now()) > 0:
                return left
            await self._delete(interception)
            return None
        if status.reruns != interception.spec.reruns:
            if status.job and not status.finished:
                with suppress(Missing):
                    await self._job_runs.suspend(status.job)
            status = self._next_run(interception)
        runbook = self._runbooks.get(Key("", runbook_of(replace(interception, status=status)).name))
        if not (runbook and runbook.spec.webhook):
            return await self._step(interception, status)
        # A call that has begun is seen through to its record, or the next start would repeat it.
        self._open_calls.add(call := asyncio.create_task(self._step(interception, status)))
        call.add_done_callback(self._open_calls.remove)
        return await asyncio.shield(call)

    async def _let_calls_finish(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            if self._open_calls:
                for late in (await asyncio.wait(self._open_calls, timeout=webhooks.ANSWER_SECONDS + 1))[1]:
                    late.cancel()

    def _next_run(self, interception: v1.Interception) -> Status:
        """A rerun takes the runbook that the Watcher has now, which may have been corrected."""
        last, watcher = interception.status, self._watchers.get(Key("", interception.spec.watcher))
        if last.phase == "InProgress":
            last = ended(self.clock, last, False, f"it was given up for a rerun: {last.message}".removesuffix(": "))
        former = v1.EarlierRun(
            phase=last.phase,
            simulated=last.simulated,
            message=last.message,
            runbook=runbook_of(interception).name,
            job=last.job,
            finished=last.finished,
        )
        return Status(
            phase="InProgress",
            reruns=interception.spec.reruns,
            runbook=(watcher and watcher.spec.runbook) or last.runbook,
            earlier=(*last.earlier, former)[-KEPT_RUNS:],
        )

    def _runs_left_by(self, watcher: v1.Watcher) -> list[Key]:
        is_gone = (now := self._watchers.get(watcher.key)) is None or now.metadata.uid != watcher.metadata.uid
        return [each.key for each in self._by_finished[watcher.metadata.name, False]] if is_gone else []

    def _has_lost_its_watcher(self, interception: v1.Interception) -> bool:
        uid, watcher = (
            interception.metadata.labels.get(v1.WATCHER_LABEL),
            self._watchers.get(Key("", interception.spec.watcher)),
        )
        return bool(uid) and (watcher is None or (watcher.metadata.uid != uid and not interception.spec.reruns))

    async def _step(self, interception: v1.Interception, status: Status) -> float | None:
        try:
            status, wait = await self._advance(replace(interception, status=status), status)
        except (ApiError, Missing, TimeoutError) as error:
            status = replace(status, message=f"{WAITING}{str(error) or 'the cluster does not answer'}")
            wait = POLL_SECONDS
        await save_changes(self.client, interception, replace(interception, status=status), subresource="status")
        if status.finished and status.job:
            await self._job_runs.let_expire(interception, status.job)
        return wait

    async def _advance(self, interception: v1.Interception, status: Status) -> tuple[Status, float | None]:
        if status.job and (cluster := status.job.cluster) not in self._clusters.names():
            return ended(
                self.clock, status, False, f'the WatchedCluster "{cluster}" was deleted while its Job ran'
            ), None
        if is_failing(interception) and self._has_lost_its_watcher(interception):
            if status.job:
                await self._job_runs.suspend(status.job)
            message = f"its Watcher was deleted, so it is not tried again: {status.message.removeprefix(WAITING)}"
            return ended(self.clock, replace(status, next_attempt=None), False, message), None
        if status.job:
            return await self._job_runs.follow(interception, status.job)
        if (runbook := self._runbooks.get(Key("", name := runbook_of(interception).name))) is None:
            return replace(status, message=f'{WAITING}the Runbook "{name}" does not exist'), None
        if runbook.spec.job:
            return await self._job_runs.start(interception, status, runbook.spec), None
        assert runbook.spec.webhook
        return await self._call(interception, status, runbook.spec.webhook)

    async def _call(
        self, interception: v1.Interception, status: Status, webhook: v1.Webhook
    ) -> tuple[Status, float | None]:
        if status.next_attempt and (left := status.next_attempt.epoch - self.clock.now()) > 0:
            return status, left
        values = jobs.variables(interception)
        for variable, parts in jobs.parts_of(interception).items():
            values[variable] = b"".join([await read_part(self.client, name) for name in parts]).decode()
        secrets = {
            name: (await secret_value(self.client, source)).decode(errors="replace").strip()
            for name, source in webhook.secrets.items()
        }
        outcome = await webhooks.call(webhook, interception, values, secrets)
        status = replace(status, attempts=status.attempts + 1, next_attempt=None)
        if not outcome.may_retry or status.attempts >= WEBHOOK_ATTEMPTS:
            return ended(self.clock, status, outcome.has_succeeded, outcome.message), None
        again = Time.at(ceil(self.clock.now() + 2 ** (status.attempts - 1)))
        message = f"{outcome.message}: try {status.attempts} of {WEBHOOK_ATTEMPTS}, and the next is at {again}"
        return replace(status, message=message, next_attempt=again), None

    async def _trim(self, watcher: str) -> None:
        if (surplus := len(finished := self._by_finished[watcher, True]) - KEPT_FOR_EACH_WATCHER) > 0:
            oldest_first = sorted(finished, key=lambda each: int(each.metadata.resource_version))
            await together(map(self._delete, oldest_first[:surplus]))

    async def _delete(self, interception: v1.Interception) -> None:
        meta = interception.metadata
        await self.client.delete(v1.Interception, meta.name, resource_version=meta.resource_version, missing_ok=True)
