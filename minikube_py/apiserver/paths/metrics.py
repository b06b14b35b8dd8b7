"""`/metrics`, under the names and labels that Kubernetes' API server uses."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

import psutil
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from minikube_py.api.messages import Response
from minikube_py.apiserver.handlers.request_metrics import SECONDS_BUCKETS, RequestMetrics, Route
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.storage.objects import Storage

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_LABELS = ("component", "group", "resource", "scope", "subresource", "verb", "version", "dry_run")
_VERB_LABELS = {"create": "POST", "update": "PUT", "deletecollection": "DELETE"}
_BUILD_LABELS = {
    "build_date": "buildDate",
    "compiler": "compiler",
    "git_commit": "gitCommit",
    "git_tree_state": "gitTreeState",
    "git_version": "gitVersion",
    "go_version": "goVersion",
    "major": "major",
    "minor": "minor",
    "platform": "platform",
}


class _Snapshot(Collector):
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


def exposition(metrics: RequestMetrics, catalog: Catalog, storage: Storage, version: dict[str, str]) -> Response:
    build = GaugeMetricFamily("kubernetes_build_info", "The version that is served.", labels=list(_BUILD_LABELS))
    build.add_metric([version[key] for key in _BUILD_LABELS.values()], 1)
    families = [*_completed(metrics), *_in_flight(metrics), _objects(catalog, storage), build, *_process()]
    return Response(generate_latest(_Snapshot(families)), content_type=_CONTENT_TYPE)


def _labels(route: Route) -> tuple[str, ...]:
    verb, api_version, resource, subresource, scope, dry_run = route
    group, _, version = api_version.rpartition("/")
    component, verb = "apiserver" if resource else "", _VERB_LABELS.get(verb, verb.upper())
    return component, group, resource, scope, subresource, verb, version, "All" if dry_run else ""


def _completed(metrics: RequestMetrics) -> Iterator[Metric]:
    total = CounterMetricFamily("apiserver_request_total", "Requests answered.", labels=[*_LABELS, "code"])
    seconds = HistogramMetricFamily("apiserver_request_duration_seconds", "Time taken to answer.", labels=_LABELS)
    bounds = [*map(str, SECONDS_BUCKETS), "+Inf"]
    for route, series in metrics.answered.items():
        labels = _labels(route)
        for code, count in series.codes.items():
            total.add_metric([*labels, str(code)], count)
        seconds.add_metric(labels, list(zip(bounds, accumulate(series.buckets), strict=True)), series.seconds)
    yield from (total, seconds)


def _in_flight(metrics: RequestMetrics) -> Iterator[Metric]:
    brief = GaugeMetricFamily("apiserver_current_inflight_requests", "Requests being served.", labels=["request_kind"])
    for kind, count in zip(("readOnly", "mutating"), metrics.in_flight, strict=True):
        brief.add_metric([kind], count)
    lasting = GaugeMetricFamily("apiserver_longrunning_requests", "Open watches.", labels=_LABELS[:-1])
    watches: Counter[tuple[str, ...]] = Counter()
    for route, count in metrics.watches.items():
        watches[_labels(route)[:-1]] += count
    for labels, count in watches.items():
        lasting.add_metric(labels, count)
    yield from (brief, lasting)


def _objects(catalog: Catalog, storage: Storage) -> Metric:
    objects = GaugeMetricFamily("apiserver_storage_objects", "Objects that are stored.", labels=["resource"])
    for name in sorted({each.stored_as for each in catalog if "watch" in each.routes[""].verbs}):
        objects.add_metric([name], sum(1 for _ in storage.watch_cache(name).entries()))
    return objects


def _process() -> Iterator[Metric]:
    process = psutil.Process()
    cpu, memory = process.cpu_times(), process.memory_info()
    yield CounterMetricFamily("process_cpu_seconds_total", "CPU time used.", cpu.user + cpu.system)
    yield GaugeMetricFamily("process_resident_memory_bytes", "Memory in use.", memory.rss)
    yield GaugeMetricFamily("process_open_fds", "Open files and sockets.", process.num_fds())
    yield GaugeMetricFamily("process_start_time_seconds", "When the process began.", process.create_time())
