"""What the page asks about one intercepted change: its manifests, its log, and another run."""

import asyncio

from aiohttp import web

from minikube_py.api.addons.watchers_v1 import Interception
from minikube_py.dashboard.calls import CLIENT, reply, required
from minikube_py.dashboard.comparison import side_by_side
from minikube_py.explain.watchers import job_log, manifests_of, rerun

routes = web.RouteTableDef()


@routes.get("/api/interception/change")
async def change(request: web.Request) -> web.Response:
    before, after = await manifests_of(request.app[CLIENT], await _named(request))
    return reply(await asyncio.to_thread(side_by_side, before, after))


@routes.get("/api/interception/log")
async def log(request: web.Request) -> web.Response:
    return reply({"text": await job_log(request.app[CLIENT], await _named(request))})


@routes.post("/api/interception/rerun")
async def run_again(request: web.Request) -> web.Response:
    await rerun(request.app[CLIENT], required(request, "name"))
    return reply({})


async def _named(request: web.Request) -> Interception:
    return await request.app[CLIENT].get(Interception, required(request, "name"))
