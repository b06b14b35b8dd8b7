"""A ValidatingAdmissionPolicy with its binding and parameters, and dry runs of writes that it may match.

`only` is matched against the policy.
"""

import re
from contextlib import asynccontextmanager
from functools import cache

from minikube_py.api.messages import PATCH_TYPES
from tests.differ.cases import Case, Step, namespace
from tests.differ.generators._choices import Choices
from tests.support.webhooks import ADMISSION

SHARE = 3
_WHERE = "$RUN-policies"
_POLICIES, _BINDINGS = (f"/apis/{ADMISSION}/validatingadmissionpolic{end}" for end in ("ies", "ybindings"))
_MINE = {"holds": "limits"}
_LEASE = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
_DRIVER = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver"}
_POD = {"containers": [{"name": "a", "image": "a:1", "resources": {"limits": {"cpu": "0.5"}}, "ports": []}]}
_TEMPLATE = {"metadata": {"labels": {"a": "a"}}, "spec": _POD}
_TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
_OBJECTS = {
    f"/api/v1/namespaces/{_WHERE}/configmaps": {"data": {"a": "1"}, "binaryData": {"b": "YQ=="}},
    f"/api/v1/namespaces/{_WHERE}/pods": {"spec": _POD},
    f"/apis/apps/v1/namespaces/{_WHERE}/deployments": {
        "spec": {"replicas": 2, "selector": {"matchLabels": {"a": "a"}}, "template": _TEMPLATE}
    },
    f"/apis/autoscaling/v2/namespaces/{_WHERE}/horizontalpodautoscalers": {
        "spec": {"scaleTargetRef": _TARGET, "maxReplicas": 2}
    },
    "/apis/rbac.authorization.k8s.io/v1/clusterroles": {},
}
_VALUES = """
    object.metadata.name; object.kind; object.apiVersion; object.metadata.namespace; object.metadata.generation;
    object.metadata.?labels.a.orValue('none'); object.metadata.labels['a']; has(object.metadata.uid); object.status;
    has(object.metadata.resourceVersion); type(object.metadata.creationTimestamp); has(object.metadata.managedFields);
    object.spec.replicas; object.spec.replicas + 0.5; object.data; object.binaryData.b; object.spec.strategy;
    object.spec.containers[0].resources; object.spec.containers.map(c, has(c.ports)); object.spec.metrics.size();
    quantity(object.spec.containers[0].resources.limits.cpu).isLessThan(quantity('1')); object.spec.tolerations.size();
    object.spec.template.metadata; object.spec.?priority.orValue(9); object == oldObject; object == null;
    oldObject == null; oldObject.metadata.labels; object.spec == oldObject.spec; request.operation; request.name;
    request.namespace; request.kind; request.resource; request.requestKind.version; request.subResource;
    request.?requestSubResource.orValue('none'); request.dryRun; request.options; request.userInfo.username;
    request.userInfo.groups; has(request.userInfo.extra); namespaceObject == null; namespaceObject.metadata.labels;
    namespaceObject.status.phase; namespaceObject.spec.finalizers; has(namespaceObject.metadata.annotations);
    params == null; params.spec.holderIdentity; int(params.spec.holderIdentity) < object.spec.replicas; params.kind;
    has(params.metadata.managedFields); variables.a; variables.b; has(variables.a)
"""
_CONDITIONS = """
    true; false; object.spec.replicas > 1; has(object.data); object.metadata.labels.a == 'a'; oldObject != null;
    request.operation != 'CREATE'; params.spec.holderIdentity == '1'; object.nope == 1; request.namespace != '';
    !authorizer.requestResource.check('get').allowed(); authorizer.path('/a').check('get').reason() != '';
    authorizer.serviceAccount('a', 'b').group('').resource('pods').check('list').allowed();
    authorizer.serviceAccount('a', 'b').path('/version').check('get').reason().contains('system:public')
"""


def _split(text):
    return [each.strip() for each in text.split(";")]


class Manifests(Choices):
    def value(self):
        return self.one(*_split(_VALUES))

    def condition(self):
        return self.one(*_split(_CONDITIONS))

    def rule(self):
        resources = (
            ["*"],
            ["*/*"],
            ["*/*"],
            ["pods", "deployments/scale"],
            ["*/status", "configmaps"],
            ["deployments/*"],
        )
        return {
            "apiGroups": self.one(["*"], ["*"], ["", "apps"], ["autoscaling"]),
            "apiVersions": self.one(["*"], ["v1"]),
            "operations": self.one(["*"], ["*"], ["CREATE"], ["UPDATE", "DELETE"]),
            "resources": self.one(*resources),
        } | self.some(0.1, scope=self.one("Cluster", "Namespaced"), resourceNames=["$ID"])

    def matching(self):
        name = {"key": "kubernetes.io/metadata.name", "operator": self.one("In", "NotIn"), "values": [_WHERE]}
        return self.some(
            0.15,
            excludeResourceRules=[self.rule()],
            matchPolicy="Exact",
            namespaceSelector={"matchExpressions": [name]},
        )

    def validation(self):
        if self.happens(0.25):
            message = self.one("' '", "'a\\nb'", "string(object.spec.replicas)", "' a ' + request.name")
            return {"expression": self.condition()} | self.some(message="no", messageExpression=message)
        shown = f"'is %s.'.format([dyn({(value := self.value())})])"
        return {"expression": f"[{value}].size() == 0", "messageExpression": shown} | self.some(
            0.2, reason=self.one("Forbidden", "Invalid", "RequestEntityTooLarge")
        )

    def policy(self):
        mine = {"objectSelector": {"matchLabels": {"case": "$ID"}}}
        spec = {
            "matchConstraints": {"resourceRules": [self.rule() for _ in range(3)]} | self.matching() | mine,
            "validations": [self.validation() for _ in range(6)],
            "variables": [{"name": "a", "expression": self.one("object.spec", "1", "params.spec")}],
            "paramKind": self.one(*[_LEASE] * 9, _DRIVER),
        }
        spec["variables"].append({"name": "b", "expression": self.one("variables.a", "[variables.a]", "1 / 0")})
        return spec | self.some(
            0.25,
            failurePolicy="Ignore",
            matchConditions=[{"name": name, "expression": self.condition()} for name in "ab"[: self.one(1, 2)]],
            auditAnnotations=[{"key": "a", "valueExpression": self.one("'a'", "null", "string(object.spec.replicas)")}],
        )

    def binding(self):
        named = self.one(
            {"name": "limits"}, {"name": "limits"}, {"name": "absent"}, {"selector": {"matchLabels": _MINE}}
        )
        ref = named | {"parameterNotFoundAction": self.one("Allow", "Deny")} | self.some(namespace=_WHERE)
        return (
            {
                "policyName": "$ID",
                "validationActions": self.one(*[["Warn"]] * 6, ["Warn", "Audit"], ["Deny"], ["Deny"], ["Audit"]),
            }
            | self.some(0.8, paramRef=ref)
            | self.some(0.3, matchResources=self.matching())
        )


def _always(*_):
    return True


def _installing(name, policy, binding, until=None):
    return (
        Step("POST", _POLICIES, {"metadata": {"name": name}, "spec": policy}, until=until),
        Step("POST", _BINDINGS, {"metadata": {"name": name}, "spec": binding}, until=until),
    )


def _until_in_force(name, kind=_LEASE):
    """Another policy, which refuses a probe once Kubernetes has loaded it, its parameter, and the earlier ones."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}
    constraints = {"resourceRules": [rule | {"resourceNames": [name]}]}
    policy = {"matchConstraints": constraints, "validations": [{"expression": "false"}], "paramKind": kind}
    ref = {"paramRef": {"name": "limits", "parameterNotFoundAction": "Allow"}} if kind is _LEASE else {}
    probe = f"/api/v1/namespaces/{_WHERE}/secrets?dryRun=All", {"metadata": {"name": name}}
    return (
        *_installing(name, policy, {"policyName": name, "validationActions": ["Deny"]} | ref, _always),
        Step("POST", *probe, until=lambda answer: b"failed expression" in answer.body),
    )


@cache
def _given():
    """Its policies stay: Kubernetes stops watching a kind of parameter for good when its last policy goes."""
    limits = {"metadata": {"name": "limits", "labels": _MINE}, "spec": {"holderIdentity": "1"}}
    return (
        *namespace(_WHERE),
        Step("POST", f"/apis/{_LEASE['apiVersion']}/namespaces/{_WHERE}/leases", limits),
        *_until_in_force("$RUN-drivers", _DRIVER),
        *_until_in_force("$RUN-leases"),
    )


def _writes(path, fields):
    def patch(route, body):
        return Step("PATCH", f"{path}/$ID{route}?dryRun=All&fieldManager=differ", body, PATCH_TYPES["merge"])

    metadata = {"name": "$ID-new", "labels": {"case": "$ID", "a": "a"}}
    yield Step("POST", f"{path}?dryRun=All&fieldManager=differ", {"metadata": metadata} | fields)
    yield patch("", {"metadata": {"labels": {"a": "b"}}})
    yield Step("DELETE", f"{path}/$ID?dryRun=All")
    if "spec" in fields:
        yield patch("/status", {"status": {}})
    if path.endswith("deployments"):
        yield patch("/scale", {"spec": {"replicas": 3}})


def _case(policy, binding):
    metadata = {"metadata": {"name": "$ID", "labels": {"case": "$ID"}}}
    steps = [Step("POST", path, metadata | fields, until=_always) for path, fields in _OBJECTS.items()]
    steps += [*_installing("$ID", policy, binding), *_until_in_force("$ID-last")]
    steps += [each for path, fields in _OBJECTS.items() for each in _writes(path, fields)]
    cleanup = [f"{path}/{name}" for path in (_BINDINGS, _POLICIES) for name in ("$ID", "$ID-last")]
    cleanup += [f"{path}/$ID" for path in _OBJECTS]
    return Case(tuple(steps), _given(), tuple(Step("DELETE", each) for each in cleanup), compares_messages=True)


@asynccontextmanager
async def generating(random, only):
    make = Manifests(random)
    yield (_case(policy, make.binding()) for policy in iter(make.policy, None) if re.search(only, str(policy)))
