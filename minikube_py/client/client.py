"""The API's verbs on typed objects, over any transport."""

import builtins
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Generic, NamedTuple, Self

from msgspec import Raw, Struct
from msgspec.structs import replace

from minikube_py.api.encoding.codec import decode, encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import Forbidden, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object, ObjectT
from minikube_py.api.types.meta_v1 import DeleteOptions, ListMeta, Preconditions
from minikube_py.client.transport import Transport
from minikube_py.client.unknown_fields import with_unnamed_fields

# Also the default field manager. It is not "mkp", since `mkp apply` takes over the fields that kubectl applied.
DEFAULT_AGENT = "mkp-client"


class Listing(NamedTuple, Generic[ObjectT]):
    items: list[ObjectT]
    resource_version: str  # Where a watch carries on from.
    continue_token: str = ""


class WatchEvent(NamedTuple, Generic[ObjectT]):
    type: str  # ADDED, MODIFIED, DELETED or BOOKMARK.
    object: ObjectT


class RawList(Struct):
    metadata: ListMeta
    items: list[Raw] | None = None


class Client:
    """Talks to one cluster. Keyword `options` are fields of `Request`, such as `dry_run` or `limit`.

    For a kind that has no type here, `send` takes a request and returns JSON.
    """

    def __init__(
        self, transport: Transport, *, namespace: str = "default", agent: str = DEFAULT_AGENT, field_manager: str = ""
    ) -> None:
        self.transport = transport
        self.namespace = namespace
        self.agent = agent
        self.field_manager = field_manager

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.transport.close()

    async def send(self, request: Request) -> Response:
        return await self.transport.send(request)

    def request(self, verb: str, kind: type[Object], namespace: str | None = None, **options: Any) -> Request:
        """A request about `kind`, with this client's agent and field manager."""
        resource = kind.RESOURCE
        options.setdefault("field_manager", self.field_manager)
        return Request(
            verb=verb,
            api_version=resource.api_version,
            resource=resource.plural,
            namespace=(self.namespace if namespace is None else namespace) if resource.namespaced else "",
            agent=self.agent,
            **options,
        )

    async def get(self, kind: type[ObjectT], name: str, namespace: str | None = None) -> ObjectT:
        return await self._fetch(kind, self.request("get", kind, namespace, name=name))

    async def find(self, kind: type[ObjectT], name: str, namespace: str | None = None) -> ObjectT | None:
        """Like `get`, but a missing object is None."""
        try:
            return await self.get(kind, name, namespace)
        except NotFound:
            return None

    async def list(self, kind: type[ObjectT], namespace: str | None = None, **options: Any) -> Listing[ObjectT]:
        """Lists one namespace, or all for ""."""
        response = await self.send(self.request("list", kind, namespace, **options))
        found = decode(RawList, response.body)
        items = [decode(kind, bytes(each)) for each in found.items or ()]
        return Listing(items, found.metadata.resource_version, found.metadata.continue_)

    async def watch(
        self, kind: type[ObjectT], namespace: str | None = None, **options: Any
    ) -> AsyncGenerator[WatchEvent[ObjectT], None]:
        """Yields the changes after `resource_version`; without one, the current objects come first."""
        async with aclosing(self.transport.watch(self.request("watch", kind, namespace, **options))) as batches:
            async for batch in batches:
                for change, data in batch:
                    yield WatchEvent(change, decode(kind, data))

    async def create(self, obj: ObjectT, **options: Any) -> ObjectT:
        return await self._fetch(type(obj), await self._write_request("create", obj, options))

    async def update(self, obj: ObjectT, **options: Any) -> ObjectT:
        """Replaces the object, or raises `Conflict` if it has changed since it was read.

        Fields that a user's type does not name are kept.
        """
        return await self._fetch(type(obj), await self._write_request("update", obj, options))

    async def update_status(self, obj: ObjectT, **options: Any) -> ObjectT:
        return await self.update(obj, subresource="status", **options)

    async def write(self, verb: str, obj: Object, **options: Any) -> int:
        """`create` or `update`, for a caller that needs only the revision, not the object, in reply."""
        return (await self.send(await self._write_request(verb, obj, options | {"view": "none"}))).revision

    async def patch(
        self,
        kind: type[ObjectT],
        name: str,
        patch: Json | builtins.list[Json],
        namespace: str | None = None,
        *,
        patch_type: str = "merge",
        **options: Any,
    ) -> ObjectT:
        """Patches the object. `patch_type` is merge, strategic, json or apply."""
        options |= {"name": name, "body": encode(patch), "patch_type": patch_type}
        return await self._fetch(kind, self.request("patch", kind, namespace, **options))

    async def apply(self, kind: type[ObjectT], manifest: Json, **options: Any) -> ObjectT:
        """Server-side apply. It takes a dict, since only the fields that are given become the caller's."""
        metadata = manifest["metadata"]
        manifest = {"apiVersion": kind.RESOURCE.api_version, "kind": kind.RESOURCE.kind} | manifest
        options.setdefault("field_manager", self.field_manager or self.agent)
        return await self.patch(
            kind, metadata["name"], manifest, metadata.get("namespace"), patch_type="apply", **options
        )

    async def delete(
        self,
        kind: type[Object],
        name: str,
        namespace: str | None = None,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
        propagation: str | None = None,
        grace_seconds: int | None = None,
        missing_ok: bool = False,
        dry_run: bool = False,
    ) -> None:
        """Deletes the object if `uid` and `resource_version` match. `propagation`: Background, Foreground or Orphan."""
        options = DeleteOptions(
            preconditions=Preconditions(uid=uid, resource_version=resource_version),
            propagation_policy=propagation,
            grace_period_seconds=grace_seconds,
            dry_run=("All",) if dry_run else (),
        )
        try:
            await self.send(self.request("delete", kind, namespace, name=name, body=encode(options), view="none"))
        except NotFound:
            if not missing_ok:
                raise

    async def _write_request(self, verb: str, obj: Object, options: Json) -> Request:
        if not obj.kind:  # A user's type has its kind only in RESOURCE.
            obj = replace(obj, kind=obj.RESOURCE.kind, api_version=obj.RESOURCE.api_version)
        name, namespace = "" if verb == "create" else obj.metadata.name, obj.metadata.namespace or None
        body = encode(obj)
        if name and not obj.SCHEMA and (stored := await read_whole(self, type(obj), name, namespace)):
            body = encode(with_unnamed_fields(obj, stored))
        return self.request(verb, type(obj), namespace, name=name, body=body, **options)

    async def _fetch(self, kind: type[ObjectT], request: Request) -> ObjectT:
        return decode(kind, (await self.send(request)).body)


async def read_path(client: Client, path: str, **options: Any) -> Json:
    """The JSON at a path that is no resource's, such as /version."""
    document: Json = (await client.send(Request(verb="get", path=path, agent=client.agent, **options))).json()
    return document


async def read_whole(client: Client, kind: type[Object], name: str, namespace: str | None) -> Json | None:
    """An object as JSON, or None. An operator's role often allows `list`, for its informer, and not `get`."""
    try:
        found: Json = (await client.send(client.request("get", kind, namespace, name=name))).json()
        return found
    except NotFound:
        return None
    except Forbidden:
        named = client.request("list", kind, namespace, field_selector=f"metadata.name={name}")
        return next(iter((await client.send(named)).json().get("items") or ()), None)


async def clock_offset(client: Client) -> float:
    """The seconds by which the cluster is ahead of the wall. Any caller may ask, and Kubernetes' answer is 0."""
    try:
        return float((await read_path(client, "/version", parameters={"clock": "true"})).get("clockOffset", 0))
    except (Forbidden, NotFound):
        return 0.0


async def request_token(client: Client, namespace: str, account: str, spec: object, **options: Any) -> str:
    """A new token for a ServiceAccount. `spec` is that of a TokenRequest."""
    where: Json = {"api_version": "v1", "resource": "serviceaccounts", "namespace": namespace, "name": account}
    request = Request(
        verb="create", subresource="token", body=encode({"spec": spec}), agent=client.agent, **where | options
    )
    return str((await client.send(request)).json()["status"]["token"])
