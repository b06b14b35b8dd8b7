import pytest

from minikube_py.api import from_dict, to_dict
from minikube_py.api.addons.watchers_v1 import Interception
from minikube_py.api.types.apps_v1 import DaemonSet, StatefulSet
from minikube_py.api.types.autoscaling_v2 import HorizontalPodAutoscaler
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import (
    Namespace,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    ResourceQuota,
    Secret,
    Service,
)
from minikube_py.api.types.networking_v1 import Ingress
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.client.discovery import Discovery
from minikube_py.explain.why import why
from minikube_py.explain.why.facts import Facts
from tests.support.behaviors import script
from tests.support.explaining import ask, only_finding
from tests.support.samples import config_map, deployment, deployment_manifest, mounting, namespace, pod
from tests.support.scheduling import apart, beside, having, host_port, spread, term
from tests.support.watching import interceptions, receiver, runbook, watch
from tests.support.workloads import change, container, create, delete, every, labelled_pod, template


async def web(cluster, replicas=2, **spec):
    return await create(cluster, deployment(replicas=replicas, template=template(**spec)))


def named(kind, name="web", **fields):
    return from_dict(kind, {"metadata": {"name": name}, **fields})


def claim(**spec):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return named(PersistentVolumeClaim, "data", spec=size | spec)


DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


async def test_nothing_is_wrong_with_what_runs(cluster):
    assert str(await ask(cluster, await web(cluster))) == "Nothing is wrong with deployment.apps/web."


async def test_fifty_pods_with_no_room_are_one_finding_with_each_nodes_reason(cluster):
    first, second, _ = await every(cluster, Node)
    await change(cluster, first, spec={"unschedulable": True})
    await change(cluster, second, spec={"taints": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]})

    finding = await only_finding(cluster, await web(cluster, 51, containers=[container(cpu="20")]))

    assert len(finding.names) == 50
    assert next(finding.lines()).startswith("50 pods, such as web-")
    assert "no node can take it: 0/3 nodes are available: 1 Insufficient cpu" in finding.problem
    assert finding.details == (
        "node-1: it is cordoned",
        "node-2: it has the taint gpu=yes:NoSchedule",
        "node-3: it has 12 cpu free of the 20 needed",
    )
    assert "tolerate or remove the taint gpu, or ask for less cpu" in finding.remedy


async def test_a_node_selector(cluster):
    finding = await only_finding(cluster, await web(cluster, nodeSelector={"disk": "ssd"}))

    assert finding.details == ("node-1, node-2, node-3: each lacks the label disk=ssd",)


async def test_a_cordoned_node_that_is_too_small_is_not_worth_uncordoning(cluster):
    await change(cluster, (await every(cluster, Node))[0], spec={"unschedulable": True})

    finding = await only_finding(cluster, await web(cluster, containers=[container(cpu="40")]))

    assert "node-1: it is cordoned, and has 32 cpu free of the 40 needed" in finding.details
    assert finding.remedy.startswith("ask for less cpu") and "uncordon" not in finding.remedy


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        (mounting({"name": "v", "secret": {"secretName": "tls"}}), 'needs the Secret "tls", which does not exist'),
        ({"volumes": DATA}, 'needs the PersistentVolumeClaim "data", which does not exist'),
        ({"schedulingGates": [{"name": "a.b/c"}]}, "is held by the scheduling gates a.b/c"),
        ({"schedulerName": "mine"}, 'waits for the scheduler "mine"'),
        ({"readinessGates": [{"conditionType": "a.b/c"}]}, 'waits for its readiness gate "a.b/c"'),
        ({"priorityClassName": "top"}, "cannot create its pods: no PriorityClass with name top"),
    ],
)
async def test_what_a_template_asks_for(cluster, spec, problem):
    assert (await only_finding(cluster, await web(cluster, **spec))).problem.startswith(problem)


async def test_a_missing_secret_and_then_its_missing_key(cluster):
    env = [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "creds", "key": "token"}}}]
    made = await web(cluster, containers=[container() | {"env": env}])
    assert (await only_finding(cluster, made)).problem == 'needs the Secret "creds", which does not exist'

    await create(cluster, named(Secret, "creds"))

    assert (await only_finding(cluster, made)).problem.startswith('needs the key "token" of the Secret "creds"')


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ({"pullError": True}, 'cannot pull the image "nginx:1.27"'),
        ({"pullTime": "1h"}, "is still being created"),
        (
            {"exit": {"code": 137, "reason": "OOMKilled"}},
            "crash loop (CrashLoopBackOff): it exited with code 137 (OOMKilled)",
        ),
        ({"exit": {"code": 1, "after": "50s"}}, "has crashed lately"),
        ({"readyAfter": "never"}, "is running but not ready"),
    ],
)
async def test_a_container_that_misbehaves_and_the_rule_behind_it(cluster, rule, problem):
    await script(cluster, "bad-release", **rule)
    made = await web(cluster)
    await cluster.advance(60)

    finding = await only_finding(cluster, made)

    assert problem in finding.problem and len(finding.names) == 2
    assert 'the PodBehavior "bad-release"' in finding.remedy


async def test_a_crash_is_forgotten_after_ten_minutes(cluster):
    await script(cluster, exit={"code": 1, "times": 1})
    made = await web(cluster)
    await cluster.advance(601)

    assert (await ask(cluster, made)).findings == []


@pytest.mark.parametrize("kind", [type(deployment()), StatefulSet])
async def test_a_quota(cluster, kind):
    await create(cluster, named(ResourceQuota, "small", spec={"hard": {"pods": "1"}}))

    finding = await only_finding(cluster, await create(cluster, from_dict(kind, deployment_manifest(replicas=2))))

    assert finding.problem.startswith("cannot create its pods: exceeded quota: small, requested: pods=1")
    assert finding.remedy.startswith('raise the ResourceQuota "small"')


async def test_a_pod_security_standard(cluster):
    await cluster.client.patch(
        Namespace, "default", {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}
    )

    finding = await only_finding(cluster, await web(cluster, hostNetwork=True))

    assert finding.problem.endswith('violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true)')
    assert finding.remedy.startswith("make the pod meet the baseline standard")


async def test_an_unbound_claim(cluster):
    await create(cluster, claim(storageClassName="fast"))

    lines = (await ask(cluster, await web(cluster, volumes=DATA))).lines()

    assert lines[1] == '  persistentvolumeclaim/data: is unbound: the StorageClass "fast" does not exist'
    assert len(lines) == 3


async def test_a_paused_rollout(cluster):
    finding = await only_finding(cluster, await create(cluster, deployment(paused=True)))

    assert (finding.problem, finding.remedy) == (
        "its rollout is paused",
        "`mkp rollout resume deployment/web -n default`",
    )


async def test_a_stopped_node(cluster):
    made = await create(cluster, pod(nodeName="node-2"))
    await change(
        cluster, await cluster.client.get(Node, "node-2"), metadata={"annotations": {"mkp.local/stopped": "true"}}
    )
    assert (await only_finding(cluster, made)).remedy == "`mkp node start node-2`"

    await delete(cluster, made)

    assert (await only_finding(cluster, made)).problem == 'cannot be stopped, as its node "node-2" is stopped'


async def test_a_finalizer_that_holds_a_namespace(cluster):
    shop = await create(cluster, namespace("shop"))
    await create(cluster, config_map(namespace="shop", finalizers=["example.com/backup"]))
    await delete(cluster, shop)

    assert (await ask(cluster, shop)).lines()[:2] == [
        "namespace/shop is being deleted.",
        '  configmap/settings: its deletion is held by the finalizer "example.com/backup"',
    ]


async def test_a_foreground_deletion_is_followed_to_the_pod_that_is_slow_to_stop(cluster):
    await script(cluster, stopTime="20s")
    made = await web(cluster)
    await delete(cluster, made, propagation="Foreground")

    assert (await only_finding(cluster, made)).problem == "is stopping, within its grace period of 30s"


async def test_a_claim_that_is_in_use(cluster):
    data = await create(cluster, claim())
    await create(cluster, pod(volumes=DATA))
    await delete(cluster, data)

    assert (await only_finding(cluster, data)).problem.endswith("as pod/web uses it")


async def test_a_service_whose_selector_matches_nothing_also_behind_an_ingress(cluster):
    await web(cluster, 1)
    service = await create(cluster, named(Service, spec={"selector": {"app": "wbe"}, "ports": [{"port": 80}]}))
    backend = {"service": {"name": "web", "port": {"number": 80}}}

    finding = await only_finding(cluster, await create(cluster, named(Ingress, spec={"defaultBackend": backend})))

    assert finding.problem == 'its selector app=wbe matches no pod in the namespace "default"'
    assert "has app=web" in finding.details[0]
    assert (await ask(cluster, await change(cluster, service, spec={"selector": {"app": "web"}}))).findings == []


async def test_a_job_that_has_failed(cluster):
    await script(cluster, exit={"code": 3})
    job = await create(cluster, named(Job, spec={"backoffLimit": 0, "template": template(restartPolicy="Never")}))

    assert [each.problem for each in (await ask(cluster, job)).findings] == [
        "has failed: Job has reached the specified backoff limit",
        'the container "web" has failed: it exited with code 3 (Error)',
    ]


async def test_a_daemon_set_that_suits_no_node(cluster):
    made = await create(cluster, from_dict(DaemonSet, deployment_manifest(template=template(nodeSelector={"a": "b"}))))

    assert (await only_finding(cluster, made)).problem == "no node suits its pods"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"affinity": apart(term("web"))}, "the pod's anti-affinity keeps it from pod/web-"),
        ({"affinity": beside(term("db"))}, "the pod's affinity asks for a pod with app=db in the same"),
        ({"containers": [container() | {"ports": [host_port(80)]}]}, "its port 80 is taken by pod/web-"),
        ({"topologySpreadConstraints": [spread("web", minDomains=4)]}, "would be 2, and maxSkew is 1"),
        ({"topologySpreadConstraints": [spread("web", "rack")]}, "each lacks the label rack"),
        ({"volumes": [{"name": "a", "gcePersistentDisk": {"pdName": "a"}}]}, "which has the same disk"),
        ({"volumes": DATA}, 'the claim "data" is ReadWriteOncePod, and pod/web-'),
    ],
)
async def test_each_nodes_reason_names_the_pod_or_rule_in_the_way(cluster, spec, reason):
    await create(cluster, claim(accessModes=["ReadWriteOncePod"]))

    finding = await only_finding(cluster, await web(cluster, 4, **spec))

    assert finding.details and all(reason in each for each in finding.details)
    assert finding.problem.endswith(".") and "deallocate" not in finding.problem


async def test_a_cordoned_node_whose_port_is_taken_is_not_worth_uncordoning(cluster):
    ports = {"containers": [container() | {"ports": [host_port(80)]}]}
    await create(cluster, labelled_pod("holder", {}, nodeName="node-1", **ports))
    await change(cluster, await cluster.client.get(Node, "node-1"), spec={"unschedulable": True})

    finding = await only_finding(cluster, await web(cluster, 3, **ports))

    assert "node-1: it is cordoned, and its port 80 is taken by pod/holder" in finding.details
    assert "uncordon" not in finding.remedy


@pytest.mark.parametrize(
    ("mode", "reason"),
    [
        ("Immediate", 'the volume of the claim "data" cannot be reached from it'),
        ("WaitForFirstConsumer", "each has no volume for the pod's unbound claims"),
    ],
)
async def test_a_volume_that_no_node_can_reach(cluster, mode, reason):
    by_hand = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": mode}
    volume = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    elsewhere = {"local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [having("rack", "9")]}}}
    await create(cluster, named(StorageClass, "local", **by_hand))
    await create(cluster, named(PersistentVolume, spec=volume | elsewhere))
    await create(cluster, claim(storageClassName="local"))

    finding = await only_finding(cluster, await web(cluster, volumes=DATA))

    assert finding.details == (f"node-1, node-2, node-3: {reason}",)


async def test_the_anti_affinity_of_another_pod(cluster):
    await create(cluster, labelled_pod("hermit", {}, affinity=apart(term("web", "kubernetes.io/os"))))

    finding = await only_finding(cluster, await web(cluster))

    assert finding.details == ("node-1, node-2, node-3: the anti-affinity of pod/hermit keeps the pod away",)


async def test_a_namespace_answers_for_what_it_holds_and_a_size_of_zero_is_said(cluster):
    made = await web(cluster, nodeSelector={"disk": "ssd"})
    assert len((await only_finding(cluster, await cluster.client.get(Namespace, "default"))).names) == 2

    await change(cluster, made, spec={"replicas": 0})

    assert str(await ask(cluster, made)) == "deployment.apps/web is scaled to zero, so it runs no pods."


async def test_a_class_that_an_annotation_names(cluster):
    metadata = {"name": "data", "annotations": {"volume.beta.kubernetes.io/storage-class": "slow"}}
    made = await create(cluster, from_dict(PersistentVolumeClaim, to_dict(claim()) | {"metadata": metadata}))

    assert (await only_finding(cluster, made)).problem == 'is unbound: the StorageClass "slow" does not exist'


async def test_a_claim_that_waits_for_a_volume_which_nobody_makes(cluster):
    by_hand = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    await create(cluster, named(StorageClass, "local", **by_hand))
    made = await create(cluster, claim(storageClassName="local"))
    await web(cluster, volumes=DATA)

    assert (await only_finding(cluster, made)).problem.startswith("is unbound: no free volume")


async def test_a_stateful_set_that_is_stuck_on_a_template_which_has_been_fixed(cluster):
    made = await create(
        cluster, from_dict(StatefulSet, deployment_manifest(template=template(nodeSelector={"a": "b"})))
    )
    await change(cluster, made, spec={"template": {"spec": {"nodeSelector": None}}})

    assert (await ask(cluster, made)).findings[0].remedy.endswith("`mkp delete pod web-0 -n default`")


async def test_a_cron_job_that_skips_its_runs_or_is_refused_after_earlier_ones(cluster):
    await script(cluster, exit={"code": 0, "after": "90s"})
    job = {"spec": {"template": template(restartPolicy="Never")}}
    made = await create(
        cluster, named(CronJob, spec={"schedule": "* * * * *", "concurrencyPolicy": "Forbid", "jobTemplate": job})
    )
    await cluster.advance(61)
    assert "concurrencyPolicy is Forbid" in (await only_finding(cluster, made)).problem

    await create(cluster, named(ResourceQuota, "small", spec={"hard": {"count/jobs.batch": "1"}}))
    await cluster.advance(180)

    assert (await only_finding(cluster, made)).problem.startswith("cannot create its Jobs: exceeded quota: small")


async def test_a_budget_that_selects_nothing_or_allows_nothing(cluster):
    spec = {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}
    budget = await create(cluster, named(PodDisruptionBudget, spec=spec))
    assert (await only_finding(cluster, budget)).problem.startswith("its selector matches no pod")

    await web(cluster)

    assert (await only_finding(cluster, budget)).problem == "allows no eviction: it needs 2 healthy pods, and has 2"


async def test_an_autoscaler_is_followed_to_its_target(cluster):
    await web(cluster, nodeSelector={"disk": "ssd"})
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 3}

    own, pods = (await ask(cluster, await create(cluster, named(HorizontalPodAutoscaler, spec=spec)))).findings

    assert own.remedy == "get its pods running" and pods.problem.startswith("no node can take it")


async def test_an_interception_whose_webhook_was_refused(cluster):
    with receiver(403) as hook:
        await watch(cluster, runbook(webhook={"url": hook.url}))
        await create(cluster, config_map())
        [made] = await interceptions(cluster)

    assert (await only_finding(cluster, made)).problem == "its run has failed: the webhook answered 403"


async def test_both_sides_of_a_preemption(cluster):
    await script(cluster, stopTime="20s")
    await create(cluster, named(PriorityClass, "top", value=10))
    large = {"containers": [container(cpu="20")], "nodeSelector": {"kubernetes.io/hostname": "node-1"}}
    victim = await create(cluster, labelled_pod("victim", {}, **large))

    urgent = await create(cluster, labelled_pod("urgent", {}, priorityClassName="top", **large))

    assert (await only_finding(cluster, urgent)).problem == 'waits for the pods that it preempted to leave "node-1"'
    assert "preempting" in (await only_finding(cluster, victim)).problem


async def test_an_interception_whose_job_is_elsewhere(cluster):
    job = {"cluster": "edge", "namespace": "shop", "name": "run"}
    made = named(Interception, status={"phase": "InProgress", "job": job})
    facts = Facts(cluster.client, await Discovery.load(cluster.client), cluster.clock.now())

    answer = await why(facts, made.RESOURCE, to_dict(made) | {"metadata": {"name": "run", "uid": "1"}})

    assert [each.remedy for each in answer.findings] == ["ask there, with `mkp why job/run -n shop`"]
