import json
from functools import partial
from urllib.parse import urlsplit

import pytest
from minikube_py.controllers.watchers import runs

from minikube_py import controllers
from minikube_py.api import ApiError, Invalid, from_dict, to_dict, with_metadata
from minikube_py.api.addons.watchers_v1 import Interception
from minikube_py.api.rules.addresses import is_simulated_host
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Secret
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.explain.watchers import job_log, manifests_of, rerun
from tests.support.behaviors import script
from tests.support.jobs import job_spec
from tests.support.samples import config_map, namespace
from tests.support.watching import JOB, interceptions, receiver, runbook, watch, watcher
from tests.support.wire import component
from tests.support.workloads import change, create, current, delete, every

TRICKY = {"text": 'a "quoted" $(MKP_NAME) $$ & <b>\n'}


async def only_interception(cluster):
    [made] = await interceptions(cluster)
    return made


def environment(job):
    return {each.name: each.value for each in job.spec.template.spec.containers[0].env}


async def test_the_job_gets_the_parameters_and_the_manifest_with_expansion_disarmed(cluster):
    own = [{"name": "STEP", "value": "1"}, {"name": "TWICE", "value": "$(STEP)$(STEP)"}]
    job = {"template": {"spec": {"containers": [{"name": "work", "image": "runbook", "env": own}]}}}
    await script(cluster, logs=["done"])
    await watch(cluster, runbook(job=job), runbook={"name": "book", "parameters": {"STEP": "5"}})

    await create(cluster, config_map(data=TRICKY))

    made, [job] = await only_interception(cluster), await every(cluster, Job, "mkp-runbooks")
    assert (made.status.phase, made.status.job.name) == ("Succeeded", job.metadata.name)
    given = environment(job)
    assert json.loads(given["DEVTRON_FINAL_MANIFEST"].replace("$$", "$")) == made.spec.final_manifest
    assert "$$(MKP_NAME) $$$$" in given["DEVTRON_FINAL_MANIFEST"] and "DEVTRON_INITIAL_MANIFEST" not in given
    assert (given["STEP"], given["TWICE"], given["MKP_ACTION"]) == ("5", "$(STEP)$(STEP)", "Created")
    assert await job_log(cluster.client, made) == "done\n"


async def test_a_run_is_in_progress_fails_with_its_job_and_can_be_run_again(cluster):
    await script(cluster, exit={"code": 1, "after": "10s"})
    await watch(cluster)
    await create(cluster, config_map())
    made = await only_interception(cluster)
    assert made.status.phase == "InProgress"
    with pytest.raises(ValueError, match="still in progress"):
        await rerun(cluster.client, made.metadata.name)

    await cluster.advance(10)
    assert (await current(cluster, made)).status.phase == "Failed"
    await script(cluster, "z", exit={"code": 0})
    await rerun(cluster.client, made.metadata.name)

    assert (await only_interception(cluster)).status.phase == "Succeeded"
    assert len(await every(cluster, Job, "mkp-runbooks")) == 2
    with pytest.raises(Invalid, match="only `reruns` may change"):
        await change(cluster, made, spec={"action": "Deleted"})


async def test_a_job_with_no_time_to_live_is_not_run_twice_or_lost(cluster):
    await watch(cluster, runbook(job=JOB | {"ttlSecondsAfterFinished": 0}))

    await create(cluster, config_map())

    assert (await only_interception(cluster)).status.phase == "Succeeded"
    assert await every(cluster, Job, "") == []


async def test_a_job_that_is_deleted_fails_its_run_and_is_not_made_again(cluster):
    await script(cluster, exit={"after": "never"})
    await watch(cluster)
    await create(cluster, config_map())

    await delete(cluster, (await every(cluster, Job, ""))[0], propagation="Background")

    assert (await only_interception(cluster)).status.message == "its Job was deleted before it had finished"
    assert await every(cluster, Job, "") == []


async def test_a_run_waits_for_its_runbook_and_for_its_namespace(cluster):
    await create(cluster, watcher())
    await delete(cluster, await cluster.client.get(Namespace, "mkp-runbooks"))
    await create(cluster, config_map())
    assert (await only_interception(cluster)).status.message == 'waiting: the Runbook "book" does not exist'

    await create(cluster, runbook())
    await cluster.advance(2)

    assert (await only_interception(cluster)).status.phase == "Succeeded"


async def test_a_runbook_drops_the_gated_fields_that_a_job_drops(cluster):
    volumes = [{"name": "picture", "image": {"reference": "a"}}, {"name": "scratch", "emptyDir": {}}]

    book = await create(cluster, runbook(job=job_spec(pod={"volumes": volumes})))

    assert [each.name for each in book.spec.job.template.spec.volumes] == ["scratch"]


@pytest.mark.parametrize("in_source", [False, True])
async def test_large_manifests_are_stored_beside_it_and_handed_over_as_files(cluster, in_source):
    large = await create(cluster, config_map(data={"a": "\n" * 600_000}))
    await watch(cluster, runbook={"name": "book", "inSource": in_source})

    changed = await change(cluster, large, data={"b": "é"})

    made, [job] = await only_interception(cluster), await every(cluster, Job, "")
    assert (made.status.phase, job.metadata.namespace) == ("Succeeded", "default" if in_source else "mkp-runbooks")
    assert "DEVTRON_FINAL_MANIFEST_FILE names its file" in made.status.message
    assert environment(job)["DEVTRON_FINAL_MANIFEST_FILE"].split(":") == [
        f"/var/run/mkp/{part}" for part in made.spec.final_parts
    ]
    assert (await manifests_of(cluster.client, made)).final == to_dict(changed)
    await delete(cluster, made)
    assert [
        each.metadata.name for each in await every(cluster, ConfigMap, "", label_selector="mkp.local/watcher")
    ] == []


async def test_a_run_that_comes_before_the_parts_of_its_manifest_goes_on_when_they_are_stored(cluster):
    await watch(cluster, runbook={"name": "later", "inSource": True})
    await create(cluster, config_map(data={"a": "x" * 200_000}))
    [part] = await every(cluster, ConfigMap, "mkp-runbooks", label_selector="mkp.local/watcher")
    await delete(cluster, part)
    await create(cluster, with_metadata(runbook(), name="later"))
    assert "which holds a manifest, does not exist" in (await only_interception(cluster)).status.message

    await create(cluster, with_metadata(part, resource_version="", uid=""))

    assert (await only_interception(cluster)).status.phase == "Succeeded"


async def test_in_a_namespace_that_is_going_the_run_fails_and_says_why(cluster):
    shop = await create(cluster, namespace("shop"))
    await create(cluster, config_map(namespace="shop"))
    await watch(
        cluster, namespaces=None, when="initial.metadata.name == 'settings'", runbook={"name": "book", "inSource": True}
    )

    await delete(cluster, shop)

    made = await only_interception(cluster)
    assert made.status.phase == "Failed" and made.status.message.startswith("the Job was refused")


async def test_a_restarted_runner_makes_no_second_job(clock):
    async with in_process_cluster(seed=1, clock=clock, controllers="*,-runbook") as cluster:
        await watch(cluster)
        await create(cluster, config_map())
        for _ in range(2):
            await change(
                cluster, await only_interception(cluster), status={"phase": "InProgress", "job": None, "finished": None}
            )
            async with component(cluster, partial(controllers.install, selection="runbook")):
                assert (await only_interception(cluster)).status.phase == "Succeeded"

        assert len(await every(cluster, Job, "")) == 1


async def test_interceptions_are_kept_to_a_count_and_an_age(clock, monkeypatch):
    monkeypatch.setattr(runs, "KEPT_FOR_EACH_WATCHER", 2)
    async with in_process_cluster(seed=1, clock=clock, nodes=0) as cluster:
        with receiver() as server:
            await watch(cluster, runbook(webhook={"url": server.url}))
            for name in "abc":
                await create(cluster, config_map(name))
        assert [each.spec.object.name for each in await interceptions(cluster)] == ["b", "c"]

        clock.jump_to(clock.now() + runs.KEPT_SECONDS - 1)
        assert len(await interceptions(cluster)) == 2
        await cluster.advance(1)
        assert await every(cluster, Interception) == []


async def test_a_webhook_is_retried_with_back_off_under_one_idempotency_key(cluster):
    with receiver(503, 429) as server:
        await watch(cluster, runbook(webhook={"url": server.url}))
        await create(cluster, config_map(data=TRICKY))

        counts = []
        for seconds in (0.5, 0.5, 1.5, 0.5, 600):
            await cluster.advance(seconds)
            counts.append(len(server.calls))

    made = await only_interception(cluster)
    assert (counts, made.status.phase, made.status.attempts) == ([1, 2, 2, 3, 3], "Succeeded", 3)
    assert {call.headers["Idempotency-Key"] for call in server.calls} == {f"{made.metadata.uid}-0"}
    sent = server.calls[0].json()
    assert (sent["action"], sent["initialManifest"], sent["finalManifest"]["data"]) == ("Created", None, TRICKY)


@pytest.mark.parametrize(("codes", "calls"), [([404], 1), ([307], 1), ([500] * 9, runs.WEBHOOK_ATTEMPTS)])
async def test_a_webhook_gives_up(cluster, codes, calls):
    with receiver(*codes) as server:
        await watch(cluster, runbook(webhook={"url": server.url}))
        await create(cluster, config_map())
        await cluster.advance(600)

    status = (await only_interception(cluster)).status
    assert (len(server.calls), status.phase, status.message) == (calls, "Failed", f"the webhook answered {codes[0]}")


async def test_values_are_escaped_for_their_place_and_secrets_are_not_recorded(cluster):
    with receiver() as server:
        webhook = {
            "url": "$(HOOK)/alert?note=$(NOTE)",
            "headers": {"Authorization": "Bearer $(TOKEN)"},
            "body": '{"text": "$(MKP_KIND): $(NOTE) $(UNKNOWN)", "note": $(NOTE), "now": $(DEVTRON_FINAL_MANIFEST)}',
            "secrets": {"HOOK": {"name": "hook", "key": "url"}, "TOKEN": {"name": "hook", "key": "token"}},
        }
        await watch(cluster, runbook(webhook=webhook), runbook={"name": "book", "parameters": {"NOTE": TRICKY["text"]}})
        await create(cluster, config_map(data=TRICKY))
        assert (
            await only_interception(cluster)
        ).status.message == "waiting: the Secret mkp-runbooks/hook does not exist"
        values = {"url": server.url, "token": "hunter2\n"}
        await create(
            cluster,
            from_dict(Secret, {"metadata": {"name": "hook", "namespace": "mkp-runbooks"}, "stringData": values}),
        )
        await cluster.advance(2)

    [call] = server.calls
    assert call.headers["Authorization"] == "Bearer hunter2" and "%26" in call.path and "&" not in call.path
    assert (call.json()["text"], call.json()["note"]) == (f"ConfigMap: {TRICKY['text']} $(UNKNOWN)", TRICKY["text"])
    assert call.json()["now"]["data"] == TRICKY
    assert "hunter2" not in repr(await only_interception(cluster))


@pytest.mark.parametrize("url", ["http://10.244.0.5/", "http://alerts.default.svc:80/", "http://[::ffff:10.96.0.9]/"])
def test_a_simulated_address_is_known_as_such(url):
    assert is_simulated_host(urlsplit(url).hostname) and not is_simulated_host("127.0.0.1")


async def test_a_job_gets_its_time_to_live_though_the_first_try_fails(clock):
    async with in_process_cluster(seed=1, clock=clock, controllers="*,-runbook") as cluster:
        await watch(cluster, runbook(job=JOB | {"ttlSecondsAfterFinished": 0}))
        async with component(cluster, partial(controllers.install, selection="runbook")) as wire:
            failures = iter([ApiError("the commit failed")])
            wire.error_for = lambda request: (
                (request.verb, request.resource) == ("patch", "jobs") and next(failures, None)
            )
            await create(cluster, config_map())

        assert (await only_interception(cluster)).status.phase == "Succeeded"
        assert await every(cluster, Job, "") == []
