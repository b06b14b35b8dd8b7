"""The objects that users make, each with its details left to chance. Names are few, so that they are used again."""

from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.addons.watchers_v1 import Runbook, Watcher
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod, ResourceQuota, Service
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.api.types.storage_v1 import StorageClass
from tests.support.sets import rolling_update

IMAGES = ("app:1", "app:2", "app:3")
_APPS = ("web", "api", "db", "logs")


def _named(name, **fields):
    return {"metadata": {"name": name}, **fields}


def containers(random):
    """The image decides the size, so that a rollback finds its old template."""
    image = random.choice(IMAGES)
    cpu = ("200m", "400m", "700m")[IMAGES.index(image)]
    return [{"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}}}]


def _pod_spec(random, **fields):
    priority = random.choice(("", "", "low", "high"))
    return {"containers": containers(random), "priorityClassName": priority, **fields}


def _workload(random, name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": _pod_spec(random)}
    usual = {"minReadySeconds": random.choice((0, 0, 3)), "revisionHistoryLimit": random.choice((0, 1, 10))}
    return _named(name, spec={"selector": {"matchLabels": {"app": name}}, "template": template} | usual | spec)


def deployment(random):
    surge, unavailable = random.choice(((1, 0), (0, 1), (1, 1), (2, 0)))
    rolling = rolling_update(maxSurge=surge, maxUnavailable=unavailable)
    strategy = random.choice((rolling, rolling, rolling, {"type": "Recreate"}))
    name, replicas = random.choice(("web", "api")), random.randint(1, 4)
    return _workload(random, name, replicas=replicas, strategy=strategy, progressDeadlineSeconds=60)


def stateful_set(random):
    return _workload(
        random,
        "db",
        replicas=random.randint(1, 3),
        podManagementPolicy=random.choice(("OrderedReady", "OrderedReady", "Parallel")),
        volumeClaimTemplates=random.choice(([], [claim(random)], [claim(random)])),
        persistentVolumeClaimRetentionPolicy={
            when: random.choice(("Retain", "Delete")) for when in ("whenDeleted", "whenScaled")
        },
    )


def daemon_set(random):
    surge, unavailable = random.choice(((1, 0), (0, 1), (0, 2)))
    return _workload(random, "logs", updateStrategy=rolling_update(maxSurge=surge, maxUnavailable=unavailable))


def _job_spec(random):
    spec = {
        "template": {"spec": _pod_spec(random, restartPolicy=random.choice(("Never", "Never", "OnFailure")))},
        "completions": random.randint(1, 3),
        "parallelism": random.randint(1, 2),
        "backoffLimit": random.randint(0, 3),
        "completionMode": random.choice(("NonIndexed", "Indexed")),
        "podReplacementPolicy": random.choice(("TerminatingOrFailed", "Failed")),
    }
    extras = ({}, {}, {"ttlSecondsAfterFinished": 10}, {"activeDeadlineSeconds": 30}, {"backoffLimitPerIndex": 1})
    return spec | random.choice(extras if spec["completionMode"] == "Indexed" else extras[:-1])


def job(random):
    return _named(random.choice(("sum", "sort")), spec=_job_spec(random))


def cron_job(random):
    spec = {
        "schedule": "* * * * *",
        "concurrencyPolicy": random.choice(("Allow", "Forbid", "Replace")),
        "successfulJobsHistoryLimit": random.randint(0, 1),
        "jobTemplate": {"spec": _job_spec(random) | {"completions": 1}},
    }
    return _named("tick", spec=spec)


def pod(random):
    scratch = {"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim(random)["spec"]}}}
    volumes = random.choice(([], [scratch], [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
    return _named(random.choice(("one", "two")), spec=_pod_spec(random, volumes=volumes))


def service(random):
    """Some ask for the same address or port as others."""
    wishes = (
        {},
        {"clusterIP": "10.96.0.50"},
        {"clusterIP": "None"},
        {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30001}]},
        {"type": "LoadBalancer"},
        {"type": "LoadBalancer"},
    )
    spec = {"selector": {"app": random.choice(_APPS)}, "ports": [{"port": 80}]} | random.choice(wishes)
    return _named(random.choice(("front", "back", "side")), spec=spec)


def claim(random):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return _named("data", spec=spec | {"storageClassName": random.choice(("prompt", "late"))})


def volume(random):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    return _named(
        random.choice(("disk-a", "disk-b")), spec=spec | {"storageClassName": random.choice(("prompt", "late"))}
    )


def limits(random):
    most = {"pods": 8, "requests.cpu": 4, "services": 2, "persistentvolumeclaims": 3}
    return {name: str(random.randint(1, amount)) for name, amount in most.items()}


def quota(random):
    return _named("limits", spec={"hard": limits(random)})


def budget(random):
    app = random.choice(_APPS[:3])
    return _named(app, spec={"selector": {"matchLabels": {"app": app}}, "maxUnavailable": 1})


def behavior(random):
    scripts = (
        {"readyAfter": "5s"},
        {"readyAfter": "never"},
        {"stopTime": "10s"},
        {"stopTime": "never"},
        {"pullError": True},
        {"exit": {"code": 1, "after": "5s", "times": 2}},
        {"exit": {"after": "40s"}},
    )
    return _named(random.choice("abc"), spec={"match": {"image": random.choice(IMAGES)}} | random.choice(scripts))


def watcher(random):
    spec = {
        "resources": [{"apiVersion": "v1", "kind": "ConfigMap"}],
        "namespaces": {"include": ["default", "shop"]},
        "events": random.choice(([], ["Created", "Deleted"], ["Updated"])),
        "runbook": {"name": "book", "inSource": random.random() < 0.3},
    }
    return _named(random.choice(("guard", "audit")), spec=spec)


MAKERS = {
    Deployment: deployment,
    StatefulSet: stateful_set,
    DaemonSet: daemon_set,
    Job: job,
    CronJob: cron_job,
    Pod: pod,
    Service: service,
    PersistentVolumeClaim: claim,
    PersistentVolume: volume,
    ResourceQuota: quota,
    PodDisruptionBudget: budget,
    PodBehavior: behavior,
    Watcher: watcher,
}

_RUN = {"containers": [{"name": "main", "image": IMAGES[0], "resources": {"requests": {"cpu": "10m"}}}]}
FURNITURE = (
    (PriorityClass, _named("low", value=-10)),
    (PriorityClass, _named("high", value=1000)),
    (StorageClass, _named("prompt", provisioner="simulated")),
    (StorageClass, _named("late", provisioner="simulated", volumeBindingMode="WaitForFirstConsumer")),
    (
        Runbook,
        _named("book", spec={"job": {"backoffLimit": 0, "ttlSecondsAfterFinished": 5, "template": {"spec": _RUN}}}),
    ),
)
