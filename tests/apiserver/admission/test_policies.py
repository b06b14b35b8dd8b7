"""The work that policies share. What they decide is in tests/conformance."""

from threading import current_thread

import pytest

from minikube_py.api.meta.errors import Invalid
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.admission.dynamic.request_values import RequestValues
from tests.support.custom import Calls
from tests.support.webhooks import config_map, rule


async def test_a_variable_is_made_once_for_all_policies_and_only_if_one_reads_it(client, monkeypatch):
    for name in "abc":
        validations = [{"expression": f"object.metadata.name != '{name}'"}]
        spec = {"matchConstraints": {"resourceRules": [rule()]}, "validations": validations}
        await Calls(client, v1.ValidatingAdmissionPolicy.RESOURCE).create({"metadata": {"name": name}, "spec": spec})
        binding = {"metadata": {"name": name}, "spec": {"policyName": name, "validationActions": ["Deny"]}}
        await Calls(client, v1.ValidatingAdmissionPolicyBinding.RESOURCE).create(binding)

    made, make = [], RequestValues._make
    monkeypatch.setattr(RequestValues, "_make", lambda values, name: made.append(name) or make(values, name))
    with pytest.raises(Invalid, match="ValidatingAdmissionPolicy 'c'"):
        await Calls(client, ConfigMap.RESOURCE).create(config_map("c"))
    assert made == ["object"]


async def test_the_authorizer_is_asked_on_the_loop_while_a_large_write_is_judged_in_a_thread(
    server, client, monkeypatch
):
    validations = [{"expression": "authorizer.serviceAccount('default', 'a').path('/metrics').check('get').allowed()"}]
    spec = {"matchConstraints": {"resourceRules": [rule()]}, "validations": validations}
    await Calls(client, v1.ValidatingAdmissionPolicy.RESOURCE).create({"metadata": {"name": "a"}, "spec": spec})
    binding = {"metadata": {"name": "a"}, "spec": {"policyName": "a", "validationActions": ["Deny"]}}
    await Calls(client, v1.ValidatingAdmissionPolicyBinding.RESOURCE).create(binding)

    threads, decide = [], server.authorizer.decide
    monkeypatch.setattr(server.authorizer, "decide", lambda *asked: threads.append(current_thread()) or decide(*asked))
    large = config_map("c") | {"data": {f"key-{number}": "" for number in range(5000)}}
    with pytest.raises(Invalid, match="failed expression"):
        await Calls(client, ConfigMap.RESOURCE).create(large)
    assert threads == [current_thread()]
