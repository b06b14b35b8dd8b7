"""The two steps of server-side apply: merging a configuration in, and pruning the fields that it no longer lists."""

from collections import Counter, deque
from typing import Any

from minikube_py.api.encoding.codec import presorted
from minikube_py.api.encoding.schema import Schema
from minikube_py.apiserver.patch.fieldset import LEAF, FieldSet, is_member, item_step


def merge(live: Any, config: Any, schema: Schema) -> Any:
    if config is None and (schema.merges_items or (schema.merges_fields and isinstance(live, dict))):
        return live or None  # A null clears a scalar, but not the entries that others own in a list or a map.
    if live is None or live == config:
        return config
    if isinstance(config, dict) and schema.merges_fields:
        base = live if isinstance(live, dict) else {}
        applied = {name: merge(base.get(name), value, schema.child(name)) for name, value in config.items()}
        return presorted(base | applied)
    if isinstance(config, list) and schema.merges_items:
        return _merge_items(live if isinstance(live, list) else [], config, schema)
    return config


def _merge_items(live: list[Any], config: list[Any], schema: Schema) -> list[Any]:
    """Merges a keyed list. Applied items take the configuration's order, and the others keep their places."""
    steps = [item_step(item, schema) for item in config]
    present = [(item_step(item, schema), item) for item in live]
    counts = Counter(step for step, _ in present)
    known = {step: item if counts[step] == 1 else None for step, item in present}  # Repeated items are replaced.
    applied = {step: merge(known.get(step), item, schema.items) for step, item in zip(steps, config, strict=True)}

    waiting, anchors = deque(steps), deque(step for step in steps if step in known)
    merged = []
    for step, item in present:
        if step not in applied:
            merged.append(item)
        elif anchors and step == anchors[0]:
            anchors.popleft()
            while waiting[0] != step:
                merged.append(applied[waiting.popleft()])
            merged.append(applied[waiting.popleft()])
    return merged + [applied[step] for step in waiting]


def prune(value: Any, schema: Schema, released: FieldSet, owned: FieldSet) -> Any:
    """Removes each path that is in `released` and that nobody owns any more."""
    if isinstance(value, dict) and schema.merges_fields:
        kept = dict(value)
        for name, inner in value.items():
            if (was := released.get(f"f:{name}")) is None:
                continue
            if was == (still := owned.get(f"f:{name}")):
                continue
            # To own anything within a declared field is to own that field.
            if still is None if name in schema.fields else _is_dropped(was, still):
                del kept[name]
            else:
                pruned = prune(inner, schema.child(name), was, still or {})
                kept[name] = (
                    None if inner and pruned in ({}, []) and name != "metadata" else pruned
                )  # Emptied, it turns null.
        return kept
    if isinstance(value, list) and schema.merges_items:
        items = []
        for item in value:
            was, still = released.get(step := item_step(item, schema)), owned.get(step)
            if was is None or was == still:
                items.append(item)
            elif not _is_dropped(was, still):
                keys = {f"f:{key}": LEAF for key in schema.keys}  # An item that stays keeps its keys.
                items.append(prune(item, schema.items, was, keys | (still or {})))
        return items
    return value


def _is_dropped(was: FieldSet, still: FieldSet | None) -> bool:
    return is_member(was) and (still is None or not is_member(still))
