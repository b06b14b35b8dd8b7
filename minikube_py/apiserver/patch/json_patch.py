"""The two patch types that need no schema: JSON merge patch (RFC 7386) and JSON patch (RFC 6902).

Kubernetes bends RFC 6902, and people's patches rely on it: a member that an object lacks reads as null and can be
replaced, a missing `value` is added as null, and a negative index counts from the end.
Libraries refuse all of these.
"""

import re
from itertools import islice
from typing import Any

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta.errors import BadRequest, Invalid, TooLarge
from minikube_py.api.meta.model import Json

MAX_OPERATIONS = 10_000
MAX_COPIED_BYTES = MAX_REQUEST_BYTES

_MOST_COMPLAINTS = 100
_INDEX = re.compile(r"[+-]?[0-9]{1,18}")


def merge_patch(target: Any, patch: Any) -> Any:
    if isinstance(patch, list):
        return [merge_patch(None, each) for each in patch]  # Kubernetes drops the nulls of a list's objects too.
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def json_patch(target: Any, operations: Any) -> Any:
    """Applies a JSON patch and returns the result. `target` is mutated."""
    if operations is None:
        return target
    if not isinstance(operations, list) or not all(isinstance(each, dict | None) for each in operations):
        raise BadRequest("error decoding patch: a JSON patch must be a list of operations")
    if len(operations) > MAX_OPERATIONS:
        raise TooLarge(f"The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {len(operations)}")
    document = _Document(target)
    for number, operation in enumerate(operations, start=1):
        try:
            document.perform(operation or {})
        except ValueError as error:
            why = f"operation {number} of the patch: {error}"
            raise Invalid(f"the server rejected our request due to an error in our request: {why}", {}) from None
    return document.root


def unknown_members(operations: Any) -> list[str]:
    """A complaint about each key that no operation has, such as a misspelt `value`."""
    paths = (
        f"[{index}].{name}"
        for index, operation in enumerate(operations if isinstance(operations, list) else ())
        for name in (operation if isinstance(operation, dict) else ())
        if name not in ("op", "path", "from", "value")
    )
    return [f"unknown field {encode(each).decode()}" for each in islice(paths, _MOST_COMPLAINTS)]


class _Document:
    def __init__(self, root: Any) -> None:
        self.root = root
        self._copied_bytes = 0

    def perform(self, operation: Json) -> None:
        path, value = operation.get("path"), operation.get("value")
        match operation.get("op"):
            case "add":
                self._add(path, value)
            case "remove":
                self._remove(path)
            case "replace" if path == "":
                self.root = value
            case "replace":
                parent, key = self._locate(path)
                parent[key] = value
            case "move":
                self._add(path, self._remove(operation.get("from")))
            case "copy":
                data = encode(self._get(operation.get("from")))
                self._copied_bytes += len(data)
                if self._copied_bytes > MAX_COPIED_BYTES:
                    raise ValueError(f"the copies add up to more than the limit of {MAX_COPIED_BYTES} bytes")
                self._add(path, parse(data))
            case "test":
                found = self.root if path == "" else self._get(path)
                if "value" not in operation or encode(found) != encode(value):
                    raise ValueError(f"testing value {path} failed")
            case unknown:
                raise ValueError(f"{encode(unknown).decode()} is not an op")

    def _get(self, path: Any) -> Any:
        return _child(*self._locate(path))

    def _add(self, path: Any, value: Any) -> None:
        parent, key = self._locate(path, to_insert=True)
        if isinstance(parent, list):
            parent.insert(key, value)
        else:
            parent[key] = value

    def _remove(self, path: Any) -> Any:
        parent, key = self._locate(path)
        if isinstance(parent, dict) and key not in parent:
            raise ValueError(f"there is nothing at {path}")
        return parent.pop(key)

    def _locate(self, path: Any, *, to_insert: bool = False) -> tuple[Any, Any]:
        """The object or list that the path's last step is in, and that step as its key or index."""
        if not isinstance(path, str) or "/" not in path:
            raise ValueError(f"{encode(path).decode()} is not a path")
        *steps, last = (step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:])
        parent = self.root
        for step in steps:
            parent = _child(parent, _key(parent, step, path))
        return parent, _key(parent, last, path, to_insert=to_insert)


def _key(parent: Any, step: str, path: str, *, to_insert: bool = False) -> str | int:
    if isinstance(parent, dict):
        return step
    if isinstance(parent, list):
        places = len(parent) + to_insert
        if to_insert and step == "-":
            return len(parent)
        if _INDEX.fullmatch(step) and -places <= int(step) < places:
            return int(step) % places
    raise ValueError(f"there is no such place as {path}")


def _child(parent: Any, key: Any) -> Any:
    return parent.get(key) if isinstance(parent, dict) else parent[key]
