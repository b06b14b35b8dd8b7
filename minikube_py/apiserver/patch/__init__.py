"""The patch types, and the record of which manager owns which field."""

from collections.abc import Callable

from minikube_py.api.codec import encode
from minikube_py.api.codec import parse as parse_trusted
from minikube_py.api.errors import BadRequest, UnsupportedMediaType
from minikube_py.api.fields import Json
from minikube_py.api.schema import schema_named
from minikube_py.apiserver import bodies
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import View
from minikube_py.apiserver.patch.plain import json_patch, merge_patch


def parse(call: Call, view: View) -> Callable[[bytes], bytes]:
    """The request's patch, as a function from an object's JSON to the patched JSON."""
    body = call.request.body
    match call.request.patch_type:
        case "merge":
            return lambda old: encode(merge_patch(parse_trusted(old), bodies.parse_object(body)))
        case "json":
            return lambda old: encode(json_patch(parse_trusted(old), bodies.parse_json(body)))
    raise UnsupportedMediaType(f'the patch type "{call.request.patch_type}" is not supported')


def parse_configuration(call: Call, view: View) -> Json:
    """The body of a server-side apply, with values spelt as they are stored."""
    wanted = view.type() if view.type else call.strategy.empty
    config = bodies.parse_object(call.request.body)
    if (sent := (config.get("apiVersion"), config.get("kind"))) != (wanted.api_version, wanted.kind):
        raise BadRequest(f"invalid object type: {sent[0] or ''}, Kind={sent[1] or ''}")
    config = bodies.fit(config, schema_named(view.type.SCHEMA) if view.type else call.strategy.schema, call)
    if config.setdefault("metadata", {}).get("managedFields"):
        raise BadRequest("metadata.managedFields must be nil")
    return config
