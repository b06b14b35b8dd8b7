"""What installs on real Kubernetes is no error: it is nothing at all, or a warning that says what cannot be known."""

import pytest

from tests.support.checking import (
    HERE,
    MOUNTS_DATA,
    assert_finds,
    budget,
    claim,
    cron_job,
    custom,
    definition,
    env_from,
    findings,
    job,
    joined,
    manifest,
    rights,
    service,
    sh,
    workload,
)

WEB = "warning: Deployment/web: "
NEEDS_TLS = workload(container=env_from("secret", "web-tls", HERE))
LATE_CLASS = "provisioner: example.com/disks\nvolumeBindingMode: WaitForFirstConsumer"


def test_what_is_slow_idle_or_strict_on_purpose_is_no_finding():
    documents = [
        workload(pod="initContainers: [{name: wait, image: busybox, command: [sleep, '700']}]"),
        service(),
        budget("maxUnavailable: 0"),
        workload("idle", spec="replicas: 0"),
        service("idle", "app: idle"),
        workload("patient", spec="minReadySeconds: 90"),
        job(container=sh("sleep 300")),
        job("later", spec="suspend: true"),
        cron_job(spec="concurrencyPolicy: Forbid", container=sh("sleep 100")),
        manifest("StorageClass", "late", LATE_CLASS, version="storage.k8s.io/v1"),
        claim("storageClassName: late"),
    ]

    assert_finds(documents)


DOUBTS = {
    "a Secret that a Job makes": (
        [job(container="args: [create, --secret-name=web-tls]"), NEEDS_TLS, service()],
        WEB + "job/migrate probably makes it",
    ),
    "a Secret that a Certificate asks for": (
        [definition("Certificate"), custom("Certificate", "web", "{secretName: web-tls}"), NEEDS_TLS],
        WEB + "the operator of Certificate/web probably makes it",
    ),
    "a Secret that is named after a database": (
        [definition("Database"), custom("Database", "web", "{}"), NEEDS_TLS],
        WEB + "the operator of Database/web",
    ),
    "a Secret that a controller may make": (
        [rights("boss", "create", "secrets"), workload("boss", pod="serviceAccountName: boss"), NEEDS_TLS],
        WEB + "the program of Deployment/boss",
    ),
    "an operator's pods": (
        [definition("Cache"), custom("Cache", "main", "{}"), service(selector="app: cache  # here")],
        "warning: Service/web: the operator of Cache/main",
    ),
    "a leader's label": (
        [
            rights("web", "patch", "pods"),
            workload(pod="serviceAccountName: web"),
            service(selector="app: web\nleader: 'true'  # here"),
        ],
        "warning: Service/web: give themselves the label leader=true",
    ),
    "the control plane's pods": (
        [service(selector="component: etcd  # here", meta="namespace: kube-system")],
        "warning: Service/web: pods of its own",
    ),
    "a kind with no definition": (
        [custom("Cache" + HERE, "a", "{}"), custom("Cache", "b", "{}")],
        "warning: Cache/a: this and 1 more are not checked",
    ),
    "a cloud's node label": ([workload(pod="nodeSelector:\n  kubernetes.io/arch: arm64  # here")], WEB + "--on"),
    "a device": ([workload(container="resources:\n  limits:\n    nvidia.com/gpu: 1  # here")], WEB + "--on"),
    "a larger cluster": (
        [workload(spec="replicas: 4", container="resources:\n  requests:\n    cpu: 20  # here")],
        WEB + "--nodes",
    ),
    "a cloud's StorageClass": (
        [claim("storageClassName: gp3  # here"), workload(pod=MOUNTS_DATA)],
        "warning: PersistentVolumeClaim/data: some clusters come with",
    ),
    "a DaemonSet for other nodes": (
        [workload(kind="DaemonSet", spec="", pod="nodeSelector: {gpu: 'yes'}  # here"), service()],
        "warning: DaemonSet/web: no node suits",
    ),
    "a file of the image": (
        [workload(container=sh("cat /etc/nginx/nginx.conf && sleep infinity", HERE))],
        WEB + "the file /etc/nginx/nginx.conf of its image",
    ),
    "a variable of the image": (
        [job(restart="OnFailure", spec="backoffLimit: 0", container=sh('test -n "$JAVA_HOME"', HERE))],
        "warning: Job/migrate: the variable JAVA_HOME",
    ),
    "a volume that no container mounts": (
        [workload(pod="volumes: [{name: spare, configMap: {name: spare}}]  # here"), service()],
        WEB + "no container mounts it",
    ),
    "a port of a feature that is off, named like another": (
        [
            workload(container="ports: [{name: http, containerPort: 80}]"),
            service(ports="- {name: a, port: 80, targetPort: http}\n- {name: b, port: 443, targetPort: https}  # here"),
        ],
        'warning: Service/web: target port "https"',
    ),
    "a controller's Secret that shares a long prefix with another": (
        [
            rights("boss", "create", "secrets"),
            workload("boss", pod="serviceAccountName: boss"),
            manifest("Secret", "my-release-of-the-shop-login"),
            workload(container=env_from("secret", "my-release-of-the-shop-tls", HERE)),
        ],
        WEB + "the program of Deployment/boss",
    ),
    "a repeated variable": (
        [workload(container="env:  # here\n- {name: A, value: a}\n- {name: A, value: b}")],
        WEB + "server-side apply refuses",
    ),
}


@pytest.mark.parametrize(("documents", "expected"), DOUBTS.values(), ids=list(DOUBTS))
def test_what_cannot_be_known_is_one_warning(documents, expected):
    assert_finds(documents, expected)


def test_the_rest_is_checked_behind_a_secret_that_is_probably_made():
    web = workload(container=f"{env_from('secret', 'web-tls', HERE)}\n{sh('exit 1', HERE)}")

    assert_finds(
        [job(container="args: [--secret=web-tls]"), web], WEB + "probably makes it", "error: Deployment/web: crash loop"
    )


@pytest.mark.parametrize(
    "other",
    [
        job(container="args: [psql, --host, web-tls]"),
        definition("Certificate") + "---\n" + custom("Certificate", "web", "{secretName: web-cert}"),
        definition("ServiceMonitor") + "---\n" + custom("ServiceMonitor", "web", "{}"),
    ],
    ids=["a Job that only uses the name", "a Certificate for another Secret", "a kind that makes nothing"],
)
def test_a_bystander_excuses_no_missing_secret(other):
    assert_finds([other, NEEDS_TLS], "error: Deployment/web: which nothing creates")


def test_a_file_that_a_volume_lacks_is_an_error():
    mount = "volumeMounts: [{name: conf, mountPath: /conf}]\n" + sh("cat /conf/app.ini", HERE)
    failing = job(container=mount, pod="volumes: [{name: conf, configMap: {name: conf}}]")

    assert_finds([manifest("ConfigMap", "conf", "data: {app.conf: x}"), failing], "error: Job/migrate: code 1")


def test_a_volume_that_is_not_mounted_excuses_no_other_pod():
    idle = workload("api", pod="volumes: [{name: spare, secret: {secretName: web-tls}}]")

    found = findings(joined(idle, NEEDS_TLS))

    assert {(each["severity"], each["object"]) for each in found} == {
        ("warning", "Deployment/api"),
        ("error", "Deployment/web"),
    }
