"""The answers about one object, such as its YAML, history and diagnosis, and the route to its log."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any

from aiohttp import web
from msgspec import Struct

from minikube_py.actions.clock import cluster_time
from minikube_py.actions.logs import default_container
from minikube_py.actions.targets import Target, fetch, items_of
from minikube_py.api.meta.errors import ApiError, BadRequest, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.watchers import ObjectChange
from minikube_py.api.types.core_v1 import ContainerStatus, Pod
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.dashboard.calls import CLIENT, required
from minikube_py.explain import why as diagnosis
from minikube_py.explain.diff import yaml_lines
from minikube_py.explain.history import Revision, history_of, listed_at
from minikube_py.explain.trace import trace_from
from minikube_py.explain.tree import load_family, members_of
from minikube_py.explain.why.facts import Facts

routes = web.RouteTableDef()

_MOST_REVISIONS = 100
_MOST_STEPS = 500
_LOG_LINES = 2000


class Subject(Struct):
    """What a page asks about: an object or, without a name, the objects of a resource."""

    resource: str = ""
    namespace: str = ""
    name: str = ""
    revision: str = ""  # Where a trace starts.


async def _kinds(client: Client, subject: Subject) -> list[Json]:
    resources = (await Discovery.load(client)).preferred("list", "watch")
    return [_named(each) for each in sorted(resources, key=lambda each: each.kind)]


async def _yaml(client: Client, subject: Subject) -> list[str]:
    _, target = await _resolve(client, subject)
    [obj] = await fetch(client, target)
    return yaml_lines(ObjectChange.of(None, obj).final)


async def _why(client: Client, subject: Subject) -> Json:
    discovery, target = await _resolve(client, subject)
    [obj] = await fetch(client, target)
    facts = Facts(client, discovery, await cluster_time(client))
    answer = await diagnosis.why(facts, target.resource, obj)
    findings = [vars(each) | _named(each.resource) for each in answer.findings]
    return {"headline": answer.headline, "findings": findings, "notes": answer.notes}


async def _tree(client: Client, subject: Subject) -> list[Json]:
    discovery, target = await _resolve(client, subject)
    [root] = await members_of(client, target)
    family = await load_family(client, discovery, root.metadata.get("namespace", ""))
    return [
        {
            "lines": lines,
            "uid": metadata["uid"],
            "resource": resource.full_name,
            "kind": resource.kind,
            "namespace": metadata.get("namespace", ""),
            "name": metadata["name"],
            "status": cells.get("Status", ""),
        }
        for lines, (resource, metadata, cells), _ in family.branches(root)
    ]


async def _history(client: Client, subject: Subject) -> Json:
    _, target = await _resolve(client, subject)
    revisions, compacted = await history_of(client, target)
    newest = [each._asdict() for each in reversed(revisions[-_MOST_REVISIONS:])]
    return {"revisions": newest, "total": len(revisions), "compacted": compacted}


async def _trace(client: Client, subject: Subject) -> Json:
    """Traces from the subject's revision, or else from the last change to the object's spec."""
    _, target = await _resolve(client, subject)
    start = int(subject.revision or _last_spec_change((await history_of(client, target)).revisions))
    steps = []
    if start:
        before, after = await _state_at(client, target, start - 1), await _state_at(client, target, start)
        if obj := after or before:
            steps = await trace_from(client, start, {obj["metadata"]["uid"]: before})
    return {"from": start, "steps": [each._asdict() for each in steps[:_MOST_STEPS]], "total": len(steps)}


async def _containers(client: Client, subject: Subject) -> Json:
    """A pod's containers, and which of them a reader of its log most likely wants."""
    pod = await client.get(Pod, subject.name, subject.namespace)
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    is_starting = pod.status.phase == "Pending"
    under_way = [each.name for each in statuses if is_starting and each.state.running]
    return {
        "names": [each.name for each in pod.spec.containers + pod.spec.init_containers],
        "usual": under_way[-1] if under_way else default_container(pod),
        "failing": next((each.name for each in statuses if _is_failing(each)), ""),
        "runs": {each.name: {"id": each.container_id, "isRunning": bool(each.state.running)} for each in statuses},
    }


def _is_failing(status: ContainerStatus) -> bool:
    if waiting := status.state.waiting:
        return waiting.reason not in ("ContainerCreating", "PodInitializing")
    ended = status.state.terminated or (None if status.ready else status.last_state.terminated)
    return bool(ended and ended.exit_code)


# What a page can subscribe to. Each is worked out again when something that it read has changed.
ANSWERS: dict[str, Callable[[Client, Subject], Awaitable[Any]]] = {
    "kinds": _kinds,
    "yaml": _yaml,
    "why": _why,
    "tree": _tree,
    "history": _history,
    "trace": _trace,
    "containers": _containers,
}


@routes.get("/api/object/log")
async def log(request: web.Request) -> web.StreamResponse:
    client = request.app[CLIENT]
    options = {"container": request.query.get("container", ""), "tailLines": str(_LOG_LINES)}
    options["previous" if request.query.get("previous") else "follow"] = "true"
    namespace, name = required(request, "namespace"), required(request, "name")
    asked = client.request("get", Pod, namespace, name=name, subresource="log", parameters=options)
    async with aclosing(client.transport.stream(asked)) as pieces:
        first = await anext(pieces, b"")  # A refusal comes here, while it can still be the answer.
        response = web.StreamResponse(headers={"Content-Type": "text/plain; charset=utf-8"})
        await response.prepare(request)
        with suppress(ApiError, ConnectionError):
            await response.write(first)
            async for piece in pieces:
                await response.write(piece)
    return response


async def _resolve(client: Client, subject: Subject) -> tuple[Discovery, Target]:
    discovery = await Discovery.load(client)
    resource = discovery.resolve(subject.resource)
    if not subject.name or (resource.namespaced and not subject.namespace):
        raise BadRequest(f"a {'namespace' if subject.name else 'name'} is required")
    return discovery, Target(resource, subject.namespace if resource.namespaced else "", subject.name)


def _named(resource: Resource) -> Json:
    names = {"apiVersion": resource.api_version, "kind": resource.kind, "resource": resource.full_name}
    return names | {"namespaced": resource.namespaced, "shortNames": resource.short_names}


def _last_spec_change(revisions: list[Revision]) -> int:
    spec_changes = [
        each
        for each in revisions
        if each.verb == "created" or any(line.startswith("+  generation:") for line in each.diff)
    ]
    return spec_changes[-1].number if spec_changes else revisions[0].number if revisions else 0


async def _state_at(client: Client, target: Target, revision: int) -> Json | None:
    try:
        return items_of(target, await listed_at(client, target, revision))[0]
    except NotFound:
        return None
