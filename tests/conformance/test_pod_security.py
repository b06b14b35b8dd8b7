"""Pod Security admission: each control's verdict, word for word, and what the labels of a namespace do."""

import pytest

from minikube_py.api.meta.errors import Forbidden, Invalid
from tests.support.blackbox import condition, eventually, refusal
from tests.support.samples import deployment_manifest, pod_spec

APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/web"
HARDENED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


def container(name="web", context=None, **fields):
    return {"name": name, "image": "nginx", "securityContext": HARDENED | (context or {})} | fields


def pod(context=None, annotations=None, **spec):
    """It meets the restricted standard, but for what the arguments add."""
    return {
        "metadata": {"name": "web", "annotations": annotations},
        "spec": {"containers": [container(context=context)]} | spec,
    }


def sysctls(*names):
    return {"sysctls": [{"name": name, "value": "1"} for name in names]}


async def warnings(kube, verb, kind, name="", **options):
    return list((await kube.client.send(kube.request(verb, kind, name, **options))).warnings)


async def label(kube, dry_run=False, **labels):
    named = {f"pod-security.kubernetes.io/{key.replace('_', '-')}": value for key, value in labels.items()}
    patch = {"body": {"metadata": {"labels": named}}, "patch_type": "merge"}
    return await warnings(kube, "patch", "namespaces", kube.namespace, dry_run=dry_run, **patch)


async def verdict(kube, sent):
    try:
        await kube.send("create", "pods", body=sent, dry_run=True)
    except Forbidden as error:
        return str(error)
    return ""


async def enforce(kube, standard):
    level, version = standard.split(":")
    await label(kube, enforce=level, enforce_version=version)

    async def holds():
        return standard in await verdict(kube, pod(hostPID=True) | {"metadata": {"name": "probe"}})

    await eventually(holds)


VIOLATIONS = [
    ("baseline:latest", pod(hostNetwork=True, hostIPC=True), "host namespaces (hostNetwork=true, hostIPC=true)"),
    ("baseline:latest", pod(volumes=[{"name": "root", "hostPath": {"path": "/"}}]), 'hostPath volumes (volume "root")'),
    (
        "baseline:latest",
        pod({"privileged": True, "allowPrivilegeEscalation": True}),
        'privileged (container "web" must not set securityContext.privileged=true)',
    ),
    (
        "baseline:latest",
        pod({"capabilities": {"add": ["SYS_TIME", "CHOWN", "NET_ADMIN"]}}),
        'non-default capabilities (container "web" must not include "NET_ADMIN", "SYS_TIME" in '
        "securityContext.capabilities.add)",
    ),
    (
        "baseline:latest",
        pod(
            initContainers=[
                container(name, ports=[{"containerPort": 80, "hostPort": port}])
                for name, port in (("b", 90), ("a", 100))
            ]
        ),
        'hostPort (containers "b", "a" use hostPorts 100, 90)',
    ),
    (
        "baseline:latest",
        pod(containers=[container(livenessProbe={"tcpSocket": {"host": "db", "port": 80}})]),
        'probe or lifecycle host (container "web" uses probe or lifecycle host "db")',
    ),
    (
        "baseline:latest",
        pod({"procMount": "Unmasked"}, hostUsers=False),
        'procMount (container "web" must not set securityContext.procMount to "Unmasked")',
    ),
    (
        "baseline:latest",
        pod({"seLinuxOptions": {"role": "r"}}, securityContext={"seLinuxOptions": {"type": "spc_t"}}),
        'seLinuxOptions (pod and container "web" set forbidden securityContext.seLinuxOptions: type "spc_t"; '
        "role may not be set)",
    ),
    (
        "baseline:latest",
        pod(annotations={APP_ARMOR: "unconfined"}),
        'forbidden AppArmor profiles (container "web" and annotation must not set AppArmor profile type to '
        f'"Unconfined", "{APP_ARMOR}="unconfined"")',
    ),
    (
        "baseline:latest",
        pod(securityContext={"seccompProfile": {"type": "Unconfined"}}),
        'seccompProfile (pod must not set securityContext.seccompProfile.type to "Unconfined")',
    ),
    (
        "baseline:v1.18",
        pod(annotations={"seccomp.security.alpha.kubernetes.io/pod": "unconfined"}),
        'seccompProfile (forbidden annotation seccomp.security.alpha.kubernetes.io/pod="unconfined")',
    ),
    (
        "baseline:v1.31",
        pod(securityContext=sysctls("net.ipv4.tcp_rmem", "net.ipv4.tcp_fin_timeout", "kernel.msgmax")),
        "forbidden sysctls (net.ipv4.tcp_rmem, kernel.msgmax)",
    ),
    (
        "baseline:latest",
        pod(hostNetwork=True, securityContext={"windowsOptions": {"hostProcess": True}}),
        "host namespaces (hostNetwork=true), "
        "hostProcess (pod must not set securityContext.windowsOptions.hostProcess=true)",
    ),
    (
        "restricted:latest",
        pod(**pod_spec()),
        'allowPrivilegeEscalation != false (container "web" must set securityContext.allowPrivilegeEscalation=false), '
        'unrestricted capabilities (container "web" must set securityContext.capabilities.drop=["ALL"]), '
        'runAsNonRoot != true (pod or container "web" must set securityContext.runAsNonRoot=true), '
        'seccompProfile (pod or container "web" must set securityContext.seccompProfile.type to "RuntimeDefault" or '
        '"Localhost")',
    ),
    (
        "restricted:v1.7",
        pod(**pod_spec()),
        'runAsNonRoot != true (pod or container "web" must set securityContext.runAsNonRoot=true)',
    ),
    (
        "restricted:latest",
        pod({"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE", "NET_ADMIN"]}}),
        'unrestricted capabilities (container "web" must not include "NET_ADMIN" in securityContext.capabilities.add)',
    ),
    (
        "restricted:latest",
        pod(volumes=[{"name": "b", "nfs": {"server": "s", "path": "/"}}, {"name": "a", "hostPath": {"path": "/"}}]),
        'restricted volume types (volumes "b", "a" use restricted volume types "hostPath", "nfs")',
    ),
    (
        "restricted:latest",
        pod({"runAsUser": 0}, securityContext={"runAsNonRoot": False}),
        "runAsNonRoot != true (pod must not set securityContext.runAsNonRoot=false), "
        'runAsUser=0 (container "web" must not set runAsUser=0)',
    ),
]


@pytest.mark.parametrize(("standard", "sent", "found"), VIOLATIONS, ids=[each[2][:24] for each in VIOLATIONS])
async def test_a_violation(kube, standard, sent, found):
    await enforce(kube, standard)

    assert await verdict(kube, sent) == f'pods "web" is forbidden: violates PodSecurity "{standard}": {found}'


@pytest.mark.parametrize(
    ("standard", "sent"),
    [
        ("baseline:latest", pod(**pod_spec(securityContext=sysctls("net.ipv4.tcp_rmem")))),
        ("baseline:v1.33", pod(containers=[container(livenessProbe={"tcpSocket": {"host": "db", "port": 80}})])),
        ("restricted:latest", pod(volumes=[{"name": "scratch", "emptyDir": {}}])),
        ("restricted:v1.22", pod({"runAsUser": 0})),
        ("restricted:latest", pod(**pod_spec(os={"name": "windows"}, securityContext={"runAsNonRoot": True}))),
    ],
)
async def test_a_pod_that_meets_its_standard(kube, standard, sent):
    await enforce(kube, standard)

    assert await verdict(kube, sent) == ""


async def test_a_workload_is_warned_of_and_its_pods_are_refused(kube):
    await enforce(kube, "baseline:latest")
    sent = deployment_manifest()
    sent["spec"]["template"]["spec"]["hostPID"] = True
    found = 'PodSecurity "baseline:latest": host namespaces (hostPID=true)'

    assert await warnings(kube, "create", "deployments", body=sent) == [f"would violate {found}"]

    stuck = await kube.until("deployments", "web", lambda it: condition(it, "ReplicaFailure"))
    assert condition(stuck, "ReplicaFailure")["message"].endswith(f"is forbidden: violates {found}")


async def test_warn_alone_refuses_nothing(kube):
    await label(kube, warn="baseline", warn_version="v1.30")
    template = {"spec": pod_spec(hostPID=True, restartPolicy="Never")}
    cron_job = {
        "metadata": {"name": "web"},
        "spec": {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}},
    }
    expected = ['would violate PodSecurity "baseline:v1.30": host namespaces (hostPID=true)']

    assert await eventually(lambda: warnings(kube, "create", "pods", body=pod(hostPID=True), dry_run=True)) == expected
    assert await warnings(kube, "create", "cronjobs", body=cron_job, dry_run=True) == expected


async def test_pods_that_are_there_already_are_named_and_may_change_all_but_what_they_run(kube):
    for name in "cab":
        await kube.send("create", "pods", body=pod(hostPID=True) | {"metadata": {"name": name}})
    await kube.send("create", "pods", body=pod())

    async def all_are_cached():
        return "2 other" in str(await label(kube, dry_run=True, enforce="baseline"))

    await eventually(all_are_cached)

    assert await label(kube, enforce="baseline") == [
        f'existing pods in namespace "{kube.namespace}" violate the new PodSecurity enforce level "baseline:latest"',
        "a (and 2 other pods): host namespaces",
    ]

    await enforce(kube, "baseline:latest")
    await kube.patch("pods", "a", {"metadata": {"labels": {"tier": "old"}}})
    with pytest.raises(Forbidden, match="host namespaces"):
        await kube.patch("pods", "a", {"spec": {"containers": [{"name": "web", "image": "nginx:2"}]}}, "strategic")
    debugger = {"spec": {"ephemeralContainers": [container("debug", {"capabilities": {"add": ["SYS_PTRACE"]}})]}}
    with pytest.raises(Forbidden, match='container "debug" must not include "SYS_PTRACE"'):
        await kube.patch("pods", "web", debugger, subresource="ephemeralcontainers")


async def test_misspelt_labels_are_refused(kube):
    error = await refusal(label(kube, enforce="strict", audit_version="1.34"), Invalid)

    at = "metadata.labels[pod-security.kubernetes.io/"
    assert list(map(str, error.causes)) == [
        f'{at}enforce]: Invalid value: "strict": must be one of privileged, baseline, restricted',
        f'{at}audit-version]: Invalid value: "1.34": must be "latest" or "v1.x"',
    ]


@pytest.mark.parametrize(
    ("context", "spec", "of_pod", "of_template"),
    [
        (None, {}, True, True),
        ({"appArmorProfile": {"type": "RuntimeDefault"}}, {}, False, False),
        (None, {"securityContext": {"appArmorProfile": {"type": "RuntimeDefault"}}}, False, False),
        (None, pod_spec(os={"name": "windows"}), False, True),
    ],
)
async def test_an_app_armor_annotation_is_warned_of_unless_a_field_says_the_same(
    kube, context, spec, of_pod, of_template
):
    sent = pod(context, {APP_ARMOR: "runtime/default"}, **spec)
    warning = f'metadata.annotations[{APP_ARMOR}]: deprecated since v1.30; use the "appArmorProfile" field instead'

    assert await warnings(kube, "create", "pods", body=sent, dry_run=True) == [warning] * of_pod
    template = {"metadata": {"name": "web"}, "template": sent}
    assert await warnings(kube, "create", "podtemplates", body=template) == [f"template.{warning}"] * of_template
