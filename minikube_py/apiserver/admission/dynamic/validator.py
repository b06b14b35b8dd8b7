"""Compiles a ValidatingAdmissionPolicy's expressions, and evaluates them against a write."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from minikube_py.api import cel
from minikube_py.api.cel.budget import OUT_OF_BUDGET
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicySpec, Validation
from minikube_py.apiserver.admission.dynamic.matching import MatchConditions, evaluate
from minikube_py.apiserver.admission.dynamic.request_values import RequestValues, Values, names_read_by
from minikube_py.apiserver.kinds.admissionregistration import expressions

_LONGEST_MESSAGE = 5 * 1024


class Violation(NamedTuple):
    message: str
    reason: str = "Invalid"
    always_denies: bool = False  # Whatever the binding's actions are.


class _Check(NamedTuple):
    source: Validation
    rule: cel.Expression
    message: cel.Expression | None


class Validator:
    def __init__(self, spec: ValidatingAdmissionPolicySpec) -> None:
        self._ignores_errors = spec.failure_policy == "Ignore"
        self._conditions = MatchConditions(spec.match_conditions, expressions.condition_variables(spec))
        self._variables: dict[str, cel.Expression] = {}
        types: dict[str, cel.Type] = {}
        for each in spec.variables:
            compiled = cel.compile_expression(
                each.expression, expressions.policy_variables(spec, types), checks="syntax"
            )
            self._variables[each.name], types[each.name] = compiled, compiled.tree.type
        known = expressions.policy_variables(spec, types)
        self._checks = [_compiled(each, known) for each in spec.validations]
        self._annotations = [
            cel.compile_expression(each.value_expression, known, checks="syntax") for each in spec.audit_annotations
        ]
        checked = (expression for each in self._checks for expression in (each.rule, each.message))
        self._reads = names_read_by([*self._variables.values(), *checked, *self._annotations])

    def violations(self, request: RequestValues, params: Any, budget: cel.Budget) -> Iterator[Violation]:
        try:
            if self._conditions.hold(request, params):
                values = request.of(self._reads, params)
                values["variables"] = _LazyVariables(self._variables, values, budget)
                for check in self._checks:
                    yield from self._run(check, values, budget)
                yield from self._annotation_failures(values)
        except cel.OverBudget:
            yield from self._failed(OUT_OF_BUDGET)
        except cel.CelError as error:
            yield from self._failed(str(error))

    def _run(self, check: _Check, values: Values, budget: cel.Budget) -> Iterator[Violation]:
        try:
            if not evaluate(check.rule, values, budget):
                yield Violation(_message(check, values, budget), check.source.reason or "Invalid")
        except cel.EvaluationError as error:
            yield from self._failed(str(error))

    def _annotation_failures(self, values: Values) -> Iterator[Violation]:
        """There is no audit log to take the values. They have a budget of their own, and no authorizer."""
        if not self._annotations:
            return
        values, budget = expressions.without_authorizer(values), cel.Budget()
        values["variables"] = _LazyVariables(self._variables, values, budget)
        for expression in self._annotations:
            try:
                evaluate(expression, values, budget)
            except cel.EvaluationError as error:
                yield from self._failed(str(error), always_denies=True)

    def _failed(self, why: str, always_denies: bool = False) -> Iterator[Violation]:
        if not self._ignores_errors:
            yield Violation(why, always_denies=always_denies)


def _compiled(validation: Validation, known: expressions.Variables) -> _Check:
    rule = cel.compile_expression(validation.expression, known, expressions.CONDITION, checks="syntax")
    if not (text := validation.message_expression):
        return _Check(validation, rule, None)
    return _Check(validation, rule, cel.compile_expression(text, known, expressions.MESSAGE, checks="syntax"))


def _message(check: _Check, values: Values, budget: cel.Budget) -> str:
    """The message of a failed validation. A messageExpression is ignored unless it yields one short line."""
    with suppress(cel.CelError):
        text: str = check.message.run(values, budget).strip() if check.message else ""
        if text and "\n" not in text and len(text) <= _LONGEST_MESSAGE:
            return text
    return check.source.message.strip() or f"failed expression: {check.source.expression.strip()}"


class _LazyVariables(Mapping[str, Any]):
    """A policy's `variables`, each evaluated on first use, so that an unused one cannot fail the policy."""

    def __init__(self, definitions: Mapping[str, cel.Expression], values: Values, budget: cel.Budget) -> None:
        self._definitions = definitions
        self._values = values
        self._budget = budget
        self._known: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            try:
                self._known[name] = self._definitions[name].run(self._values, self._budget)
            except cel.EvaluationError as error:
                raise cel.EvaluationError(f'composited variable "{name}" fails to evaluate: {error}') from None
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def __len__(self) -> int:
        return len(self._definitions)
