"""Indexes that find the objects that a selector matches, and the selectors that match an object, without a scan."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from minikube_py.api.meta.objects import Object, ObjectT
from minikube_py.api.meta.resources import Key
from minikube_py.api.meta.selectors import Selector
from minikube_py.runtime.index import Index


def by_label(obj: Object) -> list[Hashable]:
    """The indexer that `selected` needs: by namespace, and by namespace with each label and its value."""
    namespace = obj.metadata.namespace
    return [namespace, *[(namespace, *label) for label in obj.metadata.labels.items()]]


def selected(index: Index[ObjectT], namespace: str, selector: Selector) -> list[ObjectT]:
    """The objects that match. Only those that have the selector's rarest label are read."""
    buckets = (index[namespace, *label] for label in _required_labels(selector).items())
    return [each for each in min(buckets, key=len, default=index[namespace]) if selector.matches(each.metadata.labels)]


class SelectorIndex:
    """The selectors of some objects, such as Services or disruption budgets, by the labels that they require."""

    def __init__(self) -> None:
        self._selectors: dict[Key, Selector] = {}
        # By namespace, then the names of the required labels, then their values. Few selectors differ in the names.
        self._requiring: dict[str, dict[tuple[str, ...], dict[tuple[str | None, ...], dict[Key, Selector]]]] = {}

    def __bool__(self) -> bool:
        return bool(self._selectors)

    def put(self, key: Key, selector: Selector | None) -> None:
        """Sets the selector of the object with that key, or removes it."""
        if (old := self._selectors.get(key)) == selector:
            return
        if old is not None:
            required, by_names = _required_labels(self._selectors.pop(key)), self._requiring[key.namespace]
            names, values = tuple(required), tuple(required.values())
            del by_names[names][values][key]
            _prune(by_names[names], values)
            _prune(by_names, names)
            _prune(self._requiring, key.namespace)
        if selector is not None:
            self._selectors[key] = selector
            required, by_names = _required_labels(selector), self._requiring.setdefault(key.namespace, {})
            by_names.setdefault(tuple(required), {}).setdefault(tuple(required.values()), {})[key] = selector

    def matching(self, namespace: str, labels: Mapping[str, str]) -> Iterator[Key]:
        """The keys of the namespace's objects whose selectors match the labels."""
        for names, by_values in self._requiring.get(namespace, {}).items():
            for key, selector in by_values.get(tuple(map(labels.get, names)), {}).items():
                if len(selector) == len(names) or selector.matches(labels):
                    yield key


def _required_labels(selector: Selector) -> dict[str, str]:
    return {each.key: each.values[0] for each in selector if each.operator == "In" and len(each.values) == 1}


def _prune(buckets: dict[Any, Any], key: object) -> None:
    if not buckets[key]:
        del buckets[key]
