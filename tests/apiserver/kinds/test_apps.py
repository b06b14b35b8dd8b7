"""The expected values are the answers of Kubernetes 1.34."""

import pytest

from tests.support.pod_holders import at_path, create, faults, patch


@pytest.mark.parametrize(
    ("kind", "spec", "path", "expected"),
    [
        (
            "Deployment",
            "",
            "strategy",
            {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": "25%"}},
        ),
        ("StatefulSet", "", "updateStrategy", {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}),
        ("StatefulSet", "", "persistentVolumeClaimRetentionPolicy", {"whenDeleted": "Retain", "whenScaled": "Retain"}),
        (
            "DaemonSet",
            "",
            "updateStrategy",
            {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}},
        ),
        ("ReplicationController", "", "selector", {"app": "a"}),
    ],
)
async def test_defaults(client, kind, spec, path, expected):
    assert at_path((await create(client, kind, spec)).json()["spec"], path) == expected


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("Deployment", "selector: {matchLabels: {app: b}}", ["Invalid spec.template.metadata.labels"]),
        (
            "Deployment",
            "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}",
            ["Invalid spec.strategy.rollingUpdate.maxUnavailable"],
        ),
        ("Deployment", "minReadySeconds: 600", ["Invalid spec.progressDeadlineSeconds"]),
        ("ReplicaSet", "selector: {}, replicas: -1", ["Invalid spec.replicas", "Invalid spec.selector"]),
        (
            "StatefulSet",
            "podManagementPolicy: Any, serviceName: A",
            ["Invalid spec.podManagementPolicy", "Invalid spec.serviceName"],
        ),
        (
            "DaemonSet",
            "updateStrategy: {rollingUpdate: {maxSurge: 1}}",
            ["Invalid spec.updateStrategy.rollingUpdate.maxSurge"],
        ),
        ("ReplicationController", "template: null", ["Required spec.selector", "Required spec.template"]),
    ],
)
async def test_creation_is_refused_for_the_fields_at_fault(client, kind, spec, expected):
    assert await faults(create(client, kind, spec)) == expected


@pytest.mark.parametrize(
    ("kind", "spec", "subresource", "change", "expected"),
    [
        (
            "Deployment",
            "replicas: 0",
            "",
            "spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}}",
            ["Invalid spec.selector"],
        ),
        ("ReplicaSet", "replicas: 0", "status", "status: {readyReplicas: 1}", ["Invalid status.readyReplicas"]),
        ("StatefulSet", "replicas: 0", "", "spec: {serviceName: b}", ["Forbidden spec"]),
        ("StatefulSet", "replicas: 0", "scale", "spec: {replicas: 2}", []),
    ],
)
async def test_what_may_change(client, kind, spec, subresource, change, expected):
    await create(client, kind, spec)
    assert await faults(patch(client, kind, change, subresource=subresource)) == expected


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("Deployment", ["x", "0/1", 0, 0, "0s", "a", "x", "app=a"]),
        ("ReplicaSet", ["x", 1, 0, 0, "0s", "a", "x", "app=a"]),
        ("StatefulSet", ["x", "0/1", "0s", "a", "x"]),
        ("DaemonSet", ["x", 0, 0, 0, 0, 0, "<none>", "0s", "a", "x", "app=a"]),
        ("ReplicationController", ["x", 1, 0, 0, "0s", "a", "x", "app=a"]),
    ],
)
async def test_columns(client, kind, cells):
    assert (await create(client, kind, view="table")).json()["rows"][0]["cells"] == cells
