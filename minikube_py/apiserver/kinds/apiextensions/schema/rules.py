"""x-kubernetes-validations: compiling a schema's rules, and validating a value by them."""

from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import inf
from time import thread_time
from typing import Any, NamedTuple

from minikube_py.api import cel
from minikube_py.api.cel.budget import OUT_OF_BUDGET
from minikube_py.api.cel.errors import PlanError
from minikube_py.api.cel.schemas import type_of, with_misfits_marked
from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause, TooLarge
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import MAX_CAUSES, RATCHETED, Errors
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import WHOLE_FLOAT
from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    ABSENT,
    INT_OR_STRING,
    MAP_TYPE,
    RULES,
    Node,
    below,
    field_of,
)
from minikube_py.apiserver.kinds.apiextensions.schema.values import (
    NO_FIELD,
    inner_resource_errors,
    list_errors,
    value_errors,
)

_REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")
_LONGEST_MESSAGE = 5 * 1024
# After one of these, a rule could not count on the types and the sizes that the schema promises.
_BLOCKING = {f"FieldValue{each}" for each in ("NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid")}
_TOO_COSTLY = "no further validation rules will be run due to call cost exceeds limit for"
_NOT_CHECKED = (
    "some validation rules were not checked because the object was invalid; "
    "correct the existing errors to complete validation"
)


class Rule(NamedTuple):
    source: Json
    test: cel.Expression | None
    message: cel.Expression | None
    errors: list[Cause]  # Compile errors, with paths relative to the rule.
    as_stored: cel.Expression | None = None  # In place of a test that was once admitted, and would be refused today.

    @property
    def is_transition(self) -> bool:
        return self.test is not None and "oldSelf" in self.test.variables


def typed(node: Node) -> cel.Typed:
    return cel.Typed(Schema(node.source), is_resource=node.is_resource)


def rules_of(node: Node, deadline: float = inf) -> list[Rule]:
    """`deadline` is in the thread's processor time."""
    if node.rules is None:
        kind = typed(node)
        node.rules = [_compiled(each, kind, deadline) for each in node.source.get(RULES, ())]
    rules: list[Rule] = node.rules
    return rules


def _compiled(source: Json, kind: cel.Typed, deadline: float) -> Rule:
    if thread_time() > deadline:
        raise TooLarge("the rules of the schema take too long to compile")
    old = cel.Typed(kind.schema, is_optional=True) if source.get("optionalOldSelf") else kind
    errors = []

    def expression(field: str, result: str, mistyped: str) -> cel.Expression | None:
        try:
            compiled = cel.compile_expression(source[field], {"self": kind, "oldSelf": old})
        except cel.CompileError as error:
            stage = "instantiation" if isinstance(error, PlanError) else "compilation"
            subject = {("rule", "compilation"): "", ("rule", "instantiation"): "program "}.get(
                (field, stage), f"{field} "
            )
            errors.append(check.invalid(field, source, f"{subject}{stage} failed: {error}"))
            return None
        if compiled.type != result:
            errors.append(check.invalid(field, source, mistyped))
        return compiled

    test, message = expression("rule", "bool", "cel expression must evaluate to a bool"), None
    if not errors and "messageExpression" in source:
        message = expression("messageExpression", "string", "messageExpression must evaluate to a string")
        # As in Kubernetes, a message gets the old value itself even where its type says that it is optional.
        message = message and replace(message, variables=dict.fromkeys(message.variables, kind))
    if test is None:
        with suppress(cel.CompileError):
            lenient = cel.compile_expression(source["rule"], {"self": kind, "oldSelf": old}, checks="syntax")
            return Rule(source, test, message, errors, lenient)
    return Rule(source, test, message, errors)


def wording_errors(node: Node, path: str) -> Errors:
    """The errors in a node's rules that can be found without compiling them."""
    for index, source in enumerate(node.source.get(RULES, ())):
        at, rule, message = f"{path}.{RULES}[{index}]", source["rule"].strip(), source.get("message", "")
        if not rule:
            yield check.required(f"{at}.rule", "rule is not specified")
        elif message.isspace():
            yield check.invalid(f"{at}.message", message, "must be non-empty if specified")
        elif _has_line_break(message.strip()):
            yield check.invalid(f"{at}.message", message, "must not contain line breaks")
        elif _has_line_break(rule) and not message:
            yield check.required(f"{at}.message", "message must be specified if rule contains line breaks")
        if source.get("messageExpression", "").isspace():
            yield check.required(f"{at}.messageExpression", "messageExpression must be non-empty if specified")
        yield from check.one_of(f"{at}.reason", source.get("reason"), _REASONS)
        if (field_path := source.get("fieldPath", "")).isspace():
            yield check.invalid(f"{at}.fieldPath", field_path, "must be non-empty if specified")
        if _has_line_break(field_path):
            yield check.invalid(f"{at}.fieldPath", field_path, "must not contain line breaks")
        try:
            node.follow("" if node.why_unreadable else field_path)
        except ValueError:
            yield check.invalid(f"{at}.fieldPath", field_path, "must be a valid path")


def untyped_rules(node: Node, path: str, in_scope: bool = False, is_lost: bool = False) -> Iterator[tuple[str, Node]]:
    """The nodes with rules for which CEL has no type. Below a rule, each node takes its type from the one above it."""
    in_scope = in_scope or RULES in node.source
    is_lost = is_lost or (in_scope and not type_of(Schema(node.source), "self"))
    if is_lost and RULES in node.source:
        yield path, node
    for at, part in node.parts(path):
        if part.has_rules:
            is_in_scalar = in_scope and INT_OR_STRING in node.source and part in (node.items, node.values)
            yield from untyped_rules(part, at, in_scope, is_lost or is_in_scalar)


def compile_errors(node: Node, path: str, faulty: Container[Node], unkeyed_list: str = "") -> Errors:
    """Compiles a tree's rules, but for those of `faulty` nodes.

    `unkeyed_list` is the path of an enclosing list whose items cannot be paired.
    """
    for index, rule in enumerate(() if node in faulty else rules_of(node)):
        at = f"{path}.{RULES}[{index}]"
        yield from (each._replace(field=f"{at}.{each.field}") for each in rule.errors)
        if rule.is_transition and unkeyed_list:
            why = f"oldSelf cannot be used on the uncorrelatable portion of the schema within {unkeyed_list}"
            yield check.invalid(f"{at}.rule", rule.source["rule"], why)
        elif not rule.is_transition and (optional := rule.source.get("optionalOldSelf")) is not None:
            yield check.invalid(f"{at}.optionalOldSelf", optional, "may not be set if oldSelf is not used in rule")
    has_odd_map_type = node.properties and node.source.get(MAP_TYPE) not in (None, "atomic", "granular")
    if (node.items and node.list_type != "map") or has_odd_map_type:
        unkeyed_list = unkeyed_list or path
    for at, part in node.parts(path):
        if part.has_rules:
            yield from compile_errors(part, at, faulty, unkeyed_list)


def _has_line_break(text: str) -> bool:
    return "\n" in text or "\r" in text


def all_errors(value: Any, root: Node, old: Any = ABSENT, others: Errors = (), is_stale: bool = False) -> list[Cause]:
    """Validates a whole object.

    `others` are the errors that the caller found. One that `is_stale` may keep values of a type that it once allowed.
    """
    errors = [
        *value_errors(value, root, old),
        *others,
        *inner_resource_errors(value, root),
        *list_errors(value, root, old),
    ]
    return with_rule_errors(errors, value, root, old, is_stale)


def with_rule_errors(errors: list[Cause], value: Any, node: Node, old: Any, is_stale: bool) -> list[Cause]:
    """Adds the errors of a value's rules to those by its schema, unless one of those keeps the rules from running."""
    if node.has_rules and any(each.reason in _BLOCKING for each in errors):
        return [*errors, check.invalid(NO_FIELD, None, _NOT_CHECKED)]
    return errors + rule_errors(value, node, old, is_stale=is_stale)


def rule_errors(value: Any, node: Node, old: Any, *, ratchets: bool = True, is_stale: bool = False) -> list[Cause]:
    """Validates a value by its CEL rules, which share one budget. Those that ratcheting excuses are `RATCHETED`."""
    errors: list[Cause] = []
    excused: list[Cause] = []
    if node.has_rules:
        violations = _rule_violations(
            value, node, "", old, cel.Budget(), (lambda: False) if ratchets else None, is_stale
        )
        with suppress(cel.OverBudget):  # The rule that ran out has already reported it.
            for error in violations:
                (excused if error.reason == RATCHETED else errors).append(error)
                if len(errors) == MAX_CAUSES:
                    break
    return (errors + excused)[:MAX_CAUSES]  # The errors go first, so that warnings cannot crowd them out.


def _rule_violations(
    value: Any,
    node: Node,
    path: str,
    old: Any,
    budget: cel.Budget,
    is_unchanged: Callable[[], bool] | None,
    is_stale: bool,
) -> Iterator[Cause]:
    """`is_unchanged` is about the nearest enclosing value that has an old one. Without it, nothing ratchets."""
    if value is None or not node.has_rules:
        return
    if is_unchanged and old is not ABSENT:
        is_unchanged = cache(partial(node.is_unchanged, value, old))
    has_old = old is not ABSENT and old is not None
    may_misfit = RULES in node.source and (is_stale or WHOLE_FLOAT.search(encode(value)))
    seen = with_misfits_marked(value, node.schema) if may_misfit else value
    for rule in rules_of(node):
        if is_unchanged and rule.as_stored:  # The value is an object's, and not a default of a new definition.
            rule = rule._replace(test=rule.as_stored)
        if has_old or not rule.is_transition or rule.source.get("optionalOldSelf"):
            variables = {"self": seen, "oldSelf": old if has_old else None}
            yield from _evaluate_rule(rule, variables, node, path, budget, None if rule.is_transition else is_unchanged)
    if isinstance(value, dict):
        for name, inner in value.items():
            if (child := node.child(name)) and child.has_rules:
                at = below(path, name) if name in node.properties else f"{path}[{name}]"
                yield from _rule_violations(inner, child, at, field_of(old, name), budget, is_unchanged, is_stale)
    elif isinstance(value, list) and node.items:
        for index, (item, was) in enumerate(node.paired(value, old)):
            yield from _rule_violations(item, node.items, f"{path}[{index}]", was, budget, is_unchanged, is_stale)


def _evaluate_rule(
    rule: Rule, variables: Json, node: Node, path: str, budget: cel.Budget, is_unchanged: Callable[[], bool] | None
) -> Iterator[Cause]:
    source, at = rule.source, path or NO_FIELD
    called = str(source.get("message", source["rule"])).strip()
    if rule.test is None:
        why = rule.errors[0].message.removeprefix(check.invalid("", source, "?").message[:-1])
        yield check.invalid(at, node.type, f"rule compile error: {why}")
        return
    try:
        if rule.test.evaluate(variables, budget):
            return
    except cel.EvaluationError as error:
        why = f"{error} evaluating rule: {called}"
        if why.startswith("no such overload"):
            why = f"'{error}': call arguments did not match a supported operator, function or macro signature"
            why += f" for rule: {called}"
        yield check.invalid(at, node.type, why)
        return
    except cel.OverBudget as error:
        why = f"{_TOO_COSTLY} rule: {called}"
        yield check.invalid(at, node.type, OUT_OF_BUDGET if str(error) == OUT_OF_BUDGET else f"'{error}': {why}")
        raise
    if field_path := source.get("fieldPath"):
        with suppress(ValueError):  # A stored definition may predate a check of the path.
            at = below(path, node.follow(field_path)[0].removeprefix("."))
    try:
        message = _message(rule, variables, budget) or (called if "message" in source else f"failed rule: {called}")
    except cel.OverBudget as error:
        why = f"{_TOO_COSTLY} messageExpression: {check.shown(source['messageExpression'])}"
        if str(error) == OUT_OF_BUDGET:
            why = OUT_OF_BUDGET.replace("validation", "messageExpression evaluation", 1)
        yield check.invalid(at, node.type, why)
        raise
    violation = _violation(source.get("reason"), at, node.type, message)
    yield violation._replace(reason=RATCHETED) if is_unchanged and is_unchanged() else violation


def _violation(reason: str | None, path: str, kind: str, message: str) -> Cause:
    match reason:
        case "FieldValueForbidden":
            return check.forbidden(path, message)
        case "FieldValueRequired":
            return check.required(path, message)
        case "FieldValueDuplicate":
            return check.duplicate(path, kind)
    return check.invalid(path, kind, message)


def _message(rule: Rule, variables: Json, budget: cel.Budget) -> str:
    """The result of a rule's messageExpression, or "" if it fails or is not a usable message."""
    with suppress(cel.EvaluationError):
        given = {name: value for name, value in variables.items() if value is not None}
        text = str(rule.message.evaluate(given, budget)).strip() if rule.message else ""
        if len(text) <= _LONGEST_MESSAGE and not _has_line_break(text):
            return text
    return ""
