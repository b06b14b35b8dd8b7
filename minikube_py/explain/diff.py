"""What an apply would change, as a unified diff of YAML."""

from difflib import unified_diff

from minikube_py.actions.apply import ManifestChange
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.yaml import dump
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.secrets import masked_pair


def diff(change: ManifestChange) -> list[str]:
    """The lines of the diff; none if the object would stay as it is."""
    if change.outcome == "unchanged":
        return []
    return differences(change.target, *change.compared())


def differences(target: Target, before: Json | None, after: Json | None) -> list[str]:
    """A unified diff of two states of an object, with Secrets masked. The first two lines name the sides."""
    if target.resource.full_name == "secrets":
        before, after = masked_pair(before, after)
    name = "/".join(filter(None, (target.namespace, str(target))))
    return list(unified_diff(_lines(before), _lines(after), f"live/{name}", f"applied/{name}", lineterm=""))


def _lines(obj: Json | None) -> list[str]:
    return dump(obj).removesuffix("\n").split("\n") if obj else []
