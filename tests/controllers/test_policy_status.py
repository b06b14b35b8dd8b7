"""The type-checking warnings in the status of a ValidatingAdmissionPolicy."""

from minikube_py.api import from_dict
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicy
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from tests.support.workloads import change, create, current


def policy(*expressions, group="apps", resources=("deployments",), **fields):
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": resources, "operations": ["CREATE"]}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": e} for e in expressions]}
    return from_dict(ValidatingAdmissionPolicy, {"metadata": {"name": "checked"}, "spec": spec | fields})


async def warnings_of(cluster, made):
    found = await current(cluster, made)
    assert found.status.observed_generation == found.metadata.generation
    checked = found.status.type_checking  # An apply that empties it removes it.
    return {each.field_ref: each.warning for each in checked.expression_warnings} if checked else {}


async def test_each_matched_kind_is_checked_until_the_policy_is_mended(cluster):
    made = await create(cluster, policy("true", "object.replicas > 1", resources=["replicasets", "deployments"]))
    mistake = "ERROR: <input>:1:7: undefined field 'replicas'\n | object.replicas > 1\n | ......^\n"
    assert await warnings_of(cluster, made) == {
        "spec.validations[1].expression": f"apps/v1, Kind=Deployment: {mistake}\napps/v1, Kind=ReplicaSet: {mistake}"
    }

    await change(cluster, made, spec={"validations": [{"expression": "object.spec.replicas > 1"}]})
    assert await warnings_of(cluster, made) == {}


async def test_a_wildcard_is_not_checked(cluster):
    assert await warnings_of(cluster, await create(cluster, policy("object.nope == 1", resources=["*"]))) == {}


async def test_custom_kinds_parameters_and_variables_have_their_types(cluster):
    schema = {"type": "object", "properties": {"lives": {"type": "integer"}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": "a.io", "scope": "Cluster", "names": {"plural": "cats", "kind": "Cat"}, "versions": [version]}
    await create(cluster, from_dict(CustomResourceDefinition, {"metadata": {"name": "cats.a.io"}, "spec": spec}))
    checked = policy(
        "object.metadata.labels.a == params.data.a",
        "variables.lives > params.data.lives",
        group="a.io",
        resources=["cats"],
        paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
        variables=[{"name": "lives", "expression": "object.lives"}],
    )

    ((field, warning),) = (await warnings_of(cluster, await create(cluster, checked))).items()
    assert field == "spec.validations[1].expression"
    assert (
        "a.io/v1, Kind=Cat: ERROR: <input>:1:17: found no matching overload for '_>_' applied to '(int, string)'"
        in warning
    )
