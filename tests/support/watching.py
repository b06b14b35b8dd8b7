"""Watchers, Runbooks, and a local server for their webhooks."""

import json
import ssl
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

from minikube_py.api import from_dict
from minikube_py.api.addons.watchers_v1 import Interception, Runbook, Watcher
from minikube_py.client.credentials import load_pair
from tests.support.workloads import create, every

JOB = {"backoffLimit": 0, "template": {"spec": {"containers": [{"name": "work", "image": "runbook"}]}}}


def runbook(name="book", **spec):
    return from_dict(Runbook, {"metadata": {"name": name}, "spec": spec or {"job": JOB}})


def watcher(name="guard", kind="ConfigMap", api_version="v1", **spec):
    usual = {
        "resources": [{"apiVersion": api_version, "kind": kind}],
        "namespaces": {"include": ["default"]},
        "runbook": {"name": "book"},
    }
    return from_dict(Watcher, {"metadata": {"name": name}, "spec": usual | spec})


async def watch(cluster, book=None, **spec):
    await create(cluster, book or runbook())
    return await create(cluster, watcher(**spec))


async def interceptions(cluster):
    """In the order of their changes."""
    await cluster.settle()
    return sorted(await every(cluster, Interception), key=lambda each: int(each.spec.object.resource_version))


async def seen(cluster):
    return [(each.spec.action, each.spec.object.name) for each in await interceptions(cluster)]


@contextmanager
def receiver(*codes, before_answer=lambda: None, certificate=None):
    """Answers with these codes in turn, and then with 200. With a certificate and its key, it speaks HTTPS."""
    calls, answers = [], iter(codes)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            calls.append(
                SimpleNamespace(path=self.path, headers=self.headers, body=body, json=lambda: json.loads(body))
            )
            before_answer()
            self.send_response(next(answers, 200))
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            load_pair(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), *certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield SimpleNamespace(
                url=f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", calls=calls
            )
        finally:
            server.shutdown()
            thread.join()
