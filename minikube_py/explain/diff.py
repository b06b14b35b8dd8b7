"""Objects as lines of YAML, and the differences between two states of one."""

from difflib import unified_diff

from minikube_py.actions.targets import Target
from minikube_py.api.encoding.yaml import dump
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.secrets import masked_pair


def differences(target: Target, before: Json | None, after: Json | None) -> list[str]:
    """A unified diff of two states of an object, with Secrets masked. The first two lines name the sides."""
    if target.resource.full_name == "secrets":
        before, after = masked_pair(before, after)
    name = "/".join(filter(None, (target.namespace, str(target))))
    old, new = comparable_lines(before), comparable_lines(after)
    return list(unified_diff(old, new, f"live/{name}", f"applied/{name}", lineterm=""))


def yaml_lines(obj: Json | None, without: tuple[str, ...] = ("managedFields",)) -> list[str]:
    if not obj:
        return []
    metadata = {key: value for key, value in obj.get("metadata", {}).items() if key not in without}
    return dump(obj | {"metadata": metadata}).removesuffix("\n").split("\n")


def comparable_lines(obj: Json | None) -> list[str]:
    """Without the fields that every write changes."""
    return yaml_lines(obj, without=("managedFields", "resourceVersion"))
