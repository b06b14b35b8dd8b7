"""Admission webhooks, served from this process. Each sees only its own test's namespace."""

import pytest
from aiohttp import web

from minikube_py.api.meta.errors import Forbidden, InternalError, Invalid
from tests.support.blackbox import refusal
from tests.support.samples import deployment_manifest, pod_spec
from tests.support.webhooks import (
    add,
    allow,
    config_map,
    configuration,
    deny,
    only_in,
    patched,
    rule,
    until_refused,
    warnings_of,
    webhook_server,
)

POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "it"}, "spec": pod_spec(schedulerName="nobody")}
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest("it", replicas=0)


@pytest.fixture
async def hooks(tmp_path):
    async with webhook_server(tmp_path) as server:
        yield server


@pytest.fixture
def install(kube, hooks):
    async def install(kind, *webhooks, suffix="a"):
        """Returns once they are in force, as a last webhook that refuses one Secret shows."""
        labels = {"probe": f"{kind}-{suffix}"}
        probe = hooks.webhook("probe", deny, rule("secrets"), objectSelector={"matchLabels": labels})
        scoped = ({"namespaceSelector": only_in(kube)} | each for each in (*webhooks, probe))
        await kube.until("configmaps", "kube-root-ca.crt")
        await kube.create(configuration(kind, f"{kube.namespace}-{suffix}", *scoped))
        await until_refused(kube, config_map("probe", labels) | {"kind": "Secret"})
        hooks.calls.clear()

    return install


def setting(key, value="yes"):
    return lambda request: patched(add(f"/data/{key}", value))


async def test_a_webhook_is_told_of_each_operation(kube, hooks, install):
    await install("Validating", hooks.webhook("spy", allow, rule(operations="*")))

    await kube.create(config_map(a="1"), dry_run=True)
    made = await kube.create(config_map(a="1"), field_manager="me")
    await kube.patch("configmaps", "it", {"data": {"a": "2"}})
    await kube.delete("configmaps", "it", propagationPolicy="Background")

    trial, create, update, delete = hooks.requests("spy")
    kind, resource = (
        {"group": "", "version": "v1"} | each for each in ({"kind": "ConfigMap"}, {"resource": "configmaps"})
    )
    assert {name: value for name, value in create.items() if name not in ("uid", "userInfo", "object")} == {
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "name": "it",
        "namespace": kube.namespace,
        "operation": "CREATE",
        "oldObject": None,
        "dryRun": False,
        "options": {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1", "fieldManager": "me"},
    }
    assert "system:authenticated" in create["userInfo"]["groups"]
    assert (create["object"]["kind"], create["object"]["metadata"]["uid"]) == ("ConfigMap", made["metadata"]["uid"])
    assert (trial["dryRun"], trial["options"]["dryRun"]) == (True, ["All"])
    assert (update["oldObject"]["data"], update["object"]["data"]) == ({"a": "1"}, {"a": "2"})
    assert (update["operation"], update["options"]["kind"]) == ("UPDATE", "UpdateOptions")
    assert (delete["operation"], delete["object"], delete["oldObject"]["data"]) == ("DELETE", None, {"a": "2"})
    assert delete["options"]["propagationPolicy"] == "Background"


@pytest.mark.parametrize(
    ("status", "code", "reason", "ending"),
    [
        ({"message": "too plain"}, 400, "", ": too plain"),
        ({"code": 403, "reason": "Forbidden"}, 403, "Forbidden", ": Forbidden"),
        ({"code": 200, "reason": "Odd", "message": "no"}, 400, "Odd", ": no"),
        (None, 400, "", " without explanation"),
    ],
)
async def test_a_denial_carries_the_webhooks_status(kube, hooks, install, status, code, reason, ending):
    await install("Validating", hooks.webhook("judge", lambda _: {"allowed": False, "status": status}))

    error = await refusal(kube.create(config_map()))

    assert (error.code, error.reason) == (code, reason)
    assert error.message == f'admission webhook "judge.example.com" denied the request{ending}'


async def test_mutations_go_in_order_and_belong_to_no_manager(kube, hooks, install):
    await install("Mutating", hooks.webhook("third", setting("last", "third")), suffix="b")
    await install(
        "Mutating", hooks.webhook("first", setting("last", "first")), hooks.webhook("second", setting("more"))
    )
    await install("Validating", hooks.webhook("check"))

    made = await kube.create(config_map(own="1"))

    assert hooks.order == ["first", "second", "third", "check"]
    assert made["data"] == hooks.requests("check")[0]["object"]["data"] == {"own": "1", "more": "yes", "last": "third"}
    assert [each["fieldsV1"] for each in made["metadata"]["managedFields"]] == [{"f:data": {".": {}, "f:own": {}}}]


async def test_a_webhook_that_asks_is_called_again_after_a_later_change(kube, hooks, install):
    again = {"reinvocationPolicy": "IfNeeded"}
    await install(
        "Mutating",
        hooks.webhook("early", setting("a"), **again),
        hooks.webhook("once", setting("b")),
        hooks.webhook("late", setting("c"), **again),
    )

    await kube.create(config_map(own="1"))
    assert hooks.order == ["early", "once", "late", "early"]

    hooks.calls.clear()
    await kube.create(config_map("whole", a="yes", b="yes", c="yes"))
    assert hooks.order == ["early", "once", "late"]


async def test_an_injected_container_gets_its_defaults_and_its_token(kube, hooks, install):
    injection = patched(add("/spec/containers/-", {"name": "proxy", "image": "proxy:1", "unheardOf": 1}))
    await install("Mutating", hooks.webhook("inject", lambda _: injection, rule("pods")))

    proxy = (await kube.create(POD))["spec"]["containers"][1]

    assert proxy["imagePullPolicy"] == "IfNotPresent"
    assert [each["mountPath"] for each in proxy["volumeMounts"]] == ["/var/run/secrets/kubernetes.io/serviceaccount"]


async def test_a_webhook_may_name_an_object(kube, hooks, install):
    await install("Mutating", hooks.webhook("name", lambda _: patched(add("/metadata/name", "chosen"))))

    made = await kube.create(config_map() | {"metadata": {"generateName": "any-"}})

    assert made["metadata"]["name"] == "chosen"
    assert "name" not in hooks.requests("name")[0]


async def test_what_a_webhook_makes_is_validated(kube, hooks, install):
    await install("Mutating", hooks.webhook("spoil", setting("not a key")))

    assert "data[not a key]" in (await refusal(kube.create(config_map(a="1")), Invalid)).message


@pytest.mark.parametrize("operation", [add("/no/such/place", 1), add("/data", 7)])
async def test_a_patch_that_does_not_fit_is_never_ignored(kube, hooks, install, operation):
    await install("Mutating", hooks.webhook("clumsy", lambda _: patched(operation), failurePolicy="Ignore"))

    assert (await refusal(kube.create(config_map()))).code == 500


async def test_a_delete_cannot_be_patched(kube, hooks, install):
    await install("Mutating", hooks.webhook("late", setting("a"), rule(operations="DELETE")))
    await kube.create(config_map())

    assert "attempted to modify the object" in (await refusal(kube.delete("configmaps", "it"), InternalError)).message


async def test_scale_and_status_are_subresources_of_their_own(kube, hooks, install):
    def capped(request):
        return patched(add("/spec/replicas", 0))

    await install("Mutating", hooks.webhook("cap", capped, rule("deployments/scale", "UPDATE", "apps")))
    await install(
        "Validating",
        hooks.webhook("whole", allow, rule("*", "UPDATE", scope="Namespaced")),
        hooks.webhook("any", allow, rule("pods/*", "UPDATE")),
    )
    await kube.create(DEPLOYMENT)
    await kube.create(POD)

    await kube.patch("deployments", "it", {"spec": {"replicas": 9}}, subresource="scale")
    await kube.patch("pods", "it", {"status": {"message": "hello"}}, subresource="status")

    assert (await kube.get("deployments", "it"))["spec"]["replicas"] == 0
    scale = hooks.requests("cap")[-1]
    assert (scale["kind"], scale["subResource"]) == (
        {"group": "autoscaling", "version": "v1", "kind": "Scale"},
        "scale",
    )
    assert (scale["object"]["spec"], scale["oldObject"]["spec"]) == ({"replicas": 9}, {})
    assert ([each["subResource"] for each in hooks.requests("any")], hooks.requests("whole")) == (["status"], [])


async def test_an_update_cannot_be_patched_into_the_status(kube, hooks, install):
    await install(
        "Mutating", hooks.webhook("sly", lambda _: patched(add("/status/message", "hi")), rule("pods", "UPDATE"))
    )
    await kube.create(POD)

    assert "message" not in (await kube.patch("pods", "it", {"metadata": {"labels": {"a": "b"}}}))["status"]


@pytest.mark.parametrize(("subresource", "version"), [("eviction", "policy/v1"), ("binding", "v1")])
async def test_evictions_and_bindings_are_admitted_as_creates(kube, hooks, install, subresource, version):
    await install("Validating", hooks.webhook("guard", deny, rule(f"pods/{subresource}")))
    await kube.create(POD)
    body = {"apiVersion": version, "kind": subresource.title(), "metadata": {"name": "it"}}
    body |= {"target": {"name": "nowhere"}} if subresource == "binding" else {}

    error = await refusal(kube.send("create", "pods", "it", subresource=subresource, body=body))

    assert "denied the request" in error.message
    assert hooks.requests("guard")[0]["object"]["kind"] == subresource.title()


async def test_an_equivalent_version_is_converted_there_and_back(kube, hooks, install):
    old = rule("horizontalpodautoscalers", group="autoscaling")
    target = patched(add("/spec/targetCPUUtilizationPercentage", 42))
    await install(
        "Mutating",
        hooks.webhook("loose", lambda _: target, old),
        hooks.webhook("exact", deny, old, matchPolicy="Exact"),
    )
    spec = {"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "it"}}
    header = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "it"}}

    made = await kube.create(header | {"spec": spec})

    [seen] = hooks.requests("loose")
    assert (seen["kind"]["version"], seen["requestKind"]["version"]) == ("v1", "v2")
    assert made["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"] == 42


async def test_selectors_scope_and_conditions_choose_the_writes(kube, hooks, install):
    both = rule(operations="CREATE UPDATE")
    conditions = [
        {"name": "updated", "expression": "request.operation == 'UPDATE' && oldObject.data.a == '1'"},
        {"name": "entitled", "expression": "authorizer.requestResource.check('delete').allowed()"},
    ]
    elsewhere = only_in(kube) | {"matchExpressions": [{"key": "absent", "operator": "Exists"}]}
    await install(
        "Mutating",
        hooks.webhook("labelled", allow, both, objectSelector={"matchLabels": {"team": "a"}}),
        hooks.webhook("conditional", allow, both, matchConditions=conditions),
        hooks.webhook("elsewhere", deny, both, namespaceSelector=elsewhere),
        hooks.webhook("cluster", deny, rule(scope="Cluster")),
    )

    await kube.create(config_map("plain"))
    await kube.create(config_map(labels={"team": "a"}, a="1"))
    await kube.patch("configmaps", "it", {"metadata": {"labels": None}})

    assert hooks.order == ["labelled", "labelled", "conditional"]


async def test_a_condition_that_fails_follows_the_failure_policy(kube, hooks, install):
    broken, false = {"name": "broken", "expression": "object.data.x == ''"}, {"name": "false", "expression": "false"}
    await install(
        "Validating",
        hooks.webhook("ignored", deny, matchConditions=[broken], failurePolicy="Ignore"),
        hooks.webhook("outvoted", deny, matchConditions=[broken, false]),
        hooks.webhook("strict", matchConditions=[broken], objectSelector={"matchLabels": {"strict": "yes"}}),
    )

    await kube.create(config_map("lenient", a="1"))
    error = await refusal(kube.create(config_map(labels={"strict": "yes"}, a="1")), Forbidden)

    assert error.message == (
        """configmaps "it" is forbidden: expression 'object.data.x == ''' resulted in error: no such key: x"""
    )


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda _: web.Response(status=500), "failed to call webhook: "),
        (lambda _: web.json_response(text="{"), "failed to call webhook: "),
        (lambda _: web.json_response({}), "received invalid webhook response: webhook response was absent"),
        (lambda _: {"allowed": True, "uid": "other"}, "received invalid webhook response: expected response.uid="),
        (setting("a"), "received invalid webhook response: validating webhook may not return response.patch"),
    ],
)
async def test_a_bad_reply_follows_the_failure_policy(kube, hooks, install, answer, why):
    strict = hooks.webhook("strict", answer, objectSelector={"matchLabels": {"strict": "yes"}})
    await install("Validating", hooks.webhook("lenient", answer, failurePolicy="Ignore"), strict)

    await kube.create(config_map("lenient"))
    error = await refusal(kube.create(config_map(labels={"strict": "yes"})), InternalError)

    assert error.message.startswith(f'Internal error occurred: failed calling webhook "strict.example.com": {why}')


async def test_a_slow_webhook_is_given_up_on(kube, hooks, install):
    await install("Validating", hooks.webhook("slow", hooks.hang, timeoutSeconds=1))

    error = await refusal(kube.create(config_map()), InternalError)

    assert f'failed to call webhook: Post "https://{hooks.address}/slow?timeout=1s": ' in error.message


async def test_warnings_reach_the_client_and_v1beta1_is_spoken(kube, hooks, install):
    def old_style(request):
        return web.json_response({"response": {"allowed": True, "warnings": ["mind the gap"]}})

    await install("Mutating", hooks.webhook("old", old_style, admissionReviewVersions=["v9", "v1beta1", "v1"]))

    assert await warnings_of(kube, config_map()) == ("mind the gap",)
    assert hooks.calls[0][1]["apiVersion"] == "admission.k8s.io/v1beta1"


async def test_webhook_configurations_are_exempt(kube, hooks, install):
    mine = {"matchLabels": {"test": kube.namespace}}
    everything = rule("*", "*", "admissionregistration.k8s.io", "*")
    await install("Validating", hooks.webhook("lock", deny, everything, objectSelector=mine))

    await kube.create(
        configuration("Mutating", "") | {"metadata": {"name": kube.namespace, "labels": mine["matchLabels"]}}
    )

    assert hooks.order == []


@pytest.mark.parametrize("path", ["//no", "/no/", "/a//../no"])
async def test_the_path_of_a_url_is_cleaned(kube, hooks, install, path):
    webhook = hooks.webhook("no", deny)
    webhook["clientConfig"]["url"] = f"https://{hooks.address}{path}"
    await install("Validating", webhook)

    assert (await refusal(kube.create(config_map()))).message.endswith("denied the request: no")


async def test_an_exec_is_admitted_as_a_connect(kube, hooks, install, http):
    await install("Validating", hooks.webhook("no", deny, rule("pods/exec", "CONNECT")))

    answer = await http("POST", f"/api/v1/namespaces/{kube.namespace}/pods/it/exec?command=a&command=b&stdin=true")

    assert answer.json["message"] == 'admission webhook "no.example.com" denied the request: no'
    [seen] = hooks.requests("no")
    assert (seen["operation"], seen["name"], seen["subResource"], seen["options"]) == ("CONNECT", "it", "exec", None)
    assert seen["kind"] == {"group": "", "version": "v1", "kind": "PodExecOptions"}
    assert seen["object"] == {"kind": "PodExecOptions", "apiVersion": "v1", "stdin": True, "command": ["a", "b"]}


async def test_token_requests_and_reviews_are_admitted(kube, hooks, install):
    reviews = rule("localsubjectaccessreviews", group="authorization.k8s.io")
    await install(
        "Mutating",
        hooks.webhook("brief", lambda _: patched(add("/spec/expirationSeconds", 700)), rule("serviceaccounts/token")),
        hooks.webhook("no", deny, reviews),
    )

    token = await kube.send("create", "serviceaccounts", "default", subresource="token", body={"spec": {}})
    spec = {"user": "jo", "resourceAttributes": {"namespace": kube.namespace}}
    refused = await refusal(kube.send("create", "localsubjectaccessreviews", body={"spec": spec}))

    assert token["spec"]["expirationSeconds"] == 700
    [seen] = hooks.requests("brief")
    assert (seen["name"], seen["kind"]["kind"], seen["object"]["spec"]["expirationSeconds"]) == (
        "default",
        "TokenRequest",
        3600,
    )
    assert refused.message.endswith("denied the request: no")


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [("name", "other", 422), ("name", "", 422), ("namespace", "default", 400), ("resourceVersion", "1", 409)],
)
async def test_a_webhook_cannot_aim_an_update_at_another_object(kube, hooks, install, field, value, code):
    await kube.create(config_map(a="1"))
    moving = hooks.webhook("move", lambda _: patched(add(f"/metadata/{field}", value)), rule(operations="UPDATE"))
    await install("Mutating", moving)

    assert (await refusal(kube.patch("configmaps", "it", {"data": {"a": "2"}}))).code == code


@pytest.mark.parametrize("part", ["resize", "ephemeralcontainers"])
async def test_a_webhook_changes_no_more_of_a_pod_than_its_subresource_can(kube, hooks, install, part):
    await kube.create(POD)
    label = add("/metadata/labels", {"by": "webhook"})
    await install("Mutating", hooks.webhook("label", lambda _: patched(label), rule(f"pods/{part}", operations="*")))

    pod = await kube.patch("pods", "it", {}, subresource=part)

    assert hooks.requests("label") and "labels" not in pod["metadata"]
