"""The fields of a pod spec that Kubernetes refuses even when they are sent empty, such as `claims: []`.

The types take an empty list for an absent one. So decoding puts `SENT_EMPTY` in these fields, for validation to see.
"""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.objects import ObjectT
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy


class _EmptyList(tuple[Any, ...]):
    """Unlike `()`, it is written to JSON, so specs that are cached by their JSON keep the difference."""


SENT_EMPTY = _EmptyList()

_EACH = "*"
_CLAIM_METADATA = ("volumes", _EACH, "ephemeral", "volumeClaimTemplate", "metadata")
_PATHS = (
    ("resources", "claims"),
    *((*_CLAIM_METADATA, name) for name in ("finalizers", "ownerReferences", "managedFields")),
    *(("ephemeralContainers", _EACH, name) for name in ("ports", "resizePolicy")),
    *(("ephemeralContainers", _EACH, "resources", name) for name in ("claims", "limits", "requests")),
)
_NOT_ON_WINDOWS = ("securityContext", "supplementalGroups")
_EMPTY_LIST = re.compile(rb"\[\s*\]")


class HoldsPodSpec(Strategy[ObjectT]):
    """The base strategy of pods, and of the kinds that hold a template of one."""

    pod_spec_at: tuple[str, ...]

    def decode(self, body: bytes, ctx: RequestContext) -> ObjectT:
        obj = super().decode(body, ctx)
        if ctx.request.subresource != "status" and (_EMPTY_LIST.search(body) or b'"ephemeralContainers"' in body):
            sent = parse(body)
            spec: Any = reduce(lambda part, key: (part or {}).get(key), self.pod_spec_at, sent) or {}
            is_for_windows = (spec.get("os") or {}).get("name") == "windows"
            for path in (*_PATHS, _NOT_ON_WINDOWS) if is_for_windows else _PATHS:
                obj = _marked(obj, sent, (*self.pod_spec_at, *path))
        return obj


def _marked(value: Any, sent: Any, path: Sequence[str]) -> Any:
    step, rest = path[0], path[1:]
    if step == _EACH:
        return tuple(_marked(each, item, rest) for each, item in zip(value, sent, strict=False))
    if not isinstance(sent, dict) or (inner := sent.get(step)) is None:
        return value
    name = value.__struct_fields__[value.__struct_encode_fields__.index(step)]
    if rest:
        return replace(value, **{name: _marked(getattr(value, name), inner, rest)})
    # An empty map of amounts has the same effect as an empty list of claims beside it.
    name = "claims" if step in ("limits", "requests") else name
    return value if inner or getattr(value, name) else replace(value, **{name: SENT_EMPTY})
