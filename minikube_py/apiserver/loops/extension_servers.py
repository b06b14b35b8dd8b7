"""The extension API server behind an APIService: how to call it, and whether it answers."""

import asyncio
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types.apiregistration_v1 import APIServiceSpec, ServiceReference
from minikube_py.apiserver.auth import front_proxy
from minikube_py.apiserver.auth.user import MASTERS, User
from minikube_py.apiserver.registry.backends import Backend, BackendError, read_up_to, tls_context
from minikube_py.apiserver.registry.registry import Registry

_AGGREGATOR = User("system:kube-aggregator", (MASTERS,))
_MOST_DISCOVERY_BYTES = 8 * 1024 * 1024
# All in real time, as the server is a real program.
_CHECK_SECONDS = 5
_RECHECK_SECONDS = 30
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 5


class APIResource(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    singular_name: str = ""
    namespaced: bool = False
    group: str = ""
    version: str = ""
    kind: str = ""
    verbs: tuple[str, ...] | None = None
    short_names: tuple[str, ...] | None = None
    categories: tuple[str, ...] | None = None


class _APIResourceList(msgspec.Struct):
    resources: tuple[APIResource, ...] | None = None


class ExtensionServer:
    """Keeps reading the server's discovery document, as Kubernetes' availability controller does."""

    def __init__(self, registry: Registry, spec: APIServiceSpec, service: ServiceReference) -> None:
        self.spec = spec
        self.api_version = f"{spec.group}/{spec.version}"
        self.resources: tuple[APIResource, ...] | None = None  # None unless the last check passed.
        self.problem = ""  # Why the last check failed.
        self._registry = registry
        self._service = service

    def backend(self, user: User) -> Backend:
        service, spec = self._service, self.spec
        address = self._registry.resolver.address_of(service.namespace, service.name, service.port or 443)
        name = f"{service.name}.{service.namespace}.svc"
        own = front_proxy.certificate_and_key(self._registry.settings.signer)
        try:
            tls = tls_context(None if spec.insecure_skip_tls_verify else bytes(spec.ca_bundle), name, own)
        except ValueError as error:
            raise BackendError(str(error)) from None
        return Backend(address, tls, name, tuple(front_proxy.identity_headers(user)))

    def discovery_document(self) -> bytes:
        """The last one read, with every field present, so that a faulty server cannot break the controllers."""
        rows = [replace(each, verbs=each.verbs or ()) for each in self.resources or ()]
        header = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": self.api_version}
        return msgspec.json.encode(header | {"resources": rows})

    async def keep_checking(self, on_change: Callable[[], None]) -> None:
        delay = _FIRST_RETRY_SECONDS
        while True:
            before = self.resources, self.problem
            try:
                self.resources, self.problem = await asyncio.wait_for(self._discover(), _CHECK_SECONDS), ""
            except TimeoutError:
                self.resources, self.problem = None, "context deadline exceeded"
            except Unavailable as error:
                self.resources, self.problem = None, error.why if isinstance(error, BackendError) else error.message
            if (self.resources, self.problem) != before:
                on_change()
            await asyncio.sleep(delay if self.problem else _RECHECK_SECONDS)
            delay = min(2 * delay, _LAST_RETRY_SECONDS) if self.problem else _FIRST_RETRY_SECONDS

    async def _discover(self) -> tuple[APIResource, ...]:
        client, headers = self._registry.resolver.client, [("Accept", "application/json")]
        async with client.request(self.backend(_AGGREGATOR), "GET", f"/apis/{self.api_version}", headers) as reply:
            if not 200 <= reply.status < 300:
                raise BackendError(f"bad status: {reply.status}")
            # It raises a ValueError for anything else, which becomes a `BackendError` too.
            listed = msgspec.json.decode(await read_up_to(reply, _MOST_DISCOVERY_BYTES), type=_APIResourceList)
        return listed.resources or ()
