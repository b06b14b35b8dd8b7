"""The HTTPS client for admission and conversion webhooks. A server has one, at `registry.webhooks`."""

from __future__ import annotations

import asyncio
import posixpath
import ssl
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from minikube_py.api.types import admissionregistration_v1, apiextensions_v1
from minikube_py.apiserver.settings import Settings

if TYPE_CHECKING:
    import aiohttp

ClientConfig = admissionregistration_v1.WebhookClientConfig | apiextensions_v1.WebhookClientConfig

MAX_REPLY_BYTES = 8 * 1024 * 1024

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "kube-apiserver-admission"}


class WebhookError(Exception):
    """No usable reply came. The message says why."""


class _Target(NamedTuple):
    url: str
    service_host: str = ""  # What the certificate must name, if not the host in the URL.


class WebhookClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._session: aiohttp.ClientSession | None = None

    def skips(self, config: ClientConfig) -> bool:
        """Whether the user has asked to carry on without this webhook."""
        service, settings = config.service, self._settings
        is_simulated = service is not None and f"{service.namespace}/{service.name}" not in settings.webhook_services
        return is_simulated and settings.skip_simulated_webhooks

    async def post(self, config: ClientConfig, body: bytes, seconds: int, *, limit: int = MAX_REPLY_BYTES) -> bytes:
        """Posts JSON and returns the reply's body, or raises `WebhookError`. The time-out is in real time."""
        target = self._target(config)
        target = target._replace(url=f"{target.url}?timeout={seconds}s")
        trust = _trust(bytes(config.ca_bundle or b""), target.service_host)
        import aiohttp

        try:
            async with asyncio.timeout(seconds):
                try:
                    return await self._post(target, trust, body, limit)
                except aiohttp.ServerDisconnectedError:  # It may have closed an idle connection just as we took it.
                    return await self._post(target, trust, body, limit)
        except TimeoutError:
            why = "context deadline exceeded"
        except aiohttp.ClientConnectorCertificateError as error:
            fault = error.certificate_error
            why = f"tls: failed to verify certificate: {getattr(fault, 'verify_message', fault)}"
        except aiohttp.ClientConnectorError as error:
            is_refused = isinstance(error.os_error, ConnectionRefusedError)
            why = "connection refused" if is_refused else f"cannot connect: {error.os_error}"
        except (aiohttp.ClientError, OSError, ValueError, WebhookError) as error:
            why = str(error) or type(error).__name__
        raise WebhookError(f'Post "{target.url}": {why}')

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()

    def _target(self, config: ClientConfig) -> _Target:
        if (service := config.service) is None:
            url = urlsplit(config.url or "")
            return _Target(f"{url.scheme}://{url.netloc}{_cleaned(url.path)}")
        name = f"{service.namespace}/{service.name}"
        if (address := self._settings.webhook_services.get(name)) is None:
            raise WebhookError(
                f"the pods behind the Service {name} are simulated, so nothing would answer. Run the webhook "
                f"yourself and start the cluster with `--webhook-service {name}=127.0.0.1:PORT`, "
                "or start it with `--skip-simulated-webhooks` to do without admission webhooks like this one"
            )
        return _Target(f"https://{address}{_cleaned(service.path or '')}", f"{service.name}.{service.namespace}.svc")

    async def _post(self, target: _Target, trust: ssl.SSLContext, body: bytes, limit: int) -> bytes:
        host = target.service_host
        async with self._opened().post(
            target.url,
            data=body,
            headers={"Host": host} if host else None,
            ssl=trust,
            server_hostname=host or None,
            allow_redirects=False,
        ) as reply:
            if not 200 <= reply.status < 300:
                raise WebhookError(f"the server answered with the status {reply.status}")
            received = bytearray()
            async for piece in reply.content.iter_any():
                received += piece
                if len(received) > limit:
                    raise WebhookError(f"the reply is larger than the limit of {limit} bytes")
            return bytes(received)

    def _opened(self) -> aiohttp.ClientSession:
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            # With a limit on connections, one webhook that hangs would hold up the others.
            connector=aiohttp.TCPConnector(limit=0),
            headers=_HEADERS,
            skip_auto_headers=("Accept-Encoding",),
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=False,
        )
        return self._session


def _cleaned(path: str) -> str:
    """The path as Kubernetes' client sends it: without dot segments, and without repeated or trailing slashes."""
    return posixpath.normpath(f"/{path.lstrip('/')}")


@lru_cache(maxsize=64)
def _trust(bundle: bytes, service_host: str) -> ssl.SSLContext:
    """A TLS context for one Service. Connections are pooled by context, and each was verified for one name."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Whatever is in the bundle is trusted, root or not.
    try:
        if bundle:
            context.load_verify_locations(cadata=bundle.decode("ascii", errors="ignore"))
        else:
            context.load_default_certs()
    except (ssl.SSLError, ValueError):
        raise WebhookError("unable to load root certificates: the caBundle holds no PEM certificate") from None
    return context
