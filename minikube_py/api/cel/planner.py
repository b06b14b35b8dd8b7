"""Turns a checked tree into closures that evaluate it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from minikube_py.api.cel import prices
from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.checker import TYPE_CONSTANTS
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import Overload, resolve
from minikube_py.api.cel.library import regex
from minikube_py.api.cel.schemas import as_dynamic, property_name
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
from minikube_py.api.cel.values import (
    NOTHING,
    Optional,
    TypeValue,
    equal,
    map_key,
    no_such_key,
    no_such_overload,
    qualifier,
    type_name,
    valid,
)

Scope = dict[str, Any]
Evaluator = Callable[[Scope, Budget], Any]

_CONVERSIONS = {"bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "uint"}
_ABSENT = object()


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

    def _branch(self, node: Node, discount: int = 0) -> Evaluator:
        """Plans a node that may run any number of times, and so is charged when it runs."""
        outside, self.cost = self.cost, 0
        run = self.plan(node)
        cost, self.cost = self.cost - discount, outside

        def charged(scope: Scope, budget: Budget) -> Any:
            budget.charge(cost)
            return run(scope, budget)

        return charged if cost else run

    def _operands(self, node: Call) -> list[Evaluator]:
        if node.function not in prices.SHORT_CIRCUITS:
            return list(map(self.plan, node.operands))
        first, *rest = node.operands
        # Kubernetes does not charge for the variable in a branch such as `a.b` of a conditional.
        is_choice = node.function == "_?_:_"
        return [self.plan(first), *(self._branch(each, is_choice and bool(qualified_name(each))) for each in rest)]

    def _constant(self, node: Constant) -> Evaluator:
        value = node.value
        return lambda scope, budget: value

    def _name(self, node: Name) -> Evaluator:
        name = node.text
        if name not in self._locals:
            if name not in self._variables and name in TYPE_CONSTANTS:
                return lambda scope, budget: TypeValue(TYPE_CONSTANTS[name].parameters[0].runtime_name)
            self.used.add(name)

        def read(scope: Scope, budget: Budget) -> Any:
            if (value := scope.get(name, _ABSENT)) is _ABSENT:
                raise EvaluationError(f"no such attribute(s): {name}")
            return valid(value) if type(value) is EvaluationError else value

        return read

    def _select(self, node: Select) -> Evaluator:
        return self._field(node.operand, node.field, "has" if node.tests_presence else "get")

    def _field(self, operand_node: Node, identifier: str, how: str) -> Evaluator:
        operand, is_object = self.plan(operand_node), operand_node.type.field_type is not None
        name, unescaped = identifier, property_name(identifier)
        if is_object:
            name = unescaped

        def select(scope: Scope, budget: Budget) -> Any:
            owner, wraps = operand(scope, budget), how == "optional"
            if type(owner) is dict:
                value = owner.get(name, _ABSENT)
            elif type(owner) is Optional:
                value, wraps = _lookup(owner.value, unescaped) if owner.has_value else _ABSENT, True
            else:
                value = _lookup(owner, name)
            if type(value) is EvaluationError:
                valid(value)
            is_absent = value is _ABSENT or (value is None and is_object and type(owner) in (dict, Optional))
            if how == "has":
                return not is_absent
            if wraps:
                return NOTHING if is_absent else Optional(value)
            if is_absent:
                raise no_such_key(identifier)
            return value

        return select

    def _list(self, node: List) -> Evaluator:
        items, optional = list(map(self.plan, node.items)), node.optional_indices
        if not optional:
            return lambda scope, budget: [each(scope, budget) for each in items]
        return lambda scope, budget: [
            value for index, each in enumerate(items) for value in _present(each(scope, budget), index in optional)
        ]

    def _map(self, node: Map) -> Evaluator:
        if any(each.key.type.name == "bytes" for each in node.entries) and _is_constant(node):
            self.failures.append("unsupported key type: bytes")
        entries = [(self.plan(each.key), self.plan(each.value), each.is_optional) for each in node.entries]
        return lambda scope, budget: {
            name: each
            for key, value, is_optional in entries
            for name in [map_key(key(scope, budget))]  # Before the value, so that its error comes first.
            for each in _present(value(scope, budget), is_optional)
        }

    def _loop(self, node: Loop) -> Evaluator:
        """Plans a comprehension, to which macros expand. An error is kept as the result: a later item may absorb it."""
        source, start = self.plan(node.range), self.plan(node.start)
        first, second, accumulator = node.variable, node.second_variable, node.accumulator
        self._locals += [accumulator, first, second]
        outside = self.steps
        goes_on, advance = self._branch(node.condition), self._branch(node.step)
        cost, self.steps = self.steps - outside, outside
        del self._locals[-2:]
        result = self.plan(node.result)
        del self._locals[-1]

        def loop(scope: Scope, budget: Budget) -> Any:
            items, inner = source(scope, budget), scope | {accumulator: start(scope, budget)}
            if not isinstance(items, list | tuple | Mapping):
                kind = f"types.{type_name(items).removesuffix('_type').title()}"
                why = "unsupported comprehension range type: {}" if second else "got '{}', expected iterable type"
                raise EvaluationError(why.format(kind))
            pairs = items.items() if isinstance(items, Mapping) else enumerate(items)
            binds_key = bool(second) or isinstance(items, Mapping)
            for key, value in pairs:
                budget.spend(cost)
                inner[first], inner[second] = key if binds_key else value, value
                if not goes_on(inner, budget):
                    break
                try:
                    inner[accumulator] = advance(inner, budget)
                except EvaluationError as error:
                    inner[accumulator] = error
            return result(inner, budget)

        return loop

    def _call(self, node: Call) -> Evaluator:
        name = node.function
        match node.operands:
            case [operand, Constant(value=field)] if name == "_?._":
                return self._field(operand, field, "optional")
            case [Name(text=text) as gathered, List() as more] if text == ACCUMULATOR and name == "_+_":
                return _append(self.plan(gathered), self.plan(more))
        steps, price = self._operands(node), prices.variable_price(node)
        if name in ("_==_", "_!=_"):
            return _equality(node, steps[0], steps[1], price)
        if name == "dyn" and node.overloads and (kind := node.operands[0].type).field_type and (schema := kind.schema):
            return lambda scope, budget: as_dynamic(steps[0](scope, budget), schema)
        if name == "@in" and isinstance(items := node.operands[1], List) and not items.items:
            return lambda scope, budget: False  # Kubernetes does not evaluate what is looked for.
        if name in ("@in", "_[_]", "_[?_]"):
            at = int(name != "@in")  # Of the key.
            if node.operands[at].type.name == "dyn" and _is_map_with_schema(node.operands[1 - at]):
                steps[at] = _only_a_string(steps[at])
        run = _LAZY[name](*steps) if name in _LAZY else _strict_call(node, steps, price)
        try:
            match node.operands:
                case [_, pattern, *_] if name in ("matches", "find", "findAll") and _is_constant(pattern):
                    if isinstance(text := steps[1]({}, Budget()), str):
                        regex.compiled(text)
                case [_, key] if name in ("_[_]", "_[?_]") and _is_constant(key):
                    qualifier(steps[1]({}, Budget()))
                case [operand] if name in _CONVERSIONS and _is_constant(operand):
                    value = run({}, Budget())
                    return lambda scope, budget: value
        except EvaluationError as error:
            self.failures.append(str(error))
        return run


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


def _only_a_string(key: Evaluator) -> Evaluator:
    def checked(scope: Scope, budget: Budget) -> Any:
        if not isinstance(value := key(scope, budget), str):
            raise no_such_overload("_[_]", value)
        return value

    return checked


def _equality(node: Call, left: Evaluator, right: Evaluator, price: Callable[[list[Any]], int] | None) -> Evaluator:
    """Plans `==` or `!=`. Where the values cannot be compared, the first fails and the second is true."""
    is_negated, has_schema = node.function == "_!=_", _is_container_with_schema(node.arguments[0])

    def compare(scope: Scope, budget: Budget) -> bool:
        one, other = left(scope, budget), right(scope, budget)
        if price:
            budget.charge(price([one, other]))
        try:
            is_equal = equal(budget, one, other)
        except EvaluationError as error:
            if is_negated and not str(error).startswith("internal error"):
                return True
            raise
        if is_equal or is_negated:
            return is_equal != is_negated
        # Kubernetes' own types, unlike CEL's, can be compared only with null or with their like.
        is_particular = has_schema or type_name(one).startswith(("kubernetes.", "net."))
        is_like = type_name(one) == type_name(other) and not getattr(other, "is_sum", False)
        if is_particular and not (is_like or one is None or other is None):
            raise no_such_overload("_==_", one, other)
        return False

    return compare


def _lookup(owner: Any, name: str) -> Any:
    """A scalar or null has no fields, so `has(null.a)` is false and no error."""
    if isinstance(owner, list | tuple):
        raise EvaluationError("unsupported index type 'string' in list")
    return owner.get(name, _ABSENT) if isinstance(owner, Mapping) else _ABSENT


def _present(value: Any, is_optional: bool) -> tuple[Any, ...]:
    if not is_optional:
        return (value,)
    if not isinstance(value, Optional):
        raise no_such_overload("?", value)
    return (value.value,) if value.has_value else ()


def _strict_call(node: Call, steps: list[Evaluator], price: Callable[[list[Any]], int] | None) -> Evaluator:
    overloads: dict[tuple[type, ...], Overload] = {}
    name, is_method = node.function, bool(node.target) if len(node.overloads) == 1 else None

    def call(scope: Scope, budget: Budget) -> Any:
        arguments = [each(scope, budget) for each in steps]
        if price:
            budget.charge(price(arguments))
        if (overload := overloads.get(types := tuple(map(type, arguments)))) is None:
            overload = overloads[types] = resolve(name, arguments, is_method)
        return overload.call(budget, arguments)

    return call


def _append(gathered: Evaluator, more: Evaluator) -> Evaluator:
    return lambda scope, budget: gathered(scope, budget).__iadd__(more(scope, budget))


def _logical(decisive: bool) -> Callable[[Evaluator, Evaluator], Evaluator]:
    """Plans `&&` or `||`. Either side can decide the result, even if the other fails."""

    def plan(left: Evaluator, right: Evaluator) -> Evaluator:
        def decide(scope: Scope, budget: Budget) -> Any:
            failure = None
            for side in left, right:
                try:
                    if (value := side(scope, budget)) is decisive:
                        return decisive
                    if type(value) is not bool:
                        raise no_such_overload("_||_" if decisive else "_&&_", value)
                except EvaluationError as error:
                    failure = failure or error
            if failure:
                raise failure
            return not decisive

        return decide

    return plan


def _conditional(condition: Evaluator, then: Evaluator, otherwise: Evaluator) -> Evaluator:
    def choose(scope: Scope, budget: Budget) -> Any:
        if type(holds := condition(scope, budget)) is not bool:
            raise no_such_overload("_?_:_", holds)
        return (then if holds else otherwise)(scope, budget)

    return choose


def _not_strictly_false(condition: Evaluator) -> Evaluator:
    def holds(scope: Scope, budget: Budget) -> bool:
        try:
            return condition(scope, budget) is not False
        except EvaluationError:
            return True

    return holds


def _fallback(unwraps: bool) -> Callable[[Evaluator, Evaluator], Evaluator]:
    def plan(first: Evaluator, otherwise: Evaluator) -> Evaluator:
        def choose(scope: Scope, budget: Budget) -> Any:
            if not isinstance(optional := first(scope, budget), Optional):
                return optional
            if not optional.has_value:
                return otherwise(scope, budget)
            return optional.value if unwraps else optional

        return choose

    return plan


# These choose which arguments to evaluate.
_LAZY: dict[str, Callable[..., Evaluator]] = {
    "_&&_": _logical(False),
    "_||_": _logical(True),
    "_?_:_": _conditional,
    "@not_strictly_false": _not_strictly_false,
    "or": _fallback(unwraps=False),
    "orValue": _fallback(unwraps=True),
}
