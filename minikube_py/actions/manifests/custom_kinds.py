"""Handles custom objects whose CRD is in the same manifests, so that the server cannot validate them yet."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import aclosing, suppress

from minikube_py.actions.follow import follow
from minikube_py.actions.manifests.documents import Manifest, Mistake
from minikube_py.actions.rollout import condition
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.client import Client

DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io"

_ESTABLISH_SECONDS = 30


def defined_resources(manifests: Iterable[Manifest]) -> Iterator[Resource]:
    for manifest in manifests:
        match manifest.body:
            case {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "spec": {"group": str(group), "names": {"kind": str(kind), "plural": str(plural)}} as spec,
            } if isinstance(versions := spec.get("versions"), list):
                for version in versions:
                    if isinstance(version, dict) and version.get("served"):
                        yield Resource(f"{group}/{version.get('name')}", kind, plural, spec.get("scope") != "Cluster")


def validate_locally(
    manifest: Manifest, body: Json, before: Json | None, definition: Json
) -> tuple[Json, list[Mistake]]:
    """Defaults and validates a custom object with the API server's own code. Returns it and its mistakes."""
    from minikube_py.api.meta.validation import RATCHETED
    from minikube_py.apiserver.kinds.apiextensions.schema.pruning import Pruning, fill_defaults
    from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, Node
    from minikube_py.apiserver.kinds.apiextensions.schema.values import NO_FIELD
    from minikube_py.apiserver.kinds.apiextensions.schema.violations import all_errors

    name = manifest.api_version.rpartition("/")[2]
    if not (version := next((each for each in definition["spec"]["versions"] if each["name"] == name), None)):
        return body, [manifest.mistake(("apiVersion",), "the definition no longer has this version")]
    root = Node(version["schema"]["openAPIV3Schema"], is_root=True)
    obj = (pruning := Pruning()).prune(to_dict(body), root)
    mistakes = [manifest.mistake_in(path, "unknown field") for path in pruning.unknown]
    if pruning.malformed:
        return obj, mistakes + [manifest.mistake((), problem) for problem in pruning.malformed]
    fill_defaults(obj, root)
    if "status" in version.get("subresources", ()):
        obj.pop("status", None)
    errors = [each for each in all_errors(obj, root, before or ABSENT) if each.reason != RATCHETED]
    return obj, mistakes + [manifest.mistake_in(each.field.removeprefix(NO_FIELD), each.message) for each in errors]


async def until_served(client: Client, definition: Target) -> str:
    """Waits for a CRD to be established. Returns why it was not, or ""."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_ESTABLISH_SECONDS), aclosing(follow(client, definition)) as batches:
            async for changes in batches:
                for _, obj in changes:
                    status = obj.get("status", {})
                    if condition(status, "Established").get("status") == "True":
                        return ""
                    if (names := condition(status, "NamesAccepted")).get("status") == "False":
                        return f"its kind is not served: {names.get('message')}"
    return f"it was not established within {_ESTABLISH_SECONDS}s"
