"""The route that applies pasted manifests, so that a Watcher can be given something to watch."""

from aiohttp import web
from msgspec import Struct

from minikube_py.actions.apply import carry_out, plan
from minikube_py.actions.manifests.checks import cautions, checked, locate
from minikube_py.actions.manifests.documents import BadManifests, parse_manifests
from minikube_py.client.discovery import Discovery
from minikube_py.dashboard.calls import CLIENT, body_of, reply

routes = web.RouteTableDef()


class _Pasted(Struct):
    text: str


@routes.post("/api/apply")
async def apply(request: web.Request) -> web.Response:
    """As with `mkp apply`, every object is checked before any is written."""
    client = request.app[CLIENT]
    reading = parse_manifests((await body_of(request, _Pasted)).text.encode(), "YAML")
    try:
        located = locate(checked(reading), await Discovery.load(client), client.namespace, insist=False)
        changes = await carry_out(client, await plan(client, located))
    except BadManifests as error:
        return reply({"applied": [], "warnings": [], "mistakes": list(map(str, error.mistakes))})
    return reply(
        {
            "applied": [f"{each.target} {each.outcome}" for each in changes if not each.mistakes],
            "warnings": [*map(str, cautions(reading)), *(text for each in changes for text in each.warnings)],
            "mistakes": [str(mistake) for each in changes for mistake in each.mistakes],
        }
    )
