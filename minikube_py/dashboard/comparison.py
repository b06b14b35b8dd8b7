"""Manifests as lines of YAML, alone or side by side."""

from difflib import SequenceMatcher
from itertools import zip_longest

from minikube_py.api.encoding.yaml import dump
from minikube_py.api.meta.model import Json

Pair = tuple[str | None, str | None]  # A line that only one side has is None on the other.


def yaml_lines(obj: Json | None, without: tuple[str, ...] = ("managedFields",)) -> list[str]:
    if obj is None:
        return []
    metadata = {key: value for key, value in obj.get("metadata", {}).items() if key not in without}
    return dump(obj | {"metadata": metadata}).removesuffix("\n").split("\n")


def comparable_lines(obj: Json | None) -> list[str]:
    """Without the fields that every write changes."""
    return yaml_lines(obj, without=("managedFields", "resourceVersion"))


def side_by_side(before: Json | None, after: Json | None) -> list[Pair]:
    old, new = comparable_lines(before), comparable_lines(after)
    return [
        pair
        for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        for pair in zip_longest(old[old_start:old_end], new[new_start:new_end])
    ]
