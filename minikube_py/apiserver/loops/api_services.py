"""The aggregator: it registers an APIService for each custom group version, and says which ones are available.

It passes requests for a group version on to the extension server behind its APIService, if that is a real one.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing

from msgspec.structs import replace

from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.api.types.apiregistration_v1 import APIService, APIServiceCondition, ServiceReference
from minikube_py.api.types.core_v1 import ConfigMap, Service
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.apiserver.auth import front_proxy
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.kinds.apiregistration import AUTOMANAGED, LOCAL, local_api_service
from minikube_py.apiserver.loops.base import ServerLoop
from minikube_py.apiserver.loops.extension_servers import ExtensionServer
from minikube_py.apiserver.registry.backends import Backend, Proxying
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.client.transport import EventStream, Transport

_CUSTOM_PRIORITIES = (1000, 100)


class ExtensionWatch:
    """A watch that an extension server answers."""

    def __init__(self, events: EventStream) -> None:
        self._events = events
        self._has_ended = False

    def end(self) -> None:
        self._has_ended = True

    async def batches(self) -> EventStream:
        async with aclosing(self._events) as batches:
            async for batch in batches:
                yield batch
                if self._has_ended:
                    return


class Aggregator(ServerLoop):
    def __init__(self, registry: Registry, handle: Callable[[User, Request], Awaitable[Response]]) -> None:
        super().__init__(registry, handle)
        self.servers: dict[str, ExtensionServer] = {}  # By apiVersion: those that are real, and may be ready.
        self._checks: dict[str, asyncio.Task[None]] = {}

    def start(self) -> asyncio.Task[None]:
        self._due = asyncio.Event()
        self._due.set()
        for kind in (APIService, Definition):
            self.storage.watch_cache(kind.RESOURCE.full_name).watchers[self._due] = None
        return asyncio.create_task(self.run(self._due))

    async def run(self, due: asyncio.Event) -> None:
        try:
            await super().run(due)
        finally:
            for check in self._checks.values():
                check.cancel()
            await asyncio.gather(*self._checks.values(), return_exceptions=True)

    def server_at(self, path: str) -> ExtensionServer | None:
        """The extension server that answers this path, if one does."""
        match path.strip("/").split("/", 3):
            case ["apis", group, version, *_] if server := self.servers.get(f"{group}/{version}"):
                return None if server.resources is None else server
        return None

    def server_for(self, request: Request) -> ExtensionServer | None:
        return self.server_at(request.path or f"apis/{request.api_version}") if self.servers else None

    async def forward(self, server: ExtensionServer, user: User, request: Request, *, over_http: bool) -> Response:
        if over_http:
            return Proxying(b"", backend=server.backend(user))
        if request.path.strip("/") == f"apis/{server.api_version}" and request.verb == "get":
            return Response(server.discovery_document())
        return await self._transport(server.backend(user)).send(request)

    def watch(self, server: ExtensionServer, user: User, request: Request) -> ExtensionWatch:
        return ExtensionWatch(self._transport(server.backend(user)).watch(request))

    def refuse_if_remote(self, request: Request) -> None:
        """Raises a 503 if the request is for a group version that only another server would serve."""
        match (request.path.strip("/") or f"apis/{request.api_version}").split("/"):
            case ["apis", group, version, *_] if not self.registry.catalog.within(f"{group}/{version}"):
                if (api := self.storage.find(APIService, f"{version}.{group}")) and api.spec.service:
                    raise Unavailable("service unavailable")

    async def sync(self) -> None:
        await self._register_custom_versions()
        registered = self.storage.find_all(APIService)
        has_remote = any(api.spec.service for api in registered)
        for kind in (Service, EndpointSlice):  # They change often, so they are followed only while one matters.
            watchers = self.storage.watch_cache(kind.RESOURCE.full_name).watchers
            watchers.pop(self._due, None)
            if has_remote:
                watchers[self._due] = None
        self._follow_servers(registered)
        if has_remote:
            await self._publish_front_proxy()
        for api in registered:
            if (available := self._availability(api)) and not _shows(api, available):
                available = replace(available, last_transition_time=self.registry.clock.timestamp())
                status = replace(api.status, conditions=set_condition(api.status.conditions, available))
                await self.write("update", replace(api, status=status), "status")

    def _transport(self, backend: Backend) -> Transport:
        from minikube_py.apiserver.loops.extension_transport import ExtensionTransport  # It imports aiohttp.

        return ExtensionTransport(self.registry.resolver, backend)

    def _follow_servers(self, registered: tuple[APIService, ...]) -> None:
        """Starts and stops checking extension servers. What mkp serves itself is never passed on."""
        wanted = {
            version: ExtensionServer(self.registry, api.spec, service)
            for api in registered
            if (service := api.spec.service)
            and not self.registry.catalog.within(version := f"{api.spec.group}/{api.spec.version}")
            and self.registry.resolver.is_real(service.namespace, service.name, service.port or 443)
            and not self._backend_problem(service)
        }
        for version, server in list(self.servers.items()):
            if version not in wanted or wanted[version].spec != server.spec:
                del self.servers[version]
                self._checks.pop(version).cancel()
        for version in wanted.keys() - self.servers.keys():
            self.servers[version] = wanted[version]
            self._checks[version] = asyncio.create_task(wanted[version].keep_checking(self._due.set))

    async def _publish_front_proxy(self) -> None:
        if found := self.storage.find(ConfigMap, "extension-apiserver-authentication", "kube-system"):
            data = found.data | front_proxy.published(self.registry.settings.signer)
            if data != found.data and not found.immutable:
                await self.write("update", replace(found, data=data))

    async def _register_custom_versions(self) -> None:
        wanted = {
            f"{version.name}.{each.spec.group}": f"{each.spec.group}/{version.name}"
            for each in self.storage.find_all(Definition)
            for version in each.spec.versions
            if version.served
        }
        for api in self.storage.find_all(APIService):
            if api.metadata.labels.get(AUTOMANAGED) == "true" and api.metadata.name not in wanted:
                await self.write("delete", api)
        for name, api_version in wanted.items():
            if self.storage.find(APIService, name) is None:
                await self.write("create", local_api_service(api_version, _CUSTOM_PRIORITIES, "true"))

    def _availability(self, api: APIService) -> APIServiceCondition | None:
        """The Available condition, or None while the first check of a real server is under way."""
        if (backend := api.spec.service) is None:
            return LOCAL
        if problem := self._backend_problem(backend):
            return replace(LOCAL, status="False", reason=problem[0], message=problem[1])
        server = self.servers.get(version := f"{api.spec.group}/{api.spec.version}")
        # mkp serves some versions itself, such as the metrics API.
        if self.registry.catalog.within(version) or (server and server.resources is not None):
            return replace(LOCAL, reason="Passed", message="all checks passed")
        if server and not server.problem:
            return None
        why = server.problem if server else "mkp does not call it"
        message = f'failing or missing response from service/{backend.name} in "{backend.namespace}": {why}'
        return replace(LOCAL, status="False", reason="FailedDiscoveryCheck", message=message)

    def _backend_problem(self, backend: ServiceReference) -> tuple[str, str] | None:
        """The reason and the message, if the Service has no ready endpoint."""
        if self.registry.resolver.local_address(backend.namespace, backend.name):
            return None
        named = f'service/{backend.name} in "{backend.namespace}"'
        if (service := self.storage.find(Service, backend.name, backend.namespace)) is None:
            return "ServiceNotFound", f"{named} is not present"
        if service.spec.type != "ClusterIP":
            return None
        if (port := next((each for each in service.spec.ports if each.port == backend.port), None)) is None:
            return "ServicePortError", f"{named} is not listening on port {backend.port}"
        slices = [
            each
            for each in self.storage.find_all(EndpointSlice, backend.namespace)
            if each.metadata.labels.get("kubernetes.io/service-name") == backend.name
        ]
        if not slices:
            return "EndpointsNotFound", f"cannot find endpointslices for {named}"
        with_port = (each for each in slices if any(it.name == port.name for it in each.ports or ()))
        if not any(endpoint.conditions.ready is not False for each in with_port for endpoint in each.endpoints or ()):
            return "MissingEndpoints", f'endpointslices for {named} have no addresses with port name "{port.name}"'
        return None


def _shows(api: APIService, wanted: APIServiceCondition) -> bool:
    shown = find_condition(api.status.conditions, wanted.type)
    return bool(shown and replace(shown, last_transition_time=wanted.last_transition_time) == wanted)
