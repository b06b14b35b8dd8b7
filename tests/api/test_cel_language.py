"""CEL's checker and libraries, against what Kubernetes 1.34 answered."""

import pytest

from minikube_py.api import cel
from minikube_py.api.encoding.schema import Schema

INT = {"type": "integer"}
FIELDS = {
    "i": INT,
    "a__b": INT,
    "day": {"type": "string", "format": "duration"},
    "grid": {"type": "array", "items": {"type": "array", "items": INT}},
    "free": {"x-kubernetes-preserve-unknown-fields": True},
}
VARIABLES = {"self": cel.Typed(Schema({"type": "object", "properties": FIELDS}))}


def value_of(text, **options):
    return cel.compile_expression(text, VARIABLES, **options).evaluate({"self": {"i": 1, "day": "1d", "grid": [[1]]}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("self.i in [1, 2.5]", "1:15: expected type 'int' but found 'double'"),
        ("{'a': 1, 'b': 'c'}", "expected type 'int' but found 'string'"),
        ("'%d %d'.format([self.i])", "index 1 out of range"),
        ("'%d'.format([1, 2])", "too many arguments supplied to string.format (expected 1, got 2)"),
        ("'%d'.format(['a'])", "decimal clause can only be used on integers, was given string"),
        ("duration('1d')", "invalid duration argument"),
        ("timestamp('2024-01-31')", "invalid timestamp argument"),
        ("'a'.matches('(')", "invalid matches argument"),
        ("self.grid[0][0] + 'a'", "found no matching overload for '_+_' applied to '(int, string)'"),
        ("has(self.free)", "undefined field 'free'"),
        ("self.a__b", "undefined field 'a__b'"),
        ("[1].existsOne(x, true)", "undeclared reference to 'existsOne' (in container '')"),
        ("[1].reverse()", "undeclared reference to 'reverse'"),
        ("has(self)", "invalid argument to has() macro"),
        ("uint(-0.5)", "unsigned integer overflow"),
        ("9223372036854775808", "invalid int literal"),
        ("1" + " + 1" * 260, "max recursion depth exceeded"),
    ],
    ids=lambda value: value[:30],
)
def test_what_does_not_compile(text, message):
    with pytest.raises(cel.CompileError) as refusal:
        value_of(text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("self.day >= duration('1h')", True),
        ("'%s %s'.format([1, ['a', b'b', 2.5]])", '1 ["a", b"b", 2.500000]'),
        ("'%.2f'.format([1234567.125])", "1,234,567.12"),
        ("string(timestamp('2024-01-31T12:00:00-08:00') + self.day)", "2024-02-01T12:00:00-08:00"),
        ("timestamp('9999-12-31T23:59:59Z').getHours('Europe/Paris')", 0),
        ("['1Gi', '1.5k', '1.5Gi', '1000m'].map(q, quantity(q).isInteger())", [True, True, False, False]),
        ("'l'.indexOf('a', 2)", -1),
        ("has(dyn(1).a)", False),
        ("dyn(9223372036854775807) < 9223372036854775808.0", False),
        ("-9223372036854775808 + --1", -(2**63) + 1),
        (r"b'\xffé' + bytes(r'\d')", b"\xff\xc3\xa9\\d"),
        ("(" * 200 + "1" + ")" * 200 + " + 1" * 200, 201),
        (" || ".join(["self.i == 0"] * 2000), False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_values(text, value):
    assert value_of(text) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quantity('1.5Gi').asInteger()", "cannot convert value to integer"),
        ("0.0 / 0.0 < 1.0", "NaN values cannot be ordered"),
        ("url('example.com')", "invalid URI for request"),
        ("semver('1')", "No Major.Minor.Patch elements found"),
    ],
)
def test_what_fails(text, message):
    with pytest.raises(cel.EvaluationError, match=message):
        value_of(text)


def test_a_stored_expression_works_even_if_it_would_be_refused_today():
    assert value_of("self.i in [1, 2.5] && !has(self.free)", checks="syntax") is True


def test_macros_that_double_the_tree_are_refused():
    with pytest.raises(cel.CompileError, match="at most"):
        value_of("self.?i" + ".optMap(x, x)" * 40)
