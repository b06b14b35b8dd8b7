"""Random rules that pass the type check, over a schema with random limits, to compare estimates of their cost."""

import re

from minikube_py.apiserver.kinds.apiextensions.schema.tree import INT_OR_STRING, RULES

# The ways to make a value of each type. The first two need no other value. `X` is the innermost loop's variable.
_FORMS = {
    "B": [
        *("has(self.s)", "self.n > 0", "<S> == <S>", "<S> != <S>", "<S> < <S>", "<I> == <I>", "<L> == <L>", "!(<B>)"),
        *("(<B> && <B>)", "(<B> || <B>)", "<S> in <L>", "<S> in self.m", "<S>.matches('^[a-z]+$')", "self == oldSelf"),
        *("<S>.contains(<S>)", "<S>.startsWith(<S>)", "matches(<S>, 'a')", "<L>.isSorted()", "isIP(<S>)", "isURL(<S>)"),
        *("<L>.all(x, [B])", "<L>.exists(x, [B])", "<L>.exists_one(x, [B])", "self.m.all(x, [B])", "self.d == <S>"),
        *("self.m.all(k, x, [B])", "<L>.all(i, x, [B])", "sets.contains(<L>, <L>)", "self.o.all(y, y.a == <S>)"),
        *(
            "type(self.d) == string",
            "self.t == self.t",
            "ip(<S>) == ip(<S>)",
            "url(<S>) == url(<S>)",
            "self.?s.hasValue()",
        ),
        *("cidr(<S>).containsIP(<S>)", "quantity(<S>) == quantity(<S>)", "format.uuid().validate(<S>).hasValue()"),
        *("bytes(<S>) == self.b", "self.d < <I>", "self.o.exists(y, self.o.exists(z, y == z))"),
    ],
    "S": [
        *("self.s", "'abc'", "X", "X", "self.e", "(<S> + <S>)", "<S>.lowerAscii()", "<S>.replace('a', 'bc')"),
        *("<S>.replace(<S>, <S>)", "<L>.join(', ')", "<L>[0]", "self.m[<S>]", "self.m.a", "(<B> ? <S> : <S>)"),
        *(
            "string(<I>)",
            "'%s'.format([<S>])",
            "<S>.find('a+')",
            "self.?s.orValue('a')",
            "self.o[0].a",
            "string(self.b)",
        ),
        *("<S>.substring(1)", "strings.quote(<S>)", "<S>.charAt(0)", "{'a': <S>}['a']", "url(<S>).getHost()"),
    ],
    "I": ["self.n", "1", "size(<S>)", "<L>.size()", "<S>.indexOf('a')", "<L>.indexOf(<S>)", "(<I> + <I>)", "int(<S>)"],
    "L": [
        *("self.l", "['a', 'bc']", "self.l", "<S>.split(',')", "<S>.split(',', 3)", "(<L> + <L>)", "[<S>]"),
        *("<L>.map(x, [S])", "<L>.filter(x, [B])", "self.o.map(y, y.a)", "<S>.findAll('a')", "self.m.map(x, x)"),
    ],
}


def _expression(random, kind, depth, variable="self.s"):
    def part(found):
        return _expression(random, found[1] or found[2], depth - 1, "x" if found[2] else variable)

    form = random.choice(_FORMS[kind] if depth else _FORMS[kind][:2] + ["X"] * (kind == "S"))
    return re.sub(r"<([BSIL])>|\[([BS])\]", part, form.replace("X", variable))


def costly_schema(random):
    """One rule in lists of several lengths, since a refusal shows only a factor between 1 and 100."""

    def limited(schema, keyword):
        return schema | ({keyword: random.choice([3, 20, 100])} if random.random() < 0.85 else {})

    def text():
        return limited({"type": "string"}, "maxLength")

    entry = {"type": "object", "properties": {"a": text()}, "required": random.choice([[], ["a"]])}
    properties = {
        "s": text(),
        "n": {"type": "integer"},
        "e": {"type": "string", "enum": ["a", "a" * 30]},
        "t": {"type": "string", "format": "date-time"},
        "b": text() | {"format": "byte"},
        "d": limited({INT_OR_STRING: True}, "maxLength"),
        "l": limited({"type": "array", "items": text()}, "maxItems"),
        "o": limited({"type": "array", "items": entry}, "maxItems"),
        "m": limited({"type": "object", "additionalProperties": text()}, "maxProperties"),
    }
    rule = {"rule": _expression(random, "B", random.choice([1, 2, 2, 3]))}
    if random.random() < 0.1:
        rule["messageExpression"] = _expression(random, "S", 2)
    ruled = {"type": "object", "properties": properties, RULES: [rule]}
    lists = {
        f"a{power}": {"type": "object", "additionalProperties": ruled}
        | ({"maxProperties": 11 * 100**power} if power else {})
        for power in random.sample(range(4), 2)
    }
    return {"type": "object", "properties": lists}
