"""Mutating and validating webhooks that damage what they are sent, or answer badly, on each kind of write.

An annotation of the object tells each webhook what to answer. `only` is matched against the kind.
"""

import json
import re
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

from minikube_py.api.messages import JSON, PATCH_TYPES
from tests.differ.cases import Case, Step, namespace
from tests.support.webhooks import ADMISSION, add, configuration, patched, rule, webhook_server

SHARE = 5
_WHERE = "$RUN-webhooks"
_POD = {"containers": [{"name": "a", "image": "a"}]}
_TEMPLATE = {"metadata": {"labels": {"a": "a"}}, "spec": _POD}
_KINDS = {
    "ConfigMap": ("v1", {"data": {"a": "a"}}),
    "Pod": ("v1", {"spec": _POD, "status": {"message": "a"}}),
    "Deployment": (
        "apps/v1",
        {"spec": {"selector": {"matchLabels": {"a": "a"}}, "template": _TEMPLATE}, "status": {"replicas": 2}},
    ),
}
_DAMAGE = {
    "/metadata/name": ["$ID-other", "", "A"],
    "/metadata/namespace": ["default", ""],
    "/metadata/generateName": ["a-"],
    "/metadata/uid": ["other", ""],
    "/metadata/resourceVersion": ["1", ""],
    "/metadata/generation": [7],
    "/metadata/creationTimestamp": ["2020-01-02T03:04:05Z", None],
    "/metadata/deletionTimestamp": ["2020-01-02T03:04:05Z"],
    "/metadata/labels/a": ["b", "b c", 1, None],
    "/metadata/managedFields": [[], [{}], None, [{"manager": "a", "operation": "Other"}]],
    "/kind": ["Secret", ""],
    "/apiVersion": ["v2", ""],
    "/odd": [1],
    "/data/b": ["b", 1],
    "/spec": [{}, None],
    "/spec/replicas": [3, -1, None, "3"],
    "/spec/containers/-": [{"name": "b", "image": "b"}, {"name": "a"}],
    "/spec/containers/0/image": ["b", ""],
    "/spec/template/spec/containers/-": [{"name": "b", "image": "b"}],
    "/status": [{}, {"replicas": 5, "message": "b"}, {"replicas": -1}],
}
_ANSWERS = [
    {"allowed": False},
    *({"allowed": False, "status": {"code": code, "message": "no"}} for code in (0, 200, 403, 404, 409, 422, 500)),
    {"allowed": False, "status": {"reason": "Odd"}},
    {"allowed": False, "warnings": ["first"]},
    {"allowed": True, "status": {"code": 500}},
    *({"allowed": True, "warnings": each} for each in (["a", "a", ""], ['"a"\\', "é"], ["a\nb"], ["a" * 300])),
    {"allowed": True, "auditAnnotations": {"a": "b"}},
    {"allowed": True, "auditAnnotations": {"a": 1}},
    {"allowed": "true"},
    {"allowed": True, "uid": "other"},
    {"allowed": True, "patchType": "JSONPatch"},
    {"allowed": True, "patch": "W10="},
    *({"allowed": True, "patchType": "JSONPatch", "patch": each} for each in ("W10=", "e30=", "bnVsbA==", "YQ==", "!")),
    {"allowed": True, "patchType": "MergePatch", "patch": "e30="},
    *({"code": code, "text": text} for code, text in ((200, ""), (200, "{}"), (200, "a"), (404, ""), (500, "a"))),
]
_OWN = ("uid", "userInfo", "resourceVersion", "managedFields", "annotations")


def _leaves(value, path=""):
    if isinstance(value, dict) and value:
        for key in value.keys() - _OWN:
            yield from _leaves(value[key], f"{path}.{key}")
    else:
        yield {"field": path, "message": json.dumps(value, sort_keys=True)}


def _answering(phase):
    def answer(request):
        annotations = (request["object"] or request["oldObject"])["metadata"].get("annotations", {})
        plan = json.loads(annotations.get(f"{phase}-{request['operation']}", '{"allowed": true}'))
        if "echo" in plan:  # What it was sent comes back as causes, which are compared one by one.
            return {"allowed": False, "status": {"details": {"causes": list(_leaves(request))}}}
        if "code" in plan:
            return web.Response(status=plan["code"], text=plan["text"], content_type=JSON)
        return patched(*plan["operations"]) if "operations" in plan else plan

    return answer


def _plan(random, phase, body):
    if (luck := random.random()) < 0.15:
        return {"echo": True}
    if luck < (0.4 if phase == "Mutating" else 0.95):
        return random.choice(_ANSWERS)
    path = random.choice([each for each in _DAMAGE if each.split("/")[1] in (*body, "odd")])
    change = add(path, random.choice(_DAMAGE[path]))
    return {"operations": [change | {"op": random.choice(["add"] * 6 + ["replace", "remove", "test"])}]}


def _installing(random, server, phase):
    """The steps that put a webhook in force for this case's objects alone, and the step that removes it."""
    webhook = server.webhook(
        phase.lower(),
        _answering(phase),
        rule("*/*", "CREATE UPDATE DELETE", "*"),
        namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": _WHERE}},
        objectSelector={"matchLabels": {"case": "$ID"}},
        timeoutSeconds=30,  # The longest, for a busy machine.
        failurePolicy=random.choice(["Fail", "Ignore"]),
        admissionReviewVersions=[random.choice(["v1", "v1", "v1", "v1beta1"])],
    )
    path = f"/apis/{ADMISSION}/{phase.lower()}webhookconfigurations"
    probe = {"name": "probe", "labels": {"case": "$ID"}, "annotations": {f"{phase}-CREATE": '{"allowed": false}'}}
    secrets = f"/api/v1/namespaces/{_WHERE}/secrets?dryRun=All"
    return (
        Step("POST", path, configuration(phase, "$ID", webhook), until=lambda answer: answer.code == 201),
        Step("POST", secrets, {"metadata": probe}, until=lambda answer: answer.code == 400),
    ), Step("DELETE", f"{path}/$ID")


def _case(random, server, kind):
    api_version, fields = _KINDS[kind]
    collection = f"/{'api' if api_version == 'v1' else 'apis'}/{api_version}/namespaces/{_WHERE}/{kind.lower()}s"
    phase = random.choice(["Mutating", "Mutating", "Validating"])

    def manifest(name, *operations):
        body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": {"case": "$ID"}}} | fields
        body["metadata"]["annotations"] = {
            f"{phase}-{each}": json.dumps(_plan(random, phase, body)) for each in operations
        }
        return body

    def writes(name):
        path = f"{collection}/{name}" + ("/status" if "status" in fields and random.random() < 0.3 else "")
        match random.choice(["create", "create", "update", "merge", "apply", "delete"]):
            case "create":
                return [Step("POST", collection, manifest(name, "CREATE"))]
            case "delete":
                return [Step("POST", collection, manifest(name, "DELETE")), Step("DELETE", f"{collection}/{name}")]
            case "update":
                change = Step("PUT", path, manifest(name, "UPDATE"))
            case patch_type:
                change = Step("PATCH", f"{path}?fieldManager=one", manifest(name, "UPDATE"), PATCH_TYPES[patch_type])
        return [Step("POST", collection, manifest(name)), change]

    install, remove = _installing(random, server, phase)
    return Case((*install, *(step for n in range(3) for step in writes(f"$ID-{n}"))), namespace(_WHERE), (remove,))


@asynccontextmanager
async def generating(random, only):
    kinds = [each for each in _KINDS if re.search(only, each)]
    with TemporaryDirectory() as folder:
        async with webhook_server(Path(folder)) as server:
            yield iter(lambda: _case(random, server, random.choice(kinds)) if kinds else None, None)
