"""The state of an object in a word, and that `mkp why` agrees with it whatever the user may list."""

import pytest

from minikube_py.api import from_dict, to_dict
from minikube_py.api.types.apps_v1 import DaemonSet, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Service
from minikube_py.client.discovery import Discovery
from minikube_py.explain.states import state_of
from minikube_py.explain.why import why
from minikube_py.explain.why.facts import Facts
from tests.support.access import client_for
from tests.support.behaviors import script
from tests.support.explaining import ask
from tests.support.jobs import cron_job_manifest
from tests.support.samples import deployment, pod
from tests.support.sets import daemon_set, stateful_set
from tests.support.workloads import change, create, current, template

NOWHERE = template(nodeSelector={"no": "node"})


@pytest.mark.parametrize(
    ("obj", "state"),
    [
        (pod(), ("good", "Running")),
        (pod(readinessGates=[{"conditionType": "example.com/open"}]), ("busy", "Not ready")),
        (pod(restartPolicy="Never"), ("idle", "Completed")),
        (deployment(), ("good", "Ready")),
        (deployment(replicas=0), ("idle", "Scaled to 0")),
        (deployment(paused=True), ("busy", "Paused")),
        (deployment(template=NOWHERE), ("busy", "Rolling out")),
        (deployment(template=NOWHERE, progressDeadlineSeconds=5), ("bad", "Stalled")),
        (deployment(template=template(serviceAccountName="nobody")), ("bad", "Pods refused")),
        (from_dict(StatefulSet, stateful_set(template=NOWHERE)), ("busy", "Not ready")),
        (from_dict(DaemonSet, daemon_set(template=NOWHERE)), ("idle", "No node suits")),
    ],
)
async def test_states(cluster, obj, state):
    await create(cluster, obj)
    await cluster.advance(20)
    assert (found := state_of(to_dict(await current(cluster, obj)))) == state
    assert not (found.is_unwell and (await ask(cluster, obj)).headline.startswith("Nothing is wrong"))


async def test_a_deployment_that_lacks_pods_after_its_rollout_is_not_rolling_out(cluster):
    made = await create(cluster, deployment())
    await script(cluster, readyAfter="never")
    assert state_of(to_dict(await change(cluster, made, spec={"replicas": 2}))) == ("busy", "Not ready")


async def test_a_cron_job_has_failed_even_if_it_keeps_no_failed_jobs(cluster):
    await script(cluster, exit={"code": 1})
    made = await create(
        cluster, from_dict(CronJob, cron_job_manifest(job={"backoffLimit": 0}, failedJobsHistoryLimit=0))
    )
    await cluster.advance(90)
    assert (await ask(cluster, made)).headline == "cronjob.batch/tick needs attention: last run failed."


async def test_why_does_not_call_absent_what_the_user_may_not_list(cluster):
    await create(cluster, deployment())
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for kind, spec, problems, unseen in [
        (Service, {"selector": {"app": "web"}, "ports": [{"port": 80}]}, [], "pods"),
        (PersistentVolumeClaim, storage | {"storageClassName": "slow"}, ["is unbound"], "storageclasses"),
    ]:
        made = await create(cluster, from_dict(kind, {"metadata": {"name": "web"}, "spec": spec}))
        facts = Facts(client := client_for(cluster, "ann"), await Discovery.load(client), cluster.clock.now())
        answer = await why(facts, kind.RESOURCE, to_dict(made))
        assert [each.problem for each in answer.findings] == problems
        assert answer.notes == [f"You may not list {unseen}, so this may miss a cause."]
