"""Finds the problems of a running cluster by probing it. On a full disk, the cluster could not record them."""

import http.client
import ssl
from contextlib import closing, suppress

import psutil

from minikube_py.cluster.config import LOCAL_STORE, read_config
from minikube_py.cluster.folder import Folder
from minikube_py.cluster.status import Status

ANSWER_SECONDS = 3.0


def is_paused(pid: int | None) -> bool:
    with suppress(psutil.Error):
        return pid is not None and psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def problems(folder: Folder, status: Status) -> list[str]:
    processes = {each.pid: each.name for each in reversed(status.components)}
    processes.setdefault(status.pid, "the supervisor")
    found = [
        f"{name} is paused: continue it with `kill -CONT {pid}`" for pid, name in processes.items() if is_paused(pid)
    ]
    server = next((each for each in status.components if each.name == "apiserver"), None)
    if (server is None or (server.ready and not is_paused(server.pid))) and (problem := _ask_server(folder)):
        found.append(problem)
    return found


def _ask_server(folder: Folder) -> str:
    config = read_config(folder)
    try:
        tls = ssl.create_default_context(cafile=folder.ca_certificate)
        server = http.client.HTTPSConnection(config.address, config.port, timeout=ANSWER_SECONDS, context=tls)
        with closing(server):
            server.request("GET", "/readyz")
            if server.getresponse().status != http.client.INTERNAL_SERVER_ERROR:
                return ""
    except (OSError, http.client.HTTPException) as error:
        return f"the API server does not answer: {error}"
    if config.store != LOCAL_STORE:
        return f"the API server cannot reach {config.store}"
    return f"the API server serves reads, but cannot write to {folder.store}: is the disk full?"
