"""The closures that evaluate an expression. Each function here makes one from those of a node's operands."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import Implementation, resolve
from minikube_py.api.cel.prices import Price
from minikube_py.api.cel.schemas import property_name
from minikube_py.api.cel.tree import Loop
from minikube_py.api.cel.values import (
    LISTS,
    LONGEST_FREE_COMPARISON,
    MAPS,
    NOTHING,
    Optional,
    equal,
    map_key,
    no_such_key,
    no_such_overload,
    type_name,
    valid,
)

Scope = Mapping[str, Any]
Evaluator = Callable[[Scope, Budget], Any]

_ABSENT = object()


class Branch(NamedTuple):
    """An operand that may run any number of times, and so is charged when it runs."""

    run: Evaluator
    cost: int


def constant(value: Any) -> Evaluator:
    return lambda scope, budget: value


def failure(error: EvaluationError) -> Evaluator:
    return lambda scope, budget: valid(error)


def variable(name: str, is_declared: bool) -> Evaluator:
    key = name if is_declared else ""

    def read(scope: Scope, budget: Budget) -> Any:
        if (value := scope.get(key, _ABSENT)) is _ABSENT:
            raise EvaluationError(f"no such attribute(s): {name}")
        return valid(value) if type(value) is EvaluationError else value

    return read


def field(operand: Evaluator, held_in: str, identifier: str, how: str, is_object: bool) -> Evaluator:
    """`a.b`, `has(a.b)` or `a.?b`, as `how` is "get", "has" or "optional". An object's null field is absent.

    `held_in` names the variable that the operand reads, if it is no more than that.
    """
    unescaped = property_name(identifier)
    name, absent = (unescaped, None) if is_object else (identifier, _ABSENT)
    tests_presence, is_optional = how == "has", how == "optional"

    def select(scope: Scope, budget: Budget) -> Any:
        owner: Any = scope.get(held_in)
        if type(owner) is not dict:
            owner = operand(scope, budget)
        wraps = is_optional
        if type(owner) is dict:
            is_absent = (value := owner.get(name, absent)) is absent
        elif type(owner) is Optional:
            value, wraps = _lookup(owner.value, unescaped) if owner.has_value else _ABSENT, True
            is_absent = value is _ABSENT or value is absent
        else:
            is_absent = (value := _lookup(owner, name)) is _ABSENT
        if type(value) is EvaluationError:
            valid(value)
        if tests_presence:
            return not is_absent
        if wraps:
            return NOTHING if is_absent else Optional(value)
        if is_absent:
            raise no_such_key(identifier)
        return value

    return select


def _lookup(owner: Any, name: str) -> Any:
    """A scalar or null has no fields, so `has(null.a)` is false and no error."""
    if isinstance(owner, LISTS):
        raise EvaluationError("unsupported index type 'string' in list")
    return owner.get(name, _ABSENT) if isinstance(owner, Mapping) else _ABSENT


def new_list(items: Sequence[Evaluator], optional_indices: frozenset[int]) -> Evaluator:
    if not optional_indices:
        return lambda scope, budget: [each(scope, budget) for each in items]
    return lambda scope, budget: [
        value for index, each in enumerate(items) for value in _present(each(scope, budget), index in optional_indices)
    ]


def new_map(entries: Sequence[tuple[Evaluator, Evaluator, bool]]) -> Evaluator:
    return lambda scope, budget: {
        name: each
        for key, value, is_optional in entries
        for name in [map_key(key(scope, budget))]  # Before the value, so that its error comes first.
        for each in _present(value(scope, budget), is_optional)
    }


def _present(value: Any, is_optional: bool) -> tuple[Any, ...]:
    if not is_optional:
        return (value,)
    if not isinstance(value, Optional):
        raise no_such_overload("?", value)
    return (value.value,) if value.has_value else ()


def loop(
    node: Loop, source: Evaluator, start: Evaluator, condition: Branch, step: Branch, result: Evaluator, steps: int
) -> Evaluator:
    """A comprehension, of `steps` for each item. An error is kept as the result: a later item may absorb it."""
    first, second, accumulator = node.variable, node.second_variable, node.accumulator
    (goes_on, condition_cost), (advance, step_cost) = condition, step

    def run(scope: Scope, budget: Budget) -> Any:
        items: Any = source(scope, budget)
        inner = {**scope, accumulator: start(scope, budget)}
        if is_list := isinstance(items, LISTS):
            pairs: Iterable[tuple[Any, Any]] = enumerate(items)
        elif isinstance(items, MAPS):
            pairs = items.items()
        else:
            kind = f"types.{type_name(items).removesuffix('_type').title()}"
            why = "unsupported comprehension range type: {}" if second else "got '{}', expected iterable type"
            raise EvaluationError(why.format(kind))
        for key, value in pairs:
            budget.spend(steps)
            if second:
                inner[first], inner[second] = key, value
            else:
                inner[first] = value if is_list else key
            budget.charge(condition_cost)
            if not goes_on(inner, budget):
                break
            budget.charged += step_cost
            try:
                inner[accumulator] = advance(inner, budget)
            except EvaluationError as error:
                inner[accumulator] = error
        return result(inner, budget)

    return run


def append(gathered: Evaluator, more: Evaluator) -> Evaluator:
    return lambda scope, budget: gathered(scope, budget).__iadd__(more(scope, budget))


def only_a_string(key: Evaluator) -> Evaluator:
    def checked(scope: Scope, budget: Budget) -> Any:
        if not isinstance(value := key(scope, budget), str):
            raise no_such_overload("_[_]", value)
        return value

    return checked


def failing_late(operand: Evaluator) -> Evaluator:
    """Gives an error as the value, for `valid` to raise if it is needed."""

    def kept(scope: Scope, budget: Budget) -> Any:
        try:
            return operand(scope, budget)
        except EvaluationError as error:
            return error

    return kept


def equality(left: Evaluator, right: Evaluator, price: Price | None, is_negated: bool, has_schema: bool) -> Evaluator:
    """`==` or `!=`. Where the values cannot be compared, the first fails and the second is true."""

    def compare(scope: Scope, budget: Budget) -> bool:
        one, other = left(scope, budget), right(scope, budget)
        if price:
            budget.charge(price(one, other))
        if type(one) is type(other) is str and len(one) <= LONGEST_FREE_COMPARISON:
            return (one == other) != is_negated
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


def call(name: str, operands: Sequence[Evaluator], price: Price | None, is_method: bool | None) -> Evaluator:
    """A function of all its operands. The overload is resolved once for each combination of their types."""
    known: dict[tuple[type, ...], Implementation] = {}

    def resolved(*arguments: Any) -> Implementation:
        if (types := tuple(map(type, arguments))) not in known:
            known[types] = resolve(name, arguments, is_method).metered_for(arguments)
        return known[types]

    def unary(scope: Scope, budget: Budget) -> Any:
        one = operands[0](scope, budget)
        if price:
            budget.charge(price(one))
        return (known.get((type(one),)) or resolved(one))(budget, one)

    def binary(scope: Scope, budget: Budget) -> Any:
        one, other = operands[0](scope, budget), operands[1](scope, budget)
        if price:
            budget.charge(price(one, other))
        return (known.get((type(one), type(other))) or resolved(one, other))(budget, one, other)

    def variadic(scope: Scope, budget: Budget) -> Any:
        arguments = [each(scope, budget) for each in operands]
        if price:
            budget.charge(price(*arguments))
        return resolved(*arguments)(budget, *arguments)

    return {1: unary, 2: binary}.get(len(operands), variadic)


def negation(operand: Evaluator) -> Evaluator:
    def negate(scope: Scope, budget: Budget) -> bool:
        if type(value := operand(scope, budget)) is not bool:
            raise no_such_overload("!_", value)
        return not value

    return negate


def not_strictly_false(condition: Evaluator) -> Evaluator:
    def holds(scope: Scope, budget: Budget) -> bool:
        try:
            return condition(scope, budget) is not False
        except EvaluationError:
            return True

    return holds


def logical(decisive: bool, left: Evaluator, branch: Branch) -> Evaluator:
    """`||` if true is `decisive`, and otherwise `&&`. Either side can decide the result, even if the other fails."""
    neutral, (right, cost) = not decisive, branch

    def decide(scope: Scope, budget: Budget) -> Any:
        try:
            if (one := left(scope, budget)) is decisive:
                return one
        except EvaluationError as error:
            one = error
        budget.charged += cost
        try:
            if (other := right(scope, budget)) is decisive or one is other is neutral:
                return other
        except EvaluationError as error:
            other = error
        wrong = other if one is neutral else one
        raise wrong if isinstance(wrong, EvaluationError) else no_such_overload("_||_" if decisive else "_&&_", wrong)

    return decide


def conditional(condition: Evaluator, then: Branch, otherwise: Branch) -> Evaluator:
    def choose(scope: Scope, budget: Budget) -> Any:
        if type(holds := condition(scope, budget)) is not bool:
            raise no_such_overload("_?_:_", holds)
        run, cost = then if holds else otherwise
        budget.charged += cost
        return run(scope, budget)

    return choose


def fallback(unwraps: bool, first: Evaluator, otherwise: Branch) -> Evaluator:
    """`orValue` if it `unwraps`, and otherwise `or`."""

    def choose(scope: Scope, budget: Budget) -> Any:
        if not isinstance(optional := first(scope, budget), Optional):
            return optional
        if not optional.has_value:
            budget.charged += otherwise.cost
            return otherwise.run(scope, budget)
        return optional.value if unwraps else optional

    return choose
