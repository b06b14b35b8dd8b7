"""A real HTTPS server for admission webhooks, and the manifests that point at it."""

import asyncio
import json
import ssl
from base64 import b64encode
from contextlib import asynccontextmanager
from inspect import isawaitable

from aiohttp import web

from minikube_py.api.meta.errors import ApiError
from minikube_py.cluster.certificates import make_authority, make_server_certificate
from tests.support.blackbox import PATIENCE

ADMISSION = "admissionregistration.k8s.io/v1"
SERVICE_HOST = "hooks.shop.svc"


def allow(request):
    return {"allowed": True}


def deny(request):
    return {"allowed": False, "status": {"message": "no"}}


def patched(*operations):
    return {"allowed": True, "patchType": "JSONPatch", "patch": b64encode(json.dumps(operations).encode()).decode()}


def add(path, value):
    return {"op": "add", "path": path, "value": value}


def rule(resources="configmaps", operations="CREATE", group="", version="v1", **fields):
    words = {"resources": resources.split(), "operations": operations.split()}
    return {"apiGroups": [group], "apiVersions": [version], **words, **fields}


def configuration(kind, name, *webhooks):
    """`kind` is Mutating or Validating."""
    header = {"apiVersion": ADMISSION, "kind": f"{kind}WebhookConfiguration", "metadata": {"name": name}}
    return header | {"webhooks": webhooks}


def config_map(name="it", labels=None, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels or {}}, "data": data}


def only_in(kube):
    return {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}


async def until_refused(kube, manifest, **options):
    """Kubernetes takes a moment to act on new configuration, and nothing but a trial shows when it has."""
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                await kube.create(manifest, dry_run=True, **options)
            except ApiError as error:
                return error


async def warnings_of(kube, manifest):
    return (await kube.client.send(kube.request("create", "configmaps", body=manifest))).warnings


class WebhookServer:
    def __init__(self, authority):
        self.ca_bundle = b64encode(authority.certificate).decode()
        self.address = ""
        self.calls = []  # The name of each webhook that was called, and its AdmissionReview.
        self.closing = asyncio.Event()
        self._answers = {}

    def webhook(self, name, answer=allow, *rules, **fields):
        """`answer` turns a request into a response, or into a whole HTTP reply. It may be async."""
        self._answers[name] = answer
        return {
            "name": f"{name}.example.com",
            "clientConfig": {"url": f"https://{self.address}/{name}", "caBundle": self.ca_bundle},
            "rules": rules or [rule()],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            **fields,
        }

    def behind_service(self, name, answer=allow, service="hooks", **fields):
        reference = {"namespace": "shop", "name": service, "path": f"/{name}"}
        return self.webhook(name, answer, clientConfig={"service": reference, "caBundle": self.ca_bundle}, **fields)

    async def hang(self, request):
        await self.closing.wait()
        return allow(request)

    @property
    def order(self):
        return [name for name, _ in self.calls]

    def requests(self, name):
        return [review["request"] for called, review in self.calls if called == name]

    async def serve(self, http):
        name, review = http.match_info["name"], await http.json()
        self.calls.append((name, review))
        answer = self._answers[name](review["request"])
        answer = await answer if isawaitable(answer) else answer
        if isinstance(answer, web.StreamResponse):
            return answer
        response = {"uid": review["request"]["uid"]} | answer
        return web.json_response({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})


@asynccontextmanager
async def webhook_server(folder):
    """Its certificate names 127.0.0.1 and `SERVICE_HOST`."""
    authority = make_authority()
    pem = folder / "webhook.pem"
    pem.write_bytes(b"".join(make_server_certificate(authority, SERVICE_HOST)))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server, app = WebhookServer(authority), web.Application()
    app.router.add_post("/{name}", server.serve)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        server.address = f"127.0.0.1:{runner.addresses[0][1]}"
        yield server
    finally:
        server.closing.set()
        await runner.cleanup()
