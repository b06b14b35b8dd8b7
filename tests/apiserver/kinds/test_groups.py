"""Rules of the smaller API groups that take several requests to show."""

import json

import pytest

from minikube_py.api import encode, from_dict, replace
from minikube_py.api.meta.errors import Invalid
from minikube_py.api.types import autoscaling_v1, autoscaling_v2
from minikube_py.api.types.authorization_v1 import SubjectAccessReview
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.api.types.flowcontrol_v1 import FlowSchema, PriorityLevelConfiguration
from minikube_py.api.types.networking_v1 import ServiceCIDR
from minikube_py.api.types.resource_v1 import ResourceClaim

NAMED = {"metadata": {"name": "a", "namespace": "default"}}
DEVICE = {"driver": "a", "pool": "a", "device": "a"}


def claim(**exactly):
    requests = [{"name": "a", "exactly": {"deviceClassName": "a"} | exactly}]
    return from_dict(ResourceClaim, NAMED | {"spec": {"devices": {"requests": requests}}})


async def patch(client, kind, body, **options):
    request = kind.RESOURCE.request("patch", patch_type="merge", body=encode(body), **options)
    return (await client.send(request)).json()


async def test_admin_access_needs_a_label_on_the_namespace(client):
    with pytest.raises(Invalid, match="admin access to devices requires"):
        await client.create(claim(adminAccess=True))
    labels = {"resource.kubernetes.io/admin-access": "true"}
    await patch(client, Namespace, {"metadata": {"labels": labels}}, name="default")
    assert (await client.create(claim(adminAccess=True))).spec.devices.requests[0].exactly.admin_access


async def test_the_status_of_a_device_goes_with_its_allocation(client):
    await client.create(claim())
    where = NAMED["metadata"] | {"subresource": "status"}
    status = {"allocation": {"devices": {"results": [DEVICE | {"request": "a", "shareID": "a"}]}}, "devices": [DEVICE]}
    assert (await patch(client, ResourceClaim, {"status": status}, **where))["status"] == {
        "allocation": {"devices": {"results": [DEVICE | {"request": "a"}]}},
        "devices": [DEVICE | {"conditions": None}],
    }
    assert (await patch(client, ResourceClaim, {"status": {"allocation": None}}, **where))["status"] == {}


async def test_a_list_shown_as_null_is_an_empty_tuple_in_python(client):
    created = await client.create(from_dict(EndpointSlice, NAMED | {"addressType": "IPv4"}))
    assert (created.endpoints, created.ports) == ((), ())
    assert await client.update(created) == created


async def test_a_review_says_which_selectors_it_could_not_read(client):
    attributes = {"fieldSelector": {"rawSelector": "a"}, "labelSelector": {"rawSelector": "a"}}
    review = await client.create(
        from_dict(SubjectAccessReview, {"spec": {"user": "a", "resourceAttributes": attributes}})
    )
    assert review.status.evaluation_error == "spec.resourceAttributes.fieldSelector ignored due to parse error"


async def test_the_default_service_range_is_ready(client):
    (ready,) = (await client.get(ServiceCIDR, "kubernetes")).status.conditions
    assert (ready.type, ready.status) == ("Ready", "True")


async def test_an_update_through_v1_keeps_what_v1_can_carry_and_refuses_the_rest(client):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
    source = {
        "describedObject": target,
        "metric": {"name": "a"},
        "target": {"type": "Value", "value": "2"},
    }
    spec = {
        "scaleTargetRef": target,
        "maxReplicas": 3,
        "behavior": {},
        "metrics": [{"type": "Object", "object": source}],
    }
    created = await client.create(from_dict(autoscaling_v2.HorizontalPodAutoscaler, NAMED | {"spec": spec}))
    older = await client.get(autoscaling_v1.HorizontalPodAutoscaler, "a", namespace="default")
    assert json.loads(older.metadata.annotations["autoscaling.alpha.kubernetes.io/behavior"])["ScaleDown"] == {
        "StabilizationWindowSeconds": None,
        "SelectPolicy": "Max",
        "Policies": [{"Type": "Percent", "Value": 100, "PeriodSeconds": 15}],
        "Tolerance": None,
    }
    await client.update(replace(older, spec=replace(older.spec, max_replicas=4)))
    assert (await client.get(type(created), "a", namespace="default")).spec == replace(created.spec, max_replicas=4)

    metrics = [{"type": "Object", "object": source | {"target": {"type": "AverageValue", "averageValue": "2"}}}]
    await patch(client, type(created), {"spec": {"metrics": metrics}}, **NAMED["metadata"])
    with pytest.raises(Invalid, match=r'target.value: Invalid value: "0": must be positive'):
        await patch(client, type(older), {"spec": {"maxReplicas": 5}}, **NAMED["metadata"])


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("device.capacity['a'].b > 1", "no matching overload"),
        ("device.driver", "must evaluate to bool or the unknown type, not string"),
        ("device.attributes.all(a, " * 4 + "a == 'a'" + ")" * 4, "too complex, exceeds cost limit"),
    ],
)
async def test_a_device_selector_is_checked_for_its_types_and_its_cost(client, expression, complaint):
    with pytest.raises(Invalid, match=complaint):
        await client.create(claim(selectors=[{"cel": {"expression": expression}}]))


async def test_a_device_selector_may_match_an_attribute_against_a_pattern(client):
    selectors = [{"cel": {"expression": "device.attributes['a'].model.matches('^(a|b)+$')"}}]
    assert (await client.create(claim(selectors=selectors))).metadata.uid


async def test_the_mandatory_flow_control_objects_keep_their_specs(client):
    with pytest.raises(Invalid, match="spec of 'catch-all' must equal the fixed value"):
        await patch(client, FlowSchema, {"spec": {"matchingPrecedence": 9}}, name="catch-all")
    with pytest.raises(Invalid, match="spec of 'catch-all' must equal the fixed value"):
        await patch(client, PriorityLevelConfiguration, {"spec": {"limited": {"lendablePercent": 9}}}, name="catch-all")
    await patch(client, PriorityLevelConfiguration, {"spec": {"exempt": {"lendablePercent": 9}}}, name="exempt")
