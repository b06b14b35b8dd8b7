"""Objects as a snapshot holds them."""

import json
from uuid import uuid4

SPEC = {"containers": [{"name": "web", "image": "nginx"}]}


def held(version, kind, name, metadata=(), **fields):
    """An object as some cluster has held it."""
    metadata = {"name": name, "uid": str(uuid4()), "creationTimestamp": "2025-01-01T00:00:00Z", **dict(metadata)}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def definition(group, **spec):
    schema = {"type": "object", "properties": {"size": {"type": "integer"}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    usual = {"group": group, "scope": "Namespaced", "names": {"kind": "Toy", "plural": "toys"}, "versions": [version]}
    return held("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"toys.{group}", spec=usual | spec)


def text(*objects):
    """Object N is on line 2N + 1."""
    return "\n---\n".join(map(json.dumps, objects))
