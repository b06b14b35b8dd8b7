"""Validates a custom object: by its schema, and then by the schema's CEL rules."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

from minikube_py.api import cel
from minikube_py.api.cel.budget import OUT_OF_BUDGET
from minikube_py.api.cel.schemas import with_misfits_marked
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import MAX_CAUSES, RATCHETED, Errors
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import has_whole_float
from minikube_py.apiserver.kinds.apiextensions.schema.rules import Rule, has_line_break, rules_of
from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    ABSENT,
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

_LONGEST_MESSAGE = 5 * 1024
# After one of these, a rule could not count on the types and the sizes that the schema promises.
_BLOCKING = {f"FieldValue{each}" for each in ("NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid")}
_TOO_COSTLY = "no further validation rules will be run due to call cost exceeds limit for"
_NOT_CHECKED = (
    "some validation rules were not checked because the object was invalid; "
    "correct the existing errors to complete validation"
)

# Values that passed all the rules at and below a node, with the cost and the steps that this took. An update leaves
# most of an object as it was, and those parts are then paid for, as in Kubernetes, without being evaluated.
_passed: dict[tuple[int, bool, bool, bytes], tuple[int, int]] = {}
_MOST_PASSED = 16_384


def all_errors(
    value: Any, root: Node, old: Any = ABSENT, others: Errors = (), is_stale: bool = False, *, is_blocked: bool = False
) -> list[Cause]:
    """Validates a whole object.

    `others` are the errors that the caller found. One that `is_stale` may keep values of a type that it once allowed.
    One that `is_blocked` has a fault in its metadata that keeps the rules from running.
    """
    errors = [
        *value_errors(value, root, old),
        *others,
        *inner_resource_errors(value, root),
        *list_errors(value, root, old),
    ]
    return with_rule_errors(errors, value, root, old, is_stale, is_blocked=is_blocked)


def with_rule_errors(
    errors: list[Cause], value: Any, node: Node, old: Any, is_stale: bool, *, is_blocked: bool = False
) -> list[Cause]:
    """Adds the errors of a value's rules to those by its schema, unless one of those keeps the rules from running."""
    if node.has_rules and (is_blocked or any(each.reason in _BLOCKING for each in errors)):
        return [*errors, check.invalid(NO_FIELD, None, _NOT_CHECKED)]
    return errors + rule_errors(value, node, old, is_stale=is_stale)


def rule_errors(value: Any, node: Node, old: Any, *, ratchets: bool = True, is_stale: bool = False) -> list[Cause]:
    """Validates a value by its CEL rules, which share one budget. Those that ratcheting excuses are `RATCHETED`."""
    if not node.has_rules:
        return []
    walk = _Walk(ratchets, is_stale)
    with suppress(cel.OverBudget, _EnoughErrors):  # The rule that ran out has already reported it.
        walk.visit(value, node, "", old, None)
    return (walk.errors + walk.excused)[:MAX_CAUSES]  # The errors go first, so that warnings cannot crowd them out.


class _EnoughErrors(Exception):
    pass


@dataclass
class _Correlated:
    """A value that has an old one."""

    node: Node
    value: Any
    old: Any

    @cached_property
    def is_unchanged(self) -> bool:
        return self.node.is_unchanged(self.value, self.old)


class _Walk:
    def __init__(self, ratchets: bool, is_stale: bool) -> None:
        self.errors: list[Cause] = []
        self.excused: list[Cause] = []
        self._ratchets = ratchets
        self._is_stale = is_stale
        self._budget = cel.Budget()

    def visit(self, value: Any, node: Node, path: str, old: Any, nearest: _Correlated | None) -> None:
        """Runs the rules of a value and of its parts. `nearest` is about what encloses it, and decides ratcheting."""
        if value is None:
            return
        if old is not ABSENT and self._ratchets:
            nearest = _Correlated(node, value, old)
        if RULES not in node.source:
            self._visit_parts(value, node, path, old, nearest)
            return
        text = encode(value)
        was = encode(old) if node.may_read_old and old is not ABSENT else b""
        key = node.serial, self._ratchets, self._is_stale, blake2b(text + b" " + was, digest_size=20).digest()
        if (price := _passed.get(key)) and self._budget.deduct(*price):
            return
        (cost, steps), failures = self._budget.left, len(self.errors) + len(self.excused)
        seen = with_misfits_marked(value, node.schema) if self._is_stale or has_whole_float(text) else value
        self._run_rules(seen, node, path, None if old is ABSENT else old, nearest)
        self._visit_parts(value, node, path, old, nearest)
        if len(self.errors) + len(self.excused) == failures:
            if len(_passed) >= _MOST_PASSED:
                _passed.clear()
            cost_left, steps_left = self._budget.left
            _passed[key] = cost - cost_left, steps - steps_left

    def _visit_parts(self, value: Any, node: Node, path: str, old: Any, nearest: _Correlated | None) -> None:
        if isinstance(value, dict):
            for name, inner in value.items():
                if (child := node.properties.get(name, node.values)) and child.has_rules:
                    at = f"{path}[{name}]" if child is node.values else below(path, name)
                    self.visit(inner, child, at, field_of(old, name), nearest)
        elif isinstance(value, list) and node.items and node.items.has_rules:
            for index, (item, was) in enumerate(node.paired(value, old)):
                self.visit(item, node.items, f"{path}[{index}]", was, nearest)

    def _run_rules(self, value: Any, node: Node, path: str, old: Any, nearest: _Correlated | None) -> None:
        scope = {"self": node.cel_type.value_of(value)}
        for rule in rules_of(node):
            if rule.as_stored and self._ratchets:  # The value is an object's, and not a default of a new definition.
                rule = rule.as_stored
            if rule.is_transition and old is None and not rule.source.get("optionalOldSelf"):
                continue
            if not self._holds(rule, _with_old(scope, rule.test, old) if rule.is_transition else scope, node, path):
                violation = self._violation(
                    rule, _with_old(scope, None if old is None else rule.message, old), node, path
                )
                is_excused = not rule.is_transition and nearest and nearest.is_unchanged
                self._report(violation._replace(reason=RATCHETED) if is_excused else violation)

    def _holds(self, rule: Rule, scope: Json, node: Node, path: str) -> bool:
        """False if the rule is. A rule that cannot be evaluated is reported here, since ratcheting never excuses it."""
        try:
            if rule.test:
                return bool(rule.test.run(scope, self._budget))
            why = rule.errors[0].message.removeprefix(check.invalid("", rule.source, "?").message[:-1])
            why = f"rule compile error: {why}"
        except cel.EvaluationError as error:
            why = f"{error} evaluating rule: {_called(rule)}"
            if why.startswith("no such overload"):
                why = f"'{error}': call arguments did not match a supported operator, function or macro signature"
                why += f" for rule: {_called(rule)}"
        except cel.OverBudget as error:
            why = OUT_OF_BUDGET if str(error) == OUT_OF_BUDGET else f"'{error}': {_TOO_COSTLY} rule: {_called(rule)}"
            self._report(check.invalid(path or NO_FIELD, node.type, why))
            raise
        self._report(check.invalid(path or NO_FIELD, node.type, why))
        return True

    def _violation(self, rule: Rule, scope: Json, node: Node, path: str) -> Cause:
        source, at = rule.source, path or NO_FIELD
        if field_path := source.get("fieldPath"):
            with suppress(ValueError):  # A stored definition may predate a check of the path.
                at = below(path, node.follow(field_path)[0].removeprefix("."))
        try:
            message = _message(rule, scope, self._budget)
        except cel.OverBudget as error:
            why = f"{_TOO_COSTLY} messageExpression: {check.shown(source['messageExpression'])}"
            if str(error) == OUT_OF_BUDGET:
                why = OUT_OF_BUDGET.replace("validation", "messageExpression evaluation", 1)
            self._report(check.invalid(at, node.type, why))
            raise
        message = message or (_called(rule) if "message" in source else f"failed rule: {_called(rule)}")
        match source.get("reason"):
            case "FieldValueForbidden":
                return check.forbidden(at, message)
            case "FieldValueRequired":
                return check.required(at, message)
            case "FieldValueDuplicate":
                return check.duplicate(at, node.type)
        return check.invalid(at, node.type, message)

    def _report(self, error: Cause) -> None:
        (self.excused if error.reason == RATCHETED else self.errors).append(error)
        if len(self.errors) == MAX_CAUSES:
            raise _EnoughErrors


def _with_old(scope: Json, reader: cel.Expression | None, old: Any) -> Json:
    """Adds `oldSelf`, as the type that an expression has for it."""
    kind = reader.variables.get("oldSelf") if reader else None
    return scope | {"oldSelf": kind.value_of(old)} if isinstance(kind, cel.Typed) else scope


def _called(rule: Rule) -> str:
    return str(rule.source.get("message", rule.source["rule"])).strip()


def _message(rule: Rule, scope: Json, budget: cel.Budget) -> str:
    """The result of a rule's messageExpression, or "" if it fails or is not a usable message."""
    with suppress(cel.EvaluationError):
        text = str(rule.message.run(scope, budget)).strip() if rule.message else ""
        if len(text) <= _LONGEST_MESSAGE and not has_line_break(text):
            return text
    return ""
