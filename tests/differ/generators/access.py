"""Random roles for one user, and then that user's reviews, requests, and attempts to grant rights.

`only` is matched against the user's rules.
"""

import re
from contextlib import asynccontextmanager

from minikube_py.api.messages import PATCH_TYPES
from tests.differ.cases import Case, Step, namespace
from tests.differ.generators._choices import Choices

SHARE = 3
_WHERE = "$RUN-access"
_GROUP = "rbac.authorization.k8s.io"
_EVERYWHERE, _HERE = f"/apis/{_GROUP}/v1", f"/apis/{_GROUP}/v1/namespaces/{_WHERE}"
_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "bind", "escalate", "*"]
_RESOURCES = ["configmaps", "pods", "pods/log", "pods/status", "pods/*", "*/status", "*", "roles", "namespaces"]
_URLS = ["/metrics", "/livez/*", "/livez/ping", "/logs*", "*"]
_SUBJECTS = [
    ({"kind": "User", "name": "$ID"}, "$ID"),
    ({"kind": "ServiceAccount", "name": "$ID", "namespace": _WHERE}, f"system:serviceaccount:{_WHERE}:$ID"),
]
_PLACES = {
    "ClusterRole": (f"{_EVERYWHERE}/clusterroles", f"{_EVERYWHERE}/clusterrolebindings"),
    "Role": (f"{_HERE}/roles", f"{_HERE}/rolebindings"),
}
_MAPS, _PODS = (f"/api/v1/namespaces/{_WHERE}/{plural}" for plural in ("configmaps", "pods"))


class Manifests(Choices):
    def few(self, choices):
        return [self.one(*choices) for _ in range(self.one(1, 1, 2, 3))]

    def rule(self, kind):
        if kind == "ClusterRole" and self.happens(0.2):
            return {"verbs": self.few(["get", "post", "*"]), "nonResourceURLs": self.few(_URLS)}
        rule = {
            "verbs": self.few(_VERBS),
            "apiGroups": self.few(["", "", "*", _GROUP]),
            "resources": self.few(_RESOURCES),
        }
        return rule | self.some(0.3, resourceNames=self.few(["a", "b", "*", "", _WHERE]))

    def rules(self, kind):
        return [self.rule(kind) for _ in range(self.one(1, 2, 4))]

    def review(self, user):
        resource, _, subresource = self.one(*_RESOURCES).partition("/")
        about = {"verb": self.one(*_VERBS), "group": self.one("", "", _GROUP, "*"), "resource": resource}
        about |= {"subresource": subresource} | self.some(0.6, name=self.one("a", "*"), namespace=_WHERE)
        path = {"verb": self.one("get", "post"), "path": self.one(*_URLS, "/livez", "/logs/a")}
        asked = {"nonResourceAttributes": path} if self.happens(0.2) else {"resourceAttributes": about}
        return Step("POST", _REVIEWS, {"spec": {"user": user} | asked})

    def request(self, user):
        merge, apply, dry = PATCH_TYPES["merge"], PATCH_TYPES["apply"], "?dryRun=All&fieldManager=differ"
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
        parts = self.one(
            ("GET", f"{_MAPS}/a"),
            ("GET", f"{_PODS}/a/{self.one('log', 'status')}"),
            ("GET", f"{self.one(_PODS, '/api/v1/pods')}?labelSelector=a=$ID&fieldSelector=metadata.name=a"),
            ("GET", f"{_PODS}?fieldSelector={self.one('', 'metadata.name!=a', 'metadata.name==b,spec.nodeName=a')}"),
            ("GET", f"/api/v1/namespaces/{_WHERE}{self.one('', '/status')}"),
            ("GET", self.one("/livez/ping", "/logs/a")),
            ("POST", _MAPS + dry, body),
            ("PUT", f"{_MAPS}/a{dry}", body),
            ("PATCH", f"{_MAPS}/a{dry}", body, self.one(merge, apply)),
            ("DELETE", f"{_MAPS}{self.one('', '/a')}?dryRun=All&fieldSelector=metadata.name=a"),
        )
        return Step(*parts, user=user)

    def grant(self, user):
        roles, bindings = _PLACES[kind := self.one(*_PLACES)]
        if self.happens(0.6):
            return Step(
                "POST", f"{roles}?dryRun=All", {"metadata": {"name": "a"}, "rules": [self.rule(kind)]}, user=user
            )
        role = self.one(("ClusterRole", "$ID"), ("ClusterRole", "cluster-admin"), (kind, "$ID"), (kind, "a"))
        return Step("POST", f"{bindings}?dryRun=All", _binding("a", *role, _SUBJECTS[0][0]), user=user)


def _binding(name, kind, role, subject):
    return {"metadata": {"name": name}, "roleRef": {"kind": kind, "name": role}, "subjects": [subject]}


def _granting(kind, rules, subject, user):
    """A role and its binding. Its last rule, which is on nothing real, shows when they are in force."""
    (roles, bindings), mark = _PLACES[kind], {"verbs": ["mark"], "apiGroups": [""], "resources": [kind.lower()]}
    writes = {
        "verbs": ["create"],
        "apiGroups": [_GROUP],
        "resources": [each.rpartition("/")[2] for each in (roles, bindings)],
    }
    about = {"verb": "mark", "resource": kind.lower(), "namespace": _WHERE}
    yield Step("POST", roles, {"metadata": {"name": "$ID"}, "rules": [*rules, writes, mark]}, until=lambda _: True)
    yield Step("POST", bindings, _binding("$ID", kind, "$ID", subject), until=lambda _: True)
    review = {"spec": {"user": user, "resourceAttributes": about}}
    yield Step("POST", _REVIEWS, review, until=lambda answer: f" of {kind} ".encode() in answer.body)


def _case(make, rules):
    subject, user = make.one(*_SUBJECTS)
    steps = [step for kind in ("Role", "ClusterRole") for step in _granting(kind, rules[kind], subject, user)]
    steps += [make.one(make.review, make.request, make.grant)(user) for _ in range(30)]
    cleanup = tuple(Step("DELETE", f"{path}/$ID") for paths in _PLACES.values() for path in paths)
    return Case(tuple(steps), namespace(_WHERE), cleanup, compares_messages=True)


@asynccontextmanager
async def generating(random, only):
    make = Manifests(random)
    drawn = iter(lambda: {kind: make.rules(kind) for kind in _PLACES}, None)
    yield (_case(make, rules) for rules in drawn if re.search(only, str(rules)))
