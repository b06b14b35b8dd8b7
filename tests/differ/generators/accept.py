"""Every `Accept` on every route, with the options of lists and watches. Writes are dry runs.

`only` is matched against the method and the path.
"""

import re
from contextlib import asynccontextmanager
from urllib.parse import urlencode

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import JSON, PATCH_TYPES, PROTOBUF, YAML
from minikube_py.apiserver.kinds import builtin_strategies
from tests.differ.cases import Case, Step, collection_path, namespace
from tests.differ.generators.fields import valid_object

SHARE = 8
_WHERE = "$RUN-accept"
_NAME = "$RUN-accept"
_MINE = "differ=$RUN-accept"  # Lists keep to this label, since the servers hold other objects too.
# Their names are not free, or they would bear on other requests.
_LEFT_OUT = re.compile(r"mkp\.local|metrics|admissionregistration|apiextensions|apiregistration|ipaddresses|cidrs")
_WATCHED = ("configmaps", "deployments", "nodes", "pods", "secrets", "roles")  # Only a few: each watch takes a second.

_TYPES = [JSON, JSON, JSON, YAML, YAML, PROTOBUF, "*/*", "application/*", "text/plain", "text/*", "application/cbor"]
_JUNK = ["", "*", "json", "application", "Application/JSON", "application/json/x", "*/json", ";", "text/html"]
_KINDS = ["Table", "Table", "PartialObjectMetadata", "PartialObjectMetadataList", "Pod", "table", ""]
_PARAMETERS = [
    "q=0",
    "q=0.1",
    "q=0.9",
    "q=1",
    "q=2",
    "q=x",
    "charset=utf-8",
    "stream=watch",
    "stream=x",
    "pretty=1",
    "a",
]
_DISCOVERY = "g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_OPTIONS = {
    "limit": ["0", "1", "-1", "500", "x", ""],
    "resourceVersion": ["0", "", "x", "-1"],
    "resourceVersionMatch": ["NotOlderThan", "Exact", "x", ""],
    "continue": ["", "x", "e30"],
    "includeObject": ["None", "Metadata", "Object", "x", ""],
    "allowWatchBookmarks": ["false", "0"],
    "sendInitialEvents": ["false"],
    "pretty": ["true", "false", "x"],
    "timeout": ["30s", "x", "0"],
    "fieldSelector": [
        *("metadata.name=a", "metadata.name!=a", "metadata.name==a", "metadata.namespace!=a", "metadata.namespace="),
        *("a=b", "a", "", ",", "metadata.name", "metadata.name=a=b", "metadata.name=a\\,b", "metadata.name=a\\b", "="),
        *(
            "metadata.name in (a)",
            " metadata.name=a",
            "metadata.name=a/b",
            "status.phase!=a",
            "spec.nodeName=",
            "name=a",
        ),
    ],
}
_LABELS = ["a", "!a", "a=", "a!=b", "a==b", "a in (b,c)", "a notin ()", "a in (,)", "a>1", "a<x", "a in b", "a=b c", ""]
_LABELS += ["-a", "a/b/c", "a=-", "!a=b", "a in (b", " a != b ", "in in (in)", "a>", "a=(b)", "a" * 64, "é"]
# Paths whose whole answer is the same on both sides.
_PATHS = [
    "/apis/apps",
    "/apis/apps/v1",
    "/apis/batch/v1/",
    "/apis/autoscaling",
    "/apis/policy/v1",
    "/healthz",
    "/livez",
]
_PATHS += [
    "/readyz",
    "/readyz/ping",
    "/livez/etcd",
    "/readyz/shutdown",
    "/healthz/log",
    "/healthz/x",
    "/livez/shutdown",
]
_PATHS += ["/apis/storage.k8s.io/v1", "/apis/resource.k8s.io/v1", "/apis/events.k8s.io/v1", "/apis/autoscaling/v1"]
_PATHS += ["/x", "/api/v2", "/api/v1/x", "/apis/x", "/apis/x/v1", "/apis/x/v1/y", "/apis/apps/v9", "/apis/apps/v1/x"]
_PATHS += ["/version/x", "/openapi", "/openapi/v4", "/openid", "/api/v1/pods/a", "/api/v1/namespaces/a/pods/a/x"]


def _clause(random):
    if random.random() < 0.08:
        return random.choice(_JUNK)
    parts = [random.choice(_TYPES)]
    if (draw := random.random()) < 0.55:
        group = random.choice(["meta.k8s.io"] * 9 + ["x"])
        version = random.choice(["v1"] * 5 + ["v1beta1"] * 3 + ["v2"])
        parts += random.sample([f"as={random.choice(_KINDS)}", f"g={group}", f"v={version}"], 3 if draw > 0.03 else 2)
    elif draw < 0.58:
        parts.append(_DISCOVERY)
    if random.random() < 0.25:
        parts.append(random.choice(_PARAMETERS))
    return random.choice([";", ";", "; "]).join(parts)


def _accept(random):
    return random.choice([",", ", "]).join(_clause(random) for _ in range(random.choice([1, 1, 2, 3]))).strip()


def _target(path, query):
    return f"{path}?{urlencode(query, safe='$')}" if query else path


def _options(random, names):
    return {name: random.choice(_OPTIONS[name]) for name in random.sample(names, random.choice([0, 0, 1, 1, 2]))}


def _where(strategy):
    """Two versions of one kind keep apart, or each server would store the object of whichever came first."""
    return f"{_WHERE}-other" if strategy.resource.api_version in ("autoscaling/v1", "events.k8s.io/v1") else _WHERE


def _requests(random, strategy, stored):
    """One request for each route of the resource, as a method, a target, a body and its type."""
    collection = collection_path(strategy.resource, _where(strategy))
    one, dry = f"{collection}/{_NAME}", {"dryRun": "All"}
    showing = _options(random, ["includeObject", "pretty", "timeout"])
    labels = f"{_MINE},{random.choice(_LABELS)}" if random.random() < 0.3 else _MINE
    listing = _options(random, list(_OPTIONS)) | {"labelSelector": labels}
    yield from [("GET", _target(collection, listing))] * 4
    yield "GET", _target(f"{collection}/absent", showing)
    yield "POST", _target(collection, dry | showing), stored | {"metadata": {"name": f"{_NAME}-new"}}
    yield "POST", _target(collection, dry | showing), stored
    yield "DELETE", _target(one, dry | showing)
    yield "DELETE", _target(collection, dry | listing)
    if strategy.resource.plural in _WATCHED:
        # These options leave the stream with exactly one event, which compares as any other answer does.
        watching = _options(random, sorted(_OPTIONS.keys() - {"fieldSelector", "sendInitialEvents"}))
        yield from [
            ("GET", _target(collection, watching | {"labelSelector": _MINE, "watch": 1, "timeoutSeconds": 1}))
        ] * 6
    for name in strategy.routes.keys() & {"", "status", "scale", "resize", "ephemeralcontainers", "approval"}:
        path = f"{one}/{name}".rstrip("/")
        yield "GET", _target(path, showing)
        yield "PATCH", _target(path, dry | showing), {}, PATCH_TYPES["merge"]


def _cases(random, only):
    strategies = [
        each
        for each in builtin_strategies()
        if "watch" in each.routes[""].verbs and not _LEFT_OUT.search(each.resource.full_name)
    ]
    while True:
        given = ()
        if random.random() < 0.15:
            request = random.choice(["GET"] * 5 + ["POST", "DELETE"]), random.choice(_PATHS)
        else:
            strategy = random.choice(strategies)
            stored = valid_object(strategy.type) | {"metadata": {"name": _NAME, "labels": dict([_MINE.split("=")])}}
            if strategy.resource.plural == "services":
                stored["spec"]["type"] = "ClusterIP"  # Each server would choose a node port of its own.
            where = _where(strategy)
            given = (*namespace(where), Step("POST", collection_path(strategy.resource, where), encode(stored)))
            request = random.choice(sorted(_requests(random, strategy, stored), key=str))
        step = Step(*request, accept=_accept(random) if random.random() < 0.75 else JSON)
        if re.search(only, f"{step.method} {step.path}"):
            yield Case((step,), given)


@asynccontextmanager
async def generating(random, only):
    yield _cases(random, only)
