"""Every built-in resource is listed, and has the columns, that `kinds.yaml` records of Kubernetes."""

from pathlib import Path

import pytest
import yaml

from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types import autoscaling_v1

KINDS = yaml.load(Path(__file__).with_name("kinds.yaml").read_bytes(), yaml.CSafeLoader)
VERSIONS = list(KINDS)


def root_of(api_version):
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


def described(row):

    facts = {"kind": row["kind"], "namespaced": row["namespaced"], "verbs": " ".join(sorted(row["verbs"]))}
    facts |= {key: " ".join(row[key]) for key in ("shortNames", "categories") if row.get(key)}
    assert row["singularName"] == row["kind"].lower()
    return facts


async def listed(kube, api_version):
    rows = (await kube.path(root_of(api_version))).json()["resources"]
    return {row["name"]: described(row) for row in rows if "/" not in row["name"]}


async def columns(kube, resource):
    """Each as `Name:type`, with a star if only `-o wide` shows it."""
    table = await kube.send("list", resource, view="table", limit=1)
    return ", ".join(f"{each['name']}:{each['type']}{'*' * each['priority']}" for each in table["columnDefinitions"])


@pytest.mark.parametrize("api_version", VERSIONS)
async def test_discovery_and_columns_are_those_of_kubernetes(kube, api_version):
    found = await listed(kube, api_version)
    for plural, facts in found.items():
        if "list" in facts["verbs"].split():
            resource = Resource(api_version, facts["kind"], plural, namespaced=facts["namespaced"])
            facts["columns"] = await columns(kube, resource)

    assert found == KINDS[api_version]


async def test_each_group_prefers_the_same_version(kube):
    groups = {each["name"]: each for each in (await kube.path("/apis")).json()["groups"]}

    for api_version in VERSIONS[1:]:
        name = api_version.partition("/")[0]
        versions = [each for each in VERSIONS if each.startswith(f"{name}/")]
        assert [each["groupVersion"] for each in groups[name]["versions"]] == versions
        assert groups[name]["preferredVersion"]["groupVersion"] == versions[0]


async def test_each_version_has_an_api_service_that_is_available(kube):
    services = await kube.list("apiservices", label_selector="kube-aggregator.kubernetes.io/automanaged=onstart")

    versions = [f"{each['spec'].get('group', '')}/{each['spec']['version']}".lstrip("/") for each in services]
    assert set(versions) >= set(VERSIONS) - {"apiregistration.k8s.io/v1"}
    assert {each["status"]["conditions"][0]["status"] for each in services} == {"True"}


async def test_an_autoscaler_is_one_object_in_two_versions(kube):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    memory = {
        "type": "Resource",
        "resource": {"name": "memory", "target": {"type": "AverageValue", "averageValue": "1Gi"}},
    }
    spec = {"scaleTargetRef": target, "maxReplicas": 3, "metrics": [memory], "behavior": {}}
    sent = {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": spec,
    }
    made = await kube.create(sent)

    await kube.patch(
        autoscaling_v1.HorizontalPodAutoscaler.RESOURCE, "web", {"spec": {"targetCPUUtilizationPercentage": 50}}
    )

    cpu = {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}}
    assert (await kube.get("hpa", "web"))["spec"] == made["spec"] | {"metrics": [memory, cpu]}


@pytest.mark.parametrize(("kind", "field"), [("nodes", "metadata.namespace"), ("replicasets", "status.replicas")])
async def test_a_field_that_only_other_kinds_select_by_is_refused(kube, kind, field):
    with pytest.raises(BadRequest, match=field):
        await kube.list(kind, field_selector=f"{field}=1")
