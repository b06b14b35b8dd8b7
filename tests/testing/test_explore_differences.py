"""What counts as a difference between the clusters of two runs."""

from datetime import UTC, datetime

import pytest

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.testing import Cluster
from minikube_py.testing.explore.state import Comparer, State

WORKLOADS = """
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: %(kind)s
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {restartedAt: "%(time)s"}}
    spec: {containers: [{name: web, image: "nginx:1.27"}]}
"""


def site(name="blog", metadata=None, **fields):
    return {"kind": "Website", "metadata": {"name": name} | (metadata or {})} | fields


def generated(name):
    return site(name, {"generateName": name[:-5]})


def state(*objects):
    keys = [Key("default", each["metadata"]["name"]) for each in objects]
    entries = [Entry(key, 300, encode(each), 0) for key, each in zip(keys, objects, strict=True)]
    return State({("websites.example.com", each.key): each for each in entries}, [], start=200)


def differences(expected, found, ignore=()):
    return [str(each) for each in Comparer(ignore).differences(state(*expected), state(*found))]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"at": "done at 2027-01-02T13:00:00Z"}, {"at": "done at 2027-01-02T13:00:07.25+01:00"}),
        ({"at": 1798894800.5}, {"at": 1798894807}),
        ({"job": "hourly-29981580"}, {"job": "hourly-29981640"}),
        ({"at": "Sat, 02 Jan 2027 14:03:42 GMT"}, {"at": "Sun, 03 Jan 2027 00:00:01 GMT"}),
        ({"url": "http://10.96.0.7:80"}, {"url": "http://10.96.3.12:80"}),
        ({"of": "0b1e9a6c-0000-4000-8000-00000000000a"}, {"of": "7c2f9a6c-0000-4000-8000-00000000000b"}),
        ({"reconcileCount": 3, "observedGeneration": 1}, {"reconcileCount": 9, "observedGeneration": 2, "retries": 1}),
        ({"configVersion": "312"}, {"configVersion": "318"}),
        ({"conditions": [{"type": "A"}, {"type": "B"}]}, {"conditions": [{"type": "B"}, {"type": "A"}]}),
    ],
)
def test_no_difference(one, other):
    assert differences([site(status=one)], [site(status=other)]) == []


@pytest.mark.parametrize(
    ("one", "other", "text"),
    [
        ({"status": {"readyCount": 2}}, {"status": {"readyCount": 1}}, "status.readyCount: is 1, and should be 2"),
        ({"spec": {"retries": 2}}, {"spec": {"retries": 1}}, "spec.retries: is 1, and should be 2"),
        ({"status": {"version": "2"}}, {"status": {"version": "1"}}, 'status.version: is "1", and should be "2"'),
        ({"status": {"at": "2027-01-02T13:00:00Z"}}, {}, 'status.at: is absent, and should be "<time>"'),
        ({}, {"metadata": {"finalizers": ["a/b"]}}, 'metadata.finalizers: is ["a/b"], and should be absent'),
    ],
)
def test_a_difference(one, other, text):
    assert differences([site(**one)], [site(**other)]) == [f"Website/blog: {text}"]


def test_generated_names_are_alike_wherever_they_stand_but_are_counted():
    one, other = ([generated(name), site(status={name: f"see {name}."})] for name in ("db-x7k2p", "db-bcdfg"))

    assert differences(one, other) == []
    assert differences(one, [*other, generated("db-zzzzz")]) == ["Website/db-*: there are 2, and should be 1"]


@pytest.mark.parametrize(
    ("pattern", "applies"),
    [
        *((each, True) for each in ("websites", "Website/b*", "status", ".status.notes[0].text", "*.text")),
        *((each, True) for each in ("Website:status.notes", "website/blog:status.*")),
        *((each, False) for each in ("Secret", "Website/other", "Secret:status", "status.note", "*s.x")),
    ],
)
def test_ignore(pattern, applies):
    one, other = (site(status={"notes": [{"text": text}]}) for text in "ab")

    assert (differences([one], [other], [pattern]) == []) == applies


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_two_clusters_with_the_same_workload_do_not_differ(kind):
    def run(seed):
        with Cluster(seed=seed) as cluster:
            for second in range(seed):  # One of them also has an old revision.
                cluster.apply(WORKLOADS % {"kind": kind, "time": datetime(2027, 1, seed, 0, 0, second, 0, UTC)})
                cluster.advance("2m")
            return State.of(cluster._cluster.server.storage, 0)

    assert Comparer().differences(run(1), run(2)) == []
