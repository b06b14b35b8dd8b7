"""Misspelt texts for everything that has a syntax of its own: URLs, addresses, times, amounts, selectors and the like.

`only` is matched against text such as `format email`, `cel url` or `field schedule`.
"""

import json
import re
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import quote

from tests.differ.cases import Case, Step, namespace
from tests.differ.edges import misspelt
from tests.differ.generators import cel

SHARE = 10

_SAMPLES = {
    "url": "https://u:p@example.com:80/a%20b/é?k=1&k=2;3#f|/a/b?c|https://[fe80::1%25e0]:8/|mailto:a@b|https://a.b/c",
    "ip": "192.0.2.1|2001:db8::1|::ffff:192.0.2.1|1:2:3:4:5:6:7:8|::|fe80::1%e",
    "cidr": "192.0.2.0/24|2001:db8::/32|::ffff:192.0.2.0/120|0.0.0.0/0",
    "date": "2024-02-29|0001-01-01",
    "time": "2024-02-29T23:30:00Z|2024-12-31T03:04:05.123456+01:00|1999-01-01T00:00:00-23:59",
    "duration": "1h30m|1.5s|-2ms|0|3 days|1w2d|2562047h",
    "quantity": "1.5Gi|100m|1e3|-0.001|12E|+8Ei|1E-2|0",
    "semver": "1.2.3|v1.02|1.0.0-rc.1+a.01",
    "number": "12|-1.5e3|0x1F|Inf|NaN|9223372036854775807|true",
    "base64": "aGk=|YQ==|+/8A",
    "name": "a-1.example.com|example.com/A_b|web",
    "email": 'a.b@c.d|Ann B <a@b.c>|"a b"@c (d)|a@[192.0.2.1]',
    "mac": "00:11:22:aa:bb:cc|0011.22aa.bbcc|00-11-22-33-44-55-66-77",
    "uuid": "57b73598-8764-4ad0-a76a-679bb6640eb1",
    "code": "978-0321751041|0321751043|4111-1111-1111-1111|111-22-3333|#fA0|rgb(1, 20, 255)",
    # No Unicode class: which names of those Kubernetes takes depends on the Go that built it.
    "pattern": r"^[a-z]+(?:-\d{1,3})*$|(?i)\W[[:alpha:]]\x41|(?P<a>.)\Q*\E\b",
    "schedule": "*/5 1-3,7 ? jan-mar MON|@every 1h|@daily|0 0 1/2 * *",
    "labels": "a=b,c!=d|a in (b,c),!d|a notin (),b>1|a==b",
    "fields": r"metadata.name=a,metadata.namespace!=b|metadata.name==a\,b",
    "indexes": "0-2,4,6-7",
    "path": "/a/b.c|/a%2fb/*|..data/a",
    "column": ".spec.a[0].b|.a[?(@.b=='c')].d|.a['b.c'][*]|.a..b[1:2]",
    "json": '{"metadata":{"name":"a","labels":null},"spec":{"leaseTransitions":10,"holderIdentity":"\\u00e9\\n"}}',
    "yaml": "metadata: {name: a}\nfree:\n  a: &b [1, 0x1F, 1e3, yes, ~]  # c\n  'd': *b\n  e: >-\n    f\n    g\n"
    '|metadata:\n  name: a\nfree:\n- !!str 1\n- <<: {a: 2024-01-01}\n  b: "\\x41"\n- 0o17\n- 1_000.5\n---\n',
    "patch": '[{"op":"add","path":"/data/a~1b","value":"c"},'
    '{"op":"copy","from":"/metadata/finalizers/0","path":"/data/d"}]'
    '|[{"op":"test","path":"/data/a","value":"b"},{"op":"add","path":"/metadata/finalizers/-","value":"a/c"}]',
    "strategic": '{"metadata":{"$deleteFromPrimitiveList/finalizers":["a/b"]},"data":{"$patch":"replace","c":"d"}}'
    '|{"metadata":{"$setElementOrder/finalizers":["a/c","a/b"],"finalizers":["a/c"]},"data":{"$retainKeys":["a"]}}',
    "apply": "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, labels: null}, data: {a: c, d: '1'}}",
    "deleting": '{"dryRun":["All"],"gracePeriodSeconds":1,"propagationPolicy":"Orphan","preconditions":{"uid":null}}',
    "accept": "application/json;as=Table;v=v1;g=meta.k8s.io, application/yaml;q=0.5|*/*, application/*;q=0.1",
    "step": ".a['b.c'].d|.spec.d",
    "tolerations": '[{"key":"a","operator":"Exists","effect":"NoExecute","tolerationSeconds":1}]',
    "zone": "America/New_York|Etc/GMT+1|UTC",
    "sysctl": "net.ipv4.conf.e/0.rp_filter|kernel/shm_rmid_forced",
    "query": "dryRun=All&fieldManager=a&fieldValidation=Strict&pretty=true",
    "listing": "limit=10&resourceVersionMatch=NotOlderThan&timeoutSeconds=1",
    "media": "application/json; charset=utf-8|application/yaml",
    "percent": "25%|100%",
    "downward": "metadata.labels['a.b/c']|status.podIP",
}
_FORMATS = {
    "uri": "url",
    "ipv4": "ip",
    "ipv6": "ip",
    "date-time": "time",
    "byte": "base64",
    "hostname": "name",
    **{each: each for each in ("cidr", "date", "duration", "email", "mac", "uuid")},
    **dict.fromkeys(("isbn", "creditcard", "ssn", "hexcolor", "rgbcolor"), "code"),
}
# `T` stands for the text. A parser's own words are not compared where the expression can ask first.
_EXPRESSIONS = {
    "url": [
        "isURL(T) ? [url(T).getScheme(), url(T).getHost(), url(T).getHostname(), url(T).getPort()] : []",
        "isURL(T) ? url(T).getEscapedPath() : ''",
        "isURL(T) ? url(T).getQuery() : {}",
    ],
    "ip": ["isIP(T) ? string(ip(T)) : ''"],
    "cidr": ["isCIDR(T) ? string(cidr(T).masked()) : ''"],
    "time": ["timestamp(T)"],
    "duration": ["duration(T)"],
    "quantity": ["isQuantity(T) && quantity(T).isInteger() ? quantity(T).asInteger() : isQuantity(T) ? 1 : -1"],
    "semver": ["isSemver(T)", "isSemver(T, true) ? semver(T, true).minor() : -1"],
    "number": ["int(T)", "uint(T)", "double(T)", "bool(T)"],
    "pattern": ["'a-1A*'.find(T + '')"],
}
_NAMED = {"uri": "url", "uuid": "uuid", "byte": "base64", "date": "date", "datetime": "time", "qualifiedName": "name"}
for _format, _kind in _NAMED.items():
    _EXPRESSIONS.setdefault(_kind, []).append(f"format.{_format}().validate(T).hasValue()")

_WHERE = "$RUN-texts"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_TEXTS = "/apis/$RUN.example.com/v1/texts?dryRun=All"
_HEADER = "apiVersion: $RUN.example.com/v1\nkind: Texts\n"
_LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{_WHERE}/leases"
_MAPS = f"/api/v1/namespaces/{_WHERE}/configmaps"


def _object(properties):
    return {"type": "object", "properties": properties}


def _definition(plural, schema, **version):
    version |= {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": _object(schema)}
    names = {"plural": plural, "kind": plural.title()}
    spec = {"group": "$RUN.example.com", "scope": "Cluster", "names": names, "versions": [version]}
    return {"metadata": {"name": f"{plural}.$RUN.example.com"}, "spec": spec}


def _texts(**fields):
    return {"apiVersion": "$RUN.example.com/v1", "kind": "Texts", "metadata": {"name": "a"}, **fields}


def _create(group, plural, **fields):
    return Step("POST", f"{group}/{plural}?dryRun=All", {"metadata": {"name": "a"}} | fields)


_core = partial(_create, f"/api/v1/namespaces/{_WHERE}")
_batch = partial(_create, f"/apis/batch/v1/namespaces/{_WHERE}")
_network = partial(_create, f"/apis/networking.k8s.io/v1/namespaces/{_WHERE}")


def _pod(**container):
    return {"spec": {"containers": [{"name": "a", "image": "a"} | container], "restartPolicy": "Never"}}


def _webhook(url):
    hook = {"name": "a.b.c", "clientConfig": {"url": url}, "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    return _create("/apis/admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", webhooks=[hook])


def _ingress(host, path):
    route = {"path": path, "pathType": "Prefix", "backend": {"service": {"name": "a", "port": {"number": 1}}}}
    return _network("ingresses", spec={"rules": [{"host": host, "http": {"paths": [route]}}]})


def _indexed_job(indexes):
    policy = {"rules": [{"succeededIndexes": indexes}]}
    spec = {"completionMode": "Indexed", "completions": 50, "successPolicy": policy, "template": _pod()}
    return _batch("jobs", spec=spec)


def _tried(schema, **version):
    return Step("POST", f"{_DEFINITIONS}?dryRun=All", _definition("trials", schema, **version))


def _protected(approval):
    metadata = {"name": "trials.a.k8s.io", "annotations": {"api-approved.kubernetes.io": approval}}
    spec = _definition("trials", {})["spec"] | {"group": "a.k8s.io"}
    return Step("POST", f"{_DEFINITIONS}?dryRun=All", {"metadata": metadata, "spec": spec})


def _cron_job(**spec):
    return _batch("cronjobs", spec=spec | {"jobTemplate": {"spec": {"template": _pod()}}})


def _annotated(key, text):
    return _core("podtemplates", template=_pod() | {"metadata": {"annotations": {key: text}}})


def _patched(how, text):
    return Step("PATCH", f"{_MAPS}/kept?dryRun=All&fieldManager=a", text.encode(), f"application/{how}")


def _selected(parameter, text):
    return Step("GET", f"/api/v1/namespaces/{_WHERE}/secrets?{parameter}={quote(text, safe='')}")


_RULES = "x-kubernetes-validations"
_LEAF = _object({"d": {"type": "string"}})
_NESTED = {"a": _object({"b.c": _LEAF}), "spec": _LEAF}
_FIELDS = [
    ("url", _webhook),
    ("ip", lambda text: _core("services", spec={"clusterIP": "None", "externalIPs": [text]})),
    ("ip", lambda text: _core("endpoints", subsets=[{"addresses": [{"ip": text}]}])),
    ("cidr", lambda text: _network("networkpolicies", spec={"ingress": [{"from": [{"ipBlock": {"cidr": text}}]}]})),
    ("time", lambda text: _core("events", involvedObject={"namespace": _WHERE}, lastTimestamp=text)),
    (
        "time",
        lambda text: _create(f"/apis/coordination.k8s.io/v1/namespaces/{_WHERE}", "leases", spec={"renewTime": text}),
    ),
    ("quantity", lambda text: _core("resourcequotas", spec={"hard": {"memory": text}})),
    ("base64", lambda text: _core("secrets", data={"a": text})),
    ("name", lambda text: _ingress(text, "/")),
    ("name", lambda text: _core("configmaps", data={text: ""}, metadata={"name": "a", "labels": {text: text}})),
    ("path", lambda text: _ingress("a", text)),
    ("path", lambda text: _core("podtemplates", template=_pod(volumeMounts=[{"name": "a", "subPath": text}]))),
    ("schedule", lambda text: _cron_job(schedule=text)),
    ("indexes", _indexed_job),
    ("labels", partial(_selected, "labelSelector")),
    ("fields", partial(_selected, "fieldSelector")),
    ("json", lambda text: Step("POST", f"{_LEASES}?dryRun=All", text.encode())),
    ("yaml", lambda text: Step("POST", _TEXTS, f"{_HEADER}{text}".encode(), "application/yaml")),
    ("patch", partial(_patched, "json-patch+json")),
    ("strategic", partial(_patched, "strategic-merge-patch+json")),
    ("apply", partial(_patched, "apply-patch+yaml")),
    ("deleting", lambda text: Step("DELETE", f"{_MAPS}/absent", text.encode())),
    ("accept", lambda text: Step("GET", f"{_LEASES}?resourceVersion=0", accept=re.sub("[^ -~]", "", text))),
    ("step", lambda text: _tried(_NESTED, selectableFields=[{"jsonPath": text}])),
    ("step", lambda text: _tried(_NESTED, subresources={"scale": {"specReplicasPath": text}})),
    ("step", lambda text: _tried({"spec": _object(_NESTED) | {_RULES: [{"rule": "true", "fieldPath": text}]}})),
    ("tolerations", partial(_annotated, "scheduler.alpha.kubernetes.io/tolerations")),
    ("number", partial(_annotated, "controller.kubernetes.io/pod-deletion-cost")),
    ("url", _protected),
    ("zone", lambda text: _cron_job(schedule="@daily", timeZone=text)),
    (
        "sysctl",
        lambda text: _core(
            "podtemplates", template={"spec": _pod()["spec"] | {"securityContext": {"sysctls": [{"name": text}]}}}
        ),
    ),
    ("query", lambda text: Step("PATCH", f"{_MAPS}/kept?{quote(text, '&=')}", {}, "application/merge-patch+json")),
    ("listing", lambda text: Step("GET", f"{_LEASES}?resourceVersion=0&{quote(text, '&=')}")),
    (
        "media",
        lambda text: Step("POST", f"{_MAPS}?dryRun=All", {"metadata": {"name": "a"}}, re.sub("[^ -~]", "", text)),
    ),
    ("duration", lambda text: _selected("timeout", f"1h{text}")),
    ("pattern", lambda text: _tried({"a": {"type": "string", "pattern": text}})),
    ("column", lambda text: _tried({}, additionalPrinterColumns=[{"name": "a", "type": "string", "jsonPath": text}])),
    (
        "percent",
        lambda text: _create(
            f"/apis/policy/v1/namespaces/{_WHERE}", "poddisruptionbudgets", spec={"minAvailable": text}
        ),
    ),
    (
        "downward",
        lambda text: _core(
            "podtemplates", template=_pod(env=[{"name": "a", "valueFrom": {"fieldRef": {"fieldPath": text}}}])
        ),
    ),
]
_SCHEMA = {each: {"type": "string", "format": each} for each in _FORMATS}
_SCHEMA |= {"free": {"x-kubernetes-preserve-unknown-fields": True}}
_GIVEN = (
    *namespace(_WHERE),
    Step("POST", _DEFINITIONS, _definition("texts", _SCHEMA)),
    Step("POST", _MAPS, {"metadata": {"name": "kept", "finalizers": ["a/b"]}, "data": {"a": "b"}}),
    Step("POST", _TEXTS, _texts(), until=lambda answer: answer.code == 201),
)
_UNDO = (Step("DELETE", f"{_DEFINITIONS}/texts.$RUN.example.com"),)


def _in_format(name, text):
    return Step("POST", _TEXTS, _texts(**{name: text}))


def _in_rule(expression, text):
    literal = json.dumps(text, ensure_ascii=False)
    return cel.case_of(re.sub(r"\bT\b", lambda _: literal, expression)).steps[0]


@asynccontextmanager
async def generating(random, only):
    places = [
        *((f"format {name}", kind, partial(_in_format, name)) for name, kind in _FORMATS.items()),
        *((f"cel {kind}", kind, partial(_in_rule, each)) for kind, some in _EXPRESSIONS.items() for each in some),
        *((f"field {kind}", kind, step) for kind, step in _FIELDS),
    ]
    wanted = [(kind, step) for name, kind, step in places if re.search(only, name)]

    def cases():
        while True:
            kind, step = random.choice(wanted)
            yield Case((step(misspelt(random, random.choice(_SAMPLES[kind].split("|")))),), _GIVEN, undo_given=_UNDO)

    yield cases()
