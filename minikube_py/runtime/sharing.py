"""Makes cached objects smaller, as an informer's transform function does in client-go.

The pods of one template are mostly alike, so a cache keeps one copy of each part that they have in common. Dicts are
mutable, so each pod has its own, and its own copy of whatever contains one.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, force_setattr, replace

from minikube_py.api.meta.objects import Object
from minikube_py.api.types.core_v1 import Pod

_PARTS = (
    ("metadata", ("generate_name", "namespace", "labels", "annotations", "owner_references")),
    ("spec", ("containers", "init_containers", "volumes", "tolerations", "affinity", "topology_spread_constraints")),
    ("status", ("conditions",)),
)
_WITHOUT_DICTS = frozenset({"generate_name", "namespace", "owner_references", "tolerations", "conditions"})
_MOST_TEMPLATES = 1024

_Copier = Callable[[], Any]


class Compactor:
    def __init__(self) -> None:
        # By template and by name, the latest value of each part, and a function that copies it if it has a dict.
        self._latest: dict[str, dict[str, tuple[Any, _Copier | None]]] = {}

    def compact(self, obj: Object) -> None:
        """Changes the object in place, so it must be newly decoded and not yet seen by anyone."""
        # managedFields are half of an object's size, and an update that leaves them out keeps them.
        force_setattr(obj.metadata, "managed_fields", ())
        if isinstance(obj, Pod):
            self._share_parts(obj)

    def _share_parts(self, pod: Pod) -> None:
        template = pod.metadata.generate_name
        if not template or pod.status.phase == "Pending" or pod.is_deleting:
            return  # The pod has no siblings, or this state will soon be replaced.
        if template not in self._latest and len(self._latest) >= _MOST_TEMPLATES:
            self._latest.clear()
        latest = self._latest.setdefault(template, {})
        for section, names in _PARTS:
            ours = getattr(pod, section)
            for name in names:
                if not (part := getattr(ours, name)):
                    continue
                if name not in latest or latest[name][0] != part:
                    latest[name] = part, None if name in _WITHOUT_DICTS else _copier(part)
                part, copy = latest[name]
                force_setattr(ours, name, copy() if copy else part)


def _copier(value: Any) -> _Copier | None:
    """A function that copies the value's dicts and shares the rest, or None if it has no dict. Dicts hold only text."""
    if isinstance(value, dict):
        return value.copy
    if isinstance(value, tuple):
        items = [(each, _copier(each)) for each in value]
        if any(copy for _, copy in items):
            return lambda: tuple([copy() if copy else each for each, copy in items])
    elif isinstance(value, Struct):
        named = zip(value.__struct_fields__, astuple(value), strict=True)
        if fields := [(name, copy) for name, each in named if each is not None and (copy := _copier(each))]:
            return lambda: replace(value, **{name: copy() for name, copy in fields})
    return None
