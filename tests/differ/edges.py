"""Values at the edges of what a field might allow, chosen by its schema and its name."""

import re

_TEXT = [
    *("", "a", "A", "a.b", "a_b", "a-", "-a", "1", "a b", " a", "a/b", "a.io/b", "a/b/c", "/a", "..", "a/../b", "*"),
    *("*.a.io", "é", "a\nb", "%", "a" * 15, "a" * 16, "a" * 63, "a" * 64, "a" * 253, "a" * 254, "a" * 1100),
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
    r"^fieldPath$": ["metadata.labels", "metadata.labels['a']", "metadata.annotations['A/b']", "spec.host", "a['b']"],
    r"Indexes$": ["0", "0-2", "1,1", "2-1", "3,1", "0-99", "1-2-3", "1,", "+1"],
    r"^(key|topologyKey)$": ["kubernetes.io/hostname", "beta.kubernetes.io/os", "metadata.name"],
    r"^name$": ["web", "b", "linux", "windows", "net.a", "kernel.shmmax"],
    r"^image$": ["a:1", "a:latest", "a@sha256:" + "0" * 64, "a.io:1/b", "A/b", "a" * 64],
    r"^value$": ["$(a)", "$(a)b"],
    r"(?i)^(iqn|initiatorName)$": ["iqn.2001-04.io.a:b", "iqn.a", "eui.0123456789abcdef", "naa.1"],
    r"(restart|Change)Policy$": ["Always", "Never", "OnFailure", "RestartContainer", "Recursive", "MountOption"],
    r"(?i)clusterIPs?$|sideEffects": ["None"],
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
        *("0 0 0 * *", "* * * 13 *", "* * * * 7", "2-1 * * * *", "*/0 * * * *", "1-2-3 * * * *", "1/2/3 * * * *"),
        *("a * * * *", "* * * jan MON", "? * L * *", "*-5 * * * *", "+1 * * * *", ", * * * *", "@every 1", "@a"),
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
    *("limits.memory", "count/pods", "requests.a.io/gpu", "beta.kubernetes.io/os", "kubernetes.io/a"),
]
_ANNOTATIONS = {
    "kubernetes.io/config.mirror": ["a"],
    "controller.kubernetes.io/pod-deletion-cost": ["1", "+1", "01", "a"],
    "scheduler.alpha.kubernetes.io/tolerations": ["[]", "a", '[{"operator": "a"}]'],
    "scheduler.alpha.kubernetes.io/taints": ["[]", "a", '[{"key": "a"}]'],
    "seccomp.security.alpha.kubernetes.io/pod": ["runtime/default", "localhost/../a", "a"],
    "container.apparmor.security.beta.kubernetes.io/web": ["unconfined", "localhost/a", "localhost/", "a", ""],
    "service.beta.kubernetes.io/load-balancer-source-ranges": ["10.0.0.0/8, 10.1.2.3/16", "a", ""],
    "service.kubernetes.io/topology-aware-hints": ["auto"],
    "volume.beta.kubernetes.io/storage-class": ["a", "b", ""],
    "volume.beta.kubernetes.io/mount-options": ["a"],
    "kubernetes.io/enforce-mountable-secrets": ["true"],
}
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
_SLIPS = [*"0123456789" * 2, *"-+.,:;/*?#@%=!_'\"\\()[]<>{}$^&|~ \t\naAeEfTxZé٣"]
_WRONG = [True, 1, 1.5, "a", [], {}, [None], {"a": None}]


def edge_value(random, path, schema):
    if (luck := random.random()) < 0.07:
        return None if luck < 0.05 else random.choice(_WRONG)
    for name in (schema.name, schema.source.get("format"), schema.type):
        if name in _BY_TYPE:
            return random.choice(_BY_TYPE[name])
    if schema.type == "array":
        if random.random() < 0.3:
            return [edge_value(random, path, schema.items) for _ in range(2)]
        return [plain_value(schema.items)] * random.choice([0, 0, 1, 2, 2, 33, 65])
    if schema.fields:
        return random.choice(
            [{}, plain_value(schema), {name: plain_value(each) for name, each in schema.fields.items()}]
        )
    if schema.type == "object" and "additionalProperties" in schema.source:
        if path[-1] == "annotations" and random.random() < 0.6:
            return {(key := random.choice(list(_ANNOTATIONS))): random.choice(_ANNOTATIONS[key])}
        return {random.choice(_KEYS): plain_value(schema.child("")) for _ in range(random.choice([0, 1, 1, 2]))}
    if schema.type != "string":
        return random.choice([{"a": 1}, {"type": "string"}, *_WRONG])
    name = next(step for step in reversed(path) if step.isidentifier())
    fitting = [
        *schema.source.get("enum", ()),
        *(each for words, some in _BY_NAME.items() if re.search(words, name) for each in some),
    ]
    text = random.choice(fitting if fitting and random.random() < 0.7 else _TEXT)
    return misspelt(random, text) if random.random() < 0.15 else text


def misspelt(random, text):
    """The text after a slip of the hand or three."""
    for _ in range(random.choice((1, 1, 1, 2, 2, 3))):
        at = random.randint(0, len(text))
        slip = random.choice(["", random.choice(_SLIPS), random.choice(_SLIPS), random.choice(text or "a")])
        text = text[:at] + slip + text[at + random.choice((0, 0, 1, 1, 1, 3)) :]
    return text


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
