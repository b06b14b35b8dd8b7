"""The Common Expression Language, as Kubernetes has it.

    rule = compile_expression("self.replicas <= 5", {"self": Typed(schema)}, result=["bool"])
    rule.evaluate({"self": {"replicas": 3}})

cel-expr-python parses an expression and checks its types. The checked tree is run here, on the JSON values as they
are: the library's own evaluator can be bounded neither in time nor in memory, and has no room for types such as IP.
"""

from minikube_py.api.cel.budget import Budget, briefly
from minikube_py.api.cel.errors import CelError, CompileError, EvaluationError, Interrupted, OverBudget
from minikube_py.api.cel.expression import Expression, compile_expression
from minikube_py.api.cel.schemas import Typed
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
    "Typed",
    "briefly",
    "compile_expression",
]
