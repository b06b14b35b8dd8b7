"""Compiling an expression, and evaluating it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from minikube_py.api.cel.budget import Budget, count_as_work
from minikube_py.api.cel.errors import CompileError, EvaluationError
from minikube_py.api.cel.schemas import Typed
from minikube_py.api.cel.values import exported, type_name

_STEPS_TO_COMPILE = 4_000
_STEPS_TO_COMPILE_A_CHARACTER = 10


@dataclass(frozen=True)
class Expression:
    text: str
    type: str  # As the checker sees it, such as `bool`, `list<string>` or `dyn`.
    variables: Mapping[str, str | Typed]  # The variables that the expression uses.
    _result: Sequence[str]
    _run: Callable[[dict[str, Any], Budget], Any]
    _steps: int

    def evaluate(self, values: Mapping[str, Any], budget: Budget | None = None) -> Any:
        """Returns the value, or raises EvaluationError or OverBudget. Any Mapping can be an object, read lazily."""
        budget = budget or Budget()
        try:
            with budget:
                scope = {
                    name: kind.value_of(values[name]) if isinstance(kind, Typed) else values[name]
                    for name, kind in self.variables.items()
                    if name in values
                }
                budget.spend(self._steps)
                value = exported(budget, self._run(scope, budget))
        except RecursionError:
            raise EvaluationError("a value is nested too deeply") from None
        except OverflowError:  # JSON's numbers have no limit.
            raise EvaluationError("numeric overflow") from None
        if self._result and type_name(value) not in self._result:
            raise EvaluationError(_wrong_result(self._result, type_name(value)))
        return value


def compile_expression(
    text: str, variables: Mapping[str, str | Typed], result: Sequence[str] = (), *, allows_bind: bool = False
) -> Expression:
    """Parses, checks and plans an expression, or raises CompileError.

    A variable's type is a `Typed`, or a name such as `dyn`, `int` or `list<string>`. `result` names the scalar
    types that the expression may have. With `dyn` among them, a type that is not known yet is checked at evaluation.
    `allows_bind` adds `cel.bind`, which Kubernetes has only in device selectors.
    """
    from minikube_py.api.cel.checker import check
    from minikube_py.api.cel.planner import Planner

    count_as_work(_STEPS_TO_COMPILE + _STEPS_TO_COMPILE_A_CHARACTER * len(text))
    tree, kind = check(text, variables, allows_bind)
    if result and kind not in result:
        raise CompileError(_wrong_result(result, kind))
    planner = Planner(tree, variables)
    run = planner.plan(tree.root)
    used = {name: kind for name, kind in variables.items() if name in planner.used}
    return Expression(text, kind, used, result, run, planner.steps)


def _wrong_result(wanted: Sequence[str], got: str) -> str:
    names = [each for each in wanted if each != "dyn"]
    return f"must evaluate to {names[0] if len(names) == 1 else 'one of [' + ' '.join(names) + ']'} but got {got}"
