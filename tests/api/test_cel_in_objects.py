"""The expressions in policies, webhooks and device classes are compiled when the object is written."""

import pytest

from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.errors import Invalid
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicy, ValidatingWebhookConfiguration
from minikube_py.api.types.resource_v1 import DeviceClass

PODS = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
CONDITIONS = [
    "object.a == oldObject.a",
    "request.namespace == 'a' && request.userInfo.groups.size() > 0",
    "namespaceObject.metadata.labels.a == 'b'",
    "authorizer.requestResource.check('get').allowed()",
    "authorizer.group('').resource('pods').fieldSelector('a=b').check('list').allowed()",
]
BAD_CONDITIONS = {
    "object.a": "must evaluate to bool but got dyn",
    "params.a == 1": "undeclared reference to 'params'",
    "request.nope == 1": "compilation failed: ERROR: <input>:1:8: undefined field 'nope'",
    "authorizer.path('/').namespace('a').check('get').allowed()": "found no matching overload for 'namespace'",
    "1 +": "Syntax error",
}


def named(kind, **fields):
    return from_dict(kind, {"metadata": {"name": "sample"}, **fields})


def policy(*conditions, **spec):
    validations = [{"expression": each} for each in conditions]
    spec = {"matchConstraints": {"resourceRules": [PODS]}, "validations": validations} | spec
    return named(ValidatingAdmissionPolicy, spec=spec)


def webhook(*conditions):
    hook = {
        "name": "check.example.com",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": "https://127.0.0.1"},
        "matchConditions": [{"name": f"c{index}", "expression": each} for index, each in enumerate(conditions)],
    }
    return named(ValidatingWebhookConfiguration, webhooks=[hook])


async def refusal(client, obj):
    with pytest.raises(Invalid) as refused:
        await client.create(obj)
    return {cause.field: cause.message for cause in refused.value.causes}


@pytest.mark.parametrize("holding", [policy, webhook])
async def test_conditions_are_checked_against_the_request(client, holding):
    messages = (await refusal(client, holding(*BAD_CONDITIONS))).values()
    for message, expected in zip(messages, BAD_CONDITIONS.values(), strict=True):
        assert expected in message
    assert (await client.create(holding(*CONDITIONS))).metadata.generation == 1


async def test_each_part_of_a_policy_has_its_own_variables_and_result(client):
    sent = policy(
        paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
        variables=[{"name": "early", "expression": "variables.a"}, {"name": "a", "expression": "1"}],
        matchConditions=[{"name": "a", "expression": "variables.a == 1"}, {"name": "b", "expression": "params.a == 1"}],
        validations=[
            {"expression": "variables.a > params.a", "messageExpression": "string(variables.a)"},
            {"expression": "variables.a == 'a'", "messageExpression": "authorizer.path('/').check('get').reason()"},
        ],
        auditAnnotations=[{"key": "a", "valueExpression": "null"}, {"key": "b", "valueExpression": "1"}],
    )
    assert set(await refusal(client, sent)) == {
        "spec.variables[0].expression",
        "spec.matchConditions[0].expression",
        "spec.validations[1].expression",
        "spec.validations[1].messageExpression",
        "spec.auditAnnotations[1].valueExpression",
    }


async def test_device_selectors_are_checked_against_a_device(client):
    selectors = [
        "cel.bind(gpu, device.attributes['a.io'], gpu.big && gpu.version.isGreaterThan(semver('1.0.0')))",
        "device.capacity['a.io'].memory.compareTo(quantity('1Gi')) >= 0",
        "device.attributes['a.io'].big",
        "device.driver",
        "device.nope == 1",
    ]
    sent = named(DeviceClass, spec={"selectors": [{"cel": {"expression": each}} for each in selectors]})
    assert set(await refusal(client, sent)) == {f"spec.selectors[{index}].cel.expression" for index in (3, 4)}
