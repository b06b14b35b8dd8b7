"""Matches objects against a list's or a watch's namespace, label selector and field selector."""

from collections.abc import Hashable, Iterable

from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.selectors import Selector
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.idle_watches import Scope
from minikube_py.apiserver.storage.watch_cache import Entry, labels_of


class Selection:
    def __init__(self, ctx: RequestContext) -> None:
        self._strategy = ctx.strategy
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
        if label := self.required_label():
            return _by_label, label
        return (_by_namespace, self.namespace) if self.namespace else (_everything, None)

    def required_label(self) -> tuple[str, str] | None:
        """A label that every matching object has as it is stored. A conversion webhook may change labels."""
        exact = ((each.key, each.values[0]) for each in self._labels if each.operator == "In" and len(each.values) == 1)
        return next(exact, None) if self._strategy.has_builtin_schema else None

    def matches(self, entry: Entry) -> bool:
        namespace, name = entry.key
        if (self.namespace and namespace != self.namespace) or (self.name and name != self.name):
            return False
        return not self.has_selectors or (
            self._by_key.matches({"metadata.name": name, "metadata.namespace": namespace})
            and (not self._labels or self._labels.matches(labels_of(entry)))
            and (not self._by_content or self._by_content.matches(self._fields_of(entry)))
        )

    def _fields_of(self, entry: Entry) -> dict[str, str]:
        readers = self._strategy.selectable_fields
        # A request for another version of the kind may have cached fields with other names.
        if entry.fields is None or entry.fields.keys() != readers.keys():
            obj = self._strategy.load(entry.body)
            entry.fields = {path: read(obj) for path, read in readers.items()}
        return entry.fields


def _by_name(entry: Entry) -> Iterable[Hashable]:
    return (entry.key.name,)


def _by_label(entry: Entry) -> Iterable[Hashable]:
    return labels_of(entry).items()


def _by_namespace(entry: Entry) -> Iterable[Hashable]:
    return (entry.key.namespace,)


def _everything(entry: Entry) -> Iterable[Hashable]:
    return (None,)
