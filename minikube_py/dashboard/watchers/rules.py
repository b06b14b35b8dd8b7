"""The routes that check a Watcher's expression and preview its rule."""

from difflib import unified_diff

from aiohttp import web
from msgspec import Struct

from minikube_py.api.addons.watchers_v1 import Watcher, WatcherSpec
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.watchers import RuleError, compile_when
from minikube_py.dashboard.calls import CLIENT, body_of, reply
from minikube_py.explain.diff import comparable_lines
from minikube_py.explain.watchers import Occurrence, preview

routes = web.RouteTableDef()

_MOST_MATCHES = 20
_MOST_DIFF_LINES = 200


class _Expression(Struct):
    when: str


@routes.post("/api/watcher/check")
async def check(request: web.Request) -> web.Response:
    try:
        compile_when((await body_of(request, _Expression)).when)
    except RuleError as error:
        return reply({"problem": str(error)})
    return reply({"problem": ""})


@routes.post("/api/watcher/preview")
async def preview_rule(request: web.Request) -> web.Response:
    spec = from_dict(WatcherSpec, await body_of(request, Json))
    try:
        found = await preview(request.app[CLIENT], Watcher(spec=spec))
    except RuleError as error:
        return reply({"problem": str(error)})
    return reply(
        {
            "examined": found.examined,
            "matched": len(found.matches),
            "matches": [_match(each) for each in reversed(found.matches[-_MOST_MATCHES:])],
            "dropped": len(found.dropped),
            "errors": len(found.errors),
            "lastError": found.errors[-1][1] if found.errors else "",
            "notes": found.notes,
        }
    )


def _match(occurrence: Occurrence) -> Json:
    change = occurrence.change
    diff = list(unified_diff(comparable_lines(change.initial), comparable_lines(change.final), n=2, lineterm=""))
    return {
        "revision": occurrence.revision,
        "time": occurrence.time,
        "action": change.action,
        "kind": change.object["kind"],
        "namespace": change.metadata.get("namespace", ""),
        "name": change.metadata["name"],
        "diff": diff[2:_MOST_DIFF_LINES],
    }
