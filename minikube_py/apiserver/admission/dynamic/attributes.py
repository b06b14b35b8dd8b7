"""A write as webhooks and policies see it: plain JSON, in the API version that they asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object, with_metadata
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.encoding.request_body import check_shape
from minikube_py.apiserver.handlers.preconditions import addressed, check_version
from minikube_py.apiserver.patch import parse_configuration
from minikube_py.apiserver.patch.structured_merge import merge
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource, Strategy, Subresource


@dataclass
class VersionedAttributes:
    attrs: Attributes
    strategy: Strategy[Any]  # The strategy of that version.
    _object: Any
    _old: Any

    @classmethod
    async def of(cls, attrs: Attributes, strategy: Strategy[Any]) -> "VersionedAttributes":
        ctx, new, old = attrs.ctx, attrs.object, attrs.old
        if strategy is not ctx.strategy and _own_type(attrs) is None:
            new, old = [each and await _converted(ctx, each, ctx.strategy, strategy) for each in (new, old)]
        return cls(attrs, strategy, new, old)

    @cached_property
    def object_json(self) -> bytes:
        return self._as_json(self._object)

    @cached_property
    def old_json(self) -> bytes:
        return self._as_json(self._old)

    def _as_json(self, obj: Any) -> bytes:
        if obj is None:
            return b"null"
        if _own_type(self.attrs) is None:
            return self.strategy.encode(obj)
        subresource = _subresource(self.attrs.ctx)
        return encode(subresource.read(obj) if isinstance(subresource, StoredSubresource) else obj)

    @cached_property
    def request(self) -> Json:
        """The AdmissionRequest, without its UID and its objects."""
        ctx, user = self.attrs.ctx, self.attrs.ctx.user
        request, own = ctx.request, ctx.strategy
        name = request.name or self.attrs.object.metadata.name
        who = {"username": user.name, "uid": user.uid, "groups": user.groups, "extra": dict(user.extra)}
        fields = {
            "kind": _kind(self.strategy, self.attrs),
            "resource": _resource(self.strategy),
            "subResource": request.subresource,
            "requestKind": _kind(own, self.attrs),
            "requestResource": _resource(own),
            "requestSubResource": request.subresource,
            "name": name,
            "namespace": name if own.resource.full_name == "namespaces" else request.namespace,
            "operation": self.attrs.operation,
            "userInfo": _without_empty(who),
        }
        return _without_empty(fields) | {"dryRun": request.dry_run, "options": _options(self.attrs)}

    async def decoded(self, body: bytes) -> Any:
        """A patched object, in the version of the request."""
        attrs, ctx = self.attrs, self.attrs.ctx
        own, subresource = ctx.strategy, _subresource(ctx)
        check_shape(body, "the object")
        quiet = RequestContext(ctx.user, own.resource.request("update", field_validation="Ignore"), self.strategy)
        if attrs.operation == "CONNECT":
            sent: Any = _decoded_options(type(attrs.object), body)
        elif subresource.type is not None:
            sent = decoding.decode(subresource.type, body, quiet)
        else:
            sent = await ctx.compute(lambda: self.strategy.default(self.strategy.decode(body, quiet)))
            sent = await _converted(ctx, sent, self.strategy, own)
        # Only the kind is checked here. A wrong name or namespace is refused with another code.
        checked = addressed(ctx, with_metadata(sent, name=ctx.request.name, namespace=""))
        return replace(checked, metadata=sent.metadata)

    def replace_object(self, sent: Any) -> None:
        """Replaces the object being written with a webhook's."""
        attrs, ctx = self.attrs, self.attrs.ctx
        own, subresource = ctx.strategy, _subresource(ctx)
        if isinstance(subresource, StoredSubresource):
            validation.refuse(sent, _name_errors(attrs, sent.metadata))
            sent = addressed(ctx, sent)
            if attrs.old is not None:
                check_version(ctx, attrs.old, sent.metadata.resource_version)
        if attrs.old is not None and isinstance(subresource, StoredSubresource) and subresource.type is not None:
            sent = subresource.write(own, attrs.object, sent)
        attrs.object = sent


def as_sent(attrs: Attributes) -> Any:
    """The object as a mutating webhook sees it: with the parts of an update that the subresource will ignore."""
    ctx, obj = attrs.ctx, attrs.object
    if (subresource := _writing_a_part(attrs)) is None:
        return obj
    strategy, sent = ctx.strategy, ctx.sent
    if ctx.request.patch_type == "apply":
        if subresource.applicable(strategy, config := parse_configuration(ctx, subresource)) == config:
            return obj
        sent = strategy.decode(encode(merge(parse(strategy.encode(obj)), config, strategy.schema)), ctx)
    if not subresource.name:
        return replace(obj, status=sent.status)
    return with_metadata(strategy.default(sent), managed_fields=obj.metadata.managed_fields)


def as_written(attrs: Attributes) -> Any:
    """The reverse of `as_sent`. Like a client, a webhook can change only what the subresource writes."""
    if (subresource := _writing_a_part(attrs)) is None:
        return attrs.object
    written = subresource.write(attrs.ctx.strategy, attrs.old, attrs.object)
    return with_metadata(written, managed_fields=attrs.object.metadata.managed_fields)


def _writing_a_part(attrs: Attributes) -> StoredSubresource | None:
    """The subresource of an update that is sent a whole object and takes only some of it."""
    route = _subresource(attrs.ctx)
    is_whole = attrs.operation == "UPDATE" and isinstance(route, StoredSubresource) and route.type is None
    return cast(StoredSubresource, route) if is_whole and (route.name or attrs.ctx.strategy.has_status) else None


def _name_errors(attrs: Attributes, meta: ObjectMeta) -> validation.Errors:
    if not meta.name and not (attrs.old is None and meta.generate_name) and attrs.object.metadata.name:
        yield validation.required("metadata.name", "name or generateName is required")
    if attrs.old is not None:
        yield from validation.immutable("metadata.name", attrs.old.metadata.name, meta.name)


def _decoded_options(kind: type[Object], body: bytes) -> Object:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.DecodeError as error:
        raise BadRequest(str(error)) from None


def _subresource(ctx: RequestContext) -> Subresource:
    return ctx.strategy.routes[ctx.request.subresource]


async def _converted(ctx: RequestContext, obj: Any, source: Strategy[Any], target: Strategy[Any]) -> Any:
    return obj if source is target else await source.while_converting(ctx, lambda: target.load(source.to_storage(obj)))


def _own_type(attrs: Attributes) -> type[Object] | None:
    """The type of what the request carries, if that is not the resource's: a Scale, or the options of a CONNECT."""
    return type(attrs.object) if attrs.operation == "CONNECT" else _subresource(attrs.ctx).type


def _kind(strategy: Strategy[Any], attrs: Attributes) -> Json:
    own_type = _own_type(attrs)
    empty = own_type() if own_type else strategy.empty
    return {"group": group_of(empty.api_version), "version": empty.api_version.rpartition("/")[2], "kind": empty.kind}


def _resource(strategy: Strategy[Any]) -> Json:
    resource = strategy.resource
    return {"group": resource.group, "version": resource.version, "resource": resource.plural}


def _options(attrs: Attributes) -> Json | None:
    request = attrs.ctx.request
    if attrs.operation == "CONNECT":
        return None
    if attrs.operation == "DELETE":
        given = decoding.parse_object(request.body or b"{}")
        given |= {} if attrs.grace_period is None else {"gracePeriodSeconds": attrs.grace_period}
    else:
        given = _without_empty({"fieldManager": request.field_manager, "fieldValidation": request.field_validation})
    header = {"kind": f"{attrs.operation.title()}Options", "apiVersion": "meta.k8s.io/v1"}
    return given | header | ({"dryRun": ["All"]} if request.dry_run else {})


def _without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
