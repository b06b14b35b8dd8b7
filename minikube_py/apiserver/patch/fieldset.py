"""Sets of field paths in the FieldsV1 form of managedFields, like structured-merge-diff's `fieldpath.Set`.

A set is a tree of dicts. Each key is a step: `f:NAME` into an object, `k:{KEYS}` into a keyed list, or `v:VALUE` into a
set. A path is a member if its node is empty or has the step ".". Trees are shared, so they are never mutated.
"""

from collections.abc import Iterator
from typing import Any

from minikube_py.api.encoding.codec import encode, is_same, parse, presorted
from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.encoding.schema import Schema

FieldSet = dict[str, Any]

LEAF: FieldSet = {}
KEYLESS = "k:{}"  # The step of a list item that has none of its keys.
_ABSENT: Any = object()
_CONTAINERS = frozenset({dict, list})  # The JSON types that can hold other values.


def is_member(node: FieldSet) -> bool:
    return not node or "." in node


def _node(member: bool, children: FieldSet) -> FieldSet | None:
    children.pop(".", None)
    if member and children:
        children["."] = LEAF
    return presorted(children) if member or children else None


def union(one: FieldSet, other: FieldSet) -> FieldSet:
    merged = one | other
    for step in one.keys() & other.keys():
        mine, theirs = one[step], other[step]
        if theirs.items() <= mine.items() and (theirs or not mine):  # Nothing is new, as when a field is written again.
            merged[step] = mine
        else:
            merged[step] = _node(is_member(mine) or is_member(theirs), union(mine, theirs))
    return merged


def difference(one: FieldSet, other: FieldSet) -> FieldSet:
    """The paths of `one` that are not in `other`. Returns `one` itself if they share no first step."""
    if not (shared := one.keys() & other.keys()):
        return one
    rest = dict(one)
    for step in shared:
        mine, theirs = one[step], other[step]
        rest[step] = _node(is_member(mine) and not is_member(theirs), dict(difference(mine, theirs)))
        if rest[step] is None:
            del rest[step]
    return rest


def intersection(one: FieldSet, other: FieldSet) -> FieldSet:
    shared = (
        (step, _node(is_member(one[step]) and is_member(other[step]), intersection(one[step], other[step])))
        for step in one.keys() & other.keys()
    )
    return {step: node for step, node in shared if node is not None}


def paths(fields: FieldSet) -> Iterator[str]:
    """Each member as Kubernetes prints it: `.spec.containers[name="web"].image`."""
    for step, node in sorted(fields.items()):
        if step == ".":
            continue
        if step.startswith("k:"):
            text = f"[{','.join(f'{key}={encode(value).decode()}' for key, value in parse(step[2:].encode()).items())}]"
        else:
            text = f".{step[2:]}" if step.startswith("f:") else f"[={step[2:]}]"
        if is_member(node):
            yield text
        yield from (text + rest for rest in paths(node))


def item_step(item: Any, schema: Schema) -> str:
    """The step that names an item of a list that merges. A key that is left out counts as its default."""
    if not schema.keys or not isinstance(item, dict):
        return f"v:{encode(item).decode()}"
    keys = {key: value for key, default in schema.key_defaults.items() if (value := item.get(key, default)) is not None}
    return f"k:{encode(keys).decode()}"


def mentioned(config: Any, schema: Schema) -> FieldSet:
    """The fields that an applied configuration claims: its values, its list items and its map entries."""
    fields: FieldSet = {}
    if isinstance(config, dict) and schema.merges_fields:
        for name, value in config.items():
            if type(value) not in _CONTAINERS:
                fields[f"f:{name}"] = LEAF
                continue
            inner = mentioned(value, child := schema.child(name))
            has_parts = child.merges_fields and value if isinstance(value, dict) else child.merges_items
            if (node := _node(not has_parts or name not in schema.fields, inner)) is not None:
                fields[f"f:{name}"] = node
    elif isinstance(config, list) and schema.merges_items:
        for item in config:
            fields[item_step(item, schema)] = _node(True, mentioned(item, schema.items))
    return fields


def compare(old: dict[str, Any], new: dict[str, Any], schema: Schema) -> tuple[FieldSet, FieldSet]:
    """The paths that were added or changed, and those that were removed."""
    changed: FieldSet = {}
    removed: FieldSet = {}
    for name, value in new.items():
        if (before := old.get(name, _ABSENT)) is _ABSENT:
            changed[f"f:{name}"] = _all_paths(value, schema.child(name)) if type(value) in _CONTAINERS else LEAF
        elif before == value and (schema.name or is_same(before, value)):  # A built-in type cannot swap 1 for true.
            continue
        elif type(value) in _CONTAINERS or type(before) in _CONTAINERS:
            _compare_step(f"f:{name}", before, value, schema.child(name), changed, removed)
        else:
            changed[f"f:{name}"] = LEAF
    for name in old:
        if name not in new:
            removed[f"f:{name}"] = _all_paths(old[name], schema.child(name))
    return changed, removed


@memoized_by_value  # Containers, volumes and conditions are much the same from one pod to the next.
def _compare_items(lists: tuple[list[Any], list[Any]], schema: Schema) -> tuple[FieldSet, FieldSet]:
    old, new = (_by_step(items, schema) for items in lists)
    changed = {step: _all_paths(item, schema.items) for step, item in new.items() if step not in old}
    removed = {step: _all_paths(item, schema.items) for step, item in old.items() if step not in new}
    for step in old.keys() & new.keys():
        if not is_same(old[step], new[step]):
            _compare_step(step, old[step], new[step], schema.items, changed, removed)
    return changed, removed


def _by_step(items: list[Any], schema: Schema) -> dict[str, Any]:
    """Items that share a key become one tuple, which has no parts and so is owned as a whole."""
    if len(by_step := {item_step(item, schema): item for item in items}) == len(items):
        return by_step
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(item_step(item, schema), []).append(item)
    return {step: group[0] if len(group) == 1 else tuple(group) for step, group in groups.items()}


def _compare_step(step: str, old: Any, new: Any, schema: Schema, changed: FieldSet, removed: FieldSet) -> None:
    if new is None and old and type(old) in _CONTAINERS and (schema.merges_fields or schema.merges_items):
        new = type(old)()  # It has been emptied, which removes its parts and leaves it to its owners.
    if old is None and not new:  # To replace a null with an empty map or list is to change it.
        changed[step] = LEAF
        return
    if schema.merges_fields and isinstance(new, dict) and (old is None or isinstance(old, dict)):
        inner_changed, inner_removed = compare(old or {}, new, schema)
    elif schema.merges_items and isinstance(new, list) and (old is None or isinstance(old, list)):
        inner_changed, inner_removed = _compare_items((old or [], new), schema)
    else:
        changed[step] = _all_paths(new, schema)
        inner_changed, inner_removed = {}, {key: node for key, node in _all_paths(old, schema).items() if key != "."}
    if inner_changed:
        changed[step] = inner_changed
    if inner_removed:
        removed[step] = inner_removed


def _all_paths(value: Any, schema: Schema) -> FieldSet:
    """A value's own path, and every path within it."""
    if not value:
        return LEAF
    if type(value) is dict and schema.merges_fields:
        fields = {".": LEAF}
        for name, each in value.items():
            fields[f"f:{name}"] = _all_paths(each, schema.child(name)) if type(each) in _CONTAINERS else LEAF
        return fields
    if type(value) is list and schema.merges_items:
        items = {step: _all_paths(item, schema.items) for step, item in _by_step(value, schema).items()}
        return presorted({".": LEAF} | items)
    return LEAF
