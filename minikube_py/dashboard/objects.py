"""The routes that show one object: its YAML, log, history, trace and diagnosis."""

from contextlib import aclosing, suppress

from aiohttp import web

from minikube_py.actions.clock import cluster_clock
from minikube_py.actions.targets import Target, fetch, items_of
from minikube_py.api.meta.errors import ApiError, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.watchers import ObjectChange
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.dashboard.calls import CLIENT, reply, required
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


@routes.get("/api/kinds")
async def kinds(request: web.Request) -> web.Response:
    resources = (await Discovery.load(request.app[CLIENT])).preferred("list", "watch")
    return reply([_named(each) for each in sorted(resources, key=lambda each: each.kind)])


@routes.get("/api/object")
async def manifest(request: web.Request) -> web.Response:
    client, _, target = await _requested_object(request)
    [obj] = await fetch(client, target)
    spec = obj["spec"] if target.resource.full_name == "pods" else {}
    containers = [each["name"] for each in (*spec.get("containers", ()), *spec.get("initContainers", ()))]
    return reply({"lines": yaml_lines(ObjectChange.of(None, obj).final), "containers": containers})


@routes.get("/api/object/why")
async def why(request: web.Request) -> web.Response:
    client, discovery, target = await _requested_object(request)
    [obj] = await fetch(client, target)
    facts = Facts(client, discovery, (await cluster_clock(client)).now())
    answer = await diagnosis.why(facts, target.resource, obj)
    findings = [vars(each) | _named(each.resource) for each in answer.findings]
    return reply({"headline": answer.headline, "findings": findings})


@routes.get("/api/object/tree")
async def tree(request: web.Request) -> web.Response:
    client, discovery, target = await _requested_object(request)
    [root] = await members_of(client, target)
    family = await load_family(client, discovery, root.metadata.get("namespace", ""))
    return reply(
        [
            {
                "lines": lines,
                "resource": resource.full_name,
                "kind": resource.kind,
                "namespace": metadata.get("namespace", ""),
                "name": metadata["name"],
                "status": cells.get("Status", ""),
            }
            for lines, (resource, metadata, cells), _ in family.branches(root)
        ]
    )


@routes.get("/api/object/history")
async def history(request: web.Request) -> web.Response:
    client, _, target = await _requested_object(request)
    revisions, compacted = await history_of(client, target)
    newest = [each._asdict() for each in reversed(revisions[-_MOST_REVISIONS:])]
    return reply({"revisions": newest, "total": len(revisions), "compacted": compacted})


@routes.get("/api/object/trace")
async def trace(request: web.Request) -> web.Response:
    """Traces from the revision in `from`, or else from the last change to the object's spec."""
    client, _, target = await _requested_object(request)
    start = int(request.query.get("from") or _last_spec_change((await history_of(client, target)).revisions))
    steps = []
    if start:
        before, after = await _state_at(client, target, start - 1), await _state_at(client, target, start)
        if obj := after or before:
            steps = await trace_from(client, start, {obj["metadata"]["uid"]: before})
    return reply({"from": start, "steps": [each._asdict() for each in steps[:_MOST_STEPS]], "total": len(steps)})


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


async def _requested_object(request: web.Request) -> tuple[Client, Discovery, Target]:
    client = request.app[CLIENT]
    discovery = await Discovery.load(client)
    resource = discovery.resolve(required(request, "resource"))
    namespace = required(request, "namespace") if resource.namespaced else ""
    return client, discovery, Target(resource, namespace, required(request, "name"))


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
