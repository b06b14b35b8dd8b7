"""A conversion webhook on loopback. A Widget's `spec.size` in v1 is its `spec.length` in v2."""

import ssl
from base64 import b64encode
from contextlib import asynccontextmanager

from aiohttp import web

from minikube_py.cluster.certificates import make_authority, make_server_certificate
from tests.support.custom import TEXT, WHOLE, fields, version

INSISTING = "-insisting"  # The webhook fails on an object whose name ends so, unless it has a spec.
VERSIONS = (
    version(fields(size=WHOLE, note=TEXT)),
    version(
        fields(length=WHOLE, note=TEXT, unit=TEXT | {"default": "cm"}),
        "v2",
        selectableFields=[{"jsonPath": ".spec.length"}],
    ),
)


class Converter:
    def __init__(self):
        self.conversion = None  # For the spec of the definition.
        self.requests = []
        self.tamper = lambda response: None

    async def answer(self, http_request):
        review = await http_request.json()
        self.requests.append(request := review.pop("request"))
        if any(
            each["metadata"]["name"].endswith(INSISTING) and each.get("spec") is None for each in request["objects"]
        ):
            return web.Response(status=500)
        wanted = request["desiredAPIVersion"]
        renamed = {"size": "length"} if wanted.endswith("/v2") else {"length": "size"}
        objects = [
            each | {"apiVersion": wanted, "spec": {renamed.get(k, k): v for k, v in (each.get("spec") or {}).items()}}
            for each in request["objects"]
        ]
        self.tamper(response := {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects})
        return web.json_response(review | {"response": response})


@asynccontextmanager
async def conversion_webhook(folder):
    authority, converter, app = make_authority(), Converter(), web.Application()
    (pem := folder / "webhook.pem").write_bytes(b"".join(make_server_certificate(authority)))
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    app.router.add_post("/", converter.answer)
    await (runner := web.AppRunner(app)).setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        address = f"https://127.0.0.1:{runner.addresses[0][1]}/"
        client = {"url": address, "caBundle": b64encode(authority.certificate).decode()}
        webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
        converter.conversion = {"strategy": "Webhook", "webhook": webhook}
        yield converter
    finally:
        await runner.cleanup()
