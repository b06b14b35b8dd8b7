"""Pods that a PodBehavior runs, for tests with the `mkp` fixture."""

from textwrap import dedent

from tests.support.namespaces import needs_namespaces
from tests.support.programs import program

SERVER = """
import http.server, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(os.environ["HOSTNAME"].encode())
http.server.ThreadingHTTPServer(("", 80), Handler).serve_forever()
"""


def needs_confinement():
    needs_namespaces()
    program("bwrap", "install bubblewrap")


def python_container(code, name="main", **fields):
    """A container for `mkp.run_image("python", [sys.executable, "-c"])`."""
    return {"name": name, "image": "python", "args": [dedent(code).replace("$", "$$")]} | fields


def pod_of(*containers, name="job", labels=None, **spec):
    spec = {"restartPolicy": "Never", "containers": list(containers)} | spec
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels or {}}, "spec": spec}


def output_of(mkp, *containers, name="job", **spec):
    """Runs a pod to its end, and returns the lines that its first container printed."""
    mkp.apply(pod_of(*containers, name=name, **spec))
    ended = mkp.wait_for(f"pod/{name}", lambda pod: pod["status"]["phase"] in ("Succeeded", "Failed"))
    log = mkp.logs(name, container=containers[0]["name"])
    assert ended["status"]["phase"] == "Succeeded", (log, ended["status"]["containerStatuses"])
    mkp.delete("pod", name)
    mkp.wait_for(f"pod/{name}", "deleted")
    return log.splitlines()


def service(name, selector, **spec):
    spec = {"selector": selector, "ports": [{"name": "web", "port": 8000, "targetPort": "http"}]} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}
