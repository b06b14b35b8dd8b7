"""Tokens, reviews, impersonation and RBAC."""

from base64 import b64decode
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime
from uuid import uuid4

import jwt
import pytest

from minikube_py.api import Unauthorized, replace
from minikube_py.api.meta.errors import ApiError, Forbidden, Invalid
from minikube_py.client import connect, kubeconfig
from tests.support.blackbox import BlackBox, eventually

RBAC = "rbac.authorization.k8s.io"


def manifest(api_version, kind, name="", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name} if name else {}} | fields


def rule(verbs, resources, group="", names=""):
    return {
        "verbs": verbs.split(),
        "apiGroups": [group],
        "resources": resources.split(),
        "resourceNames": names.split(),
    }


def role(name, *rules, kind="Role"):
    return manifest(f"{RBAC}/v1", kind, name, rules=list(rules))


def binding(name, user, role_kind="Role", kind="RoleBinding"):
    subjects = [{"kind": "User", "name": user}]
    return manifest(f"{RBAC}/v1", kind, name, roleRef={"kind": role_kind, "name": name}, subjects=subjects)


async def review(kube, group, kind, **spec):
    return (await kube.create(manifest(f"{group}.k8s.io/v1", kind, **({"spec": spec} if spec else {}))))["status"]


async def verdict(kube, verb, resource, user="alice", **attributes):
    about = {"verb": verb, "resource": resource, "namespace": kube.namespace} | attributes
    return await review(kube, "authorization", "SubjectAccessReview", user=user, resourceAttributes=about)


async def grant(kube, *rules):
    await kube.create(role("granted", *rules))
    await kube.create(binding("granted", "alice"))
    await until_allowed(kube, rules[0])


async def until_allowed(kube, given):
    async def allowed():
        where = {"group": given["apiGroups"][0], "name": next(iter(given["resourceNames"]), "")}
        return (await verdict(kube, given["verbs"][0], given["resources"][0], **where))["allowed"]

    await eventually(allowed)


@asynccontextmanager
async def acting(kube, **changes):
    """The same namespace, seen by someone else."""
    connection = kubeconfig.load(kube.kubeconfig)
    if "token" in changes:
        changes = {"client_certificate": b"", "client_key": b""} | changes
    async with connect(replace(connection, **changes), transport="https") as client:
        other = BlackBox(client, kube.kubeconfig, kube.namespace)
        other._discovery = kube._discovery
        yield other


async def token(kube, **spec):
    reply = await kube.send("create", "serviceaccounts", "default", subresource="token", body={"spec": spec})
    return reply["status"]["token"]


async def test_an_anonymous_caller(kube):
    async with acting(kube, token="") as nobody:
        assert (await nobody.path("/version")).json()["major"] == "1"
        with pytest.raises(Forbidden, match=r'^forbidden: User "system:anonymous" cannot get path "/apis"$'):
            await nobody.path("/apis")
        with pytest.raises(Forbidden) as refused:
            await nobody.get("deployments", "web")
    assert refused.value.details == {"name": "web", "group": "apps", "kind": "deployments"}
    assert refused.value.message == (
        'deployments.apps "web" is forbidden: User "system:anonymous" cannot get resource "deployments"'
        f' in API group "apps" in the namespace "{kube.namespace}"'
    )


async def test_a_token_stands_for_its_account(kube):
    async with acting(kube, token=await token(kube)) as robot:
        user = (await review(robot, "authentication", "SelfSubjectReview"))["userInfo"]
    assert user["username"] == f"system:serviceaccount:{kube.namespace}:default"
    assert user["uid"] == (await kube.get("serviceaccounts", "default"))["metadata"]["uid"]
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{kube.namespace}", "system:authenticated"]
    assert user["groups"] == groups


async def test_a_token_is_good_only_for_its_audiences(kube):
    issued = await token(kube, audiences=["vault", "mesh"])
    accepted = await review(kube, "authentication", "TokenReview", token=issued, audiences=["mesh", "other"])
    assert (accepted["authenticated"], accepted["audiences"]) == (True, ["mesh"])
    refused = await review(kube, "authentication", "TokenReview", token=issued, audiences=["other"])
    spaced = await review(kube, "authentication", "TokenReview", token=f" {issued}")
    assert spaced["user"]["username"] == "system:anonymous"
    why = 'token audiences ["vault" "mesh"] is invalid for the target audiences ["other"]'
    assert refused == {"user": {}, "error": f"[invalid bearer token, {why}]"}
    async with acting(kube, token=issued) as robot:
        with pytest.raises(Unauthorized):
            await robot.path("/version")


async def test_a_token_ends_with_the_object_that_it_is_bound_to(kube):
    await kube.create(manifest("v1", "Secret", "leash"))
    issued = await token(kube, boundObjectRef={"apiVersion": "v1", "kind": "Secret", "name": "leash"})
    assert (await review(kube, "authentication", "TokenReview", token=issued))["authenticated"]
    await kube.delete("secrets", "leash")

    async def error():
        return (await review(kube, "authentication", "TokenReview", token=issued)).get("error")

    assert await eventually(error) == "[invalid bearer token, service account token has been invalidated]"


def token_secret(account, **fields):
    sent = manifest("v1", "Secret", type="kubernetes.io/service-account-token", **fields)
    return sent | {"metadata": {"name": "robot-token", "annotations": {"kubernetes.io/service-account.name": account}}}


async def test_a_secret_gets_the_token_that_it_asks_for_and_goes_with_its_account(kube):
    account = await kube.create(manifest("v1", "ServiceAccount", "robot"))
    await kube.create(token_secret("robot", stringData={"note": "kept"}))

    secret = await kube.until("secrets", "robot-token", lambda it: it["data"]["token"])

    data = {key: b64decode(value).decode() for key, value in secret["data"].items()}
    root = await kube.until("configmaps", "kube-root-ca.crt")
    assert data == {"note": "kept", "namespace": kube.namespace, "token": data["token"]} | root["data"]
    assert secret["metadata"]["annotations"]["kubernetes.io/service-account.uid"] == account["metadata"]["uid"]

    async def holder():
        return (await review(kube, "authentication", "TokenReview", token=data["token"]))["user"].get("username")

    assert await eventually(holder) == f"system:serviceaccount:{kube.namespace}:robot"

    await kube.delete("serviceaccounts", "robot")

    await kube.until_gone("secrets", "robot-token")


async def test_a_secret_for_the_token_of_a_missing_account_is_deleted(kube):
    await kube.create(token_secret("nobody"))

    await kube.until_gone("secrets", "robot-token")


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        ({"expirationSeconds": 599}, 422, "may not specify a duration less than 10 minutes"),
        ({"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "gone"}}, 404, 'pods "gone" not found'),
        (
            {"boundObjectRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": "a"}},
            400,
            "cannot bind token to object",
        ),
    ],
)
async def test_a_refused_token_request(kube, spec, code, words):
    with pytest.raises(ApiError, match=words) as refused:
        await token(kube, **spec)
    assert refused.value.code == code


async def test_impersonation(kube):
    async with acting(kube, as_user="alice", as_groups=("dev",)) as alice:
        user = (await review(alice, "authentication", "SelfSubjectReview"))["userInfo"]
    assert user == {"username": "alice", "groups": ["dev", "system:authenticated"]}
    async with acting(kube, token=await token(kube), as_user="alice") as robot:
        with pytest.raises(Forbidden, match='cannot impersonate resource "users" in API group "" at the cluster scope'):
            await robot.path("/version")


async def test_names_and_subresources(kube):
    await grant(kube, rule("get list", "configmaps", names="mine"), rule("get", "pods/log */scale"))
    await kube.create(manifest("v1", "ConfigMap", "mine"))
    async with acting(kube, as_user="alice") as alice:
        assert len(await alice.list("configmaps", field_selector="metadata.name=mine")) == 1
        with pytest.raises(Forbidden):
            await alice.list("configmaps")
        rules = await review(alice, "authorization", "SelfSubjectRulesReview", namespace=kube.namespace)
    assert rule("get list", "configmaps", names="mine") in rules["resourceRules"]
    reason = f'RBAC: allowed by RoleBinding "granted/{kube.namespace}" of Role "granted" to User "alice"'
    assert await verdict(kube, "get", "pods", subresource="log") == {"allowed": True, "reason": reason}
    assert (await verdict(kube, "get", "replicationcontrollers", subresource="scale"))["allowed"]
    assert await verdict(kube, "get", "pods") == {"allowed": False}
    assert await verdict(kube, "get", "pods", subresource="log", namespace="default") == {"allowed": False}


async def test_non_resource_urls(kube):
    name = kube.namespace
    await kube.create(role(name, {"verbs": ["get"], "nonResourceURLs": ["/a", "/b/*"]}, kind="ClusterRole"))
    await kube.create(binding(name, name, "ClusterRole", "ClusterRoleBinding"))

    async def may(path, verb="get"):
        about = {"path": path, "verb": verb}
        status = await review(kube, "authorization", "SubjectAccessReview", user=name, nonResourceAttributes=about)
        return status["allowed"]

    await eventually(lambda: may("/a"))
    assert [await may("/b/c/d"), await may("/a/b"), await may("/b"), await may("/a", "post")] == [True, *[False] * 3]


async def test_an_apply_or_an_update_that_creates_needs_create(kube):
    await grant(kube, rule("patch update", "configmaps endpoints"))
    settings, options = manifest("v1", "ConfigMap", "settings"), {"field_manager": "alice"}
    async with acting(kube, as_user="alice") as alice:
        with pytest.raises(Forbidden):
            await alice.patch("configmaps", "settings", settings, "apply", **options)
        with pytest.raises(Forbidden):
            await alice.update(manifest("v1", "Endpoints", "web"))
        await kube.create(settings)
        applied = await alice.patch("configmaps", "settings", settings | {"data": {"a": "b"}}, "apply", **options)
    assert applied["data"] == {"a": "b"}


async def test_nobody_grants_what_they_do_not_hold(kube):
    await grant(kube, rule("create", "roles rolebindings", RBAC), rule("get", "pods"))
    async with acting(kube, as_user="alice") as alice:
        await alice.create(role("reader", rule("get", "pods", names="web")))
        await alice.create(binding("reader", "bob"))
        with pytest.raises(Forbidden, match="not currently held"):
            await alice.create(binding("admin", "alice", "ClusterRole"))
        with pytest.raises(Forbidden) as refused:
            await alice.create(role("more", rule("get list delete", "pods")))
    assert refused.value.message == (
        f'roles.{RBAC} "more" is forbidden: user "alice" (groups=["system:authenticated"]) is attempting to grant'
        ' RBAC permissions not currently held:\n{APIGroups:[""], Resources:["pods"], Verbs:["list" "delete"]}'
    )


async def test_an_empty_name_is_not_every_name(kube):
    unnamed = rule("get", "pods") | {"resourceNames": [""]}
    await grant(kube, rule("create", "roles", RBAC), unnamed)
    async with acting(kube, as_user="alice") as alice:
        await alice.create(role("same", unnamed))
        with pytest.raises(Forbidden, match=r'Resources:\["pods"\], Verbs:\["get"\]'):
            await alice.create(role("every", rule("get", "pods")))
        with pytest.raises(Forbidden, match=r'ResourceNames:\[""\], Verbs:\["list"\]'):
            await alice.create(role("more", unnamed | {"verbs": ["list"]}))


async def test_bind_and_escalate_lift_that(kube):
    await grant(kube, rule("create escalate", "roles rolebindings", RBAC), rule("bind", "clusterroles", RBAC, "view"))
    async with acting(kube, as_user="alice") as alice:
        assert await alice.create(role("more", rule("*", "secrets")))
        assert await alice.create(binding("view", "bob", "ClusterRole"))
        for other in (binding("edit", "bob", "ClusterRole"), binding("more", "bob")):
            with pytest.raises(Forbidden):
                await alice.create(other)


@pytest.mark.parametrize(("name", "rank"), [("view", 1), ("edit", 2), ("admin", 3), ("cluster-admin", 4)])
async def test_the_built_in_roles(kube, name, rank):
    await kube.create(binding(name, "alice", "ClusterRole"))
    await until_allowed(kube, rule("list", "pods"))
    ladder = [
        ("list", "jobs", "batch"),
        ("get", "secrets", ""),
        ("create", "roles", RBAC),
        ("create", "limitranges", ""),
    ]
    allowed = [(await verdict(kube, verb, resource, group=group))["allowed"] for verb, resource, group in ladder]
    assert allowed == [step < rank for step in range(4)]


async def test_aggregation_follows_labels(kube):
    whole, labels = kube.namespace, {"part-of": kube.namespace}
    selecting = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}]}}
    await kube.create(role(whole, kind="ClusterRole") | selecting)
    part = role(f"{whole}-part", rule("get", "pods", names="web"), kind="ClusterRole")
    part["metadata"]["labels"] = labels
    await kube.create(part)
    await kube.until("clusterroles", whole, lambda found: found["rules"] == part["rules"])
    await kube.patch("clusterroles", f"{whole}-part", {"metadata": {"labels": None}})
    await kube.until("clusterroles", whole, lambda found: not found.get("rules"))


async def test_invalid_roles_and_bindings(kube):
    with pytest.raises(Invalid) as refused:
        await kube.create(role("bad", {"verbs": []}, {"verbs": ["get"], "nonResourceURLs": ["/a"]}))
    fields = ["rules[0].verbs", "rules[0].apiGroups", "rules[0].resources", "rules[1].nonResourceURLs"]
    assert [cause.field for cause in refused.value.causes] == fields
    made = await kube.create(binding("reader", "bob"))
    assert made["roleRef"]["apiGroup"] == made["subjects"][0]["apiGroup"] == RBAC
    with pytest.raises(Invalid, match="cannot change roleRef"):
        await kube.patch("rolebindings", "reader", {"roleRef": {"name": "writer"}})


async def test_a_secrets_token_has_legacy_claims_is_tracked_and_ends_when_overwritten(kube):
    account = await kube.create(manifest("v1", "ServiceAccount", "robot"))
    await kube.create(token_secret("robot"))
    secret = await kube.until("secrets", "robot-token", lambda it: it["data"]["token"])
    issued = b64decode(secret["data"]["token"]).decode()

    about = {"namespace": kube.namespace, "secret.name": "robot-token", "service-account.name": "robot"}
    about["service-account.uid"] = account["metadata"]["uid"]
    assert jwt.decode(issued, options={"verify_signature": False}) == {
        "iss": "kubernetes/serviceaccount",
        "sub": f"system:serviceaccount:{kube.namespace}:robot",
        **{f"kubernetes.io/serviceaccount/{name}": value for name, value in about.items()},
    }

    async def outcome(field):
        audiences = ["https://kubernetes.default.svc", str(uuid4())]  # Kubernetes caches a verdict for the same ones.
        return (await review(kube, "authentication", "TokenReview", token=issued, audiences=audiences)).get(field)

    await eventually(lambda: outcome("authenticated"))
    label = "kubernetes.io/legacy-token-last-used"
    used = await kube.until("secrets", "robot-token", lambda it: it["metadata"]["labels"][label])
    assert abs(date.fromisoformat(used["metadata"]["labels"][label]) - datetime.now(UTC).date()).days <= 1

    await kube.patch("secrets", "robot-token", {"stringData": {"token": "other"}})

    assert await eventually(lambda: outcome("error")) == "[invalid bearer token, Token does not match server's copy]"
