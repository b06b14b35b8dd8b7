"""Counts requests for `/metrics`. Each request costs a dictionary lookup and a few additions."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from minikube_py.api.messages import WRITE_VERBS, Request
from minikube_py.api.meta.errors import NotFound
from minikube_py.apiserver.registry.catalog import Catalog

SECONDS_BUCKETS = (0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60)

# The verb, apiVersion, resource, subresource or path, scope, and whether it is a dry run.
Route = tuple[str, str, str, str, str, bool]
# Requests for things that do not exist share one series, or callers could create any number of series.
_OTHER: Route = ("other", "", "", "", "", False)


class Series:
    def __init__(self) -> None:
        self.codes: Counter[int] = Counter()
        self.buckets = [0] * (len(SECONDS_BUCKETS) + 1)
        self.seconds = 0.0


class RequestMetrics:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.answered: dict[Route, Series] = {}
        self.watches: Counter[Route] = Counter()
        self.in_flight = [0, 0]  # Reads, then writes.

    def begin(self, request: Request) -> float:
        self.in_flight[request.verb in WRITE_VERBS] += 1
        return perf_counter()

    def end(self, request: Request, began: float, code: int) -> None:
        self.in_flight[request.verb in WRITE_VERBS] -= 1
        self._record(request, began, code)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Counts a watch's work as a request in flight, so that the server does not look idle meanwhile."""
        self.in_flight[0] += 1
        try:
            yield
        finally:
            self.in_flight[0] -= 1

    @contextmanager
    def watching(self, request: Request) -> Iterator[None]:
        began, route = perf_counter(), _resource_route(request)
        self.watches[route] += 1
        try:
            yield
        finally:
            self.watches[route] -= 1
            self._record(request, began, 200)

    def _record(self, request: Request, began: float, code: int) -> None:
        seconds = perf_counter() - began
        route = _path_route(request, code) if request.path else _resource_route(request)
        if (series := self.answered.get(route)) is None:
            series = self.answered.setdefault(route if request.path or self._is_served(request) else _OTHER, Series())
        series.codes[code] += 1
        series.buckets[bisect_left(SECONDS_BUCKETS, seconds)] += 1
        series.seconds += seconds

    def _is_served(self, request: Request) -> bool:
        try:
            subresource = self._catalog.lookup(request.api_version, request.resource).routes.get(request.subresource)
        except NotFound:
            return False
        return subresource is not None and request.verb in subresource.verbs


def _resource_route(request: Request) -> Route:
    verb = "apply" if request.patch_type == "apply" else request.verb
    scope = "resource" if request.name or verb == "create" else "namespace" if request.namespace else "cluster"
    return verb, request.api_version, request.resource, request.subresource, scope, request.dry_run


def _path_route(request: Request, code: int) -> Route:
    return ("get", "", "", "/" + request.path.strip("/").partition("/")[0], "", False) if code == 200 else _OTHER
