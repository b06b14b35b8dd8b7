"""The four patch types (JSON, merge, strategic merge, server-side apply), and managedFields."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, presorted_throughout, to_dict
from minikube_py.api.encoding.codec import parse as parse_trusted
from minikube_py.api.encoding.schema import Schema, schema_named
from minikube_py.api.meta.errors import BadRequest, InternalError, UnsupportedMediaType
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object, with_metadata
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.flowcontrol.offload import LARGEST_INLINE
from minikube_py.apiserver.patch import last_applied
from minikube_py.apiserver.patch.json_patch import json_patch, merge_patch, unknown_members
from minikube_py.apiserver.patch.strategic import strategic_patch
from minikube_py.apiserver.patch.typed import check_configuration
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource

_PARSERS: dict[str, Callable[[bytes], Any]] = {
    "json": decoding.parse_json,
    "merge": decoding.parse_object,
    "strategic": decoding.parse_partial_object,
}


def parse(ctx: RequestContext, subresource: StoredSubresource) -> Callable[[Any], Any]:
    """Parses the request's patch into a function from the stored object to the object that an update would send."""
    strategy, body, patch_type = ctx.strategy, ctx.request.body, ctx.request.patch_type
    apply = _patch_function(ctx, subresource)
    # The body is parsed again for each attempt at the write, since patching consumes it.
    parse_body = _PARSERS[patch_type]
    if subresource.type:
        empty = subresource.type()
        return lambda old: subresource.decode(
            encode(_same_kind(apply(to_dict(subresource.read(old)), parse_body(body)), empty, ctx)), ctx
        )
    is_client_side_apply = ctx.field_manager == last_applied.CLIENT_SIDE
    is_plain = strategy.has_builtin_schema and not strategy.has_raw_spec
    may_skip_parts = patch_type == "merge" and is_plain and not is_client_side_apply

    def patched(old: Any) -> Any:
        patch = parse_body(body)
        target, skipped = _without_unnamed_parts(old, patch, strategy.empty) if may_skip_parts else (old, {})
        before = strategy.encode(target)
        after = _same_kind(apply(parse_trusted(before), patch), strategy.empty, ctx)
        if is_client_side_apply and patch_type != "json" and not subresource.name:
            after = last_applied.after_client_side_apply(parse_trusted(before), after, strategy.schema)
        sent = strategy.decode(encode(presorted_throughout(after) if ctx.size > LARGEST_INLINE else after), ctx)
        return subresource.default(strategy, replace(sent, **skipped))

    return patched


def _same_kind(patched: Any, wanted: Object, ctx: RequestContext) -> Any:
    """Refuses a patch that changes the kind or the apiVersion. A strategic merge patch's are ignored."""
    if not isinstance(patched, dict):
        return patched
    if ctx.request.patch_type == "strategic":
        return patched | {"kind": wanted.kind, "apiVersion": wanted.api_version}
    if not (ctx.strategy.has_builtin_schema or wanted.SCHEMA):
        if not patched.get("apiVersion"):
            raise InternalError("Internal error occurred: Object 'apiVersion' is missing")
        return patched
    patched |= decoding.declared_type(sorted(patched.items()), wanted.kind, ctx)
    kind, api_version = patched.get("kind") or wanted.kind, (patched.get("apiVersion") or "").removeprefix("/")
    if kind != wanted.kind or api_version not in ("", wanted.api_version):
        raise decoding.invalid_patch(f'no kind "{kind}" is registered for version "{api_version}"')
    if not api_version:
        why = "was undeterminable: name must be provided"
        raise BadRequest(f"the name of the object ({ctx.request.name} based on URL) {why}")
    return patched


def _without_unnamed_parts(old: Any, patch: Json, empty: Any) -> tuple[Any, dict[str, Any]]:
    """Splits off the large parts that a merge patch does not name, to spare them the round trip through JSON."""
    skipped = {part: getattr(old, part) for part in ("spec", "status") if part not in patch and hasattr(old, part)}
    rest = replace(old, **{part: getattr(empty, part) for part in skipped})
    if not (isinstance(metadata := patch.get("metadata"), dict) and "managedFields" in metadata):
        rest = with_metadata(rest, managed_fields=())  # An object that is sent without them keeps them.
    return rest, skipped


def _patch_function(ctx: RequestContext, subresource: StoredSubresource) -> Callable[[Json, Any], Any]:
    match ctx.request.patch_type:
        case "merge":
            return merge_patch
        case "json":
            return partial(_json_patched, ctx, ctx.body_complaints)
        case "strategic" if ctx.strategy.has_builtin_schema:
            return lambda old, patch: strategic_patch(old, patch, _schema(ctx, subresource))
    accepted = ["json-patch+json", "merge-patch+json", "apply-patch+yaml"]
    accepted += ["strategic-merge-patch+json"] if ctx.strategy.has_builtin_schema else []
    listed = ", ".join(f"application/{each}" for each in accepted)
    raise UnsupportedMediaType(
        f"the body of the request was in an unknown format - accepted media types include: {listed}"
    )


def _json_patched(ctx: RequestContext, repeats: Sequence[str], target: Json, operations: Any) -> Any:
    """Also notes the members that are repeated or unknown, which decoding the result then reports."""
    ctx.body_complaints = [f"json patch {each}" for each in (*repeats, *unknown_members(operations))]
    return json_patch(target, operations)


def _schema(ctx: RequestContext, subresource: StoredSubresource) -> Schema:
    return schema_named(subresource.type.SCHEMA) if subresource.type else ctx.strategy.schema


def parse_configuration(ctx: RequestContext, subresource: StoredSubresource) -> Json:
    """Parses the body of a server-side apply, and checks it against the schema."""
    wanted = subresource.type() if subresource.type else ctx.strategy.empty
    config = decoding.parse_partial_object(ctx.request.body)
    if (sent := (config.get("apiVersion"), config.get("kind"))) != (wanted.api_version, wanted.kind):
        raise BadRequest(f"invalid object type: {sent[0] or ''}, Kind={sent[1] or ''}")
    if isinstance(metadata := config.get("metadata"), dict) and metadata.get("managedFields") is not None:
        raise BadRequest("metadata.managedFields must be nil")
    if ctx.size > LARGEST_INLINE:
        config = presorted_throughout(config)
    check_configuration(config, _schema(ctx, subresource))
    fitted = config if subresource.type else ctx.strategy.fit(config, ctx)
    fitted["metadata"] = fitted.get("metadata") or {}
    return fitted
