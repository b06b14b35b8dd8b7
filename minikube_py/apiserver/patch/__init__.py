"""The patch types, and the record of which manager owns which field."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from minikube_py.api.codec import encode, presorted_throughout, to_dict
from minikube_py.api.codec import parse as parse_trusted
from minikube_py.api.errors import BadRequest, UnsupportedMediaType
from minikube_py.api.fields import Json
from minikube_py.api.objects import with_metadata
from minikube_py.api.schema import Schema, schema_named
from minikube_py.apiserver import bodies
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import View
from minikube_py.apiserver.offload import LARGEST_INLINE
from minikube_py.apiserver.patch import turns
from minikube_py.apiserver.patch.plain import json_patch, merge_patch
from minikube_py.apiserver.patch.strategic import strategic_patch


def parse(call: Call, view: View) -> Callable[[Any], Any]:
    """The request's patch, as a function from a stored object to what the view would be sent in an update."""
    change, strategy = _change(call, view), call.strategy
    if view.type:
        return lambda old: view.decode(encode(change(to_dict(view.read(old)))), call)

    def patched(old: Any) -> Any:
        before = strategy.encode(old)
        after = change(parse_trusted(before))
        if call.field_manager == turns.CLIENT_SIDE and call.request.patch_type != "json" and not view.name:
            after = turns.after_client_side_apply(parse_trusted(before), after, strategy.schema)
        return view.decode(_encoded(after, call), call)

    def merged(old: Any) -> Any:
        """A merge cannot reach what it does not name, so that is spared the costly way through JSON."""
        named = bodies.parse_object(call.request.body)
        spared = [part for part in ("spec", "status") if part not in named and hasattr(old, part)]
        touched = replace(old, **{part: getattr(strategy.empty, part) for part in spared})
        if not (isinstance(metadata := named.get("metadata"), dict) and "managedFields" in metadata):
            touched = with_metadata(touched, managed_fields=())  # An object that is sent without them keeps them.
        sent = strategy.decode(_encoded(merge_patch(parse_trusted(strategy.encode(touched)), named), call), call)
        return view.default(strategy, replace(sent, **{part: getattr(old, part) for part in spared}))

    is_plain = strategy.has_builtin_schema and call.field_manager != turns.CLIENT_SIDE
    return merged if is_plain and call.request.patch_type == "merge" else patched


def _encoded(patched: Any, call: Call) -> bytes:
    return encode(presorted_throughout(patched) if call.size > LARGEST_INLINE else patched)


def _change(call: Call, view: View) -> Callable[[Json], Any]:
    """The body is parsed anew for each attempt, since patching uses it up."""
    body = call.request.body
    match call.request.patch_type:
        case "merge":
            return lambda old: merge_patch(old, bodies.parse_object(body))
        case "json":
            return lambda old: json_patch(old, bodies.parse_json(body))
        case "strategic" if call.strategy.has_builtin_schema:
            return lambda old: strategic_patch(old, bodies.parse_object(body), _schema(call, view))
    accepted = ["json-patch+json", "merge-patch+json", "apply-patch+yaml"]
    accepted += ["strategic-merge-patch+json"] if call.strategy.has_builtin_schema else []
    listed = ", ".join(f"application/{each}" for each in accepted)
    raise UnsupportedMediaType(
        f"the body of the request was in an unknown format - accepted media types include: {listed}"
    )


def _schema(call: Call, view: View) -> Schema:
    return schema_named(view.type.SCHEMA) if view.type else call.strategy.schema


def parse_configuration(call: Call, view: View) -> Json:
    """The body of a server-side apply, with values spelt as they are stored."""
    wanted = view.type() if view.type else call.strategy.empty
    config = bodies.parse_object(call.request.body)
    if (sent := (config.get("apiVersion"), config.get("kind"))) != (wanted.api_version, wanted.kind):
        raise BadRequest(f"invalid object type: {sent[0] or ''}, Kind={sent[1] or ''}")
    fitted = (
        bodies.fit_configuration(config, _schema(call, view), call) if view.type else call.strategy.fit(config, call)
    )
    fitted["metadata"] = fitted.get("metadata") or {}
    if fitted["metadata"].get("managedFields"):
        raise BadRequest("metadata.managedFields must be nil")
    return fitted
