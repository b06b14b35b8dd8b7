"""The routes that show an Interception's change and log, and run it again."""

import asyncio
from difflib import SequenceMatcher
from itertools import zip_longest

from aiohttp import web

from minikube_py.api.addons.watchers_v1 import Interception
from minikube_py.api.meta.model import Json
from minikube_py.dashboard.calls import CLIENT, reply, required
from minikube_py.explain.diff import comparable_lines
from minikube_py.explain.watchers import job_log, manifests_of, rerun

routes = web.RouteTableDef()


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


def _side_by_side(before: Json | None, after: Json | None) -> list[tuple[str | None, str | None]]:
    """The lines of two manifests in pairs. A line that only one side has is None on the other."""
    old, new = comparable_lines(before), comparable_lines(after)
    return [
        pair
        for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        for pair in zip_longest(old[old_start:old_end], new[new_start:new_end])
    ]
