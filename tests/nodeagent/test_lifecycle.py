from itertools import pairwise

import pytest

from minikube_py import nodeagent
from minikube_py.api import from_dict
from minikube_py.api.types.core_v1 import ConfigMap, Pod, ResourceRequirements, Secret
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.behaviors import pod_after, script, state_of, states
from tests.support.samples import config_map, mounting, pod
from tests.support.wire import component
from tests.support.workloads import Recording, change, create, current, delete, events_of, verdict

SETUP = {"name": "setup", "image": "setup:1"}
PROXY = {"name": "proxy", "image": "proxy:1", "restartPolicy": "Always"}
PROBE = {"tcpSocket": {"port": 80}, "periodSeconds": 5, "failureThreshold": 2}


def web(**fields):
    return [{"name": "web", "image": "nginx:1.27", **fields}]


def restarts(pod):
    return pod.status.container_statuses[0].restart_count


async def set_image(cluster, image):
    await cluster.client.patch(Pod, "web", {"spec": {"containers": web(image=image)}}, patch_type="strategic")
    return await pod_after(cluster, 0)


async def reasons(cluster, pod):
    return [each.reason for each in await events_of(cluster, pod) if each.source.component == "kubelet"]


async def test_a_running_pod_is_resized_in_place(cluster):
    helper = {"name": "helper", "image": "helper:1"}
    await create(cluster, pod(containers=[*web(resources={"requests": {"cpu": "1"}}), helper]))

    more = {"spec": {"containers": [{"name": "web", "resources": {"requests": {"cpu": "2"}}}]}}
    await cluster.client.patch(Pod, "web", more, patch_type="strategic", subresource="resize")

    status = (await pod_after(cluster, 0)).status.container_statuses[1]
    assert (status.resources.requests, status.allocated_resources) == ({"cpu": "2"}, {"cpu": "2"})
    assert status.restart_count == 0


async def test_a_new_image_runs_even_if_the_pod_never_restarts(cluster):
    await script(cluster, exit={"after": "never"})
    await create(cluster, pod(containers=web(), restartPolicy="Never"))

    changed = await set_image(cluster, "nginx:1.28")

    assert (changed.status.phase, states(changed), restarts(changed)) == ("Running", ["Running"], 1)


async def test_a_new_image_does_not_interrupt_an_init_container(cluster):
    await script(cluster, match={"container": "setup"}, exit={"after": "10s"})
    await create(cluster, pod(initContainers=[SETUP], restartPolicy="Never"))

    newer = {"spec": {"initContainers": [SETUP | {"image": "setup:2"}]}}
    await cluster.client.patch(Pod, "web", newer, patch_type="strategic")

    assert (await pod_after(cluster, 10)).status.phase == "Succeeded"


async def test_a_pod_without_requests_reports_empty_resources(cluster):
    [status] = (await create(cluster, pod())).status.container_statuses

    assert (status.resources, status.allocated_resources) == (ResourceRequirements(), {})


async def test_an_unscripted_pod_is_ready_at_once_whatever_its_probes_say(cluster):
    made = await create(cluster, pod(containers=web(readinessProbe=PROBE | {"initialDelaySeconds": 300})))

    assert (made.status.phase, verdict(made, "Ready")) == ("Running", ("True", ""))
    assert made.status.pod_ip.startswith("10.244.") and made.status.host_ip.startswith("198.18.")
    assert await reasons(cluster, made) == ["Pulled", "Created", "Started"]
    await delete(cluster, made)
    assert await current(cluster, made) is None


@pytest.mark.parametrize("policy", ["Never", "OnFailure"])
async def test_what_is_meant_to_finish_does_and_its_sidecar_stops(cluster, policy):
    made = await create(cluster, pod(restartPolicy=policy, initContainers=[SETUP, PROXY]))

    assert (made.status.phase, states(made)) == ("Succeeded", ["Completed"] * 3)
    assert verdict(made, "Ready") == ("False", "PodCompleted")


async def test_init_containers_run_in_order_and_a_sidecar_only_has_to_start(cluster):
    await script(cluster, match={"container": "setup"}, exit={"after": "10s"})
    await create(cluster, pod(initContainers=[PROXY, SETUP]))

    early = await pod_after(cluster, 9)
    assert (early.status.phase, states(early)) == ("Pending", ["Running", "Running", "PodInitializing"])
    assert verdict(early, "Initialized") == ("False", "ContainersNotInitialized")
    late = await pod_after(cluster, 1)
    assert (states(late), verdict(late, "Ready")[0]) == (["Running", "Completed", "Running"], "True")


@pytest.mark.parametrize(
    ("policy", "phase", "expected"),
    [
        ("Never", "Failed", ["Error", "PodInitializing"]),
        ("Always", "Pending", ["CrashLoopBackOff", "PodInitializing"]),
    ],
)
async def test_a_failing_init_container(cluster, policy, phase, expected):
    await script(cluster, match={"container": "setup"}, exit={"code": 1})
    made = await create(cluster, pod(restartPolicy=policy, initContainers=[SETUP]))

    assert (made.status.phase, states(made)) == (phase, expected)


async def test_a_crash_loop_backs_off_by_doubling_up_to_five_minutes(cluster):
    await script(cluster, exit={"code": 1})
    made = await create(cluster, pod())
    assert (restarts(made), states(made)) == (1, ["CrashLoopBackOff"])  # The first restart is at once.

    for count, wait in enumerate([10, 20, 40, 80, 160, 300, 300], start=1):
        assert restarts(await pod_after(cluster, wait - 0.5)) == count
        latest = await pod_after(cluster, 0.5)
        assert restarts(latest) == count + 1

    [status] = latest.status.container_statuses
    assert status.state.waiting.message.startswith("back-off 5m0s restarting failed container=web pod=web_default(")
    assert (status.last_state.terminated.exit_code, status.last_state.terminated.reason) == (1, "Error")
    assert (latest.status.phase, verdict(latest, "Ready")) == ("Running", ("False", "ContainersNotReady"))


@pytest.mark.parametrize(("lifetime", "state"), [(600, "CrashLoopBackOff"), (601, "Running")])
async def test_ten_minutes_of_running_end_the_back_off(cluster, lifetime, state):
    await script(cluster, exit={"code": 1, "after": f"{lifetime}s"})
    await create(cluster, pod())

    assert states(await pod_after(cluster, 2 * lifetime)) == [state]


async def test_times_counts_for_each_pod(cluster):
    await script(cluster, exit={"code": 137, "reason": "OOMKilled", "after": "30s", "times": 2})
    for name in ("web", "other"):
        await create(cluster, pod(name))
        assert restarts(await pod_after(cluster, 29, name)) == 0
        assert restarts(await pod_after(cluster, 1, name)) == 1
        [status] = (await pod_after(cluster, 600, name)).status.container_statuses
        assert (status.restart_count, status.ready, status.last_state.terminated.reason) == (2, True, "OOMKilled")


async def test_on_failure_tries_until_it_succeeds_and_never_does_not(cluster):
    await script(cluster, exit={"code": 2, "times": 1})

    again = await create(cluster, pod("again", restartPolicy="OnFailure"))
    once = await create(cluster, pod("once", restartPolicy="Never"))

    assert (again.status.phase, restarts(again)) == ("Succeeded", 1)
    assert (once.status.phase, restarts(once), verdict(once, "Ready")) == ("Failed", 0, ("False", "PodFailed"))


async def test_a_slow_pull_and_slow_readiness(cluster):
    await script(cluster, pullTime="3s", readyAfter="10s")
    made = await create(cluster, pod())

    assert states(await pod_after(cluster, 2.5)) == ["ContainerCreating"]
    assert states(await pod_after(cluster, 0.5)) == ["Running"]
    assert verdict(await pod_after(cluster, 9.5), "Ready")[0] == "False"
    assert verdict(await pod_after(cluster, 0.5), "Ready")[0] == "True"
    assert await reasons(cluster, made) == ["Pulling", "Pulled", "Created", "Started"]


async def test_a_pull_error_backs_off_until_the_image_is_changed(cluster):
    await script(cluster, match={"image": "nginx:1.2*"}, pullError=True)
    made = await create(cluster, pod())

    assert (made.status.phase, states(made)) == ("Pending", ["ErrImagePull"])
    for wait in (10, 20):
        assert states(await pod_after(cluster, wait - 0.5)) == ["ImagePullBackOff"]
        assert states(await pod_after(cluster, 0.5)) == ["ErrImagePull"]
    assert states(await set_image(cluster, "nginx:1.30")) == ["Running"]


@pytest.mark.parametrize("failure", [{"pullError": True}, {"exit": {"code": 1}}])
async def test_taking_a_failure_away_ends_the_back_off(cluster, failure):
    rule = await script(cluster, **failure)
    made = await create(cluster, pod())
    assert states(await pod_after(cluster, 100))[0].endswith("BackOff")

    await delete(cluster, rule)

    assert states(await current(cluster, made)) == ["Running"]


async def test_a_new_image_restarts_the_container_in_place(cluster):
    made = await create(cluster, pod())

    changed = await set_image(cluster, "nginx:1.30")

    [status] = changed.status.container_statuses
    assert (status.image, status.restart_count, status.ready) == ("nginx:1.30", 1, True)
    assert (changed.status.pod_ip, changed.status.observed_generation) == (made.status.pod_ip, 2)


async def test_probes_notice_an_unhealthy_container_after_their_threshold(cluster):
    await script(cluster, unhealthyAfter="60s")
    await create(cluster, pod("unprobed"))
    made = await create(
        cluster, pod(containers=web(readinessProbe=PROBE, livenessProbe=PROBE | {"failureThreshold": 4}))
    )

    assert verdict(await pod_after(cluster, 69), "Ready")[0] == "True"
    assert verdict(await pod_after(cluster, 1), "Ready")[0] == "False"
    assert restarts(await pod_after(cluster, 9)) == 0
    restarted = await pod_after(cluster, 1)
    assert restarts(restarted) == 1
    assert restarted.status.container_statuses[0].last_state.terminated.exit_code == 137
    assert {"Unhealthy", "Killing"} <= set(await reasons(cluster, made))
    assert verdict(await pod_after(cluster, 0, "unprobed"), "Ready")[0] == "True"


async def test_a_readiness_gate_holds_a_pod_until_its_condition_is_true(cluster):
    made = await create(cluster, pod(readinessGates=[{"conditionType": "example.com/in-pool"}]))
    assert verdict(made, "Ready") == ("False", "ReadinessGatesNotReady")

    patch = {"status": {"conditions": [{"type": "example.com/in-pool", "status": "True"}]}}
    await cluster.client.patch(Pod, "web", patch, patch_type="strategic", subresource="status")

    assert verdict(await pod_after(cluster, 0), "Ready")[0] == "True"


async def test_a_pod_fails_at_its_active_deadline(cluster):
    await create(cluster, pod(activeDeadlineSeconds=30))

    assert (await pod_after(cluster, 29.5)).status.phase == "Running"
    late = await pod_after(cluster, 0.5)
    assert (late.status.phase, late.status.reason) == ("Failed", "DeadlineExceeded")


@pytest.mark.parametrize(("stop_time", "lasts", "code"), [("20s", 20, 0), ("never", 30, 137)])
async def test_stopping_takes_its_time_but_no_more_than_the_grace_period(cluster, stop_time, lasts, code):
    await script(cluster, match={"container": "web"}, stopTime=stop_time)
    made = await change(cluster, await create(cluster, pod(initContainers=[PROXY])), metadata={"finalizers": ["a.b/c"]})
    await delete(cluster, made)

    assert states(await pod_after(cluster, lasts - 0.5)) == ["Running", "Running"]
    ended = await pod_after(cluster, 0.5)
    assert ended.status.container_statuses[0].state.terminated.exit_code == code
    assert (states(ended)[0], ended.metadata.deletion_grace_period_seconds) == ("Completed", 0)


@pytest.mark.parametrize(
    ("rule", "phase", "reason"),
    [
        ({}, "Succeeded", "PodCompleted"),
        ({"stopTime": "never"}, "Failed", "PodFailed"),
        ({"pullError": True}, "Failed", "PodFailed"),
    ],
)
async def test_a_deleted_pod_turns_unready_and_ends_in_one_write_before_it_goes(cluster, rule, phase, reason):
    await script(cluster, **rule)
    made = await create(cluster, pod())
    recording = Recording(cluster)

    await delete(cluster, made)
    await cluster.advance(30)

    changes = await recording.changes(Pod)
    written = [new for old, new in pairwise(changes) if old.object.status != new.object.status]
    ended = written[-1]
    # A pod that takes time to stop first reports the generation of its deletion.
    assert (len(written), ended.type, changes[-1].type) == (1 + ("stopTime" in rule), "MODIFIED", "DELETED")
    assert (ended.object.status.phase, verdict(ended.object, "Ready")) == (phase, ("False", reason))
    assert ended.object.status.container_statuses[0].state.terminated


async def test_a_pod_in_a_crash_loop_is_deleted_at_once(cluster):
    await script(cluster, exit={"code": 1})
    made = await create(cluster, pod())
    assert states(made) == ["CrashLoopBackOff"]

    await delete(cluster, made)

    assert await current(cluster, made) is None


async def test_a_deadline_that_is_added_later_counts_from_the_start(cluster):
    made = await create(cluster, pod())
    await cluster.advance(20)
    await change(cluster, made, spec={"activeDeadlineSeconds": 30})

    assert (await pod_after(cluster, 9.5)).status.phase == "Running"
    assert (await pod_after(cluster, 0.5)).status.reason == "DeadlineExceeded"


async def test_a_second_delete_shortens_the_grace_period(cluster):
    await script(cluster, stopTime="never")
    made = await create(cluster, pod())
    await delete(cluster, made)
    await delete(cluster, made, grace_seconds=5)

    assert await pod_after(cluster, 4.5) is not None
    assert await pod_after(cluster, 0.5) is None


async def test_a_missing_secret_or_key_holds_the_container_until_it_appears(cluster):
    env = [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "creds", "key": "token"}}}]
    made = await create(cluster, pod(containers=web(env=env)))

    def waiting(pod):
        return pod.status.container_statuses[0].state.waiting

    assert (waiting(made).reason, waiting(made).message) == ("CreateContainerConfigError", 'secret "creds" not found')
    secret = await create(cluster, from_dict(Secret, {"metadata": {"name": "creds"}}))
    assert waiting(await current(cluster, made)).message == "couldn't find key token in Secret default/creds"
    await change(cluster, secret, stringData={"token": "x"})
    assert states(await current(cluster, made)) == ["Running"]


@pytest.mark.parametrize(
    "source", [{"configMap": {"name": "settings"}}, {"projected": {"sources": [{"configMap": {"name": "settings"}}]}}]
)
async def test_a_missing_config_map_holds_the_sandbox_until_it_appears(cluster, source):
    made = await create(cluster, pod(**mounting({"name": "conf", **source})))

    assert (states(made), made.status.pod_ip) == (["ContainerCreating"], "")
    assert [each.message for each in await events_of(cluster, made, "FailedMount")] == [
        'MountVolume.SetUp failed for volume "conf" : configmap "settings" not found'
    ]
    await create(cluster, config_map())
    assert states(await current(cluster, made)) == ["Running"]
    await cluster.client.delete(ConfigMap, "settings")
    assert states(await pod_after(cluster, 1)) == ["Running"]


async def test_a_volume_that_no_container_mounts_holds_nothing(cluster):
    made = await create(cluster, pod(volumes=[{"name": "spare", "secret": {"secretName": "no"}}]))

    assert states(made) == ["Running"]
    assert not await events_of(cluster, made, "FailedMount")


async def test_what_is_optional_may_be_missing_and_a_claim_may_not(cluster):
    optional = {"volumes": [{"name": "v", "secret": {"secretName": "no", "optional": True}}]}
    uses = {
        "envFrom": [{"configMapRef": {"name": "no", "optional": True}}],
        "volumeMounts": [{"name": "v", "mountPath": "/v"}],
    }
    lenient = pod(containers=web(**uses), **optional)
    claiming = pod("db", nodeName="node-1", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "no"}}])

    assert states(await create(cluster, lenient)) == ["Running"]
    assert states(await create(cluster, claiming)) == ["ContainerCreating"]


async def test_an_ephemeral_container_runs_beside_the_others(cluster):
    await create(cluster, pod())
    patch = {"spec": {"ephemeralContainers": [{"name": "debug", "image": "busybox"}]}}
    await cluster.client.patch(Pod, "web", patch, patch_type="strategic", subresource="ephemeralcontainers")

    assert [state_of(each) for each in (await pod_after(cluster, 0)).status.ephemeral_container_statuses] == ["Running"]


async def test_a_new_agent_takes_pods_up_as_they_are(clock):
    async with in_process_cluster(seed=1, clock=clock, node_agent=False) as cluster:
        await script(cluster, match={"image": "crash"}, exit={"code": 1, "times": 3})
        async with component(cluster, nodeagent.install):
            for each in (pod(), pod("done", restartPolicy="Never"), pod("looping", containers=web(image="crash"))):
                await create(cluster, each)
            await cluster.advance(5)
            before = await cluster.client.list(Pod)
        await script(cluster, "late", match={"image": "nginx*"}, logs=["hello"])

        async with component(cluster, nodeagent.install):
            assert (await cluster.client.list(Pod)).items == before.items
            assert restarts(await pod_after(cluster, 4.5, "looping")) == 1
            assert restarts(await pod_after(cluster, 0.5, "looping")) == 2
            recovered = await pod_after(cluster, 600, "looping")
            assert (restarts(recovered), states(recovered)) == (3, ["Running"])
            assert (await create(cluster, pod("new"))).status.pod_ip not in [
                each.status.pod_ip for each in before.items
            ]
