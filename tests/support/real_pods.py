"""Pods whose containers are Python programs."""

import asyncio
import sys
from contextlib import aclosing
from textwrap import dedent

from minikube_py.api import from_dict
from minikube_py.api.types.core_v1 import Pod
from tests.support.processes import PATIENCE

FOREVER = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"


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
