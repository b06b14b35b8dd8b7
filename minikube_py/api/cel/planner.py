"""Turns a checked tree into closures that evaluate it, and adds up the costs that are known beforehand."""

from collections.abc import Callable, Iterable
from functools import partial

from minikube_py.api.cel import evaluators, prices
from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.checker import TYPE_CONSTANTS
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.evaluators import Branch, Evaluator
from minikube_py.api.cel.library import DECLARED, regex
from minikube_py.api.cel.schemas import as_dynamic
from minikube_py.api.cel.tree import (
    ACCUMULATOR,
    Call,
    Constant,
    List,
    Loop,
    Map,
    Name,
    Node,
    Select,
    descendants,
    qualified_name,
)
from minikube_py.api.cel.values import TypeValue, no_such_overload, qualifier, valid

_CONVERSIONS = {"bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "uint"}
# These evaluate their first operand, and then choose among the others.
_SHORT_CIRCUITS: dict[str, Callable[..., Evaluator]] = {
    "_&&_": partial(evaluators.logical, False),
    "_||_": partial(evaluators.logical, True),
    "_?_:_": evaluators.conditional,
    "or": partial(evaluators.fallback, False),
    "orValue": partial(evaluators.fallback, True),
}


class Planner:
    def __init__(self, variables: Iterable[str]) -> None:
        self._variables = set(variables)
        self._locals: list[str] = []
        self.used: set[str] = set()
        self.failures: list[str] = []  # Of the constant parts.
        self.steps = 0  # Of running each node once, without loop bodies.
        self.cost = 0  # The fixed prices of the nodes that always run.

    def plan(self, node: Node) -> Evaluator:
        self.steps += 1
        self.cost += prices.fixed_price(node)
        step: Evaluator = getattr(self, f"_{type(node).__name__.lower()}")(node)
        return step

    def _branch(self, node: Node, discount: int = 0) -> Branch:
        outside, self.cost = self.cost, 0
        run = self.plan(node)
        cost, self.cost = self.cost - discount, outside
        return Branch(run, cost)

    def _constant(self, node: Constant) -> Evaluator:
        return evaluators.constant(node.value)

    def _name(self, node: Name) -> Evaluator:
        name = node.text
        if name not in self._locals:
            if name not in self._variables and name in TYPE_CONSTANTS:
                return evaluators.constant(TypeValue(TYPE_CONSTANTS[name].parameters[0].runtime_name))
            self.used.add(name)
        return evaluators.variable(name, self._is_declared(name))

    def _is_declared(self, name: str) -> bool:
        return name in self._locals or name in self._variables

    def _select(self, node: Select) -> Evaluator:
        return self._field(node.operand, node.field, "has" if node.tests_presence else "get")

    def _field(self, operand: Node, identifier: str, how: str) -> Evaluator:
        held_in = operand.text if isinstance(operand, Name) and self._is_declared(operand.text) else ""
        return evaluators.field(self.plan(operand), held_in, identifier, how, operand.type.field_type is not None)

    def _list(self, node: List) -> Evaluator:
        run = evaluators.new_list(list(map(self.plan, node.items)), node.optional_indices)
        # An empty list is made anew each time, since a macro gathers its results in one.
        is_fixed = node.items and not node.optional_indices and all(type(each) is Constant for each in node.items)
        return evaluators.constant(run({}, Budget())) if is_fixed else run

    def _map(self, node: Map) -> Evaluator:
        if any(each.key.type.name == "bytes" for each in node.entries) and _is_constant(node):
            self.failures.append("unsupported key type: bytes")
        entries = [(self.plan(each.key), self.plan(each.value), each.is_optional) for each in node.entries]
        return evaluators.new_map(entries)

    def _loop(self, node: Loop) -> Evaluator:
        source, start = self.plan(node.range), self.plan(node.start)
        self._locals += [node.accumulator, node.variable, node.second_variable]
        outside = self.steps
        condition, step = self._branch(node.condition), self._branch(node.step)
        steps, self.steps = self.steps - outside, outside
        del self._locals[-2:]
        result = self.plan(node.result)
        del self._locals[-1]
        return evaluators.loop(node, source, start, condition, step, result, steps)

    def _call(self, node: Call) -> Evaluator:
        if not node.overloads and _has_wrong_count(node):
            return evaluators.failure(no_such_overload(node.function))
        match node.function, node.operands:
            case "_?._", [operand, Constant(value=field)]:
                return self._field(operand, field, "optional")
            case "_+_", [Name(text=text) as gathered, List() as more] if text == ACCUMULATOR:
                return evaluators.append(self.plan(gathered), self.plan(more))
            case "!_", [operand]:
                return evaluators.negation(self.plan(operand))
            case "@not_strictly_false", [operand]:
                return evaluators.not_strictly_false(self.plan(operand))
            case "_==_" | "_!=_" as name, [left, right]:
                price, has_schema = prices.variable_price(node), _is_container_with_schema(left)
                return evaluators.equality(self.plan(left), self.plan(right), price, name == "_!=_", has_schema)
            case name, [first, *rest] if name in _SHORT_CIRCUITS:
                # Kubernetes does not charge for the variable in a branch such as `a.b` of a conditional.
                branches = (self._branch(each, name == "_?_:_" and bool(qualified_name(each))) for each in rest)
                return _SHORT_CIRCUITS[name](self.plan(first), *branches)
        return self._function(node)

    def _function(self, node: Call) -> Evaluator:
        name, operands = node.function, list(map(self.plan, node.operands))
        if name == "dyn" and node.overloads and (kind := node.operands[0].type).field_type and (schema := kind.schema):
            return lambda scope, budget: as_dynamic(operands[0](scope, budget), schema)
        if name == "@in" and isinstance(items := node.operands[1], List) and not items.items:
            return evaluators.constant(False)  # Kubernetes does not evaluate what is looked for.
        if name in ("@in", "_[_]", "_[?_]"):
            at = int(name != "@in")  # Of the key.
            if node.operands[at].type.name == "dyn" and _is_map_with_schema(node.operands[1 - at]):
                operands[at] = evaluators.only_a_string(operands[at])
            if at and node.operands[0].type.name == "optional_type":  # With no value, the key is not looked at.
                operands[1] = evaluators.failing_late(operands[1])
        is_method = bool(node.target) if len(node.overloads) == 1 else None
        run = evaluators.call(name, operands, prices.variable_price(node), is_method)
        try:
            match node.operands:
                case [_, pattern, *_] if name in ("matches", "find", "findAll") and _is_constant(pattern):
                    if isinstance(text := operands[1]({}, Budget()), str):
                        regex.compiled(text)
                case [_, key] if name in ("_[_]", "_[?_]") and _is_constant(key):
                    qualifier(valid(operands[1]({}, Budget())))
                case [operand] if name in _CONVERSIONS and _is_constant(operand):
                    return evaluators.constant(run({}, Budget()))
        except EvaluationError as error:
            self.failures.append(str(error))
        return run


def _has_wrong_count(node: Call) -> bool:
    """Whether no overload takes that many operands, which only an unchecked expression can get wrong."""
    counts = {len(each.parameters) for each in DECLARED.get(node.function, ())}
    return bool(counts) and len(node.operands) not in counts


def _is_constant(node: Node) -> bool:
    """Whether it is a literal, or a conversion of one, which Kubernetes evaluates when it compiles."""
    return all(
        isinstance(each, Constant | List | Map)
        or (isinstance(each, Call) and each.function in _CONVERSIONS)
        or (isinstance(each, Name) and each.text in TYPE_CONSTANTS and each.type.name == "type")
        for each in descendants(node)
    )


def _is_container_with_schema(node: Node) -> bool:
    if isinstance(node, Call) and node.function == "dyn":
        return any(map(_is_container_with_schema, node.arguments))
    return bool(node.type.schema) and (node.type.name in ("list", "map") or node.type.field_type is not None)


def _is_map_with_schema(node: Node) -> bool:
    return node.type.name == "map" and bool(node.type.schema)
