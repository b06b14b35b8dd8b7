"""Keeps the fields of a stored object that a user's type does not name, when a changed copy is written back."""

from typing import Any

from msgspec import ValidationError

from minikube_py.api.encoding.codec import from_dict, to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object


def with_unnamed_fields(obj: Object, stored: Json) -> Json:
    """`obj` as JSON, with what its type could not see of `stored`."""
    try:
        seen = to_dict(from_dict(type(obj), stored))
    except ValidationError:
        from minikube_py.api.encoding.trimming import trimmed

        seen = trimmed(stored, type(obj))
    merged: Json = _merged(stored, seen, to_dict(obj))
    return merged


def _merged(stored: Any, seen: Any, new: Any) -> Any:
    """`stored`, with the changes that lead from `seen` to `new`."""
    if isinstance(stored, dict) and isinstance(new, dict):
        seen = seen if isinstance(seen, dict) else {}
        unseen = {name: value for name, value in stored.items() if name not in seen}
        return unseen | {name: _merged(stored.get(name), seen.get(name), value) for name, value in new.items()}
    if isinstance(stored, list) and isinstance(seen, list) and isinstance(new, list) and stored != seen:
        positions = _old_positions(seen, new) if len(stored) == len(seen) else [None] * len(new)
        return [
            each if at is None else _merged(stored[at], seen[at], each) for at, each in zip(positions, new, strict=True)
        ]
    return new


def _old_positions(old: list[Any], new: list[Any]) -> list[int | None]:
    """The index of each new item in the old list. Items are matched by value, then by name, then by position."""
    positions: list[int | None] = [None] * len(new)
    free = dict(enumerate(old))
    for identity in (repr, _name):
        candidates: dict[str, list[int]] = {}
        for at in reversed(free):
            candidates.setdefault(identity(free[at]), []).append(at)
        for index, each in enumerate(new):
            if positions[index] is None and (key := identity(each)) and candidates.get(key):
                positions[index] = at = candidates[key].pop()
                del free[at]
    if len(old) == len(new) and all(at in (None, index) for index, at in enumerate(positions)):
        return [index if at is not None or not _name(new[index]) else None for index, at in enumerate(positions)]
    return positions


def _name(item: Any) -> str:
    return str(item.get("name", "")) if isinstance(item, dict) else ""
