"""The expected values are the answers of Kubernetes 1.34."""

import pytest

from tests.support.pod_holders import at_path, create, faults, patch


@pytest.mark.parametrize(
    ("kind", "spec", "path", "expected"),
    [
        ("Pod", "", "containers.0.imagePullPolicy", "Always"),
        ("Pod", 'container: {image: "r.io:50/a:1"}', "containers.0.imagePullPolicy", "IfNotPresent"),
        (
            "Pod",
            "container: {resources: {limits: {cpu: 100u}}}",
            "containers.0.resources",
            {"limits": {"cpu": "1m"}, "requests": {"cpu": "1m"}},
        ),
        (
            "Pod",
            "container: {readinessProbe: {httpGet: {port: 1}}}",
            "containers.0.readinessProbe",
            {
                "httpGet": {"path": "/", "port": 1, "scheme": "HTTP"},
                "timeoutSeconds": 1,
                "periodSeconds": 10,
                "successThreshold": 1,
                "failureThreshold": 3,
            },
        ),
        (
            "Pod",
            "hostNetwork: true, container: {ports: [{containerPort: 80}]}",
            "containers.0.ports",
            [{"hostPort": 80, "containerPort": 80, "protocol": "TCP"}],
        ),
        ("Pod", "volumes: [{name: v}, {name: i, image: {}}]", "volumes", [{"name": "v", "emptyDir": {}}]),
        (
            "Pod",
            "resources: {limits: {cpu: 2}}, container: {resources: {requests: {cpu: 1}}}",
            "resources",
            {"limits": {"cpu": "2"}, "requests": {"cpu": "1"}},
        ),
    ],
)
async def test_defaults(client, kind, spec, path, expected):
    assert at_path((await create(client, kind, spec)).json()["spec"], path) == expected


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("Pod", "containers: []", ["Required spec.containers"]),
        (
            "Pod",
            'container: {name: A, image: ""}',
            ["Invalid spec.containers[0].name", "Required spec.containers[0].image"],
        ),
        (
            "Pod",
            "initContainers: [{name: a, image: x, livenessProbe: {}}]",
            ["Duplicate spec.initContainers[0].name", "Forbidden spec.initContainers[0].livenessProbe"],
        ),
        (
            "Pod",
            'container: {ports: [{containerPort: 70000, name: "1"}]}',
            ["Invalid spec.containers[0].ports[0].containerPort", "Invalid spec.containers[0].ports[0].name"],
        ),
        (
            "Pod",
            "container: {env: [{name: a=b, valueFrom: {fieldRef: {fieldPath: a}}}]}",
            [
                "Invalid spec.containers[0].env[0].name",
                "Invalid spec.containers[0].env[0].valueFrom.fieldRef.fieldPath",
            ],
        ),
        (
            "Pod",
            "container: {volumeMounts: [{name: v, mountPath: /a, subPath: ../a}]}",
            ["Invalid spec.containers[0].volumeMounts.subPath", "NotFound spec.containers[0].volumeMounts[0].name"],
        ),
        (
            "Pod",
            "container: {livenessProbe: {successThreshold: 2}}",
            ["Invalid spec.containers[0].livenessProbe.successThreshold", "Required spec.containers[0].livenessProbe"],
        ),
        (
            "Pod",
            "container: {resources: {limits: {cpu: 1}, requests: {cpu: 2, a.b/gpu: 1}}}",
            ["Invalid spec.containers[0].resources.requests", "Required spec.containers[0].resources.limits"],
        ),
        (
            "Pod",
            "container: {securityContext: {runAsUser: -1, procMount: Unmasked}}",
            [
                "Invalid spec.containers[0].securityContext.procMount",
                "Invalid spec.containers[0].securityContext.runAsUser",
            ],
        ),
        (
            "Pod",
            "volumes: [{name: v, emptyDir: {}, secret: {}}, {name: w, nfs: {path: a}}]",
            [
                "Forbidden spec.volumes[0].secret",
                "Invalid spec.volumes[1].nfs.path",
                "Required spec.volumes[1].nfs.server",
            ],
        ),
        (
            "Pod",
            "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {}}}]",
            [
                "Required spec.volumes[0].ephemeral.volumeClaimTemplate.spec.accessModes",
                "Required spec.volumes[0].ephemeral.volumeClaimTemplate.spec.resources[storage]",
            ],
        ),
        (
            "Pod",
            "tolerations: [{effect: Soon}]",
            ["Invalid spec.tolerations[0].operator", "NotSupported spec.tolerations[0].effect"],
        ),
        (
            "Pod",
            "topologySpreadConstraints: [{topologyKey: a}]",
            [
                "Invalid spec.topologySpreadConstraints[0].maxSkew",
                "NotSupported spec.topologySpreadConstraints[0].whenUnsatisfiable",
            ],
        ),
        (
            "Pod",
            "dnsPolicy: None, hostAliases: [{ip: a}]",
            ["Invalid spec.hostAliases[0].ip", "Required spec.dnsConfig"],
        ),
        ("Pod", "os: {name: windows}, hostPID: true", ["Forbidden spec.hostPID"]),
        ("Pod", "nodeName: a, schedulingGates: [{name: a}]", ["Forbidden spec.nodeName"]),
    ],
)
async def test_creation_is_refused_for_the_fields_at_fault(client, kind, spec, expected):
    assert await faults(create(client, kind, spec)) == expected


@pytest.mark.parametrize(
    ("kind", "spec", "subresource", "change", "expected"),
    [
        ("Pod", "schedulerName: none", "", "spec: {containers: [{name: a, image: z, imagePullPolicy: Always}]}", []),
        ("Pod", "schedulerName: none", "", "spec: {nodeSelector: {a: b}}", ["Forbidden spec"]),
        ("Pod", "schedulingGates: [{name: a}]", "", "spec: {nodeSelector: {a: b}}", []),
        (
            "Pod",
            "schedulerName: none",
            "",
            "spec: {schedulingGates: [{name: a}]}",
            ["Forbidden spec.schedulingGates[0].name"],
        ),
        (
            "Pod",
            "schedulerName: none",
            "status",
            "status: {qosClass: Guaranteed, podIP: a}",
            ["Invalid status.podIPs[0]", "Invalid status.qosClass"],
        ),
        ("Pod", "schedulerName: none", "ephemeralcontainers", "spec: {ephemeralContainers: [{name: e, image: x}]}", []),
        (
            "Pod",
            "schedulerName: none",
            "ephemeralcontainers",
            "spec: {ephemeralContainers: [{name: a, image: x}]}",
            ["Duplicate spec.ephemeralContainers[0].name"],
        ),
        (
            "Pod",
            "schedulerName: none, container: {resources: {requests: {cpu: 1}}}",
            "resize",
            "spec: {containers: [{name: a, resources: {requests: {cpu: 2}}}]}",
            [],
        ),
        (
            "Pod",
            "schedulerName: none, container: {resources: {requests: {cpu: 1}}}",
            "resize",
            "spec: {containers: [{name: a}]}",
            ["Forbidden spec.containers[0].resources.requests", "Invalid spec"],
        ),
    ],
)
async def test_what_may_change(client, kind, spec, subresource, change, expected):
    await create(client, kind, spec)
    assert await faults(patch(client, kind, change, subresource=subresource)) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("imagePullSecrets: [{name: a}, {name: a}]", ['spec.imagePullSecrets[1].name: duplicate name "a"']),
        (
            "nodeSelector: {beta.kubernetes.io/os: linux}",
            ['spec.nodeSelector[beta.kubernetes.io/os]: deprecated since v1.14; use "kubernetes.io/os" instead'],
        ),
        (
            "volumes: [{name: v, secret: {secretName: s, items: [{key: k, path: a}, {key: k, path: a/b}]}}]",
            ['volume "v" (Secret "s"): overlapping paths: "a/b" with "a"'],
        ),
    ],
)
async def test_warnings(client, spec, expected):
    assert list((await create(client, "Pod", spec)).warnings) == expected


@pytest.mark.parametrize(
    ("status", "cells"),
    [
        ("phase: Failed, reason: Evicted", ["0/1", "Evicted", "0"]),
        ("phase: Running, containerStatuses: [{name: a, ready: true, state: {running: {}}}]", ["1/1", "Running", "0"]),
        (
            "containerStatuses: [{name: a, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}}]",
            ["0/1", "CrashLoopBackOff", "3"],
        ),
        ("initContainerStatuses: [{name: i, state: {terminated: {exitCode: 2}}}]", ["0/1", "Init:ExitCode:2", "0"]),
    ],
)
async def test_ready_status_and_restarts_columns(client, status, cells):
    await create(client, "Pod")
    table = await patch(client, "Pod", f"status: {{{status}}}", subresource="status", view="table")
    assert table.json()["rows"][0]["cells"][1:4] == cells


async def test_a_status_that_omits_observed_generations_keeps_them(client):
    await create(client, "Pod")
    seen = "status: {observedGeneration: 1, conditions: [{type: A, observedGeneration: 1}]}"
    await patch(client, "Pod", seen, subresource="status")
    omitted = "status: {observedGeneration: null, conditions: [{type: A}]}"
    status = (await patch(client, "Pod", omitted, subresource="status")).json()["status"]
    assert status["observedGeneration"] == status["conditions"][0]["observedGeneration"] == 1
