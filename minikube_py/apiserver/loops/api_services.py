"""The aggregator: it registers an APIService for each custom group version, and says which ones are available.

It never calls the Service that an APIService names, since the pods behind it are simulated.
"""

import asyncio

from msgspec.structs import replace

from minikube_py.api.messages import Request
from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.api.types.apiregistration_v1 import APIService, APIServiceCondition, ServiceReference
from minikube_py.api.types.core_v1 import Service
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.apiserver.kinds.apiregistration import AUTOMANAGED, LOCAL, local_api_service
from minikube_py.apiserver.loops.base import ServerLoop

_CUSTOM_PRIORITIES = (1000, 100)


class Aggregator(ServerLoop):
    def start(self) -> asyncio.Task[None]:
        self._due = asyncio.Event()
        self._due.set()
        for kind in (APIService, Definition):
            self.storage.watch_cache(kind.RESOURCE.full_name).watchers[self._due] = None
        return asyncio.create_task(self.run(self._due))

    def refuse_if_remote(self, request: Request) -> None:
        """Raises a 503 if the request is for a group version that only another server would serve."""
        match (request.path.strip("/") or f"apis/{request.api_version}").split("/"):
            case ["apis", group, version, *_] if not self.registry.catalog.within(f"{group}/{version}"):
                if (api := self.storage.find(APIService, f"{version}.{group}")) and api.spec.service:
                    raise Unavailable("service unavailable")

    async def sync(self) -> None:
        await self._register_custom_versions()
        registered = self.storage.find_all(APIService)
        for kind in (Service, EndpointSlice):  # They change often, so they are followed only while one matters.
            watchers = self.storage.watch_cache(kind.RESOURCE.full_name).watchers
            watchers.pop(self._due, None)
            if any(api.spec.service for api in registered):
                watchers[self._due] = None
        for api in registered:
            available = replace(self._availability(api), last_transition_time=self.registry.clock.timestamp())
            status = replace(api.status, conditions=set_condition(api.status.conditions, available))
            if status != api.status:
                await self.write("update", replace(api, status=status), "status")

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

    def _availability(self, api: APIService) -> APIServiceCondition:
        if (backend := api.spec.service) is None:
            return LOCAL
        if problem := self._backend_problem(backend):
            return replace(LOCAL, status="False", reason=problem[0], message=problem[1])
        if self.registry.catalog.within(f"{api.spec.group}/{api.spec.version}"):  # As mkp serves the metrics API.
            return replace(LOCAL, reason="Passed", message="all checks passed")
        why = f'failing or missing response from service/{backend.name} in "{backend.namespace}": mkp does not call it'
        return replace(LOCAL, status="False", reason="FailedDiscoveryCheck", message=why)

    def _backend_problem(self, backend: ServiceReference) -> tuple[str, str] | None:
        """The reason and the message, if the Service has no ready endpoint."""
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
