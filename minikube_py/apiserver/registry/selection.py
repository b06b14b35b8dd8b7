"""Matches objects against a list's or a watch's namespace, label selector and field selector."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.selectors import Requirement, Selector
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.idle_watches import Scope
from minikube_py.apiserver.storage.watch_cache import Entry, labels_of

Reader = Callable[[Entry], Mapping[str, str]]  # Of an object's labels, or of its fields. It decodes them only once.


class Selection:
    def __init__(self, ctx: RequestContext) -> None:
        self._strategy = ctx.strategy
        self._fields_of = _Fields(ctx.strategy)
        self.namespace = ctx.request.namespace
        self._labels = Selector.parse(ctx.request.label_selector)
        fields = Selector.parse_fields(ctx.request.field_selector)
        # A cluster-scoped kind with selectable fields of its own does not count the namespace among them.
        is_plain = self._strategy.has_builtin_schema and not self._strategy.selectable_fields
        knows_namespace = self._strategy.resource.namespaced or is_plain
        keys = ("metadata.name", "metadata.namespace") if knows_namespace else ("metadata.name",)
        self._by_key = Selector(each for each in fields if each.key in keys)
        self._by_content = Selector(each for each in fields if each not in self._by_key)
        for each in self._by_content:
            if is_plain:
                only = 'only "metadata.name", "metadata.namespace"'
                raise BadRequest(f'"{each.key}" is not a known field selector: {only}')
            if each.key not in self._strategy.selectable_fields:
                raise BadRequest(f"field label not supported: {each.key}")
        self.reads_content = bool(self._by_content)
        self.has_selectors = bool(self._labels or fields)
        # The one name that can match, if the request pins it.
        pinned = (each.values[0] for each in self._by_key if each[:2] == ("metadata.name", "In"))
        self.name = next(pinned, ctx.request.name)

    def scope(self) -> Scope[Entry]:
        """The narrowest set of objects that an index can name, and that holds all that match."""
        if self.name:
            return _by_name, self.name
        for reader, requirement in self.indexable:
            if requirement.operator == "In" and len(requirement.values) == 1:
                return _Pairs(reader), (requirement.key, requirement.values[0])
        return (_by_namespace, self.namespace) if self.namespace else (_everything, None)

    @cached_property
    def indexable(self) -> list[tuple[Reader, Requirement]]:
        """The requirements that objects meet as they are stored, with those that list their values first."""
        strategy = self._strategy
        if not (strategy.has_builtin_schema or strategy.converts_by_relabelling):
            return []  # A conversion webhook may change labels.
        found: list[tuple[Reader, Requirement]] = [(labels_of, each) for each in self._labels]
        if strategy.has_builtin_schema:  # An index would keep a custom kind's strategy alive.
            found += ((self._fields_of, each) for each in self._by_content)
        return sorted(found, key=lambda each: each[1].operator != "In")

    def matches(self, entry: Entry) -> bool:
        namespace, name = entry.key
        if (self.namespace and namespace != self.namespace) or (self.name and name != self.name):
            return False
        return not self.has_selectors or (
            self._by_key.matches({"metadata.name": name, "metadata.namespace": namespace})
            and (not self._labels or self._labels.matches(labels_of(entry)))
            and (not self._by_content or self._by_content.matches(self._fields_of(entry)))
        )


@dataclass(frozen=True, slots=True)
class _Fields:
    """Reads an object's selectable fields. Those of one strategy are equal, so its selections share their indexes."""

    strategy: Strategy[Any]

    def __call__(self, entry: Entry) -> Mapping[str, str]:
        readers = self.strategy.selectable_fields
        # A request for another version of the kind may have cached fields with other names.
        if entry.fields is None or entry.fields.keys() != readers.keys():
            obj = self.strategy.load(entry.body)
            entry.fields = {path: read(obj) for path, read in readers.items()}
        return entry.fields


@dataclass(frozen=True, slots=True)
class _Pairs:
    reader: Reader

    def __call__(self, entry: Entry) -> Iterable[Hashable]:
        return self.reader(entry).items()


def _by_name(entry: Entry) -> Iterable[Hashable]:
    return (entry.key.name,)


def _by_namespace(entry: Entry) -> Iterable[Hashable]:
    return (entry.key.namespace,)


def _everything(entry: Entry) -> Iterable[Hashable]:
    return (None,)
