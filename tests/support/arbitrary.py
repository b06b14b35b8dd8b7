"""Random values that fit a schema, damage to do to them, and their form in Kubernetes-protobuf."""

from base64 import b64decode
from copy import deepcopy
from datetime import datetime, timedelta

from minikube_py.api.encoding.codec import encode
from minikube_py.apiserver.encoding.protobuf import MAGIC, message_class, message_name, table

WORDS = [
    *("", "a", "b", "web", "None", "*", "/", "/a", "..", "a.io/b", "A_B", "1", "-1", "50%", "%", "é☃", "²", " ", "\0"),
    *("10.96.0.9", "10.0.0.0/24", "::1", "fd00::/64", "https://a.io/b", "http://[", "* * * * *", "@every 0s", "UTC"),
    *("cpu", "memory", "storage", "hugepages-2Mi", "hugepages-x", "In", "Exists", "Gt", "True", "Ready", "TCP", "v1"),
    *("metadata.name", "metadata.labels['a']", "limits.cpu", "a/b/c", "{}", "[1]", "null", "a" * 300, "9" * 5000),
]
NUMBERS = [0, 0, 1, 1, 2, -1, 80, 600, 30001, 65536, 2**31 - 1, -(2**31)]
JUNK = [None, None, True, 0, 1.5, 1e308, 2**63, 10**40, "", "a", [], {}, [None], [[]], [{}], {"": None}, {"a": {}}]
_TIMES = ["2027-01-15T08:00:00", "1970-01-01T00:00:01", "0001-01-01T00:00:01", "9999-12-31T23:59:59"]
_SCALARS = {
    "Quantity": ["0", "1", "100m", "2Mi", "1Gi", "-1", "1n", "7Ei", "1e900", "1e-900"],
    "Time": [f"{each}Z" for each in _TIMES],
    "MicroTime": [f"{each}.000001Z" for each in _TIMES],
    "IntOrString": [*NUMBERS, "", "web", "10%", "200%", "-1%", "%", "²%", "9" * 5000 + "%"],
    "FieldsV1": [{"f:metadata": {"f:labels": {}}}, {"f:spec": {"k:{}": {}, "v:1": {}}}, {"k:[": {}}, {"f:a": 1}],
    "RawExtension": [{"a": 1}],
    "JSON": [{"a": 1}, "a", 1],
    "JSONSchemaPropsOrArray": [{"type": "string"}],
    "JSONSchemaPropsOrBool": [{"type": "string"}],
    "JSONSchemaPropsOrStringArray": [{"type": "string"}],
    "byte": ["", "YQ==", "/w==", "e30="],
    "int64": [*NUMBERS, 2**63 - 1, -(2**63)],
    "integer": NUMBERS,
    "number": [0.5, 2.0],
    "boolean": [True, False],
}


def arbitrary(random, schema, depth=3):
    for name in (schema.name, schema.source.get("format"), schema.type):
        if name in _SCALARS:
            return deepcopy(random.choice(_SCALARS[name]))
    if schema.type == "array":
        return [arbitrary(random, schema.items, depth) for _ in range(random.choice([0, 1, 1, 1, 2]))]
    if schema.fields:
        names = random.sample(list(schema.fields), min(len(schema.fields), random.randint(0, max(depth, 0))))
        names += schema.source.get("required", ()) if depth > -2 else ()
        return {name: arbitrary(random, schema.fields[name], depth - 1) for name in names}
    if schema.type == "object":
        size = random.randint(0, 2) if "additionalProperties" in schema.source else 0
        return {word(random): arbitrary(random, schema.child(""), depth - 1) for _ in range(size)}
    return random.choice(schema.source["enum"]) if "enum" in schema.source and random.random() < 0.9 else word(random)


def word(random):
    return random.choice(WORDS if random.random() < 0.6 else "ab")


def places(value, schema, path=()):
    """Each object and list within the value, with its schema and its path."""
    if isinstance(value, dict | list):
        yield value, schema, path
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], schema.items if type(key) is int else schema.child(key), (*path, key))


def mutated(random, value, schema):
    """A copy with one part added, changed or removed. Most changes keep to the schema, and so get past decoding."""
    value = deepcopy(value)
    holder, schema, _ = random.choice(list(places(value, schema)))
    if isinstance(holder, list):
        holder.append(deepcopy(random.choice(holder)) if holder else None)
        key, child = random.randrange(len(holder)), schema.items
    else:
        key = random.choice(list(schema.fields if random.random() < 0.7 else holder) or [word(random)])
        child = schema.child(key)
    holder[key] = deepcopy(random.choice(JUNK)) if random.random() < 0.1 else arbitrary(random, child)
    if random.random() < 0.12:
        del holder[key]
    return value


def garbled(random, data):
    at = random.randrange(len(data))
    noise = random.choice([b"", random.randbytes(1), b"\xff", b"\\ud800", b"!!", b"&a ", b"*a", b"1e999", b"\n- "])
    return data[:at] + noise + data[at + random.choice([0, 1, 1, 5, len(data)]) :]


def to_protobuf(obj):
    """Of an object that fits its schema and has no nulls."""
    name = message_name(obj["apiVersion"], obj["kind"])
    _set_fields(message := message_class(name)(), name, obj)
    envelope = message_class("pkg_runtime_Unknown")(f2=message.SerializeToString())
    envelope.f1.f1, envelope.f1.f2 = obj["apiVersion"].encode(), obj["kind"].encode()
    return MAGIC + envelope.SerializeToString()


def _set_fields(message, name, value):
    for key, (number, kind, form) in table()[name].items():
        slot = f"f{number}"
        if form == "inline":
            _set_fields(getattr(message, slot), kind, value)
        elif key not in value:
            continue
        elif form == "list":
            getattr(message, slot).extend(_wire_value(kind, each) for each in value[key])
        elif form == "map":
            for entry, each in value[key].items():
                getattr(message, slot).add(f1=entry.encode(), f2=_wire_value(kind, each))
        else:
            message.MergeFrom(type(message)(**{slot: _wire_value(kind, value[key])}))


def _wire_value(kind, value):
    if kind not in table():
        return value.encode() if kind == "string" else b64decode(value) if kind == "bytes" else value
    message = message_class(kind)
    match kind.rpartition("_")[2]:
        case "Time" | "MicroTime":
            since = datetime.fromisoformat(value.removesuffix("Z")) - datetime(1970, 1, 1)
            return message(f1=since // timedelta(seconds=1), f2=since.microseconds * 1000)
        case "Quantity":
            return message(f1=value.encode())
        case "IntOrString":
            return message(f1=1, f3=value.encode()) if isinstance(value, str) else message(f1=0, f2=value)
        case "RawExtension" | "FieldsV1" | "JSON":
            return message(f1=encode(value))
        case "ExtraValue" | "Verbs":
            value = {"items": value}
        case "JSONSchemaPropsOrArray" | "JSONSchemaPropsOrBool" | "JSONSchemaPropsOrStringArray":
            value = {"schema": value}
    _set_fields(filled := message(), kind, value)
    return filled
