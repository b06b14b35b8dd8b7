"""The Common Expression Language, as Kubernetes has it.

    rule = compile_expression("self.replicas <= 5", {"self": Typed(schema)}, result=["bool"])
    rule.evaluate({"self": {"replicas": 3}})

An expression goes through `parser` (with `macros`), `checker` and `literals`. Then `planner` turns its tree into
closures, which run on JSON values as they are.
"""

from minikube_py.api.cel.budget import Budget, briefly
from minikube_py.api.cel.errors import CelError, CompileError, EvaluationError, Interrupted, OverBudget, PlanError
from minikube_py.api.cel.expression import Expression, Variables, check_expression, compile_expression
from minikube_py.api.cel.schemas import Typed
from minikube_py.api.cel.types import Type
from minikube_py.api.cel.values import AccessCheck, Decision

__all__ = [
    "AccessCheck",
    "Budget",
    "CelError",
    "CompileError",
    "Decision",
    "EvaluationError",
    "Expression",
    "Interrupted",
    "OverBudget",
    "PlanError",
    "Type",
    "Typed",
    "Variables",
    "briefly",
    "check_expression",
    "compile_expression",
]
