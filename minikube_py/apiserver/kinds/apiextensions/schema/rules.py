"""x-kubernetes-validations: compiling a schema's rules, and the errors in them."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from time import thread_time
from typing import NamedTuple

from minikube_py.api import cel
from minikube_py.api.cel.errors import PlanError
from minikube_py.api.cel.schemas import type_of
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause, TooLarge
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.kinds.apiextensions.schema.tree import (
    INT_OR_STRING,
    MAP_TYPE,
    RULES,
    Node,
)

_REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")


class Rule(NamedTuple):
    source: Json
    test: cel.Expression | None
    message: cel.Expression | None
    errors: list[Cause]  # Compile errors, with paths relative to the rule.
    as_stored: "Rule | None" = None  # In place of a rule that was once admitted, and would be refused today.
    is_transition: bool = False  # Whether it reads `oldSelf`.


def rules_of(node: Node, deadline: float = inf) -> list[Rule]:
    """`deadline` is in the thread's processor time."""
    if node.rules is None:
        node.rules = [_compiled(each, node.cel_type, deadline) for each in node.source.get(RULES, ())]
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
            return None if field == "rule" else compiled
        return compiled

    test, message = expression("rule", "bool", "cel expression must evaluate to a bool"), None
    if not errors and "messageExpression" in source:
        message = expression("messageExpression", "string", "messageExpression must evaluate to a string")
        # As in Kubernetes, a message gets the old value itself even where its type says that it is optional.
        message = message and replace(message, variables=dict.fromkeys(message.variables, kind))
    if test is None:
        with suppress(cel.CompileError):
            lenient = cel.compile_expression(source["rule"], {"self": kind, "oldSelf": old}, checks="syntax")
            stored = Rule(source, lenient, message, errors, is_transition="oldSelf" in lenient.variables)
            return Rule(source, test, message, errors, stored)
    return Rule(source, test, message, errors, is_transition=test is not None and "oldSelf" in test.variables)


def wording_errors(node: Node, path: str) -> Errors:
    """The errors in a node's rules that can be found without compiling them."""
    for index, source in enumerate(node.source.get(RULES, ())):
        at, rule, message = f"{path}.{RULES}[{index}]", source["rule"].strip(), source.get("message", "")
        if not rule:
            yield check.required(f"{at}.rule", "rule is not specified")
        elif message.isspace():
            yield check.invalid(f"{at}.message", message, "must be non-empty if specified")
        elif has_line_break(message.strip()):
            yield check.invalid(f"{at}.message", message, "must not contain line breaks")
        elif has_line_break(rule) and not message:
            yield check.required(f"{at}.message", "message must be specified if rule contains line breaks")
        if source.get("messageExpression", "").isspace():
            yield check.required(f"{at}.messageExpression", "messageExpression must be non-empty if specified")
        yield from check.one_of(f"{at}.reason", source.get("reason"), _REASONS)
        if (field_path := source.get("fieldPath", "")).isspace():
            yield check.invalid(f"{at}.fieldPath", field_path, "must be non-empty if specified")
        if has_line_break(field_path):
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


def has_line_break(text: str) -> bool:
    return "\n" in text or "\r" in text
