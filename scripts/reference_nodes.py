"""Minimal stand-ins for kubelets in the reference cluster: reference_nodes.py KUBECONFIG COUNT.

Nodes heartbeat; a bound pod turns Running and Ready with one write; a deleted pod ends with one, and goes.
A pod whose restartPolicy is not Always then ends: Failed if its image has "fail" in its name, else Succeeded.
A pod whose image has "missing" in its name stays Pending in ImagePullBackOff.

It uses the standard library alone, so that it adds little to the reference's start time and memory.
"""

import json
import ssl
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException, HTTPSConnection
from itertools import count, cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
BOUND_PODS = "/api/v1/pods?watch=1&resourceVersion=0&fieldSelector=spec.nodeName!%3D"
CAPACITY = {"cpu": "32", "memory": "128Gi", "pods": "110"}
HEARTBEAT_SECONDS = 10
WRITERS = 16
ATTEMPTS = 3


class Api:
    """The reference's API server, with one connection a thread."""

    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_bytes())
        cluster = config["clusters"][0]["cluster"]
        self._address = urlsplit(cluster["server"]).netloc
        self._tls = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self._thread = threading.local()

    def write(self, method: str, path: str, body: Json) -> None:
        """Sends a write and ignores a rejection, which means that the object already exists or is already gone."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        for _ in range(ATTEMPTS):
            link = self._thread.link = getattr(self._thread, "link", None) or self._connect()
            try:
                link.request(method, path, json.dumps(body), self._headers | {"Content-Type": content_type})
                link.getresponse().read()
                return
            except (OSError, HTTPException):
                link.close()  # Its next request opens it again.

    def watch(self, path: str) -> Iterator[Json]:
        link = self._connect()
        try:
            link.request("GET", path, headers=self._headers)
            yield from map(json.loads, link.getresponse())
        finally:
            link.close()

    def _connect(self) -> HTTPSConnection:
        return HTTPSConnection(self._address, context=self._tls)


class Nodes:
    def __init__(self, api: Api, how_many: int) -> None:
        self._api = api
        self._zones = dict(zip((f"node-{n}" for n in range(1, how_many + 1)), cycle(("zone-a", "zone-b", "zone-c"))))
        self._writers = ThreadPoolExecutor(WRITERS)
        self._addresses = count(2)
        self._started: set[str] = set()
        self._removed: set[str] = set()

    def run(self) -> None:
        list(self._writers.map(self._register, self._zones))
        threading.Thread(target=self._heartbeat, daemon=True).start()
        while True:
            try:
                for event in self._api.watch(BOUND_PODS):
                    if event.get("type") in ("ADDED", "MODIFIED"):
                        self._notice(event["object"])
            except (OSError, ValueError, HTTPException):
                time.sleep(0.5)

    def _register(self, name: str) -> None:
        labels = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "topology.kubernetes.io/zone": self._zones[name],
        }
        ready = _condition("Ready", True) | {"reason": "KubeletReady", "lastHeartbeatTime": _now()}
        status = {
            "capacity": CAPACITY,
            "allocatable": CAPACITY,
            "conditions": [ready],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        }
        self._api.write("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})
        lease = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": _now(".000000")}
        self._api.write("POST", LEASES, {"metadata": {"name": name}, "spec": lease})

    def _heartbeat(self) -> None:
        for name in cycle(self._zones):
            time.sleep(HEARTBEAT_SECONDS / len(self._zones))
            self._writers.submit(self._api.write, "PATCH", f"{LEASES}/{name}", {"spec": {"renewTime": _now(".000000")}})

    def _notice(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        if pod["spec"]["nodeName"] not in self._zones:
            return
        if "deletionTimestamp" in pod["metadata"]:
            if uid not in self._removed:
                self._removed.add(uid)
                self._writers.submit(self._stop, pod)
        elif uid not in self._started and pod["status"]["phase"] == "Pending":
            self._started.add(uid)
            self._writers.submit(self._start, pod)

    def _start(self, pod: Json) -> None:
        number = next(self._addresses)
        ip = pod["status"].get("podIP") or f"10.244.{number // 256 % 256}.{number % 256}"
        image = pod["spec"]["containers"][0]["image"]
        if "missing" in image:
            self._report(pod, ip, "Pending", {"waiting": {"reason": "ImagePullBackOff"}})
            return
        self._report(pod, ip, "Running", {"running": {"startedAt": _now()}})
        if pod["spec"]["restartPolicy"] != "Always":
            self._end(pod, ip, 1 if "fail" in image else 0)

    def _stop(self, pod: Json) -> None:
        phase = pod["status"]["phase"]
        if phase in ("Pending", "Running"):
            was_serving = phase == "Running" and pod["spec"]["restartPolicy"] == "Always"
            self._end(pod, pod["status"].get("podIP", ""), 0 if was_serving else 137)
        at_once = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self._api.write("DELETE", _path_of(pod), at_once)

    def _end(self, pod: Json, ip: str, code: int) -> None:
        phase, reason = ("Failed", "Error") if code else ("Succeeded", "Completed")
        ended = {"exitCode": code, "reason": reason, "startedAt": _now(), "finishedAt": _now()}
        self._report(pod, ip, phase, {"terminated": ended})

    def _report(self, pod: Json, ip: str, phase: str, state: Json) -> None:
        ready = phase == "Running"
        truths = {"Initialized": True, "PodScheduled": True, "ContainersReady": ready, "Ready": ready}
        container = {"imageID": "", "ready": ready, "started": ready, "restartCount": 0, "state": state}
        others = [each for each in pod["status"].get("conditions", ()) if each["type"] not in truths]
        status = {
            "phase": phase,
            "startTime": pod["status"].get("startTime") or _now(),
            "hostIP": "127.0.0.1",
            "podIP": ip,
            "podIPs": [{"ip": ip}] if ip else [],
            "conditions": [*others, *(_condition(kind, holds) for kind, holds in truths.items())],
            "containerStatuses": [
                container | {field: each[field] for field in ("name", "image", "resources")}
                for each in pod["spec"]["containers"]
            ],
        }
        uid = pod["metadata"]["uid"]  # Keeps the write from a later pod of the same name.
        self._api.write("PATCH", f"{_path_of(pod)}/status", {"metadata": {"uid": uid}, "status": status})


def _now(fraction: str = "") -> str:
    return time.strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z", time.gmtime())


def _condition(kind: str, holds: bool) -> Json:
    return {"type": kind, "status": str(holds), "lastTransitionTime": _now()}


def _path_of(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


if __name__ == "__main__":
    kubeconfig, how_many = sys.argv[1:]
    Nodes(Api(Path(kubeconfig)), int(how_many)).run()
