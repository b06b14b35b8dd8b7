"""Compiling an expression, and evaluating it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from minikube_py.api.cel.budget import Budget, count_as_work
from minikube_py.api.cel.errors import CompileError, EvaluationError, Mistake, PlanError
from minikube_py.api.cel.schemas import Typed
from minikube_py.api.cel.types import Type, parse_type
from minikube_py.api.cel.values import exported, type_name

if TYPE_CHECKING:
    from minikube_py.api.cel.tree import Node

Variables = Mapping[str, str | Type | Typed]
Checks = Literal["all", "types", "syntax"]

_MOST_MISTAKES_SHOWN = 100
_STEPS_TO_COMPILE = 1_000
_STEPS_TO_COMPILE_A_CHARACTER = 10


@dataclass(frozen=True)
class Expression:
    text: str
    tree: "Node"
    variables: Variables  # The variables that the expression uses.
    _result: Sequence[str]
    _run: Callable[[Mapping[str, Any], Budget], Any]
    _steps: int
    _cost: int

    @property
    def type(self) -> str:
        """As the checker sees it, such as `bool`, `list(string)` or `dyn`."""
        return "null_type" if self.tree.type.name == "null_type" else str(self.tree.type)

    def evaluate(self, values: Mapping[str, Any], budget: Budget | None = None) -> Any:
        """Returns the value, or raises EvaluationError or OverBudget. Any Mapping can be an object, read lazily."""
        scope = {
            name: kind.value_of(values[name]) if isinstance(kind, Typed) else values[name]
            for name, kind in self.variables.items()
            if name in values
        }
        return self.run(scope, budget or Budget())

    def run(self, scope: Mapping[str, Any], budget: Budget) -> Any:
        """Like `evaluate`, for values that are CEL's already: one of a `Typed` has been through its `value_of`."""
        budget.begin(self._steps, self._cost)
        try:
            if type(value := self._run(scope, budget)) is not bool:
                value = exported(budget, value)
        except RecursionError:
            raise EvaluationError("a value is nested too deeply") from None
        except OverflowError:  # JSON's numbers have no limit.
            raise EvaluationError("numeric overflow") from None
        finally:
            budget.end()
        if self._result and type_name(value) not in self._result:
            raise EvaluationError(_wrong_result(self._result, type_name(value)))
        return value


def compile_expression(
    text: str,
    variables: Variables,
    result: Sequence[str] = (),
    *,
    allows_bind: bool = False,
    checks: Checks = "all",
) -> Expression:
    """Parses, checks and plans an expression, or raises CompileError.

    A variable's type is a `Typed`, or a name such as `dyn`, `int` or `list<string>`. `result` names the scalar
    types that the expression may have. With `dyn` among them, a type that is not known yet is checked at evaluation.
    `allows_bind` adds `cel.bind`, which Kubernetes has only in device selectors. `checks` can
    be lowered to "types", which allows `[1, 2.5]` and the like, or to "syntax", which leaves all else to evaluation.
    That is for a stored expression, which must keep working even if it would not be admitted today.
    """
    from minikube_py.api.cel.planner import Planner

    tree = check_expression(text, variables, allows_bind=allows_bind, checks=checks)
    if result and checks != "syntax" and tree.type.name not in result:
        raise CompileError(_wrong_result(result, "null_type" if tree.type.name == "null_type" else str(tree.type)))
    planner = Planner(variables)
    try:
        run = planner.plan(tree)
    except RecursionError:
        raise CompileError("the expression is nested too deeply") from None
    if planner.failures and checks == "all":
        raise PlanError(planner.failures[0])
    used = {name: kind for name, kind in variables.items() if name in planner.used}
    return Expression(text, tree, used, result, run, planner.steps, planner.cost)


def check_expression(text: str, variables: Variables, *, allows_bind: bool = False, checks: Checks = "all") -> "Node":
    """Parses and checks an expression. Returns its typed tree, or raises CompileError."""
    from minikube_py.api.cel.checker import Checker
    from minikube_py.api.cel.literals import literal_mistakes
    from minikube_py.api.cel.parser import parse

    count_as_work(_STEPS_TO_COMPILE + _STEPS_TO_COMPILE_A_CHARACTER * len(text))
    try:
        checker = Checker({name: _type_of(kind) for name, kind in variables.items()})
        tree = checker.check(parse(text, allows_bind))
        mistakes = checker.mistakes if checks != "syntax" else []
        if not (mistakes := mistakes or (list(literal_mistakes(tree)) if checks == "all" else [])):
            return tree
    except Mistake as mistake:
        mistakes = [mistake]
    except RecursionError:
        raise CompileError("the expression or its schema is nested too deeply") from None
    lines = [each.shown_in(text) for each in sorted(mistakes[:_MOST_MISTAKES_SHOWN], key=lambda each: each.offset)]
    if len(mistakes) > len(lines):
        lines.append(f"{len(mistakes) - len(lines)} more errors were truncated")
    raise CompileError("\n".join(lines))


def _type_of(kind: str | Type | Typed) -> Type:
    return parse_type(kind) if isinstance(kind, str) else kind.type if isinstance(kind, Typed) else kind


def _wrong_result(wanted: Sequence[str], got: str) -> str:
    names = [each for each in wanted if each != "dyn"]
    return f"must evaluate to {names[0] if len(names) == 1 else 'one of [' + ' '.join(names) + ']'} but got {got}"
