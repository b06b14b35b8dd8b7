"""Refuses a schema whose rules may cost too much, by an estimate of the worst object that it allows."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from minikube_py.api.cel.cost import UNKNOWN, estimated_cost
from minikube_py.api.cel.sizes import most_occurrences
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.kinds.apiextensions.schema.rules import rules_of
from minikube_py.apiserver.kinds.apiextensions.schema.tree import RULES, Node

_EXPRESSION_LIMIT = 10_000_000
_SCHEMA_LIMIT = 100_000_000
_MOST_BLAMED = 4
_ADVICE = (
    "try simplifying the rule, or adding maxItems, maxProperties, and maxLength "
    "where arrays, maps, and strings are declared"
)


class _Cost(NamedTuple):
    amount: int
    rule_path: str
    field: str


def cost_errors(root: Node, path: str, faulty: Container[Node]) -> Errors:
    costs = list(_costs(root, path, faulty, 1))
    for amount, at, field in costs:
        if amount > _EXPRESSION_LIMIT:
            yield check.forbidden(f"{at}.{field}", _excess(f"estimated {field} cost", amount / _EXPRESSION_LIMIT))
    if (total := sum(each.amount for each in costs)) > _SCHEMA_LIMIT:
        for amount, at, field in sorted(costs, key=lambda each: -each.amount)[:_MOST_BLAMED]:
            if amount >= _SCHEMA_LIMIT // 100:
                why = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema"
                yield check.forbidden(f"{at}.{field}", why)
        what = f"{RULES} estimated rule cost total for entire OpenAPIv3 schema"
        yield check.forbidden(path, _excess(what, total / _SCHEMA_LIMIT))


def _costs(node: Node, path: str, faulty: Container[Node], occurrences: int | None) -> Iterator[_Cost]:
    """`occurrences` is how many values of an object the node can describe, or None if the schema sets no limit."""
    for index, rule in enumerate(rules_of(node) if RULES in node.source and node not in faulty else ()):
        schema, at = node.cel_type.schema, f"{path}.{RULES}[{index}]"
        if rule.test and rule.test.type == "bool":
            times = most_occurrences(schema) if occurrences is None else occurrences
            yield _Cost(min(estimated_cost(rule.test.tree, schema) * times, UNKNOWN), at, "rule")
        if rule.message and not rule.errors:
            yield _Cost(estimated_cost(rule.message.tree, schema), at, "messageExpression")
    most: int | None = 1
    if node.type == "array" or (node.type == "object" and "additionalProperties" in node.source):
        most = node.source.get("maxItems" if node.type == "array" else "maxProperties")
    for at, part in node.parts(path):
        if part.has_rules:
            within = None if occurrences is None or most is None else occurrences * max(most, 0)
            yield from _costs(part, at, faulty, within)


def _excess(what: str, factor: float) -> str:
    shown = "more than 100" if factor > 100 else f"{factor:f}" if factor < 1.5 else f"{factor:.1f}"
    return f"{what} exceeds budget by factor of {shown}x ({_ADVICE})"
