"""The non-resource URLs, such as /version, /healthz, discovery and OpenAPI."""

import platform
import sys
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING

from minikube_py import KUBERNETES_VERSION, __version__
from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import MethodNotAllowed, NotFound
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.handlers.request_metrics import RequestMetrics
from minikube_py.apiserver.paths import openid
from minikube_py.apiserver.paths.clock import ClockPath
from minikube_py.apiserver.paths.discovery import Discovery, Extensions, discovery, discovery_paths
from minikube_py.apiserver.paths.health import PROBES, Health
from minikube_py.apiserver.paths.history import read_history
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.runtime.clock import Clock

if TYPE_CHECKING:
    from minikube_py.apiserver.paths.openapi import OpenApi

PathHandler = Callable[[User, Request], Awaitable[Response]]

_WITH_CHILDREN = frozenset({"api", "apis", "openapi", *PROBES})
_GO_SYSTEMS = {"win32": "windows"}
_GO_MACHINES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm"}


class Paths:
    def __init__(
        self,
        catalog: Catalog,
        storage: Storage,
        metrics: RequestMetrics,
        authorizer: Authorizer,
        clock: Clock,
        settings: Settings,
        extensions: Extensions,
    ) -> None:
        self._extensions = extensions
        self._settings = settings
        self._authorizer = authorizer
        self._catalog = catalog
        self._storage = storage
        self._request_metrics = metrics
        self._documents = Discovery(catalog, extensions, storage)
        self.health = Health(storage)
        self.clock = ClockPath(clock)
        # By the whole path without its outer slashes, or for `_WITH_CHILDREN` by the first segment.
        self.handlers: dict[str, PathHandler] = {
            "": self._index,
            "api": self._discovery,
            "apis": self._discovery,
            "clock": self._time,
            "history": self._history,
            "metrics": self._metrics,
            "openapi": self._schemas,
            "version": self._version,
            openid.CONFIGURATION: self._openid_configuration,
            openid.KEYS: self._openid_keys,
        } | dict.fromkeys(PROBES, self._health)
        # The handlers of a POST. These can change any object, so they need every permission.
        self.actions: dict[str, PathHandler] = {"clock": self._advance}

    def _route(self, path: str) -> str | None:
        """The key in `handlers` or `actions` for a path, or None if it is not served."""
        path = path.strip("/")
        if (first := path.partition("/")[0]) in _WITH_CHILDREN:
            return first
        return path if path in self.handlers or path in self.actions else None

    async def serve(self, user: User, request: Request) -> Response:
        if (route := self._route(request.path)) is None:
            raise NotFound.route()
        if request.verb in ("post", "create") and route in self.actions:
            self._authorizer.require(user, Action("*", "*", "*"))
            return await self.actions[route](user, request)
        if request.verb != "get" and route in ("api", "apis"):
            # As in Kubernetes, the lists of groups answer any method.
            if discovery(self._catalog, self._extensions, request)["kind"] not in ("APIGroupList", "APIGroup"):
                raise MethodNotAllowed.route()
        elif route not in self.handlers or (request.verb != "get" and route not in _WITH_CHILDREN):
            raise MethodNotAllowed.route()
        return await self.handlers[route](user, request)

    def is_under_a_service(self, path: str) -> bool:
        """Whether a path that is not served gets its 404 as a Status. Any other gets plain text."""
        match path.strip("/").split("/"):
            case ["api" | "version", *_]:
                return True
            case ["apis", group, *_]:
                return any(each.resource.group == group and each.has_builtin_schema for each in self._catalog)
        return False

    async def _index(self, user: User, request: Request) -> Response:
        paths = [f"/{route}" for route in self.handlers if route not in ("", "openapi", "stored")]  # Those need more.
        paths += [f"/{probe}/{check}" for probe in PROBES for check in self.health.checks[probe]]
        paths += ["/openapi/v2", "/openapi/v3", *discovery_paths(self._catalog, self._extensions)]
        return Response(encode({"paths": sorted(paths)}))

    async def _time(self, user: User, request: Request) -> Response:
        return self.clock.read()

    async def _advance(self, user: User, request: Request) -> Response:
        return self.clock.advance(request)

    async def _discovery(self, user: User, request: Request) -> Response:
        return self._documents.answer(request)

    async def _openid_configuration(self, user: User, request: Request) -> Response:
        return openid.configuration(self._settings, (request.parameters or {}).get("serverAddress", ""))

    async def _openid_keys(self, user: User, request: Request) -> Response:
        return openid.keys(self._settings)

    async def _health(self, user: User, request: Request) -> Response:
        return self.health.answer(request)

    async def _history(self, user: User, request: Request) -> Response:
        # The history shows every object, so a rule for all paths, which monitoring tools often have, is not enough.
        self._authorizer.require(user, Action("watch", "*", "*"))
        return read_history(self._storage, request)

    async def _metrics(self, user: User, request: Request) -> Response:
        from minikube_py.apiserver.paths.metrics import exposition

        return exposition(self._request_metrics, self._catalog, self._storage, version())

    async def _schemas(self, user: User, request: Request) -> Response:
        return await self._openapi.answer(request)

    async def _version(self, user: User, request: Request) -> Response:
        # The offset is served here, since every client that shows an age needs it, whatever its permissions.
        asked = {"clockOffset": str(self.clock.offset)} if "clock" in (request.parameters or ()) else {}
        return Response(encode(version() | asked))

    @cached_property
    def _openapi(self) -> "OpenApi":
        from minikube_py.apiserver.paths.openapi import OpenApi

        return OpenApi(self._catalog)


def version() -> dict[str, str]:
    major, minor, _ = KUBERNETES_VERSION.split(".")
    machine = platform.machine().lower()
    # Typed clients refuse the whole answer if one of these is missing.
    return dict.fromkeys(["gitCommit", "gitTreeState", "buildDate", "goVersion"], "") | {
        "major": major,
        "minor": minor,
        "emulationMajor": major,
        "emulationMinor": minor,
        "minCompatibilityMajor": major,
        "minCompatibilityMinor": str(int(minor) - 1),
        "gitVersion": f"v{KUBERNETES_VERSION}+mkp.{__version__}",
        "compiler": sys.implementation.name,
        "platform": f"{_GO_SYSTEMS.get(sys.platform, sys.platform)}/{_GO_MACHINES.get(machine, machine)}",
    }
