"""The HTTPS client for admission and conversion webhooks. A server has one, at `registry.webhooks`."""

import asyncio
import posixpath
from urllib.parse import quote, urlsplit

from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types import admissionregistration_v1, apiextensions_v1
from minikube_py.apiserver.registry.backends import Backend, BackendError, read_up_to, tls_context
from minikube_py.apiserver.registry.service_resolver import ServiceResolver

ClientConfig = admissionregistration_v1.WebhookClientConfig | apiextensions_v1.WebhookClientConfig

MAX_REPLY_BYTES = 8 * 1024 * 1024

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "kube-apiserver-admission"}
_IN_URLS = "/%:@!$&'()*+,;="  # What a path may hold unquoted.


class WebhookError(Exception):
    """No usable reply came. The message says why."""


class WebhookClient:
    def __init__(self, resolver: ServiceResolver, *, skips_simulated: bool, is_enabled: bool) -> None:
        self.is_enabled = is_enabled
        self._resolver = resolver
        self._skips_simulated = skips_simulated

    def skips(self, config: ClientConfig) -> bool:
        """Whether the user has asked to carry on without this webhook."""
        if not self.is_enabled:
            return True
        if not self._skips_simulated or (service := config.service) is None:
            return False
        return not self._resolver.is_real(service.namespace, service.name, service.port or 443)

    async def post(self, config: ClientConfig, body: bytes, seconds: int, *, limit: int = MAX_REPLY_BYTES) -> bytes:
        """Posts JSON and returns the reply's body, or raises `WebhookError`. The time-out is in real time."""
        host, path = self._host_and_path(config)
        target = f"{quote(_cleaned(path), _IN_URLS)}?timeout={seconds}s"
        try:
            async with asyncio.timeout(seconds):
                try:
                    return await self._post(self._backend(config, host), target, body, limit)
                except BackendError as error:
                    if not error.has_hung_up:  # It may have closed an idle connection just as we took it.
                        raise
                    return await self._post(self._backend(config, host), target, body, limit)
        except TimeoutError:
            why = "context deadline exceeded"
        except BackendError as error:
            why = error.why
        except Unavailable as error:
            why = error.message
        raise WebhookError(f'Post "https://{host}{target}": {why}')

    def _host_and_path(self, config: ClientConfig) -> tuple[str, str]:
        if (service := config.service) is None:
            url = urlsplit(config.url or "")
            return url.netloc, url.path
        if not self._resolver.is_real(service.namespace, service.name, port := service.port or 443):
            name = f"{service.namespace}/{service.name}"
            raise WebhookError(
                f"the pods behind the Service {name} are simulated, so nothing would answer. Run the webhook "
                f"yourself and start the cluster with `--webhook-service {name}=127.0.0.1:PORT`, "
                "or start it with `--skip-simulated-webhooks` to do without admission webhooks like this one"
            )
        local = self._resolver.local_address(service.namespace, service.name)
        return local or f"{service.name}.{service.namespace}.svc:{port}", service.path or ""

    def _backend(self, config: ClientConfig, host: str) -> Backend:
        service = config.service
        name = f"{service.name}.{service.namespace}.svc" if service else ""
        try:
            tls = tls_context(bytes(config.ca_bundle or b""), name)
        except ValueError as error:
            raise WebhookError(error) from None
        if service is None:
            return Backend(host, tls)
        address = self._resolver.address_of(service.namespace, service.name, service.port or 443)
        return Backend(address, tls, name, (("Host", name),))

    async def _post(self, backend: Backend, target: str, body: bytes, limit: int) -> bytes:
        client = self._resolver.client
        async with client.request(backend, "POST", target, _HEADERS.items(), body, is_pooled=True) as reply:
            if not 200 <= reply.status < 300:
                raise BackendError(f"the server answered with the status {reply.status}")
            return await read_up_to(reply, limit)


def _cleaned(path: str) -> str:
    """The path as Kubernetes' client sends it: without dot segments, and without repeated or trailing slashes."""
    return posixpath.normpath(f"/{path.lstrip('/')}")
