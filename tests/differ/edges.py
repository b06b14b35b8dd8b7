"""Values at the edges of what a field might allow, chosen by its schema and its name."""

import re

_TEXT = [
    *("", "a", "A", "a.b", "a_b", "a-", "-a", "1", "a b", " a", "a/b", "a.io/b", "a/b/c", "/a", "..", "a/../b", "*"),
    *("*.a.io", "é", "a\nb", "%", "None", "a" * 15, "a" * 16, "a" * 63, "a" * 64, "a" * 253, "a" * 254, "a" * 1100),
    *("kubernetes.io/a", "a.k8s.io/b", "system:a", "cleanup.example.com"),
]
_BY_NAME = {
    r"(?i)(^|[a-z])(ip|ips|address|addresses|nameservers|cidrs?|except|ranges)$": [
        *("10.1.2.3", "010.1.2.3", "0.0.0.0", "127.0.0.1", "169.254.1.1", "224.0.0.1", "fd00::1", "FD00::1"),
        *("::ffff:1.2.3.4", "fe80::1%a", "10.1.0.0/16", "10.1.2.3/16", "10.0.0.0/33", "fd00::/64", "0.0.0.0/0"),
    ],
    r"(?i)path$|dir": [
        "/",
        "/a",
        "a",
        "../a",
        "/a/../b",
        "..a",
        "/a:b",
        "//a",
        "/a/",
        "C:\\a",
        "metadata.name",
        "status.podIP",
    ],
    r"(?i)operator": ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Equal"],
    r"(?i)^status$": ["True", "False", "Unknown"],
    r"(?i)apiVersion|apiGroup": ["v1", "apps/v1", "apps", "/v1", "a/", "rbac.authorization.k8s.io"],
    r"(?i)^kind$": ["Pod", "Event", "User", "Group", "ServiceAccount", "Role", "PersistentVolumeClaim"],
    r"(?i)^type$": [
        "Ready",
        "Complete",
        "Failed",
        "Approved",
        "Denied",
        "Opaque",
        "kubernetes.io/tls",
        "Pod",
        "Warning",
    ],
    r"(?i)^resource$": ["limits.cpu", "requests.memory", "limits.hugepages-2Mi", "pods"],
    r"(?i)schedule|timeZone": [
        "* * * * *",
        "@daily",
        "@every 1m",
        "60 * * * *",
        "TZ=UTC * * * * *",
        "UTC",
        "Local",
        "Asia/Tokyo",
    ],
    r"(?i)expression|^rule$": ["true", "1", "object.a", "'a'", "(", "self == oldSelf"],
    r"(?i)^url$": ["https://127.0.0.1/a", "http://127.0.0.1", "https://a@127.0.0.1", "https://127.0.0.1?a", "https://"],
    r"(?i)verbs|resources|operations": ["get", "*", "pods", "pods/*", "*/*", "*/status", "CREATE"],
}
_KEYS = [
    *_TEXT[:14],
    "a" * 64,
    "cpu",
    "memory",
    "storage",
    "pods",
    "ephemeral-storage",
    "hugepages-2Mi",
    "a.io/gpu",
    "requests.cpu",
]
_INTEGERS = [
    -1,
    0,
    0,
    1,
    1,
    2,
    10,
    30,
    100,
    101,
    511,
    512,
    600,
    1000,
    3600,
    65535,
    65536,
    86401,
    2**31 - 1,
    2**31,
    -(2**31),
]
_TIMES = [
    "2020-01-02T03:04:05Z",
    "2020-01-02T03:04:05.000006Z",
    "2020-01-02T03:04:05.6Z",
    "2020-01-02T03:04:05+01:00",
    "2020-01-02",
    "0001-01-01T00:00:00Z",
    "",
]
_BY_TYPE = {
    "Quantity": ["0", "1", "100m", "0.0001", "1.5", "2Mi", "1.5Gi", "-1", "1e3", "1K", "", " 1", "8Ei", 1, 0.5],
    "Time": _TIMES,
    "MicroTime": _TIMES,
    "IntOrString": [*_INTEGERS, "", "1", "web", "0%", "50%", "100%", "101%", "-1%", "a" * 16],
    "FieldsV1": [{}, {"f:metadata": {"f:labels": {}}}, {"a": {}}, {"f:a": 1}],
    "byte": ["", "YQ==", "YQ", "/w==", "e30=", "!"],
    "int64": [*_INTEGERS, 2**32, 2**63 - 1, 2**63],
    "integer": _INTEGERS,
    "number": [0, -1, 0.5, 1e20],
    "boolean": [True, False],
}
_WRONG = [True, 1, 1.5, "a", [], {}, [None], {"a": None}]


def edge_value(random, path, schema):
    if (luck := random.random()) < 0.07:
        return None if luck < 0.04 else random.choice(_WRONG)
    for name in (schema.name, schema.source.get("format"), schema.type):
        if name in _BY_TYPE:
            return random.choice(_BY_TYPE[name])
    if schema.type == "array":
        return [plain_value(schema.items)] * random.choice([0, 0, 1, 2, 2, 33, 65])
    if schema.fields:
        return random.choice(
            [{}, plain_value(schema), {name: plain_value(each) for name, each in schema.fields.items()}]
        )
    if schema.type == "object" and "additionalProperties" in schema.source:
        return {random.choice(_KEYS): plain_value(schema.child("")) for _ in range(random.choice([0, 1, 1, 2]))}
    if schema.type != "string":
        return random.choice([{"a": 1}, {"type": "string"}, *_WRONG])
    name = next(step for step in reversed(path) if step.isidentifier())
    fitting = [
        *schema.source.get("enum", ()),
        *(each for words, some in _BY_NAME.items() if re.search(words, name) for each in some),
    ]
    return random.choice(fitting if fitting and random.random() < 0.7 else _TEXT)


def plain_value(schema):
    """A value that is likely to be valid, with only the fields that are required."""
    if schema.name in ("Time", "MicroTime"):
        return _TIMES[schema.name == "MicroTime"]
    if schema.fields:
        return {name: plain_value(schema.fields[name]) for name in schema.source.get("required", ())}
    if schema.type == "array":
        return [plain_value(schema.items)]
    if choices := schema.source.get("enum"):
        return choices[0]
    plain = {
        "Quantity": "1",
        "IntOrString": 1,
        "byte": "YQ==",
        "integer": 1,
        "number": 1,
        "boolean": True,
        "string": "a",
    }
    return next((plain[name] for name in (schema.name, schema.source.get("format"), schema.type) if name in plain), {})
