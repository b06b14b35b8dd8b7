"""The clock starts at 08:00 UTC on Friday 15 January 2027, which is minute 30,000,000."""

import pytest

from minikube_py.api import from_dict
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Pod
from tests.support.behaviors import script
from tests.support.jobs import cron_job_manifest
from tests.support.workloads import change, create, current, delete, events_of, every


async def schedule(cluster, text="* * * * *", **spec):
    return await create(cluster, from_dict(CronJob, cron_job_manifest(text, **spec)))


async def runs_after(cluster, seconds):
    """The minute that each Job was due."""
    await cluster.advance(seconds)
    return [int(job.metadata.name.removeprefix("tick-")) - 30_000_000 for job in await every(cluster, Job)]


async def test_a_job_starts_on_the_minute(cluster):
    await script(cluster, exit={"after": "10s"})
    cron_job = await schedule(cluster, "*/2 * * * *")

    assert await runs_after(cluster, 119) == []
    assert await runs_after(cluster, 1) == [2]
    assert [each.name for each in (await current(cluster, cron_job)).status.active] == ["tick-30000002"]
    assert await runs_after(cluster, 119) == [2]

    status = (await current(cluster, cron_job)).status
    assert (status.last_schedule_time, status.last_successful_time) == ("2027-01-15T08:02:00Z", "2027-01-15T08:02:10Z")
    assert [each.reason for each in await events_of(cluster, cron_job)] == ["SuccessfulCreate", "SawCompletedJob"]


async def test_a_schedule_is_read_in_its_time_zone(cluster):
    await schedule(cluster, "31 13 * * *", timeZone="Asia/Kolkata")

    assert await runs_after(cluster, 60) == [1]


@pytest.mark.parametrize(("policy", "runs"), [("Allow", [1, 2]), ("Forbid", [1]), ("Replace", [2])])
async def test_a_run_that_overlaps_the_last_follows_the_policy(cluster, policy, runs):
    await script(cluster, exit={"after": "never"})
    cron_job = await schedule(cluster, concurrencyPolicy=policy)

    assert await runs_after(cluster, 120) == runs
    assert len((await current(cluster, cron_job)).status.active) == len(await every(cluster, Pod)) == len(runs)


@pytest.mark.parametrize(("deadline", "runs"), [(None, [1, 2]), (31, [1, 2]), (29, [1])])
async def test_a_forbidden_run_starts_late_if_its_deadline_allows(cluster, deadline, runs):
    await script(cluster, exit={"after": "90s"})
    cron_job = await schedule(cluster, concurrencyPolicy="Forbid", startingDeadlineSeconds=deadline)

    assert await runs_after(cluster, 149) == [1]
    assert await runs_after(cluster, 1) == runs
    assert await events_of(cluster, cron_job, "JobAlreadyActive")
    assert await runs_after(cluster, 30) == (runs if 2 in runs else [1, 3])


@pytest.mark.parametrize(("last", "warnings"), [(None, 0), ("1990-01-01T00:00:00Z", 1)])
async def test_resuming_makes_up_only_the_latest_run(cluster, last, warnings):
    cron_job = await schedule(cluster, suspend=True)
    await change(cluster, cron_job, status={"lastScheduleTime": last})
    assert await runs_after(cluster, 200) == []

    await change(cluster, cron_job, spec={"suspend": False})

    assert await runs_after(cluster, 39) == [3]
    assert await runs_after(cluster, 1) == [3, 4]
    assert len(await events_of(cluster, cron_job, "TooManyMissedTimes")) == warnings


async def test_the_last_three_successes_and_one_failure_are_kept(cluster):
    await schedule(cluster, job={"backoffLimit": 0})
    assert await runs_after(cluster, 240) == [2, 3, 4]

    await script(cluster, exit={"code": 1})

    assert await runs_after(cluster, 120) == [2, 3, 4, 6]
    assert len(await every(cluster, Pod)) == 4


async def test_a_deleted_job_is_not_made_again(cluster):
    await script(cluster, exit={"after": "never"})
    cron_job = await schedule(cluster, concurrencyPolicy="Forbid")
    await cluster.advance(60)

    await delete(cluster, *await every(cluster, Job), propagation="Background")

    assert await events_of(cluster, cron_job, "MissingJob")
    assert await runs_after(cluster, 59) == []
    assert await runs_after(cluster, 1) == [2]


async def test_a_run_that_was_made_but_not_recorded_is_taken_up(cluster):
    await script(cluster, exit={"after": "never"})
    cron_job = await schedule(cluster)
    await cluster.advance(60)
    recorded = (await current(cluster, cron_job)).status

    cron_job = await change(cluster, cron_job, status={"active": None, "lastScheduleTime": None})

    assert [each.uid for each in cron_job.status.active] == [each.uid for each in recorded.active]
    assert cron_job.status.last_schedule_time == recorded.last_schedule_time


@pytest.mark.parametrize(("deadline", "runs"), [(120, [2, 4]), (119, [])])
async def test_an_interval_that_is_longer_than_the_deadline_never_fires(cluster, deadline, runs):
    await schedule(cluster, "@every 2m", startingDeadlineSeconds=deadline)

    assert await runs_after(cluster, 300) == runs
