"""ValidatingAdmissionPolicies. Each sees only its own test's namespace."""

import pytest

from tests.support.blackbox import eventually, refusal
from tests.support.webhooks import ADMISSION, config_map, configuration, only_in, rule, until_refused, warnings_of

SMALL = {"expression": "int(object.data.size) <= 5"}
WITHIN_PARAMS = {
    "paramKind": {"apiVersion": "v1", "kind": "ServiceAccount"},
    "validations": [{"expression": "int(object.data.size) <= int(params.metadata.annotations.most)", "message": "big"}],
}


async def declare(kube, name, binding, constraints, spec):
    header = {"apiVersion": ADMISSION, "metadata": {"name": name}}
    spec["matchConstraints"] = {"resourceRules": [rule()], "namespaceSelector": only_in(kube)} | constraints
    await kube.create(header | {"kind": "ValidatingAdmissionPolicy", "spec": spec})
    binding = {"policyName": name, "validationActions": ["Deny"]} | binding
    await kube.create(header | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})


async def enforce(kube, binding=None, constraints=None, **spec):
    """Returns once the policy is in force, as a later one that refuses Secrets shows."""
    await kube.until("configmaps", "kube-root-ca.crt")
    await declare(kube, kube.namespace, binding or {}, constraints or {}, spec)
    never = {"validations": [{"expression": "false"}]}
    await declare(kube, f"{kube.namespace}-probe", {}, {"resourceRules": [rule("secrets")]}, never)
    await until_refused(kube, config_map("probe") | {"kind": "Secret"})


async def limit(kube, name, most):
    metadata = {"name": name, "labels": {"limit": "yes"}, "annotations": {"most": str(most)}}
    await kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})


async def complaint(kube, name="it", labels=None, **data):
    return (await refusal(kube.create(config_map(name, labels, **data)))).message.partition(" denied request: ")[2]


@pytest.mark.parametrize(("reason", "code"), [(None, 422), ("Forbidden", 403), ("RequestEntityTooLarge", 413)])
async def test_a_denial_names_the_policy_and_has_its_reason(kube, reason, code):
    await enforce(kube, validations=[SMALL | {"reason": reason}])

    await kube.create(config_map("fine", size="5"))
    error = await refusal(kube.create(config_map(size="6")))

    who = f"ValidatingAdmissionPolicy '{kube.namespace}' with binding '{kube.namespace}'"
    why = f"{who} denied request: failed expression: int(object.data.size) <= 5"
    assert (error.code, error.reason) == (code, reason or "Invalid")
    assert error.message == f'configmaps "it" is forbidden: {why}'
    assert (error.details, error.causes) == ({"name": "it", "kind": "configmaps"}, (("", "", why),))


async def test_a_message_expression_is_used_if_it_gives_one_line(kube):
    await enforce(kube, validations=[SMALL | {"message": "too big", "messageExpression": "string(object.data.note)"}])

    assert await complaint(kube, size="6", note=" six is a lot ") == "six is a lot"
    for note in ({}, {"note": " "}, {"note": "two\nlines"}):
        assert await complaint(kube, size="6", **note) == "too big"


async def test_variables_build_on_each_other_and_are_read_only_when_needed(kube):
    definitions = {
        "size": "int(object.data.size)",
        "twice": "variables.size * 2",
        "none": "oldObject",
        "bad": "object.x",
    }
    await enforce(
        kube,
        variables=[{"name": name, "expression": text} for name, text in definitions.items()],
        validations=[
            {"expression": "variables.none == null"},
            {"expression": "variables.twice <= 10", "messageExpression": "'twice is ' + string(variables.twice)"},
            {"expression": "variables.size > 0 || variables.bad == 1"},
        ],
    )

    await kube.create(config_map("fine", size="5"))
    assert await complaint(kube, size="6") == "twice is 12"
    assert (await complaint(kube, size="0")).endswith('composited variable "bad" fails to evaluate: no such key: x')


async def test_warn_reports_every_violation_and_lets_the_write_through(kube):
    validations = [SMALL | {"message": "big"}, {"expression": "object.data.absent == ''"}]
    await enforce(kube, {"validationActions": ["Warn", "Audit"]}, validations=validations)

    start = f"Validation failed for ValidatingAdmissionPolicy '{kube.namespace}' with binding '{kube.namespace}': "
    assert await warnings_of(kube, config_map(size="6")) == (
        f"{start}big",
        f"{start}expression 'object.data.absent == ''' resulted in error: no such key: absent",
    )


async def test_ignore_passes_over_errors_but_not_violations(kube):
    await enforce(kube, failurePolicy="Ignore", validations=[SMALL | {"message": "big"}])

    await kube.create(config_map("sizeless", other="1"))

    assert await complaint(kube, size="6") == "big"


async def test_rules_selectors_and_conditions_choose_the_writes(kube):
    await enforce(
        kube,
        {"matchResources": {"objectSelector": {"matchLabels": {"checked": "yes"}}}},
        {"excludeResourceRules": [rule(resourceNames=["excused"])]},
        matchConditions=[{"name": "not-system", "expression": "!object.metadata.name.startsWith('system')"}],
        validations=[{"expression": "false", "message": "chosen"}],
    )
    checked = {"checked": "yes"}

    for manifest in (config_map("unlabelled"), config_map("excused", checked), config_map("system", checked)):
        await kube.create(manifest)

    assert await complaint(kube, labels=checked) == "chosen"


async def test_expressions_see_the_old_object_the_request_the_namespace_and_the_authorizer(kube):
    facts = (
        "namespaceObject.metadata.name == request.namespace && request.kind.kind == 'ConfigMap'",
        "!has(dyn(namespaceObject).kind) && !has(dyn(namespaceObject).metadata.managedFields)",
        "'system:authenticated' in request.userInfo.groups && !request.dryRun",
        "authorizer.group('').resource('pods').check('list').allowed()",
        "!authorizer.serviceAccount(request.namespace, 'default').group('').resource('pods').check('list').allowed()",
    )
    frozen = {"expression": "object != null && object.data == oldObject.data", "messageExpression": "request.operation"}
    rules = {"resourceRules": [rule(operations="UPDATE DELETE", resourceNames=["it"])]}
    await enforce(kube, {}, rules, validations=[*({"expression": each} for each in facts), frozen])
    await kube.create(config_map(a="1"))

    await kube.patch("configmaps", "it", {"metadata": {"labels": {"a": "b"}}})

    assert (await refusal(kube.patch("configmaps", "it", {"data": {"a": "2"}}))).message.endswith("request: UPDATE")
    assert (await refusal(kube.delete("configmaps", "it"))).message.endswith("request: DELETE")


async def test_a_parameter_of_a_built_in_kind_has_no_managed_fields(kube):
    await limit(kube, "limit", 5)
    shown = {"expression": "false", "messageExpression": "string(has(params.metadata.managedFields))"}
    ref = {"paramRef": {"name": "limit", "parameterNotFoundAction": "Deny"}}
    await enforce(kube, ref, paramKind=WITHIN_PARAMS["paramKind"], validations=[shown])

    async def once_it_is_found():
        return None if "no params found" in (said := await complaint(kube)) else said

    assert await eventually(once_it_is_found) == "false"


async def test_a_named_parameter_is_followed_as_it_changes(kube):
    await limit(kube, "limit", 5)
    await enforce(kube, {"paramRef": {"name": "limit", "parameterNotFoundAction": "Deny"}}, **WITHIN_PARAMS)
    await kube.create(config_map("fine", size="5"))

    await kube.patch("serviceaccounts", "limit", {"metadata": {"annotations": {"most": "4"}}})

    assert (await until_refused(kube, config_map(size="5"))).message.endswith("denied request: big")


async def test_every_selected_parameter_must_be_met(kube):
    await limit(kube, "loose", 9)
    await limit(kube, "tight", 3)
    ref = {
        "selector": {"matchLabels": {"limit": "yes"}},
        "namespace": kube.namespace,
        "parameterNotFoundAction": "Deny",
    }
    await enforce(kube, {"paramRef": ref}, **WITHIN_PARAMS)

    await kube.create(config_map("fine", size="3"))

    assert await complaint(kube, size="4") == "big"


@pytest.mark.parametrize("action", ["Allow", "Deny"])
async def test_a_missing_parameter_follows_the_binding(kube, action):
    await enforce(kube, {"paramRef": {"name": "absent", "parameterNotFoundAction": action}}, **WITHIN_PARAMS)

    if action == "Allow":
        assert (await kube.create(config_map(size="99")))["data"] == {"size": "99"}
    else:
        assert await complaint(kube, size="1") == (
            "failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"
        )


async def test_a_parameter_kind_that_is_not_served_is_a_failure(kube):
    await enforce(kube, paramKind={"apiVersion": "absent.example.com/v1", "kind": "Limit"}, validations=[SMALL])

    assert (await refusal(kube.create(config_map(size="1")))).message == (
        f"""configmaps "it" is forbidden: ValidatingAdmissionPolicy '{kube.namespace}' denied request: failed to """
        "configure policy: failed to find resource referenced by paramKind: 'absent.example.com/v1, Kind=Limit'"
    )


async def test_policies_are_exempt_and_webhook_configurations_are_not(kube):
    labels = {"test": kube.namespace}
    constraints = {
        "resourceRules": [rule("*", "*", "admissionregistration.k8s.io", "*")],
        "objectSelector": {"matchLabels": labels},
    }
    await enforce(kube, {}, constraints, validations=[{"expression": "false"}])

    await kube.patch("validatingadmissionpolicies", kube.namespace, {"metadata": {"labels": labels}})
    labelled = configuration("Mutating", "") | {"metadata": {"name": kube.namespace, "labels": labels}}

    assert (await refusal(kube.create(labelled))).code == 422


async def test_an_audit_annotation_that_fails_refuses_the_write_whatever_the_action(kube):
    annotations = [{"key": "size", "valueExpression": "string(object.data.size)"}]
    await enforce(kube, {"validationActions": ["Audit"]}, auditAnnotations=annotations)

    await kube.create(config_map("fine", size="5"))
    assert (
        await complaint(kube, other="5") == "expression 'string(object.data.size)' resulted in error: no such key: size"
    )
