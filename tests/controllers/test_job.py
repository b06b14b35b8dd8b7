from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from minikube_py.controllers.job.controller import JobController
from minikube_py.controllers.job.indexes import Indexes

from minikube_py.api import from_dict, with_metadata
from minikube_py.api.meta.errors import InternalError
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Pod
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime import Manager
from tests.support.behaviors import script
from tests.support.jobs import INDEX, TRACKING, job_manifest, on_exit_code
from tests.support.workloads import Recording, change, create, current, delete, events_of, every, labelled_pod, verdict

FOREVER = {"after": "never"}


async def start(cluster, **spec):
    return await create(cluster, from_dict(Job, job_manifest(**spec)))


async def after(cluster, seconds, job):
    await cluster.advance(seconds)
    return await current(cluster, job)


async def pods_after(cluster, seconds):
    await cluster.advance(seconds)
    return len(await every(cluster, Pod))


def counts(job):
    return job.status.active, job.status.ready, job.status.terminating, job.status.succeeded, job.status.failed


def at_index(index):
    return {"selector": {"matchLabels": {INDEX: str(index)}}}


async def test_no_more_pods_run_than_parallelism_allows_or_completions_need(cluster):
    await script(cluster, exit={"after": "10s"})

    job = await start(cluster, completions=5, parallelism=2)

    assert counts(job) == (2, 2, 0, 0, 0)
    assert counts(await after(cluster, 10, job)) == (2, 2, 0, 2, 0)
    assert counts(await after(cluster, 10, job)) == (1, 1, 0, 4, 0)
    job = await after(cluster, 10, job)
    assert job.status.completion_time.epoch - job.status.start_time.epoch == 30
    assert [each.reason for each in await events_of(cluster, job)] == ["SuccessfulCreate"] * 5 + ["Completed"]


async def test_the_delay_after_a_failure_doubles_up_to_ten_minutes(cluster):
    await script(cluster, exit={"code": 1})
    job = await start(cluster, backoffLimit=8)

    for made, delay in enumerate([10, 20, 40, 80, 160, 320, 600, 600], 1):
        assert await pods_after(cluster, delay - 1) == made
        assert await pods_after(cluster, 1) == made + 1

    job = await current(cluster, job)
    assert (verdict(job, "Failed"), job.status.failed) == (("True", "BackoffLimitExceeded"), 9)


async def test_a_success_resets_the_delay(cluster):
    rule = await script(cluster, exit={"code": 1})
    await start(cluster, completions=2)
    assert await pods_after(cluster, 10) == 2
    await change(cluster, rule, spec={"exit": {"code": 0, "after": "5s"}})
    assert await pods_after(cluster, 25) == 4

    await change(cluster, rule, spec={"exit": {"code": 1, "after": "0s"}})

    assert await pods_after(cluster, 9) == 4
    assert await pods_after(cluster, 1) == 5


async def test_restarts_in_place_count_towards_the_limit(cluster):
    await script(cluster, exit={"code": 1, "after": "5s"})
    job = await start(cluster, pod={"restartPolicy": "OnFailure"}, backoffLimit=2)

    assert (await after(cluster, 19, job)).status.conditions == ()
    job = await after(cluster, 1, job)
    assert (verdict(job, "Failed"), counts(job)) == (("True", "BackoffLimitExceeded"), (0, 0, 0, 0, 1))
    assert await every(cluster, Pod) == []


async def test_a_job_past_its_deadline_fails_once_its_pods_have_stopped(cluster):
    await script(cluster, exit=FOREVER, stopTime="20s")
    job = await start(cluster, activeDeadlineSeconds=60)

    assert (await after(cluster, 59, job)).status.conditions == ()
    assert verdict(await after(cluster, 1, job), "FailureTarget") == ("True", "DeadlineExceeded")
    job = await after(cluster, 19, job)
    assert (verdict(job, "Failed"), counts(job)) == (None, (0, 0, 1, 0, 1))
    job = await after(cluster, 1, job)
    assert (verdict(job, "Failed"), counts(job)) == (("True", "DeadlineExceeded"), (0, 0, 0, 0, 1))


async def test_the_deadline_holds_while_pods_are_refused(cluster):
    job = await start(cluster, pod={"serviceAccountName": "absent"}, activeDeadlineSeconds=100)

    assert (await after(cluster, 99, job)).status.conditions == ()
    assert verdict(await after(cluster, 1, job), "Failed") == ("True", "DeadlineExceeded")
    assert await events_of(cluster, job, "FailedCreate")


async def test_suspending_counts_no_failure_and_resuming_restarts_the_deadline(cluster):
    await script(cluster, exit=FOREVER)
    job = await start(cluster, activeDeadlineSeconds=60, backoffLimit=0)

    await change(cluster, job, spec={"suspend": True})
    assert counts(await after(cluster, 100, job)) == (0, 0, 0, 0, 0)
    await change(cluster, job, spec={"suspend": False})

    assert counts(await after(cluster, 59, job)) == (1, 1, 0, 0, 0)
    assert verdict(await after(cluster, 1, job), "Failed") == ("True", "DeadlineExceeded")


@pytest.mark.parametrize(("policy", "wait"), [("TerminatingOrFailed", 10), ("Failed", 40)])
async def test_a_deleted_pod_is_replaced_as_the_policy_says(cluster, policy, wait):
    await script(cluster, exit=FOREVER, stopTime="never")
    job = await start(cluster, podReplacementPolicy=policy)

    await delete(cluster, *await every(cluster, Pod))

    assert (await after(cluster, wait - 1, job)).status.active == 0
    job = await after(cluster, 1, job)
    assert (job.status.active, job.status.failed) == (1, 1)


async def test_each_index_backs_off_alone(cluster):
    await script(cluster, match=at_index(0), exit={"code": 1})

    job = await start(cluster, completionMode="Indexed", completions=4, backoffLimitPerIndex=2)

    assert job.status.completed_indexes == "1-3"
    assert [await pods_after(cluster, seconds) for seconds in (9, 1, 19, 1)] == [4, 5, 5, 6]
    job = await current(cluster, job)
    assert (verdict(job, "Failed"), job.status.failed_indexes, job.status.failed) == (("True", "FailedIndexes"), "0", 3)


async def test_ignored_failures_use_up_no_tries_of_an_index(cluster):
    await script(cluster, exit={"code": 7})
    policy = on_exit_code("Ignore", 1, "NotIn")
    job = await start(cluster, completionMode="Indexed", completions=1, backoffLimitPerIndex=0, podFailurePolicy=policy)

    job = await after(cluster, 30, job)

    ignored = "batch.kubernetes.io/job-index-ignored-failure-count"
    assert {pod.metadata.annotations.get(ignored) for pod in await every(cluster, Pod)} == {None, "1", "2"}
    assert (job.status.failed, job.status.failed_indexes) == (0, "")


async def test_a_met_success_policy_waits_for_the_other_pods_and_does_not_count_them(cluster):
    await script(cluster, match=at_index(1), exit=FOREVER, stopTime="never")
    policy = {"rules": [{"succeededCount": 1}]}

    job = await start(cluster, completionMode="Indexed", completions=2, parallelism=2, successPolicy=policy)

    assert [each.type for each in (await after(cluster, 29, job)).status.conditions] == ["SuccessCriteriaMet"]
    job = await after(cluster, 1, job)
    assert (verdict(job, "Complete"), counts(job)) == (("True", "SuccessPolicy"), (0, 0, 0, 1, 0))


async def test_an_indexed_job_that_shrinks_loses_its_highest_indexes(cluster):
    await script(cluster, exit=FOREVER)
    await script(cluster, "third", match=at_index(2), exit={"after": "0s"})
    job = await start(cluster, completionMode="Indexed", completions=4, parallelism=4)
    assert job.status.completed_indexes == "2"

    job = await change(cluster, job, spec={"completions": 2, "parallelism": 2})

    assert (counts(job), job.status.completed_indexes) == ((2, 2, 0, 0, 0), "")
    assert sorted(pod.metadata.labels[INDEX] for pod in await every(cluster, Pod)) == ["0", "1", "2"]


async def test_an_adopted_pod_is_tracked_and_a_stray_is_released(cluster):
    await script(cluster, exit=FOREVER)
    pod = await create(cluster, labelled_pod("early", {"app": "work"}, restartPolicy="Never"))
    manifest = job_manifest(manualSelector=True, selector={"matchLabels": {"app": "work"}})
    manifest["spec"]["template"]["metadata"] = {"labels": {"app": "work"}}

    await create(cluster, from_dict(Job, manifest))
    assert [each.metadata.finalizers for each in await every(cluster, Pod)] == [(TRACKING,)]

    pod = await change(cluster, pod, metadata={"labels": {"app": "other"}})
    assert (pod.metadata.finalizers, pod.metadata.owner_references) == ((), ())
    assert len(await every(cluster, Pod)) == 2


async def test_other_finalizers_stay(cluster):
    pod = with_metadata(labelled_pod("left", {}), finalizers=("example.com/keep", TRACKING))

    assert (await create(cluster, pod)).metadata.finalizers == ("example.com/keep",)


async def test_a_job_that_another_controller_manages_is_left_alone(cluster):
    job = await start(cluster, managedBy="example.com/queue")

    assert (job.status.start_time, await every(cluster, Pod)) == (None, [])


async def test_a_finished_job_lives_as_long_as_its_latest_ttl_says(cluster):
    await script(cluster, exit={"after": "100s"})
    job = await start(cluster, ttlSecondsAfterFinished=30)

    assert await after(cluster, 129, job)
    await change(cluster, job, spec={"ttlSecondsAfterFinished": 60})
    assert await after(cluster, 30, job)
    assert (await after(cluster, 1, job), await every(cluster, Pod)) == (None, [])


class FewWrites(LocalTransport):
    """For a controller that stops after that many writes."""

    def __init__(self, server, writes):
        super().__init__(server)
        self._left = writes

    async def send(self, request):
        if request.verb not in ("get", "list") and request.resource != "events":
            self._left -= 1
            if self._left < 0:
                raise InternalError("stopped")
        return await super().send(request)


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
async def test_each_pod_counts_once_though_the_controller_restarts_and_pods_are_deleted(clock, mode):
    async with in_process_cluster(seed=1, clock=clock, controllers="*,-job") as cluster:
        rule, recording = await script(cluster, exit={"code": 1}), Recording(cluster)
        job = await start(cluster, completionMode=mode, completions=5, parallelism=2, backoffLimit=50)
        for restarts in count():
            assert restarts < 50
            manager = Manager(FewWrites(cluster.server, 1 + restarts % 3), clock=clock)
            JobController(manager)
            async with manager.running():
                cluster.managers.append(manager)
                await cluster.advance(10)
                cluster.managers.remove(manager)
            for pod in await every(cluster, Pod):
                await delete(cluster, pod)
            if (job := await current(cluster, job)).status.failed:
                await change(cluster, rule, spec={"exit": {"code": 0}})
            if job.status.completion_time:
                break

        phases = [each.object.status.phase for each in await recording.changes(Pod) if each.type == "DELETED"]
        assert (job.status.succeeded, job.status.failed) == (phases.count("Succeeded"), phases.count("Failed"))
        assert (job.status.succeeded, await every(cluster, Pod)) == (5, [])


@given(st.sets(st.integers(0, 20)), st.sets(st.integers(0, 20)), st.integers(0, 25))
def test_indexes_behave_as_sets(some, others, limit):
    both = Indexes.parse(str(Indexes.of(some) | Indexes.of(others)), limit)

    assert {index for index in range(25) if index in both} == {index for index in some | others if index < limit}
    assert list(both.missing_below(limit)) == sorted(set(range(limit)) - some - others)
    assert Indexes.of(some).count_shared(Indexes.of(others)) == len(some & others)
