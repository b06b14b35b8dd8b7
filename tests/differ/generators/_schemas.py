"""Random schemas for custom resources, and values that lie near what a schema allows."""

from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    EMBEDDED,
    INT_OR_STRING,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVES,
    RULES,
)

_UUID = "01234567-89ab-4def-8123-456789abcdef"
_FORMATS = {
    "date": ["2020-02-29", "2021-02-29", "2020-1-2", "0000-01-01", "20200102"],
    "date-time": [
        *("2020-01-02T03:04:05Z", "2020-01-02t03:04:05.6+25:00", "2020-01-02T24:00:00Z", "2020-01-02T03:04:05"),
        *("2020-01-02 03:04:05Z", "2020-01-02T03:04:05,6Z", "2020-01-02T03:04:60Z"),
    ],
    "duration": ["1h", "1d", "1.5h", "-1s", "1 week", "0", "1", "P1D", "1y", "1.h", "1μs", "1hrs", "9" * 20 + "s"],
    "byte": ["YQ==", "YQ", "-_8=", "+/8=", "YQ==\n", "YWJj", "YWJj="],
    "ipv4": ["1.2.3.4", "01.2.3.4", "1.2.3", "1.2.3.256", "::ffff:1.2.3.4", "::1"],
    "ipv6": ["::1", "1.2.3.4", "::ffff:1.2.3.4", "fe80::1%a", "1::2::3", "::00001"],
    "cidr": ["1.2.3.4/8", "1.2.3.4", "01.2.3.0/024", "1.2.3.0/33", "::/0", "1.2.3.0/255.0.0.0", "fe80::%a/8"],
    "hostname": ["a", "a.io", "a.b", "a-b", "a-", "ab-c", "a-b.io", "a.io.", "é.io", "a_b", "1.2.3.4", "a" * 64, "a+b"],
    "email": [
        "a@b",
        "A <a@b.io>",
        "a",
        "a@",
        "a b@c",
        "a@b@c",
        "a..b@c",
        "a@b, c@d",
        "<a@b>",
        "é@b",
        '"a b"@c',
        "a@b.",
    ],
    "uri": ["https://a/b", "/a", "a", "a:b", "http://a b", "http://a:x", "/%zz", "http://[::1]:1", "*", "http://[a"],
    "mac": ["01:23:45:67:89:ab", "01-23-45-67-89-AB", "0123.4567.89ab", "01:23:45:67:89", "00:" * 19 + "00"],
    "uuid": [_UUID, _UUID.replace("-", ""), _UUID.upper(), _UUID[1:]],
    "uuid4": [_UUID, _UUID.replace("-4", "-3")],
    "isbn": ["0321751043", "978-0321751041", "0321751044"],
    "creditcard": ["4111 1111 1111 1111", "4111111111111112", "0000000000000000"],
    "ssn": ["123-45-6789", "123456789"],
    "hexcolor": ["#fff", "FFFFFF", "#ffff"],
    "rgbcolor": ["rgb(1, 2, 3)", "RGB(1,2,3)", "rgb(256,0,0)"],
    "k8s-short-name": ["a", "A"],
    "int32": ["1"],
}
_PATTERNS = ["^[a-z]+$", "a", r"^\p{L}{1,30}$", r"^\d+$", r"(?i)^AB?$", r"^\w{0,1000}$", r"^[[:alpha:]]*\z", "^.$"]
_TEXTS = ["", "a", "a", "b", "ab", "abc", "A", "é", "1", "a\n", "a b"]
_NUMBERS = [0, 1, 1, 2, 3, -1, 10, 2**31, 2**63 - 1, 1.0, 0.0, 0.5, 1.5, 0.3, 1e18, 1e20]
_ANYTHING = [None, None, True, 1, 1.5, "a", [], {}, [None], ["a"], [{"a": 1}], {"a": None}, {"odd": {"a": 1}}]
_BOUNDS = [0, 1, 2, 0.5, 1.5, -0.5]
_HEADERS = [
    *({"apiVersion": each} for each in ("", "a/b/c", 1)),
    *({"kind": each} for each in ("", "a b", None)),
    *({"metadata": each} for each in ({}, None, {"name": "a/b"}, {"name": ""}, {"namespace": "A"}, {"odd": 1})),
    *({"metadata": each} for each in ({"labels": {"a b": "c"}}, {"generation": -1}, {"creationTimestamp": None})),
]
_RULES = {
    "string": ["self != 'a'", "self.size() < 2", "self == oldSelf"],
    "format": ["self == self", "self != oldSelf"],
    "integer": ["self > 0", "self >= oldSelf", "10 / self > 1"],
    "array": ["self.size() != 1", "self == oldSelf", "self.size() >= oldSelf.size()"],
    "object": ["has(self.a)", "self.a == self.a", "self == oldSelf", "has(self.a) == has(oldSelf.a)", "self == self"],
}
_RULE_OPTIONS = {
    "message": ["no"],
    "messageExpression": ["'not ' + 'so'", "''", "string(1 / 0)"],
    "reason": ["FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"],
}
# Each makes most schemas invalid.
_FAULTS = {
    "type": ["", "null", "array", "object", "string"],
    "default": [1, "a", {}, [], {"odd": 1}],
    "pattern": ["(", "(?=a)", r"\1", "a{1001}", r"\C", "a**", "[z-a]", r"\p{Odd}", r"\Z", "(?<a>b)"],
    "additionalProperties": [True, False, {}, {"type": "string", "default": 1}],
    "properties": [{"metadata": {"type": "string"}}, {"a": {}}],
    "items": [{}, [], [{"type": "string"}]],
    "anyOf": [[{"type": "integer"}, {"type": "string"}], [{"properties": {"odd": {}}}], [{"default": 1}]],
    "allOf": [
        [{"anyOf": [{"type": "integer"}, {"type": "string"}], "maxLength": 1}],
        [{"additionalProperties": False}],
    ],
    "nullable": [True],
    "uniqueItems": [True],
    "$ref": ["", "a"],
    "$schema": ["a"],
    PRESERVES: [True, False],
    EMBEDDED: [True],
    INT_OR_STRING: [True],
    LIST_TYPE: ["set", "map", "atomic", ""],
    LIST_KEYS: [["a"], ["a", "a"], ["odd"]],
    MAP_TYPE: ["atomic", "odd"],
    RULES: [
        *([{"rule": each}] for each in ("1", "true", "self == oldSelf", "true\n&& true")),
        *([{"rule": "true", "fieldPath": each}] for each in (".a", "['a']", "a", ".a.b", "[0]", ".", ".a\n")),
        [{"rule": "true", "optionalOldSelf": True}],
        [{"rule": "true", "messageExpression": "1"}],
    ],
}


def _some(random, options, chance=0.2):
    return {name: random.choice(values) for name, values in options.items() if random.random() < chance}


def random_schema(random, depth=2, is_paired=True):
    """A valid schema. Rules that use `oldSelf` are left out where an old value cannot be found."""
    kinds = ["string", "format", "format", "integer", "number", "other"] + ["array", "object", "map"] * depth
    kind = random.choice(kinds)
    if kind in ("array", "object", "map"):
        schema = {"array": _array, "object": _object, "map": _map}[kind](random, depth - 1, is_paired)
    else:
        schema = _scalar(random, kind)
    if (rules := _RULES.get(kind)) and random.random() < 0.3:
        rule = random.choice([each for each in rules if is_paired or "oldSelf" not in each])
        schema[RULES] = [{"rule": rule} | _some(random, _RULE_OPTIONS)]
    return schema | _some(random, {"nullable": [True]}, 0.1)


def _scalar(random, kind):
    if kind == "format":
        return {"type": "string", "format": random.choice(list(_FORMATS)), "maxLength": 99}
    if kind == "string":
        limits = {"minLength": [1, 2], "pattern": _PATTERNS, "enum": [["a", "b"]], "not": [{"enum": ["b"]}]}
        return {"type": kind, "maxLength": random.choice([2, 9])} | _some(random, limits)
    if kind != "other":
        limits = {
            "minimum": _BOUNDS,
            "maximum": _BOUNDS,
            "multipleOf": [2, 0.5, 0.1, 1.5],
            "format": ["int32", "float"],
        }
        flags = {"exclusiveMinimum": [True], "exclusiveMaximum": [True], "enum": [[1, 2]]}
        return {"type": kind} | _some(random, limits | flags)
    others = [
        {"type": "boolean", "default": True},
        {"type": "string", "default": "a"},
        {"type": "integer", "default": 1},
        {INT_OR_STRING: True},
        {INT_OR_STRING: True, "anyOf": [{"type": "integer"}, {"type": "string"}], "pattern": "^a"},
        {PRESERVES: True},
        {"type": "object"},
        {"type": "object", "default": {}, "properties": {"a": {"type": "string", "default": "a"}}},
        {"type": "object", EMBEDDED: True, PRESERVES: True},
    ]
    return dict(random.choice(others))


def _array(random, depth, is_paired):
    schema = {"type": "array", "maxItems": random.choice([2, 9])} | _some(random, {"minItems": [1, 2]})
    match random.choice(["atomic", "set", "map"]):
        case "atomic":
            return schema | {"items": random_schema(random, depth, False)}
        case "set":
            atomic = _object(random, 0, False) | {MAP_TYPE: "atomic"}
            return schema | {LIST_TYPE: "set", "items": random.choice([atomic, _scalar(random, "string")])}
    properties = {"a": {"type": "string"}, "b": {"type": "integer", "default": 1}}
    properties["c"] = random_schema(random, depth, is_paired)
    item = {"type": "object", "required": ["a"], "properties": properties}
    return schema | {LIST_TYPE: "map", LIST_KEYS: random.choice([["a"], ["a", "b"]]), "items": item}


def _object(random, depth, is_paired):
    properties = {"a": _scalar(random, "string"), "b": random_schema(random, depth, is_paired)}
    either = [
        [{"required": ["a"]}, {"required": ["b"]}],
        [{"required": ["a", "b"]}, {"properties": {"a": {"enum": [""]}}}],
    ]
    options = {"required": [["a"]], "minProperties": [1], "maxProperties": [1], PRESERVES: [True], MAP_TYPE: ["atomic"]}
    options |= {"anyOf": either, "oneOf": either, "allOf": either}
    return {"type": "object", "properties": properties} | _some(random, options, 0.12)


def _map(random, depth, is_paired):
    values = random_schema(random, depth, is_paired) if random.random() < 0.9 else random.choice([True, False])
    return {"type": "object", "additionalProperties": values, "maxProperties": random.choice([1, 9])}


def damaged(random, schema):
    """The schema with one keyword, at any depth, set to something that is likely to be refused."""
    parts = [name for name in ("items", "additionalProperties", "properties") if isinstance(schema.get(name), dict)]
    if not parts or random.random() < 0.3:
        keyword = random.choice(list(_FAULTS))
        return schema | {keyword: random.choice(_FAULTS[keyword])}
    if (part := random.choice(parts)) != "properties":
        return schema | {part: damaged(random, schema[part])}
    name = random.choice(list(schema[part]))
    return schema | {part: schema[part] | {name: damaged(random, schema[part][name])}}


def random_value(random, schema, mishaps=0.06):
    """A value that mostly has the schema's shape. `mishaps` is the chance that any one part of it does not."""
    if not isinstance(schema, dict) or random.random() < mishaps:
        return random.choice(_ANYTHING)
    if EMBEDDED in schema:
        return {"apiVersion": "v1", "kind": "A", "a": 1} | (random.choice(_HEADERS) if mishaps else {})
    match schema.get("type"):
        case "string":
            return random.choice([*_FORMATS[schema["format"]], ""] if "format" in schema else _TEXTS)
        case "integer" if not mishaps:
            return random.randrange(4)
        case "integer" | "number":
            return random.choice(_NUMBERS)
        case "boolean":
            return random.random() < 0.5
        case "array":
            return [random_value(random, schema["items"], mishaps) for _ in range(random.choice([0, 1, 1, 2, 2, 3]))]
        case "object":
            parts = schema.get("properties") or dict.fromkeys(["a", "b.c"], schema.get("additionalProperties"))
            names = [name for name in parts if random.random() < 0.75]
            random.shuffle(names)
            return {name: random_value(random, parts[name], mishaps) for name in names}
    return random.choice([1, "a", "b"] if INT_OR_STRING in schema else _ANYTHING[2:])
