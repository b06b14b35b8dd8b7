"""The path /restore, which takes a snapshot's objects in parts and then stores them while all others wait."""

import asyncio

import msgspec

from minikube_py.api.codec import encode
from minikube_py.api.errors import BadRequest, Conflict, TooLarge, TooManyRequests
from minikube_py.api.messages import WRITE_VERBS, Request, Response
from minikube_py.apiserver.admission.chain import Chain, Plugin
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.intake import check_shape
from minikube_py.apiserver.registry import Registry

MAX_LOAD_BYTES = 128 * 1024 * 1024
# For watchers' caches to catch up before their owners act. They may be in other processes, so this is real time.
_PAUSE_SECONDS, _PAUSE_SECONDS_EACH = 0.05, 0.0005


class RestorePath:
    def __init__(self, registry: Registry, *plugins: Plugin) -> None:
        """The `plugins` are those that keep books, and must see every write."""
        self.under_way: asyncio.Task[Response] | None = None
        self._registry = registry
        self._chain = Chain()
        self._chain.add(*plugins)
        self._load = ""
        self._bodies: list[bytes] = []

    async def hold(self, request: Request) -> None:
        """A write is refused in the end, since it may have been decided on half of the objects.

        Not with a conflict, which a controller may take to mean that someone else has done its work.
        """
        while self.under_way:
            await asyncio.wait([self.under_way])
        if request.verb in WRITE_VERBS and request.resource != "events":
            raise TooManyRequests("a snapshot was being loaded: try again")

    async def serve(self, user: User, request: Request) -> Response:
        parameters = request.parameters or {}
        if self.under_way:
            raise Conflict("another snapshot is being loaded")
        if request.dry_run or "dryRun" in parameters:
            raise BadRequest("a load has no dry run")
        self._add(parameters.get("load", ""), parameters.get("from", "0"), request.body)
        if parameters.get("more") == "true":
            return Response(encode({"received": len(self._bodies)}))
        bodies, self._bodies = self._bodies, []
        self.under_way = asyncio.create_task(self._restore(user, request, bodies))
        return await asyncio.shield(self.under_way)  # A caller who leaves must not leave half a load.

    def _add(self, load: str, start: str, body: bytes) -> None:
        if start == "0":
            self._load, self._bodies = load, []
        elif (load, start) != (self._load, str(len(self._bodies))):
            raise Conflict("the earlier parts of this load are gone, since another has begun: start again")
        check_shape(body)
        try:
            self._bodies += map(bytes, msgspec.json.decode(body, type=list[msgspec.Raw]))
        except ValueError as error:
            raise BadRequest(f"the request body is not a JSON array of objects: {error}") from None
        if sum(map(len, self._bodies)) > MAX_LOAD_BYTES:
            self._bodies = []
            raise TooLarge(f"one load is at most {MAX_LOAD_BYTES >> 20} MiB")

    async def _restore(self, user: User, request: Request, bodies: list[bytes]) -> Response:
        try:
            from minikube_py.apiserver.restoring import Restoration

            restoration = Restoration(self._registry, self._chain, user, request)
            await restoration.check(bodies)
            try:
                await restoration.write()
            finally:
                await asyncio.sleep(_PAUSE_SECONDS + _PAUSE_SECONDS_EACH * len(bodies))
            return Response(encode({"restored": len(bodies), "readdressed": sorted(restoration.readdressed)}))
        finally:
            self.under_way = None
