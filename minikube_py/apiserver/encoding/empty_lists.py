"""The fields in which Kubernetes tells an empty list from an absent one, such as `claims: []`, which it refuses.

The types take the two for the same. So decoding puts `SENT_EMPTY` in these fields, for later steps to see.
"""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.model import Model

M = TypeVar("M", bound=Model)


class _EmptyList(tuple[Any, ...]):
    """Unlike `()`, it is written to JSON, so specs that are cached by their JSON keep the difference."""


SENT_EMPTY = _EmptyList()
SENT_EMPTY_MAP: dict[str, Any] = {}  # Known by its identity, and never written to JSON.

# In a path, `*` is each item of a list, and `?windows` holds if the pod spec is for Windows.
_IN_METADATA = ("finalizers", "ownerReferences", "managedFields")
_IN_POD_SPEC = (
    "resources.claims",
    "?windows.securityContext.supplementalGroups",
    *(f"volumes.*.ephemeral.volumeClaimTemplate.metadata.{name}" for name in _IN_METADATA),
    *(f"ephemeralContainers.*.{name}" for name in ("ports", "resizePolicy")),
    *(f"ephemeralContainers.*.resources.{name}" for name in ("claims", "limits", "requests")),
)
_WORKLOADS = ("DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet")
_POD_SPECS = {"Pod": "spec", "PodTemplate": "template.spec", "CronJob": "spec.jobTemplate.spec.template.spec"}
_POD_SPECS |= dict.fromkeys(_WORKLOADS, "spec.template.spec")
_PATHS = {kind: [f"{at}.{path}" for path in _IN_POD_SPEC] for kind, at in _POD_SPECS.items()}
_PATHS["ResourceClaimTemplate"] = [f"spec.metadata.{name}" for name in _IN_METADATA]
_EMPTY_LIST = re.compile(rb'\[(?<!"containers":\[)\s*\]')  # A pod that is sent for its status has no containers.


def with_empty_lists(obj: M, body: bytes) -> M:
    """Marks those of the fields that the body, from which the object was decoded, has empty."""
    if _EMPTY_LIST.search(body) or body.find(b'"ephemeralContainers"') >= 0:
        sent = parse(body)
        for path in ("metadata.managedFields", *_PATHS.get(type(obj).__name__, ())):
            obj = _marked(obj, sent, path.split("."))
    return obj


def with_empty_map(obj: M, body: bytes, field: str) -> M:
    """Marks the field if the body, from which the object was decoded, has `{}` there."""
    name = _attribute(obj, field)
    is_empty = not getattr(obj, name) and body.find(f'"{field}"'.encode()) >= 0 and parse(body).get(field) == {}
    return replace(obj, **{name: SENT_EMPTY_MAP}) if is_empty else obj


def _attribute(value: Any, field: str) -> str:
    return str(value.__struct_fields__[value.__struct_encode_fields__.index(field)])


def _marked(value: Any, sent: Any, path: Sequence[str]) -> Any:
    step, rest = path[0], path[1:]
    if step == "*":
        return tuple(_marked(each, item, rest) for each, item in zip(value, sent, strict=False))
    if step == "?windows":
        return _marked(value, sent, rest) if value.os and value.os.name == "windows" else value
    if (inner := (sent or {}).get(step)) is None:
        return value
    name = _attribute(value, step)
    if rest:
        return replace(value, **{name: _marked(getattr(value, name), inner, rest)})
    # An empty map of amounts has the same effect as an empty list of claims beside it.
    name = "claims" if step in ("limits", "requests") else name
    return value if inner or getattr(value, name) else replace(value, **{name: SENT_EMPTY})
