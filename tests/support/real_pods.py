"""Pods whose containers are Python programs."""

import asyncio
import sys
from contextlib import aclosing, suppress
from pathlib import Path
from textwrap import dedent

import psutil

from minikube_py.api import from_dict
from minikube_py.api.types.core_v1 import Pod
from tests.support.processes import PATIENCE

# A pod's pids mean nothing outside it. Its process prints WHO instead, and `host_pid` finds it by that.
WHO = "os.environ['MKP_CONTAINER_ID'] + ':' + str(os.getpid())"
FOREVER = f"import os, time; print({WHO}, flush=True); time.sleep(600)"


def host_pid(who):
    """Of a process that is alive."""
    container, pid = who.strip().split(":")
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("MKP_CONTAINER_ID") == container and _own_pid(process.pid) == int(pid):
                return process.pid
    raise AssertionError(f"there is no process {who}")


def _own_pid(pid):
    if sys.platform != "linux":
        return pid
    return int(Path(f"/proc/{pid}/status").read_text().partition("NSpid:")[2].splitlines()[0].split()[-1])


def python(code, name="main", **fields):
    return {"name": name, "image": "python", "command": [sys.executable, "-c", dedent(code)], **fields}


def real_pod(*containers, name="job", **spec):
    spec = {"runtimeClassName": "process", "restartPolicy": "Never", "containers": list(containers)} | spec
    return from_dict(Pod, {"metadata": {"name": name, "namespace": "default", "labels": {"app": "a"}}, "spec": spec})


async def until(client, condition, name="job"):
    """The pod, once it meets the condition."""
    async with asyncio.timeout(PATIENCE), aclosing(client.watch(Pod, field_selector=f"metadata.name={name}")) as events:
        async for event in events:
            if condition(event.object):
                return event.object
    raise AssertionError("the watch ended")


def log_request(client, name, **options):
    parameters = {key: str(value).lower() for key, value in options.items()}
    return client.request("get", Pod, name=name, subresource="log", parameters=parameters)


async def log_of(client, name="job", **options):
    return (await client.send(log_request(client, name, **options))).body.decode(errors="surrogateescape")


async def first_line(client, name="job", **options):
    """Waits for the pod to start, and then for it to print."""
    await until(client, lambda pod: pod.status.phase != "Pending", name)
    following = client.transport.stream(log_request(client, name, follow=True, **options))
    async with asyncio.timeout(PATIENCE), aclosing(following) as pieces:
        async for piece in pieces:
            if piece:
                return piece.decode().splitlines()[0]
    raise AssertionError("it printed nothing")


def status_of(pod):
    return pod.status.container_statuses[0]
