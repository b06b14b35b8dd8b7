"""The four patch types (JSON, merge, strategic merge, server-side apply), and managedFields."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, presorted_throughout, to_dict
from minikube_py.api.encoding.codec import parse as parse_trusted
from minikube_py.api.encoding.schema import Schema, schema_named
from minikube_py.api.meta.errors import BadRequest, UnsupportedMediaType
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import with_metadata
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.flowcontrol.offload import LARGEST_INLINE
from minikube_py.apiserver.patch import last_applied
from minikube_py.apiserver.patch.json_patch import json_patch, merge_patch
from minikube_py.apiserver.patch.strategic import strategic_patch
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource


def parse(ctx: RequestContext, subresource: StoredSubresource) -> Callable[[Any], Any]:
    """Parses the request's patch into a function from the stored object to the object that an update would send."""
    change, strategy = _change(ctx, subresource), ctx.strategy
    if subresource.type:
        return lambda old: subresource.decode(encode(change(to_dict(subresource.read(old)))), ctx)

    def patched(old: Any) -> Any:
        before = strategy.encode(old)
        after = change(parse_trusted(before))
        if ctx.field_manager == last_applied.CLIENT_SIDE and ctx.request.patch_type != "json" and not subresource.name:
            after = last_applied.after_client_side_apply(parse_trusted(before), after, strategy.schema)
        return subresource.decode(_encoded(after, ctx), ctx)

    def merged(old: Any) -> Any:
        """Applies a merge patch, skipping the costly JSON round trip for a spec or status that it does not name."""
        named = decoding.parse_object(ctx.request.body)
        skipped = [part for part in ("spec", "status") if part not in named and hasattr(old, part)]
        touched = replace(old, **{part: getattr(strategy.empty, part) for part in skipped})
        if not (isinstance(metadata := named.get("metadata"), dict) and "managedFields" in metadata):
            touched = with_metadata(touched, managed_fields=())  # An object that is sent without them keeps them.
        sent = strategy.decode(_encoded(merge_patch(parse_trusted(strategy.encode(touched)), named), ctx), ctx)
        return subresource.default(strategy, replace(sent, **{part: getattr(old, part) for part in skipped}))

    is_plain = strategy.has_builtin_schema and ctx.field_manager != last_applied.CLIENT_SIDE
    return merged if is_plain and ctx.request.patch_type == "merge" else patched


def _encoded(patched: Any, ctx: RequestContext) -> bytes:
    return encode(presorted_throughout(patched) if ctx.size > LARGEST_INLINE else patched)


def _change(ctx: RequestContext, subresource: StoredSubresource) -> Callable[[Json], Any]:
    """The patch as a function on JSON. Each call parses the body again, since patching consumes it."""
    body = ctx.request.body
    match ctx.request.patch_type:
        case "merge":
            return lambda old: merge_patch(old, decoding.parse_object(body))
        case "json":
            return lambda old: json_patch(old, decoding.parse_json(body))
        case "strategic" if ctx.strategy.has_builtin_schema:
            return lambda old: strategic_patch(old, decoding.parse_object(body), _schema(ctx, subresource))
    accepted = ["json-patch+json", "merge-patch+json", "apply-patch+yaml"]
    accepted += ["strategic-merge-patch+json"] if ctx.strategy.has_builtin_schema else []
    listed = ", ".join(f"application/{each}" for each in accepted)
    raise UnsupportedMediaType(
        f"the body of the request was in an unknown format - accepted media types include: {listed}"
    )


def _schema(ctx: RequestContext, subresource: StoredSubresource) -> Schema:
    return schema_named(subresource.type.SCHEMA) if subresource.type else ctx.strategy.schema


def parse_configuration(ctx: RequestContext, subresource: StoredSubresource) -> Json:
    """Parses the body of a server-side apply, with its values in their stored form."""
    wanted = subresource.type() if subresource.type else ctx.strategy.empty
    config = decoding.parse_object(ctx.request.body)
    if (sent := (config.get("apiVersion"), config.get("kind"))) != (wanted.api_version, wanted.kind):
        raise BadRequest(f"invalid object type: {sent[0] or ''}, Kind={sent[1] or ''}")
    fitted = (
        decoding.fit_configuration(config, _schema(ctx, subresource), ctx)
        if subresource.type
        else ctx.strategy.fit(config, ctx)
    )
    fitted["metadata"] = fitted.get("metadata") or {}
    if fitted["metadata"].get("managedFields"):
        raise BadRequest("metadata.managedFields must be nil")
    return fitted
