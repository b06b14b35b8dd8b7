"""Strategic merge patch: a merge patch in which lists merge by key, steered by directives that start with `$`."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import Any

from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta.errors import ApiError, BadRequest, TooLarge
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import shown

MAX_REPEATS = 16  # How often one list may repeat a merge key, since each repeat merges the whole item again.

_ORDER = "$setElementOrder"
_WITHOUT = "$deleteFromPrimitiveList"

KeyOf = Callable[[Any], bytes]


def strategic_patch(live: Json, patch: Json, schema: Schema) -> Json:
    """Applies a strategic merge patch. Both arguments are mutated, and the result shares their parts."""
    if "$patch" in patch:
        if (directive := patch.pop("$patch")) not in ("replace", "delete"):
            raise ApiError(f"unknown patch type: {directive}")
        return patch if directive == "replace" else {}
    if "$retainKeys" in patch:
        live = _retained(live, patch.pop("$retainKeys"), patch)
    orders, removals = _take_lists(patch, _ORDER), _take_lists(patch, _WITHOUT)

    for name, order in orders.items():
        if schema.fields and name not in schema.fields:
            raise ApiError(f"unable to find api field in struct {schema.name} for the json field {shown(name)}")
        if name in live or name in patch:
            live[name] = _in_order(live.get(name), patch.pop(name, []), order, schema.child(name))
    for name, value in patch.items():
        current, child = live.get(name), schema.child(name)
        if isinstance(value, dict) and isinstance(current, dict):
            live[name] = value if "replace" in child.patch_strategies else strategic_patch(current, value, child)
        elif isinstance(value, list) and isinstance(current, list):
            live[name] = _merge_lists(current, value, child)[0]
        elif value is None or _is_directive(value):
            live.pop(name, None)
        else:
            live[name] = _without_directives(value)
    for name, unwanted in removals.items():
        if isinstance(live.get(name), list):
            if len({type(each) is dict for each in live[name] + unwanted}) > 1:
                raise ApiError(f"list element types are not identical: {name}")
            if any(isinstance(each, dict) for each in unwanted):  # Kubernetes then merges the items in.
                live[name] = _merge_lists(live[name], unwanted, schema.child(name))[0]
                continue
            keys = set(map(encode, unwanted))
            live[name] = [item for item in live[name] if encode(item) not in keys]
    return live


def _is_directive(value: Any) -> bool:
    return isinstance(value, dict) and "$patch" in value


def _without_directives(value: Any) -> Any:
    """A part of the patch that has nothing to merge with, stripped of its nulls and directives."""
    if isinstance(value, dict):
        return {
            name: _without_directives(each)
            for name, each in value.items()
            if each is not None and not _is_directive(each)
        }
    return (
        [_without_directives(each) for each in value if not _is_directive(each)] if isinstance(value, list) else value
    )


def _take_lists(patch: Json, prefix: str) -> dict[str, list[Any]]:
    taken = {name.removeprefix(f"{prefix}/"): patch.pop(name) for name in list(patch) if name.startswith(prefix)}
    if any(name.startswith(prefix) for name in taken):
        raise BadRequest(f"invalid patch format of {'setElementOrder' if prefix == _ORDER else 'primitive'} list")
    if not all(isinstance(each, list) for each in taken.values()):
        raise ApiError(f"expected a list in {prefix[1:]}")
    return taken


def _retained(live: Json, names: Any, patch: Json) -> Json:
    if not isinstance(names, list):
        raise BadRequest("invalid patch format of retainKeys")
    kept = {name for name in names if isinstance(name, str)}
    for name, value in patch.items():
        if value is not None and name not in kept and not name.startswith((_ORDER, _WITHOUT)):
            raise BadRequest(f'invalid patch format of retainKeys: the patch sets "{name}", which is not retained')
    return {name: value for name, value in live.items() if name in kept}


def _key_of(schema: Schema) -> KeyOf:
    def merge_key(item: Any) -> bytes:
        if not isinstance(item, dict) or schema.merge_key not in item:
            raise ApiError(
                f"map: {encode(item).decode()[:200]} does not contain declared merge key: {schema.merge_key}"
            )
        return encode(item[schema.merge_key])

    return merge_key if schema.merge_key else encode


def _merge_lists(live: list[Any], patch: list[Any], schema: Schema) -> tuple[list[Any], list[Any]]:
    """Returns the merged list, and the items that `$setElementOrder` treats as already present."""
    if "merge" not in schema.patch_strategies:
        return patch, live
    key_of = _key_of(schema)
    if not schema.merge_key:
        members = {key_of(item): item for item in live + patch}
        return _arranged(members.values(), patch, live, key_of), live

    directives = [item for item in patch if _is_directive(item)]
    items = [item for item in patch if not _is_directive(item)]
    if unknown := [item["$patch"] for item in directives if item["$patch"] not in ("replace", "delete")]:
        raise ApiError(f"unknown patch type for an item of a list: {unknown[0]}")
    deleted = {key_of(item) for item in directives if item["$patch"] == "delete"}
    kept = [item for item in live if key_of(item) not in deleted]
    if any(item["$patch"] == "replace" for item in directives):
        return _arranged(items, [], items, key_of), kept
    if max(Counter(map(key_of, items)).values(), default=0) > MAX_REPEATS:
        raise TooLarge(f"a list in a strategic merge patch may name one {schema.merge_key} {MAX_REPEATS} times at most")

    merged, places = list(kept), _places(kept, key_of)
    for item in items:
        if (at := places.setdefault(key_of(item), len(merged))) == len(merged):
            merged.append(item)
        else:
            merged[at] = strategic_patch(merged[at], dict(item), schema.items)
    # In Kubernetes, as many new items count as already present as were deleted.
    return _arranged(merged, items, kept, key_of), merged[: len(live)]


def _in_order(live: Any, patch: Any, order: list[Any], schema: Schema) -> list[Any]:
    if not isinstance(patch, list) or not isinstance(live, list | None):
        raise BadRequest("invalid patch format of setElementOrder: it orders only a list")
    key_of = _key_of(schema)
    rest = map(key_of, order)
    if order and not all(key_of(item) in rest for item in patch if not _is_directive(item)):
        raise ApiError("the order of the items in the patch does not match its setElementOrder list")
    if live is None:
        return _arranged(_without_directives(patch), order, [], key_of)
    merged, earlier = _merge_lists(live, patch, schema) if patch else (live, live)
    return _arranged(merged, order, earlier, key_of)


def _places(items: list[Any], key_of: KeyOf) -> dict[bytes, int]:
    """Where each key first occurs."""
    return {key_of(item): at for at, item in reversed(list(enumerate(items)))}


def _arranged(items: Iterable[Any], order: list[Any], earlier: list[Any], key_of: KeyOf) -> list[Any]:
    """Sorts the items by `order`. An item that it omits stays ahead of the listed items that it preceded before."""
    wanted, was = _places(order, key_of), _places(earlier, key_of)
    keyed = [(key_of(item), item) for item in items]
    named = sorted((pair for pair in keyed if pair[0] in wanted), key=lambda pair: wanted[pair[0]])
    others = deque(sorted((pair for pair in keyed if pair[0] not in wanted), key=lambda pair: was.get(pair[0], 0)))
    arranged = []
    for key, item in named:
        while others and was.get(others[0][0], len(earlier)) < was.get(key, -1):
            arranged.append(others.popleft()[1])
        arranged.append(item)
    return arranged + [item for _, item in others]
