"""Workloads under admission, and of custom resources."""

import socket
import ssl
from base64 import b64encode
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
import yaml
from aiohttp import web

from bench.observe import expect
from bench.wide.requests import MERGE
from bench.wide.trial import Trial
from minikube_py.api import Json
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.cluster.certificates import make_authority, make_server_certificate

_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_GROUP = "bench.example.com"
_POLICIES = {
    "registry": "object.spec.containers.all(c, c.image.startsWith('registry.example/'))",
    "tag": "object.spec.containers.all(c, c.image.matches(':[0-9.]+$'))",
    "requests": "object.spec.containers.all(c, has(c.resources.requests) && 'memory' in c.resources.requests)",
    "ports": "object.spec.containers.all(c, !has(c.ports) || c.ports.all(p, p.containerPort >= 1024))",
    "owner": "has(object.metadata.labels) && object.metadata.labels.exists(key, key == 'app')",
}


async def pods(trial: Trial) -> None:
    await _time_pod_creates(trial, 50, "Create {:,} pods, all different")


async def quota(trial: Trial) -> None:
    api, path = trial.api, trial.path("resourcequotas")
    hard = {"pods": "100k", "requests.cpu": "100k", "requests.memory": "100Ti"}
    await api.create(path, {"metadata": {"name": "roomy"}, "spec": {"hard": hard}})
    await api.until(201, api.request("POST", trial.path("pods?dryRun=All"), _pod(trial, "probe")))
    while not (await api.call("GET", f"{path}/roomy"))["status"].get("used"):
        pass
    count = await _time_pod_creates(trial, 150, "Create {:,} pods under a roomy quota")
    used = (await api.call("GET", f"{path}/roomy"))["status"]["used"]["pods"]
    expect("pods charged", int(used.replace("k", "000")), count)


async def policies(trial: Trial) -> None:
    api = trial.api
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
    for name, expression in _POLICIES.items():
        policy = {"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": expression}]}
        binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": _only_here(trial)}
        for plural, spec in (("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)):
            await api.create(f"{_ADMISSION}/{plural}", {"metadata": {"name": name}, "spec": spec})
    unowned = _pod(trial, "probe") | {"metadata": {"name": "probe"}}  # Only the last policy refuses it.
    await api.until(422, api.request("POST", trial.path("pods?dryRun=All"), unowned))
    await _time_pod_creates(trial, 50, "Create {:,} pods under five admission policies")
    for plural in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
        await api.call("DELETE", f"{_ADMISSION}/{plural}")


async def webhook(trial: Trial) -> None:
    api, path, authority = trial.api, trial.path("configmaps"), make_authority()
    patch = b64encode(b'[{"op":"add","path":"/metadata/labels/seen","value":"yes"}]').decode()

    async def review(request: web.BaseRequest) -> web.Response:
        asked = msgspec.json.decode(await request.read())
        response = {"uid": asked.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        return web.Response(body=msgspec.json.encode(asked | {"response": response}), content_type="application/json")

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with NamedTemporaryFile(buffering=0) as pem:
        pem.write(b"".join(make_server_certificate(authority)))
        tls.load_cert_chain(pem.name)
    listener, runner = socket.create_server(("127.0.0.1", 0)), web.ServerRunner(web.Server(review, access_log=None))
    hook = _only_here(trial) | {
        "name": f"label.{_GROUP}",
        "clientConfig": {
            "url": f"https://127.0.0.1:{listener.getsockname()[1]}/",
            "caBundle": b64encode(authority.certificate).decode(),
        },
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    configurations = f"{_ADMISSION}/mutatingwebhookconfigurations"
    await runner.setup()
    try:
        await web.SockSite(runner, listener, ssl_context=tls).start()
        await api.create(configurations, {"metadata": {"name": "label"}, "webhooks": [hook]})
        probe = trial.config_map("probe", app="probe")
        while "seen" not in (await api.call("POST", f"{path}?dryRun=All", probe))["metadata"]["labels"]:
            pass
        manifests = [trial.config_map(name, app=name) for name in trial.names(trial.count(50))]
        await trial.time(f"Create {len(manifests):,} ConfigMaps through a webhook", api.creates(path, manifests))
        expect("labelled ConfigMaps", await api.count(f"{path}?labelSelector=seen"), len(manifests))
        await api.call("DELETE", f"{configurations}/label")
    finally:
        await runner.cleanup()


async def custom_resources(trial: Trial) -> None:
    api, path, names = trial.api, trial.path("widgets", f"{_GROUP}/v1"), trial.names(trial.count(50))
    await api.create(_DEFINITIONS, _definition("widget"))
    await api.until(201, api.request("POST", f"{path}?dryRun=All", _custom_object(trial, "widget", "probe")))
    manifests = [_custom_object(trial, "widget", name) for name in names]
    await trial.time(f"Create {len(names):,} custom objects", api.creates(path, manifests))
    reports = [api.request("PATCH", f"{path}/{name}/status", {"status": {"phase": "Up"}}, MERGE) for name in names]
    await trial.time(f"Patch the status of {len(names):,} custom objects", reports)
    answers = await trial.time(
        f"List {len(names):,} custom objects, 20 times", [api.request("GET", f"{path}?resourceVersion=0")] * 20, 1
    )
    done = sum(each["status"]["phase"] == "Up" and each["spec"]["replicas"] for each in answers[-1].json()["items"])
    expect("custom objects with a default and a status", done, len(names))


async def cel_rules(trial: Trial) -> None:
    api, path = trial.api, trial.path("routes", f"{_GROUP}/v1")
    await api.create(_DEFINITIONS, yaml.safe_load(Path(__file__).with_name("routes.yaml").read_text()))
    portless = _route(trial, "probe")
    del portless["spec"]["rules"][0]["backendRefs"][0]["port"]
    await api.until(422, api.request("POST", path, portless))
    await api.until(201, api.request("POST", f"{path}?dryRun=All", _route(trial, "probe")))
    manifests = [_route(trial, name) for name in trial.names(trial.count(50))]
    await trial.time(f"Create {len(manifests):,} routes, which have CEL rules", api.creates(path, manifests))
    expect("routes", await api.count(path), len(manifests))


async def definitions(trial: Trial) -> None:
    api, kinds = trial.api, [name.replace("-", "") for name in trial.names(trial.count(8))]
    creates = api.creates(_DEFINITIONS, [_definition(kind) for kind in kinds])
    async with (
        trial.changes(CustomResourceDefinition) as changes,
        trial.timed(f"Create {len(kinds):,} CRDs, until they are established"),
    ):
        await api.send(creates)
        await changes.until([f"{kind}s.{_GROUP}" for kind in kinds], _is_established)
    paths = {kind: trial.path(f"{kind}s", f"{_GROUP}/v1") for kind in kinds}
    for path in paths.values():
        await api.until(200, api.request("GET", path))
    await api.send([api.request("POST", path, _custom_object(trial, kind, "one")) for kind, path in paths.items()])
    deletes = [api.request("DELETE", f"{_DEFINITIONS}/{kind}s.{_GROUP}") for kind in kinds]
    async with (
        trial.changes(CustomResourceDefinition) as changes,
        trial.timed(f"Delete {len(kinds):,} CRDs, each with an object"),
    ):
        await api.send(deletes)
        await changes.count("DELETED", len(kinds))


def _is_established(status: Json) -> bool:
    return any((each["type"], each["status"]) == ("Established", "True") for each in status.get("conditions") or ())


async def _time_pod_creates(trial: Trial, usual: int, title: str) -> int:
    manifests = [_pod(trial, name) for name in trial.names(trial.count(usual))]
    await trial.time(title.format(len(manifests)), trial.api.creates(trial.path("pods"), manifests))
    expect("pods", await trial.api.count(trial.path("pods")), len(manifests))
    return len(manifests)


def _pod(trial: Trial, name: str) -> Json:
    """No scheduler takes it, so that only its creation is measured."""
    return {"metadata": {"name": name, "labels": {"app": name}}, "spec": trial.pod_spec(schedulerName="none")}


def _only_here(trial: Trial) -> Json:
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": trial.namespace}}}


def _definition(kind: str) -> Json:
    text = {"type": "string"}
    setting = {"type": "object", "required": ["name"], "properties": {"name": text, "value": text}}
    spec = {
        "image": text | {"maxLength": 200},
        "replicas": {"type": "integer", "minimum": 0, "default": 1},
        "settings": {"type": "array", "items": setting},
    }
    parts = {
        "spec": {"type": "object", "properties": spec},
        "status": {"type": "object", "properties": {"phase": text}},
    }
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    version |= {"schema": {"openAPIV3Schema": {"type": "object", "properties": parts}}}
    about = {"group": _GROUP, "scope": "Namespaced", "names": {"kind": kind.title(), "plural": f"{kind}s"}}
    return {"metadata": {"name": f"{kind}s.{_GROUP}"}, "spec": about | {"versions": [version]}}


def _custom_object(trial: Trial, kind: str, name: str) -> Json:
    settings = [{"name": trial.word(), "value": trial.word(20)} for _ in range(trial.random.randint(2, 8))]
    spec = {"image": trial.word(), "settings": settings}
    return {"apiVersion": f"{_GROUP}/v1", "kind": kind.title(), "metadata": {"name": name}, "spec": spec}


def _route(trial: Trial, name: str) -> Json:
    def rule() -> Json:
        headers = [{"name": f"X-{trial.word()}", "value": trial.word()}]
        return {
            "matches": [{"path": {"value": f"/{trial.word()}/{trial.word(3)}"}, "headers": headers}],
            "filters": [{"type": "SetHeaders", "headers": headers}, {"type": "Rewrite", "rewrite": "/"}][: some(2)],
            "backendRefs": [{"name": trial.word(), "port": some(9999)} for _ in range(some(3))],
            "timeouts": {"request": f"{10 + some(50)}s", "backend": f"{some(10)}s"},
        }

    def some(most: int) -> int:
        return trial.random.randint(1, most)

    spec = {
        "hostnames": [f"{trial.word()}.example.com"],
        "parentRefs": [{"name": trial.word(), "sectionName": "https"} for _ in range(some(2))],
        "rules": [rule() for _ in range(some(4))],
    }
    return {"apiVersion": f"{_GROUP}/v1", "kind": "Route", "metadata": {"name": name}, "spec": spec}
