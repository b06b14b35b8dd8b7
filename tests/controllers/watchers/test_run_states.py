"""What a run and its Watcher say of how it goes, and what a stop of the cluster does to it."""

import asyncio
import sys
import threading
from functools import partial

import pytest

from minikube_py import controllers, nodeagent
from minikube_py.api import Time
from minikube_py.api.addons.watchers_v1 import Interception, Runbook, Watcher
from minikube_py.api.rules.nodes import LEASE_NAMESPACE, RUNS_PROCESSES
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.explain.watchers import job_log, rerun
from minikube_py.runtime import JumpingClock, Manager
from tests.support.processes import PATIENCE, wait_for
from tests.support.samples import config_map, mounting
from tests.support.watching import interceptions, receiver, runbook, watch
from tests.support.wire import component
from tests.support.workloads import change, create, delete


def job(*command, backoff=0, **pod):
    container = {"name": "work", "image": "runbook", "command": list(command)}
    return {"backoffLimit": backoff, "template": {"spec": {"containers": [container], **pod}}}


async def fired(cluster, **book):
    made = await watch(cluster, runbook(**book))
    await create(cluster, config_map())
    return made


async def status_of(cluster):
    [made] = await interceptions(cluster)
    return made.status


async def cell(cluster, kind, column="Status"):
    table = (await cluster.client.send(cluster.client.request("list", kind, view="table"))).json()
    return table["rows"][0]["cells"][[each["name"] for each in table["columnDefinitions"]].index(column)]


async def until_run(cluster, holds):
    async with asyncio.timeout(PATIENCE):
        async for _, made in cluster.client.watch(Interception):
            if holds(made.status):
                return made
    raise AssertionError("the watch ended")


async def test_a_job_whose_command_never_ran_is_shown_as_simulated(cluster):
    await fired(cluster, job=job("kubectl", "patch"))

    assert ((await status_of(cluster)).simulated, await cell(cluster, Interception)) == (True, "Simulated")


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        (job("a", serviceAccountName="typo"), 'serviceaccount "typo" not found'),
        (job("a", runtimeClassName="process"), "ProcessesNotAllowed: "),
        (job("a", nodeSelector={"gpu": "yes"}), "its pod has no node: 0/3 nodes"),
        (job("a", **mounting({"name": "v", "secret": {"secretName": "s"}})), 'secret "s" not found'),
        (job("false", backoff=3), 'tries again, since the container "work" exited with code 1'),
    ],
)
async def test_a_job_that_cannot_get_on_says_why_until_its_watcher_is_deleted(cluster, spec, why):
    made = await fired(cluster, job=spec)
    status = await status_of(cluster)
    assert (status.phase, why in status.message) == ("InProgress", True), status.message
    assert (await cell(cluster, Watcher), why in await cell(cluster, Watcher, "Message")) == ("RunsFailing", True)

    await delete(cluster, made)
    status = await status_of(cluster)
    assert (status.phase, "its Watcher was deleted" in status.message) == ("Failed", True)


async def test_a_failing_webhook_shows_its_tries_and_the_watcher_recovers_with_it(cluster):
    with receiver(503) as server:
        await fired(cluster, webhook={"url": server.url})
        status = await status_of(cluster)
        assert status.message == f"the webhook answered 503: try 1 of 8, and the next is at {status.next_attempt}"
        assert await cell(cluster, Watcher) == "RunsFailing"

        await cluster.advance(2)
        assert ((await status_of(cluster)).phase, await cell(cluster, Watcher)) == ("Succeeded", "Watching")


async def test_deleting_a_watcher_stops_its_retries(cluster):
    with receiver(503, 503) as server:
        await delete(cluster, await fired(cluster, webhook={"url": server.url}))
        await cluster.advance(60)

        assert (len(server.calls), (await status_of(cluster)).phase) == (1, "Failed")


async def test_a_rerun_takes_the_corrected_runbook_once_and_keeps_the_earlier_log(cluster):
    made = await fired(cluster, job=job("sh", "-c", "echo first; exit 2"))
    assert 'the container "work" exited with code 2' in (await status_of(cluster)).message
    await create(cluster, runbook("better", job=job("sh", "-c", "echo second $STEP")))
    await change(cluster, made, spec={"runbook": {"name": "better", "parameters": {"STEP": "5"}}})

    [run] = await interceptions(cluster)
    for _ in range(2):
        await rerun(cluster.client, run.metadata.name, seen=0)
        [run] = await interceptions(cluster)
    log = await job_log(cluster.client, run, of_all_runs=True)
    assert log == "=== Run 1: Failed ===\nfirst\n=== Run 2: Simulated ===\nsecond 5\n"
    assert await cell(cluster, Watcher) == "Watching"


async def test_a_run_that_cannot_start_is_given_up_for_a_rerun(cluster):
    await fired(cluster, job=job("true", serviceAccountName="typo"))
    [run] = await interceptions(cluster)
    pod = {"serviceAccountName": "default", "serviceAccount": "default"}
    await cluster.client.patch(Runbook, "book", {"spec": {"job": {"template": {"spec": pod}}}})

    await rerun(cluster.client, run.metadata.name)

    status = await status_of(cluster)
    assert (status.phase, [each.phase for each in status.earlier]) == ("Succeeded", ["Failed"])
    assert (await cluster.client.get(Job, run.status.job.name, "mkp-runbooks")).spec.suspend


async def test_the_time_and_the_cooldown_are_those_of_the_change(clock):
    async with in_process_cluster(seed=1, clock=clock, controllers="namespace") as cluster:
        async with component(cluster, lambda manager: controllers.install(manager, "watcher")):
            await watch(cluster, cooldown="1m")
        made, began = await create(cluster, config_map()), clock.now()
        await cluster.advance(90)
        await delete(cluster, made)
        await cluster.advance(90)
        async with component(cluster, lambda manager: controllers.install(manager, "watcher")):
            assert [each.spec.time for each in await interceptions(cluster)] == [Time.at(began), Time.at(began + 90)]


async def test_a_stop_lets_an_open_call_finish(clock):
    has_come, may_answer = threading.Event(), threading.Event()
    async with in_process_cluster(seed=1, clock=clock, controllers="watcher") as cluster:
        with receiver(before_answer=lambda: (has_come.set(), may_answer.wait(PATIENCE))) as server:
            await fired(cluster, webhook={"url": server.url})

            def install(manager):
                async def answer_once_stopping():
                    try:
                        await asyncio.Event().wait()
                    finally:
                        may_answer.set()

                controllers.install(manager, "runbook")
                manager.run_beside(answer_once_stopping)

            manager = Manager(LocalTransport(cluster.server), clock=clock)
            install(manager)
            async with manager.running():
                assert await asyncio.to_thread(has_come.wait, PATIENCE)

            assert ((await status_of(cluster)).phase, len(server.calls)) == ("Succeeded", 1)


@pytest.mark.parametrize(
    ("command", "why"),
    [(["no-such-program"], "could not start"), (["sh", "-ec", "no-such-program"], "not on its PATH")],
)
async def test_a_process_whose_program_is_missing_says_so(command, why):
    async with in_process_cluster(seed=1, allow_processes=True) as cluster:
        await fired(cluster, job=job(*command, runtimeClassName="process"))
        status = (await until_run(cluster, lambda status: status.finished)).status

    assert (status.phase, why in status.message) == ("Failed", True), status.message


async def test_a_job_that_a_stop_cuts_short_runs_again(tmp_path):
    mark = tmp_path / "ran"
    code = "import os, sys, time; again = os.path.exists(sys.argv[1]); open(sys.argv[1], 'w'); again or time.sleep(600)"

    def agent(manager):
        nodeagent.install(manager, allow_processes=True, pods_folder=tmp_path / "pods")

    async with in_process_cluster(seed=1, clock=JumpingClock(), node_agent=False) as cluster:
        async with component(cluster, agent):
            await fired(cluster, job=job(sys.executable, "-c", code, str(mark), runtimeClassName="process"))
            await asyncio.to_thread(wait_for, mark.exists)
        async with component(cluster, agent):
            await cluster.advance(15)
            status = (await until_run(cluster, lambda status: status.finished)).status

    assert (status.phase, status.simulated) == ("Succeeded", False)
    assert status.message == "the cluster stopped while it ran, so it was run again"


async def test_an_expression_that_reads_a_missing_side_says_that_it_is_null(cluster):
    await watch(cluster, events=["Deleted"], when="final.data.level == 'high'")

    await delete(cluster, await create(cluster, config_map()))

    error = (await cluster.client.get(Watcher, "guard")).status.last_error
    assert error == "ConfigMap default/settings: no such key: data (`final` is null on a deletion)"


async def test_a_nodes_lease_says_whether_this_start_runs_processes(clock, tmp_path):
    async with in_process_cluster(seed=1, clock=clock, controllers="namespace", node_agent=False) as cluster:
        for is_allowed in (True, False):
            async with component(cluster, partial(nodeagent.install, allow_processes=is_allowed, pods_folder=tmp_path)):
                lease = await cluster.client.get(Lease, "node-1", LEASE_NAMESPACE)
                assert (RUNS_PROCESSES in lease.metadata.annotations) == is_allowed
