"""What an apply would change, as a unified diff of YAML."""

from difflib import unified_diff

from minikube_py.api.fields import Json
from minikube_py.api.yaml import dump
from minikube_py.explain.applying import Change

# Where `kubectl apply` keeps the whole manifest, values included.
_KUBECTL_COPY = "kubectl.kubernetes.io/last-applied-configuration"


def diff(change: Change) -> list[str]:
    """The lines of the diff; none if the object would stay as it is."""
    if change.outcome == "unchanged":
        return []
    before, after = change.compared()
    if change.target.resource.full_name == "secrets":
        before, after = _masked(before, after, "before"), _masked(after, before, "after")
    name = "/".join(filter(None, (change.target.namespace, str(change.target))))
    return list(unified_diff(_lines(before), _lines(after), f"live/{name}", f"applied/{name}", lineterm=""))


def _lines(obj: Json | None) -> list[str]:
    return dump(obj).removesuffix("\n").split("\n") if obj else []


def _masked(secret: Json | None, other: Json | None, side: str) -> Json | None:
    """Shows which values differ, and not what they are."""
    if secret is None:
        return None
    masked = dict(secret)
    for part in secret.keys() & {"data", "stringData"}:
        theirs = (other or {}).get(part, {})
        masked[part] = {
            key: "***" if theirs.get(key, value) == value else f"*** ({side})" for key, value in secret[part].items()
        }
    if _KUBECTL_COPY in (annotations := secret["metadata"].get("annotations", {})):
        masked["metadata"] = secret["metadata"] | {"annotations": annotations | {_KUBECTL_COPY: "***"}}
    return masked
