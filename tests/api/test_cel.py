"""CEL, against the verdicts that Kubernetes gave, and at its bounds."""

import subprocess
import sys
from contextlib import suppress
from copy import deepcopy
from itertools import chain, product
from pathlib import Path

import pytest
import yaml

from minikube_py.api import cel
from minikube_py.api.cel.functions import IMPLEMENTED
from minikube_py.api.cel.library import DECLARED
from minikube_py.api.cel.values import NOTHING, Duration, Timestamp, UInt
from minikube_py.api.encoding.schema import Schema, schema_named

ANSWERS = yaml.load(Path(__file__).with_name("cel_answers.yaml").read_bytes(), yaml.CSafeLoader)
SELF = cel.Typed(Schema(ANSWERS["schema"]))


def run(text, /, **values):
    return cel.compile_expression(text, dict.fromkeys(values, "dyn")).evaluate(values)


def verdict_on(rule):
    try:
        compiled = cel.compile_expression(rule, {"self": SELF}, ["bool"])
        return "holds" if compiled.evaluate({"self": ANSWERS["self"]}) else "is false"
    except cel.CompileError:
        return "does not compile"
    except cel.EvaluationError:
        return "fails"


@pytest.mark.parametrize(("rule", "verdict"), [(rule, v) for v, rules in ANSWERS["verdicts"].items() for rule in rules])
def test_the_verdict_is_that_of_kubernetes(rule, verdict):
    assert verdict_on(rule) == verdict


def test_errors_say_what_is_wrong():
    with pytest.raises(cel.CompileError, match=r"<input>:1:5: undefined field 'nope'\n \| self.nope"):
        cel.compile_expression("self.nope", {"self": SELF})
    with pytest.raises(cel.CompileError, match="must evaluate to bool but got int"):
        cel.compile_expression("self.count", {"self": SELF}, ["bool"])
    with pytest.raises(cel.EvaluationError, match="no such key: b"):
        run("a.b", a={})
    with pytest.raises(cel.EvaluationError, match="no such key: b"):
        run("a.b || a.c", a={})
    with pytest.raises(cel.EvaluationError, match=r"no such overload: _>_"):
        run("a > 1", a=None)


def test_a_dynamic_result_is_checked_when_it_is_known():
    rule = cel.compile_expression("a.b", {"a": "dyn"}, ["bool", "dyn"])
    assert rule.evaluate({"a": {"b": True}}) is True
    with pytest.raises(cel.EvaluationError, match="must evaluate to bool but got int"):
        rule.evaluate({"a": {"b": 1}})


def test_an_expression_knows_which_variables_it_uses():
    variables = {"self": SELF, "oldSelf": SELF}
    assert list(cel.compile_expression("self.name != 'oldSelf'", variables).variables) == ["self"]
    assert list(cel.compile_expression("self == oldSelf", variables).variables) == ["self", "oldSelf"]


def test_an_optional_variable_may_be_absent():
    variables = {"oldSelf": cel.Typed(SELF.schema, is_optional=True)}
    rule = cel.compile_expression("oldSelf.hasValue() ? oldSelf.value().count : oldSelf.?count.orValue(0)", variables)
    assert [rule.evaluate({"oldSelf": old}) for old in (None, {"count": 2})] == [0, 2]


def test_a_resource_shows_its_identity_and_no_other_metadata():
    variables = {"self": cel.Typed(Schema({"type": "object"}), is_resource=True)}
    rule = cel.compile_expression("self.kind + self.metadata.name", variables)
    assert rule.evaluate({"self": {"kind": "Cat", "metadata": {"name": "tom"}}}) == "Cattom"
    with pytest.raises(cel.CompileError, match="undefined field 'labels'"):
        cel.compile_expression("self.metadata.labels", variables)


def test_a_recursive_schema_is_usable():
    schema = schema_named("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps")
    rule = cel.compile_expression("a.not.not.type", {"a": cel.Typed(schema)})
    assert rule.evaluate({"a": {"not": {"not": {"type": "string"}}}}) == "string"


def test_the_authorizer_gets_the_whole_question():
    asked = []

    def decide(question):
        asked.append((question.service_account, question.verb, question.group, question.resource, question.name))
        return cel.Decision(allowed=question.verb == "get")

    kinds = {"authorizer": "Authorizer", "authorizer.requestResource": "ResourceCheck"}
    rule = cel.compile_expression(
        "authorizer.serviceAccount('shop', 'bot').group('apps').resource('deployments').check('get').allowed()"
        " && authorizer.requestResource.name('web').check('delete').allowed()",
        {name: f"kubernetes.authorization.{kind}" for name, kind in kinds.items()},
    )
    pods = cel.AccessCheck(decide, resource="pods")
    assert rule.evaluate({"authorizer": cel.AccessCheck(decide), "authorizer.requestResource": pods}) is False
    assert asked == [(("shop", "bot"), "get", "apps", "deployments", ""), (None, "delete", "", "pods", "web")]


DOUBLED = "[[1]]" + ".map(a, dyn([a, a]))" * 14
HUGE = f"{DOUBLED}.map(b, [b]{'.map(a, dyn([a, a]))' * 14})"


@pytest.mark.parametrize(
    "text",
    [
        "many.all(a, many.all(b, many.all(c, true))) || true",
        "many.exists(a, many.exists(b, many.exists(c, 1 / 0 == 1)))",
        "[long]" + ".map(a, a + a)" * 20,
        "[many]" + ".map(a, a + a)" * 20,
        "long.replace('', long)",
        "many.map(a, 'a').join(long)",
        "many.map(a, long.split(''))",
        "many.map(a, long)",
        "long.matches('(a|b){900}(a|b){900}c')",
        "long.findAll('a(.*b)?')",
        "many.exists(a, 'a'.matches(string(a) + '('))",
        HUGE,
        f"{HUGE} == {HUGE}",
        f"'%s'.format([{HUGE}])",
        f"sets.contains({HUGE}, [])",
    ],
    ids=lambda text: text[:30],
)
def test_costly_work_is_cut_short(text):
    with pytest.raises(cel.OverBudget):
        run(text, many=list(range(1000)), long="a" * 100_000)


def test_a_pattern_that_would_backtrack_is_answered():
    assert run("text.matches('^(a+)+$')", text="a" * 5000 + "b") is False


def test_one_budget_bounds_several_evaluations():
    rule, budget = cel.compile_expression("many.isSorted()", {"many": "list<int>"}), cel.Budget(1000)
    assert rule.evaluate({"many": [1] * 300}, budget)
    with pytest.raises(cel.OverBudget):
        rule.evaluate({"many": [1] * 300}, budget)


def test_processor_time_is_bounded_too():
    rule = cel.compile_expression("many.all(a, true)", {"many": "dyn"})
    with pytest.raises(cel.OverBudget):
        rule.evaluate({"many": [1] * 5000}, cel.Budget(seconds=0))


@pytest.mark.parametrize(
    "text",
    ["'" + "a" * 100_000 + "'", "(" * 500 + "1" + ")" * 500, "[1]" + ".map(a, {a: a})" * 25, "'\ud800'", "\0", ""],
    ids=["long", "deep", "doubling type", "surrogate", "nul", "empty"],
)
def test_what_the_checker_cannot_take_is_refused(text):
    with pytest.raises(cel.CompileError):
        cel.compile_expression(text, {})


def test_the_libraries_load_only_when_first_used():
    program = "import sys, minikube_py.apiserver.kinds; sys.exit(bool({'lark', 're2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


ODD_VALUES = [None, True, 0, -1, 2**63 - 1, 1e308, float("nan"), "", "é%", "../a", "1", [], [[]], [1, "a"], {}]


def test_no_arguments_make_a_function_crash():
    values = [*ODD_VALUES, UInt(0), b"\xff", NOTHING, Duration(-(2**63)), Timestamp(-62135596800 * 10**9), [None]]
    values += [run(each) for each in ("url('/')", "ip('::')", "cidr('0.0.0.0/0')", "quantity('1e999')")]
    answered = 0
    for overload in chain.from_iterable(IMPLEMENTED.values()):
        fits = [
            [each for each in values if overload._replace(parameters=(kind,)).accepts([each])]
            for kind in overload.parameters
        ]
        for arguments in product(*fits):
            with suppress(cel.CelError):
                overload.call(cel.Budget(), deepcopy(arguments))
                answered += 1
    assert answered > 1000


def test_a_number_past_every_range_is_an_error():
    with pytest.raises(cel.EvaluationError, match="overflow"):
        run("double(a)", a=10**400)


def test_a_map_with_a_double_for_a_key_cannot_be_formatted():
    with pytest.raises(cel.EvaluationError, match="map key of type double"):
        run("'%s'.format([dyn({1.5: 1})])")


def test_an_unchecked_call_with_any_number_of_arguments_fails_in_words():
    def call(name, target, count):
        text = f"{target}{name}({', '.join('a' * count)})"
        cel.compile_expression(text, {"a": "dyn"}, checks="syntax").evaluate({"a": {}})

    for name in [*filter(str.isidentifier, DECLARED), "undeclared"]:
        for target, count in product(("", "a."), range(4)):
            with suppress(cel.CelError):
                call(name, target, count)
        with pytest.raises(cel.CelError):
            call(name, "a.", 5)
