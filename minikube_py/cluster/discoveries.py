"""The discovery of in-process servers, which is read once for all that serve the same resources."""

from collections.abc import Hashable

from minikube_py.apiserver.paths.discovery import should_hide_metrics
from minikube_py.apiserver.server import ApiServer
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

_MOST_KEPT = 32
_known: dict[Hashable, Discovery] = {}


async def discovery_of(server: ApiServer, client: Client) -> Discovery:
    if (served := _served_by(server)) in _known:
        return _known[served]
    discovery = await Discovery.load(client)
    if served and served == _served_by(server):
        if len(_known) >= _MOST_KEPT:
            _known.clear()
        _known[served] = discovery
    return discovery


def _served_by(server: ApiServer) -> Hashable:
    """All that discovery depends on, or None if that includes what an extension server says."""
    if server.aggregator.servers:
        return None
    return should_hide_metrics(server.storage), *(
        each.resource if each.has_builtin_schema else (each.resource, each.singular, *each.routes)
        for each in server.catalog
    )
