"""The stand-in for kube-apiserver: mkp's API server on HTTPS, with the controllers and nodes that were asked for."""

import gc
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from urllib.parse import quote

from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.flow_control import raise_file_limit
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.apiserver.transports.rest.listener import serve_https
from minikube_py.cluster.envtest import credentials, etcd, options
from minikube_py.cluster.envtest.flags import parse
from minikube_py.cluster.envtest.pflag import Flags
from minikube_py.cluster.processes import components
from minikube_py.runtime import Manager


def serve(arguments: Sequence[str], controllers: str, nodes: int) -> None:
    """Serves until a signal comes. Raises `ValueError` for flags that it refuses, and `OSError` if it cannot start."""
    flags = parse(arguments)
    settings = options.settings_of(flags, has_addons=bool(controllers or nodes))
    gc.freeze()  # Or the first collection would walk all that has been imported.
    components.run("kube-apiserver", _running(flags, settings, controllers, nodes))


@asynccontextmanager
async def _running(flags: Flags, settings: Settings, controllers: str, nodes: int) -> AsyncIterator[None]:
    host, (certificate, key) = options.bind_address(flags), credentials.serving_pair(flags)
    raise_file_limit()
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(_server(flags, settings).running())
        if settings.has_addons:
            manager = Manager(LocalTransport(server), clock=server.clock)
            # envtest keeps the serving authority to itself, so pods are given the certificate to trust.
            import_module("minikube_py.controllers").install(manager, controllers, root_ca=certificate.decode())
            if nodes:
                import_module("minikube_py.nodeagent").install(manager, nodes)
            await stack.enter_async_context(manager.running())
        port, authority = settings.https_port, settings.client_ca.encode()
        await stack.enter_async_context(
            serve_https(server, host=host, port=port, certificate=certificate, key=key, authority=authority)
        )
        if not settings.has_addons:
            _import_http_service()
        yield


def _server(flags: Flags, settings: Settings) -> ApiServer:
    """Objects last as long as the etcd stand-in does, and so through a restart of the server."""
    prefix = quote(flags.last("etcd-prefix", "/registry").strip("/"), safe="")
    journal = etcd.open_journal(flags.last("etcd-servers").partition(",")[0], prefix)
    return ApiServer.with_journal(journal, settings) if journal else ApiServer.in_memory(settings)


def _import_http_service() -> None:
    """Imports aiohttp without the system's certificates, which it would parse three times for a client of its own.

    Calls to admission and conversion webhooks bring their own TLS context. A Watcher's calls do not.
    """
    environment = os.environ.copy()
    os.environ["SSL_CERT_FILE"] = os.devnull
    import_module("minikube_py.apiserver.transports.rest.service")
    del os.environ["SSL_CERT_FILE"]
    os.environ.update(environment)
