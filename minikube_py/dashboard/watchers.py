"""The routes that check, preview, save and delete Watchers, and that show and rerun Interceptions."""

import asyncio
from difflib import SequenceMatcher, unified_diff
from itertools import zip_longest

from aiohttp import web
from msgspec import Struct

from minikube_py.api.addons.watchers_v1 import Interception, Runbook, RunbookSpec, Watcher, WatcherSpec
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.errors import Conflict
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.watchers import RuleError, compile_when
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.client import Client
from minikube_py.dashboard.calls import CLIENT, body_of, reply, required
from minikube_py.explain.diff import comparable_lines
from minikube_py.explain.watchers import Occurrence, job_log, manifests_of, preview, rerun

routes = web.RouteTableDef()

_MOST_MATCHES = 20
_MOST_DIFF_LINES = 200


class _Expression(Struct):
    when: str


class _Edited(Struct):
    """Identifies the Watcher that the form opened. The resourceVersion would not do: status updates change it."""

    uid: str
    generation: int


class _Submission(Struct, rename="camel"):
    name: str
    spec: Json
    editing: _Edited | None = None
    new_runbook: Json | None = None  # Its spec. Its name is the one that the Watcher calls.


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


@routes.put("/api/watcher")
async def save(request: web.Request) -> web.Response:
    client, submission = request.app[CLIENT], await body_of(request, _Submission)
    spec = from_dict(WatcherSpec, submission.spec)
    if submission.new_runbook is not None and spec.runbook:
        await _write(client, submission, spec, dry_run=True)  # So that a refused Watcher leaves no Runbook behind.
        runbook = from_dict(RunbookSpec, submission.new_runbook)
        await client.create(Runbook(metadata=ObjectMeta(name=spec.runbook.name), spec=runbook))
    await _write(client, submission, spec)
    return reply({})


@routes.delete("/api/watcher")
async def delete(request: web.Request) -> web.Response:
    await request.app[CLIENT].delete(Watcher, required(request, "name"), uid=required(request, "uid"))
    return reply({})


@routes.get("/api/interception/change")
async def change(request: web.Request) -> web.Response:
    before, after = await manifests_of(request.app[CLIENT], await _interception(request))
    return reply(await asyncio.to_thread(_side_by_side, before, after))


@routes.get("/api/interception/log")
async def log(request: web.Request) -> web.Response:
    return reply({"text": await job_log(request.app[CLIENT], await _interception(request), of_all_runs=True)})


@routes.post("/api/interception/rerun")
async def run_again(request: web.Request) -> web.Response:
    seen = request.query.get("reruns")
    await rerun(request.app[CLIENT], required(request, "name"), seen=None if seen is None else int(seen))
    return reply({})


async def _interception(request: web.Request) -> Interception:
    return await request.app[CLIENT].get(Interception, required(request, "name"))


async def _write(client: Client, submission: _Submission, spec: WatcherSpec, *, dry_run: bool = False) -> None:
    name, edited = submission.name, submission.editing
    if edited is None:
        await client.create(Watcher(metadata=ObjectMeta(name=name), spec=spec), dry_run=dry_run)
        return
    found = (await client.get(Watcher, name)).metadata
    if (found.uid, found.generation) != (edited.uid, edited.generation):
        raise Conflict(f'the Watcher "{name}" has changed since this form was opened: reload to edit the new one')
    patch: list[Json] = [
        {"op": "test", "path": "/metadata/generation", "value": edited.generation},
        {"op": "replace", "path": "/spec", "value": spec},
    ]
    await client.patch(Watcher, name, patch, patch_type="json", dry_run=dry_run)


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


def _side_by_side(before: Json | None, after: Json | None) -> list[tuple[str | None, str | None]]:
    """The lines of two manifests in pairs. A line that only one side has is None on the other."""
    old, new = comparable_lines(before), comparable_lines(after)
    return [
        pair
        for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        for pair in zip_longest(old[old_start:old_end], new[new_start:new_end])
    ]
