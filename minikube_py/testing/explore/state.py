"""Compares the clusters of two runs, leaving out what differs between any two: names, UIDs, times and the like."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.names import SUFFIX_ALPHABET
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.admission.allocators import CLUSTER_IPS, NODE_PORTS
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.testing.operators.operator import ROUTINE

_NOT_COMPARED = ROUTINE | {CLUSTER_IPS, NODE_PORTS, "controllerrevisions.apps"}
_MADE_FROM_PODS = {  # The label that a built-in controller puts on what it derives from a Service and its pods.
    "endpoint-controller": "endpoints.kubernetes.io/managed-by",
    "endpointslice-controller.k8s.io": "endpointslice.kubernetes.io/managed-by",
}
_ALWAYS_IGNORED = (
    "metadata.managedFields",
    "metadata.annotations.*/touch-dummy",  # kopf's way to wake itself.
    "*.containerID",
    "Node:status.images",
    "Service:spec.ports.nodePort",
    "Service:spec.healthCheckNodePort",
)
_VOLATILE_TEXT = re.compile(
    r"(?P<uid>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)"
    r"|(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|\b[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d"
    r"|(?<=-)(?:29|3[0-6])\d{6}\b"  # Minutes, as in the name of a CronJob's Job.
    r"|\b20\d{6}[T-]?\d{6}Z?\b|\b(?:1[7-9]|2[0-2])\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b)"
    r"|(?P<address>\b127\.0\.0\.1:\d+|\b\d{1,3}(?:\.\d{1,3}){3}\b)"
    r'|(?P<counter>"retries": ?\d+)'  # In kopf's annotations.
    r"|(?P<node>\bnode-\d+\b)"
)
_COUNTER = re.compile(
    r"generation|revision|resource.?version|reconcil|attempt|retr[yi]|restart|counter|collision|syncs$|sync.?count"
    r"|passes$|(error|failure).?count|duration|elapsed|uptime",
    re.IGNORECASE,
)
_COPIED_VERSION = re.compile(r"version|\brv\b", re.IGNORECASE)
_PREFIX = re.compile(rb'"generateName":"([^"\\]+)"')
_HASH = re.compile(rb'"(?:pod-template|controller-revision)-hash":"(?:[^"]*-)?(\w{5,})"')
_CACHE_SIZE = 4096
_ABSENT = object()

_Id = tuple[str, Key]


class Difference(NamedTuple):
    kind: str
    name: str
    namespace: str
    path: str  # Empty if whole objects are missing or extra.
    text: str

    def __str__(self) -> str:
        where = f" (in {self.namespace})" if self.namespace not in ("", "default") else ""
        return f"{self.kind}/{self.name}{where}: {self.path}{': ' if self.path else ''}{self.text}"

    @property
    def place(self) -> tuple[str, ...]:
        return self[:4]

    @property
    def pattern(self) -> str:
        """What `ignore` takes to leave it out."""
        return f"{self.kind}:{self.path}" if self.path else f"{self.kind}/{self.name}"


@dataclass
class State:
    """The stored objects at one moment. Stored entries never change, so taking it copies nothing."""

    entries: dict[_Id, Entry]
    earlier: list[Entry]  # Deleted objects, whose generated names others may still mention.
    start: int  # The revision at which the test began.

    @classmethod
    def of(cls, storage: Storage, start: int) -> "State":
        caches = [each for each in storage.watch_caches if each.name not in _NOT_COMPARED]
        entries = {(cache.name, entry.key): entry for cache in caches for entry in cache.entries()}
        return cls(entries, [change.after for change in storage.history if change.deleted], start)

    @cached_property
    def written(self) -> set[_Id]:
        return {key for key, entry in self.entries.items() if entry.revision > self.start}


def latest_change(storage: Storage) -> int:
    """The revision of the last change to anything that is compared."""
    return max(each.revision for each in storage.watch_caches if each.name not in _NOT_COMPARED)


class Comparer:
    """Finds differences. An `ignore` pattern is KIND, KIND/NAME, PATH, KIND:PATH or KIND/NAME:PATH, with `*`."""

    def __init__(self, ignore: Iterable[str] = ()) -> None:
        self._ignore = (*ignore, *_ALWAYS_IGNORED)
        self._random_names: set[tuple[str, str]] = {("kube-api-access-", f"[{SUFFIX_ALPHABET}]{{5}}")}
        self._cache: dict[tuple[re.Pattern[str], bytes], Json | None] = {}

    def learn_names(self, one: State, other: State) -> None:
        """Finds the names that an operator makes up itself: in two clean runs, they differ only after the last dash."""
        first, second = (
            {
                (resource, *split)
                for resource, key in a.entries.keys() - b.entries.keys()
                if (split := _split(key.name)) and not _PREFIX.search(a.entries[resource, key].body)
            }
            for a, b in ((one, other), (other, one))
        )
        self._random_names |= {(prefix, f"[a-z0-9]{{{length}}}") for _, prefix, length in first & second}

    def differences(self, expected: State, found: State) -> list[Difference]:
        ids = expected.written | found.written | (expected.entries.keys() ^ found.entries.keys())
        sides = [[(key[0], state.entries[key]) for key in ids if key in state.entries] for state in (expected, found)]
        names = self._generated([entry for side in sides for _, entry in side] + expected.earlier + found.earlier)
        groups = defaultdict[tuple[str, str, str], tuple[list[Json], list[Json]]](lambda: ([], []))
        for index, side in enumerate(sides):
            for resource, entry in side:
                if (names, entry.body) not in self._cache:
                    self._cache[names, entry.body] = self._normalized(resource, parse(entry.body), names, found.start)
                if obj := self._cache[names, entry.body]:
                    namespace, name = (_masked(each, names, obj["kind"] == "Node") for each in entry.key)
                    groups[obj["kind"], name, namespace][index].append(obj)
        return [Difference(*label, *each) for label in sorted(groups) for each in _between_groups(*groups[label])]

    def _generated(self, entries: Sequence[Entry]) -> re.Pattern[str]:
        """Matches each generated name, with the part before its random end as the first group, and each hash."""
        text = b"".join(entry.body for entry in entries)
        prefixes = {(each.decode()[:58], f"[{SUFFIX_ALPHABET}]{{5}}") for each in _PREFIX.findall(text)}
        hashes = "|".join(sorted({each.decode() for each in _HASH.findall(text)})) or "(?!)"
        starts = "|".join(
            f"{re.escape(prefix)}(?={end}(?![a-z0-9]))"
            for prefix, end in sorted(prefixes | self._random_names, reverse=True)
        )
        return re.compile(f"(?<![a-z0-9])(?:({starts})[a-z0-9]+|(?:{hashes})(?![a-z0-9]))")

    def _normalized(self, resource: str, obj: Json, names: re.Pattern[str], start: int) -> Json | None:
        """The object as it is compared, or None if it is not."""
        kind, name = obj["kind"], obj["metadata"]["name"]
        ignored = _ignored_paths(self._ignore, kind, resource, name, _masked(name, names))
        if ignored is None or _is_derived(obj):
            return None
        if kind == "Pod" and obj["spec"].get("nodeName"):
            obj["spec"]["nodeName"] = "<node>"
        if kind == "Secret" and obj.get("type") == "kubernetes.io/service-account-token":
            obj.get("data", {}).pop("token", None)

        def walk(value: Any, path: str) -> Any:
            if isinstance(value, str):
                return _masked(value, names, kind == "Node")
            if isinstance(value, list):
                items = [walk(each, path) for each in value]
                return sorted(items, key=encode) if path.startswith(("status.", "metadata.")) else items
            if not isinstance(value, dict):
                return "<time>" if isinstance(value, int | float) and _is_recent_epoch(value) else value
            kept: Json = {}
            for key, inner in sorted(value.items()):
                if ignored(path + key) or _is_counter(path, key, inner, start):
                    continue
                if (each := walk(inner, f"{path}{key}.")) not in ({}, [], None):
                    label = _masked(key, names, True)
                    while label in kept:  # Two keys that are both generated names.
                        label += "'"
                    kept[label] = each
            return kept

        return {**walk(obj, ""), "kind": kind}


@lru_cache(maxsize=_CACHE_SIZE)
def _ignored_paths(patterns: Sequence[str], kind: str, resource: str, *names: str) -> Callable[[str], object] | None:
    """Says of a path in that object whether it is ignored. None if the whole object is."""
    titles = [each.lower() for each in (kind, resource, resource.partition(".")[0])]
    subjects = [*titles, *(f"{title}/{name}" for title in titles for name in names)]

    def names_it(subject: str) -> bool:
        return any(fnmatchcase(each, subject.lower()) for each in subjects)

    # A wildcard at the start of a path must not be taken for one that matches the kind.
    if any(names_it(each) for each in patterns if not each.startswith("*") or each.startswith("*/")):
        return None
    parts = [each.partition(":") for each in patterns]
    return _matcher(*(path if colon else subject for subject, colon, path in parts if not colon or names_it(subject)))


@lru_cache(maxsize=64)
def _matcher(*paths: str) -> Callable[[str], object]:
    patterns = (re.escape(re.sub(r"^\.|\[[\d*]*\]", "", each)).replace(r"\*", ".*") for each in paths)
    return lru_cache(maxsize=_CACHE_SIZE)(re.compile("|".join(patterns)).fullmatch)


@lru_cache(maxsize=_CACHE_SIZE)
def _masked(text: str, names: re.Pattern[str], keeps_nodes: bool = False) -> str:
    def placeholder(found: re.Match[str]) -> str:
        return found[0] if keeps_nodes and found.lastgroup == "node" else f"<{found.lastgroup}>"

    def starred(found: re.Match[str]) -> str:
        return f"{names.sub(starred, found[1])}*" if found[1] else "*"

    return names.sub(starred, _VOLATILE_TEXT.sub(placeholder, text)) if len(text) > 4 else text


def _split(name: str) -> tuple[str, int] | None:
    prefix, dash, end = name.rpartition("-")
    return (prefix + dash, len(end)) if dash and len(end) >= 4 else None


def _is_recent_epoch(number: float) -> bool:
    is_size = number % 2**20 == 0
    return not is_size and any(1.7e9 <= number / scale < 2.3e9 for scale in (1, 1e3, 1e6, 1e9))


def _is_counter(path: str, key: str, value: object, start: int) -> bool:
    is_number = type(value) in (int, float) or (isinstance(value, str) and value.isascii() and value.isdigit())
    if not is_number or (path.startswith("spec.") and "metadata." not in path and key != "resourceVersion"):
        return False
    is_revision = isinstance(value, str) and len(value) < 10 and int(value) > start
    return bool(_COUNTER.search(key) or (is_revision and _COPIED_VERSION.search(key)))


def _is_derived(obj: Json) -> bool:
    """Whether it only repeats what other objects show, or is the history of a Deployment."""
    labels = obj["metadata"].get("labels", {})
    is_history = obj["kind"] == "ReplicaSet" and "pod-template-hash" in labels and not obj["spec"].get("replicas")
    return is_history or any(labels.get(label) == maker for maker, label in _MADE_FROM_PODS.items())


def _between_groups(expected: list[Json], found: list[Json]) -> Iterator[tuple[str, str]]:
    """Compares the objects that have one name, of which there are several if it is generated."""
    if len(expected) != len(found):
        several = f"there are {len(found)}, and should be {len(expected)}"
        yield "", "is missing" if (len(expected), found) == (1, []) else several if expected else _extra(len(found))
        return
    unmatched, extra = list(expected), []
    for each in found:
        if each in unmatched:
            unmatched.remove(each)
        else:
            extra.append(each)
    for pair in zip(sorted(unmatched, key=encode), sorted(extra, key=encode), strict=True):
        yield from _between_values(*pair, "")


def _extra(count: int) -> str:
    return "should not be there" if count == 1 else f"there are {count}, and should be none"


def _between_values(expected: Any, found: Any, path: str) -> Iterator[tuple[str, str]]:
    if expected == found:
        return
    left: Any = {} if expected is _ABSENT else expected
    right: Any = {} if found is _ABSENT else found
    if isinstance(left, dict) and isinstance(right, dict):
        for key in sorted(left.keys() | right.keys()):
            yield from _between_values(left.get(key, _ABSENT), right.get(key, _ABSENT), f"{path}.{key}".lstrip("."))
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for pair in zip(expected, found, strict=True):
            yield from _between_values(*pair, path)
    else:
        yield path, f"is {_shown(found)}, and should be {_shown(expected)}"


def _shown(value: object) -> str:
    text = "absent" if value is _ABSENT else encode(value).decode()
    return text if len(text) <= 200 else f"{text[:200]}..."
