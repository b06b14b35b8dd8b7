"""CEL expressions, most of them well typed, each as a rule of a CustomResourceDefinition that is never stored.

A schema's default must pass its rules, so one dry run both compiles an expression and evaluates it. The rule is
false, and its message shows the value. `only` is matched against the expression.
"""

import re
from contextlib import asynccontextmanager

from tests.differ.cases import Case, Step

SHARE = 15
_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All"

_TEXT, _INT = {"type": "string", "maxLength": 20}, {"type": "integer"}


def _list_of(items, **more):
    return {"type": "array", "maxItems": 4, "items": items, **more}


_RECORD = {"type": "object", "properties": {"a": _INT, "b": _TEXT, "x-y": _INT, "if": _INT}}
_FIELDS = {
    "i": (_INT, 3),
    "d": ({"type": "number"}, 2),
    "s": (_TEXT, "Héllo, w"),
    "b": ({"type": "boolean"}, True),
    "bytes": (_TEXT | {"format": "byte"}, "aGk="),
    "day": (_TEXT | {"format": "duration"}, "1d"),
    "date": (_TEXT | {"format": "date"}, "2024-02-29"),
    "time": (_TEXT | {"format": "date-time", "maxLength": 40}, "2024-02-29T23:30:00.5+02:00"),
    "port": ({"x-kubernetes-int-or-string": True, "maxLength": 20}, "80%"),
    "ints": (_list_of(_INT), [3, 1, 2]),
    "set": (_list_of(_INT, **{"x-kubernetes-list-type": "set"}), [2, 1]),
    "texts": (_list_of(_TEXT), ["a", "b"]),
    "grid": (_list_of(_list_of(_INT)), [[1], [2, 3]]),
    "map": ({"type": "object", "maxProperties": 4, "additionalProperties": _INT}, {"a": 1}),
    "record": (_RECORD, {"a": 1, "x-y": 2, "if": 3}),
    "free": ({"x-kubernetes-preserve-unknown-fields": True}, {"a": 1}),
}

# For each type: its simplest expressions, and then those with holes. `<any>` is a hole of any type.
_FORMS = {
    "int": (
        "0; 1; 2; -1; 7; 0x1F; 9223372036854775807; -9223372036854775808; self.i; self.record.a; self.record.if;"
        "self.record.x__dash__y; self.record.__if__; self.map.a; self.map.z; self.grid[1][0]",
        "(<int> + <int>); (<int> - <int>); <int> * <int>; <int> / <int>; <int> % <int>; -(<int>); size(<string>);"
        "<ints>.size(); size(<map>); size(<bytes>); int(<double>); int(<string>); int(<uint>); int(<timestamp>);"
        "int(<duration>); <ints>[<int>]; <map>[<string>]; <ints>.sum(); <ints>.min(); <ints>.max();"
        "<ints>.indexOf(<int>); <ints>.lastIndexOf(<int>); <string>.indexOf(<string>);"
        "<string>.indexOf(<string>, <int>); <string>.lastIndexOf(<string>); <string>.lastIndexOf(<string>, <int>);"
        "<optional>.value(); <optional>.orValue(<int>); <timestamp>.getHours(); <timestamp>.getDayOfYear(<zone>);"
        "<timestamp>.getHours(<zone>); <timestamp>.getDayOfWeek(); <duration>.getMinutes();"
        "<duration>.getMilliseconds(); <quantity>.asInteger(); sign(<quantity>); <quantity>.compareTo(<quantity>);"
        "<ip>.family(); <cidr>.prefixLength(); <semver>.minor(); <semver>.compareTo(<semver>);"
        "(<bool> ? <int> : <int>)",
    ),
    "uint": ("0u; 2u; 18446744073709551615u", "(<uint> + <uint>); (<uint> - <uint>); uint(<int>); uint(<double>)"),
    "double": (
        "0.0; 2.5; -0.5; 1e21; 1234567.125; 1e-7; 9223372036854775807.0; self.d",
        "(<double> + <double>); <double> / <double>; double(<int>); double(<string>); [<double>, <double>].sum();"
        "<quantity>.asApproximateFloat()",
    ),
    "bool": (
        "true; false; self.b; has(self.record.b); has(self.map.a); has(self.free); type(self.port) == string",
        "!(<bool>); (<bool> && <bool>); (<bool> || <bool>); (<any> == <any>); (<int> < <double>); (<uint> >= <int>);"
        "(<string> < <string>); (<duration> >= <duration>); (<timestamp> < <timestamp>); (<ints> == <ints>);"
        "(<map> != <map>); (dyn(<any>) == <any>); (<any> == null); (<int> in <ints>); (<string> in <map>);"
        "(<int> in [<any>, <any>]); <string>.contains(<string>); <string>.startsWith(<string>);"
        "<string>.matches(<pattern>); matches(<string>, <pattern>); <ints>.all(x, x > <int>);"
        "<ints>.exists(x, <int> / x == 1); <ints>.exists_one(x, <bool>); <map>.all(k, v, v > size(k));"
        "<ints>.existsOne(i, v, i == v); <ints>.isSorted(); sets.contains(<ints>, <ints>);"
        "sets.equivalent(<ints>, <ints>); sets.intersects(<texts>, <texts>); <optional>.hasValue(); bool(<string>);"
        "isURL(<address>); isIP(<address>); isCIDR(<address>); ip.isCanonical(<address>); <ip>.isLoopback();"
        "<ip>.isGlobalUnicast(); <ip>.isLinkLocalMulticast(); <cidr>.containsIP(<ip>); <cidr>.containsIP(<address>);"
        "<cidr>.containsCIDR(<address>); isQuantity(<amount>); <quantity>.isInteger(); (<quantity> == <quantity>);"
        "<quantity>.isLessThan(<quantity>); isSemver(<version>); isSemver(<version>, true); (<semver> == <semver>);"
        "(type(<any>) == type(<any>)); format.named(<format>).hasValue()",
    ),
    "string": (
        r"""''; 'a'; 'l'; ' a,b '; "12"; '1.5'; 'true'; '\u00e9\x41\101'; r'\d'; self.s; self.record.b""",
        "(<string> + <string>); string(<any>); <string>.lowerAscii(); <string>.upperAscii(); <string>.trim();"
        "<string>.charAt(<int>); <string>.substring(<int>); <string>.substring(<int>, <int>);"
        "<string>.replace(<string>, <string>); <string>.replace(<string>, 'z', <int>); <texts>.join();"
        "<texts>.join(<string>); <string>.find(<pattern>); strings.quote(<string>); <template>.format([<any>]);"
        "<template>.format([<any>, <any>]); <template>.format([dyn(<any>)]); '%.2f %e'.format([<double>, <double>]);"
        "<url>.getHost(); <url>.getHostname(); <url>.getPort(); <url>.getScheme(); <url>.getEscapedPath();"
        "string(<cidr>.masked()); string(<ip>); <texts>[<int>]",
    ),
    "bytes": (r"b''; b'a\xff'; b'é'; self.bytes", "bytes(<string>); (<bytes> + <bytes>)"),
    "duration": (
        "duration('1h30m'); duration('-1.5s'); duration('1d'); duration('0'); duration('2562047h'); self.day",
        "(<duration> + <duration>); (<timestamp> - <timestamp>); duration(<string>); [<duration>, <duration>].sum();"
        "google.protobuf.Duration{nanos: <int>}",
    ),
    "timestamp": (
        "timestamp('2024-01-31T12:00:00Z'); timestamp('9999-12-31T23:59:59.999999999Z'); timestamp('2024-01-31');"
        "timestamp('2024-01-31T12:00:00-08:00'); self.date; self.time",
        "(<timestamp> + <duration>); (<timestamp> - <duration>); timestamp(<int>); timestamp(<string>)",
    ),
    "ints": (
        "[]; [1, 2]; [2, 2, 0,]; self.ints; self.set; self.grid[0]",
        "[<int>, <int>]; [<int>, <any>]; [?<optional>, <int>]; (<ints> + <ints>); <ints>.map(x, x * <int>);"
        "<ints>.filter(x, x > <int>); <ints>.map(x, x > 1, -x); <ints>.transformList(i, v, i + v);"
        "optional.unwrap([<optional>, <optional>]); <ints>.reverse(); self.grid.map(x, x[0] + <any>)",
    ),
    "texts": (
        "['a', 'b']; self.texts",
        "<string>.split(<string>); <string>.split(<string>, <int>); <string>.findAll(<pattern>);"
        "<string>.findAll(<pattern>, <int>); <url>.getQuery()['k']; <map>.map(k, k);"
        "format.named(<format>).value().validate(<string>).orValue([]);"
        "format.named(<format>).value().validate(<address>).orValue([])",
    ),
    "map": (
        "{}; {'a': 1}; self.map",
        "{<string>: <int>}; {'a': <int>, 'a': <any>}; {?'a': <optional>}; <map>.transformMap(k, v, v + <int>);"
        "<texts>.transformMapEntry(i, v, {v: i})",
    ),
    "optional": (
        "optional.none(); self.?i; self.?record.a; self.map.?z",
        "optional.of(<int>); optional.ofNonZeroValue(<int>); <ints>[?<int>]; <map>[?<string>]; <ints>.first();"
        "<ints>.last(); <optional>.or(<optional>); <optional>.optMap(x, x + <int>);"
        "<optional>.optFlatMap(x, <optional>)",
    ),
    "quantity": ("quantity(<amount>)", "<quantity>.add(<quantity>); <quantity>.sub(<int>)"),
    "semver": ("semver(<version>); semver(<version>, true)", ""),
    "url": ("url(<address>)", ""),
    "ip": ("ip('192.0.2.1'); ip('ff02::1'); ip(<address>)", "<cidr>.ip()"),
    "cidr": ("cidr('192.0.2.9/24'); cidr('2001:db8::/32'); cidr(<address>)", "<cidr>.masked()"),
    "other": ("null; self.port; self.record; self.nope; nope; int; self.grid", "dyn(<any>); type(<any>)"),
}
_WORDS = {
    "amount": "1 1.5Gi 1Gi 500m 1000m 1.0 1e3 2k 1.5k -3 9Ei 8Ti 1E 10E 0.0 1ki x 9223372036854775807",
    "version": "1.2.3 v1.2 01.2.3 1.2.3-rc.1 1.2.3+b 1 1.2.3-01 1.2-rc",
    "pattern": r"^a l+ [a-z]* ( \\d+ (?i)h \\pL a{2000} (?=a)",
    "template": "%s %d %x %o %b %f %.1f %e %s%s %d%% % %z none",
    "zone": "UTC Europe/Paris -02:30 +14:00 Mars",
    "format": "dns1123Label dns1035LabelPrefix qualifiedName labelValue uri uuid byte date datetime nope",
    "address": "192.0.2.1 192.0.2.01 127.0.0.1 ::1 2001:DB8::1 ::ffff:192.0.2.1 fe80::1%e 192.0.2.0/25 ::/0 1.2.3.4/33"
    " https://u:p@example.com:80/a%20b/é?k=1&k=2#f /path example.com https://[::1]:8/ mailto:a@b http://a:b/ //h/p",
}


def _choices(text):
    return [each.strip() for each in text.split(";") if each.strip()]


def expression(random, kind, depth):
    if kind == "any" or random.random() < 0.02:
        kind = random.choice(list(_FORMS))
    if kind in _WORDS:
        return f"'{random.choice(_WORDS[kind].split())}'"
    simple, compound = map(_choices, _FORMS[kind])
    form = random.choice(compound if depth > 0 and compound else simple)
    return re.sub(r"<(\w+)>", lambda hole: expression(random, hole[1], depth - random.randint(1, 2)), form)


def case_of(text, evaluates=True):
    used = {name: _FIELDS[name] for name in ("i", *re.findall(r"self\.\??(\w+)", text)) if name in _FIELDS}
    spec = {
        "type": "object",
        "properties": {name: schema for name, (schema, _) in used.items()},
        "default": {name: value for name, (_, value) in used.items()},
        "x-kubernetes-validations": [
            {"rule": f"[{text}].size() == 0", "messageExpression": f"'is %s.'.format([dyn({text})])"}
        ],
    }
    if not evaluates:
        del spec["default"]
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    names = {"plural": "rules", "kind": "Rule"}
    definition = {"group": "cel.example.com", "scope": "Cluster", "names": names, "versions": [version]}
    body = {"metadata": {"name": "rules.cel.example.com"}, "spec": definition}
    return Case((Step("POST", _PATH, body),))


@asynccontextmanager
async def generating(random, only):
    def cases():
        while True:
            kind = random.choice([*_FORMS, *["bool", "int", "string"] * 5])
            text = expression(random, kind, random.choice((1, 1, 2, 3)))
            if random.random() < 0.05:  # A slip of the hand.
                at = random.randrange(len(text))
                text = text[:at] + random.choice(("", *"-!?.,(]'u0 ")) + text[at + random.randint(0, 1) :]
            if re.search(only, text):
                # A default's rules may use the next release's functions, though the definition is then refused.
                yield case_of(text, evaluates=random.random() < 0.8 and "reverse" not in text)

    yield cases()
