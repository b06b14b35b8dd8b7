"""Access checks, as in `authorizer.group('apps').resource('deployments').check('get').allowed()`."""

from dataclasses import replace
from functools import partial
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.functions import RUNTIME_TYPES, define, function
from minikube_py.api.cel.values import TYPE_NAMES, AccessCheck, Decision

AUTHORIZER, PATH, GROUP, RESOURCE, DECISION = (
    f"kubernetes.authorization.{name}"
    for name in ("Authorizer", "PathCheck", "GroupCheck", "ResourceCheck", "Decision")
)
_STEPS_OF_A_CHECK = 10_000

TYPE_NAMES.update({AccessCheck: AUTHORIZER, Decision: DECISION})
RUNTIME_TYPES.update(dict.fromkeys((PATH, GROUP, RESOURCE), AUTHORIZER))


def _narrowed(field: str, review: AccessCheck, value: Any) -> AccessCheck:
    return replace(review, **{field: value})


@function(f"({AUTHORIZER}).serviceAccount(string, string) -> {AUTHORIZER}")
def _as_service_account(review: AccessCheck, namespace: str, name: str) -> AccessCheck:
    return replace(review, service_account=(namespace, name))


@function(f"({PATH}).check(string) -> {DECISION}", f"({RESOURCE}).check(string) -> {DECISION}", metered=True)
def _check(budget: Budget, review: AccessCheck, verb: str) -> Decision:
    budget.spend(_STEPS_OF_A_CHECK)
    return review.decide(replace(review, verb=verb))


define(f"({AUTHORIZER}).path(string) -> {PATH}", partial(_narrowed, "path"))
define(f"({AUTHORIZER}).group(string) -> {GROUP}", partial(_narrowed, "group"))
define(f"({GROUP}).resource(string) -> {RESOURCE}", partial(_narrowed, "resource"))
for _name in ("subresource", "namespace", "name", "fieldSelector", "labelSelector"):
    define(f"({RESOURCE}).{_name}(string) -> {RESOURCE}", partial(_narrowed, _name.replace("Selector", "_selector")))
define(f"({DECISION}).allowed() -> bool", lambda decision: decision.allowed)
define(f"({DECISION}).reason() -> string", lambda decision: decision.reason)
define(f"({DECISION}).errored() -> bool", lambda decision: bool(decision.error))
define(f"({DECISION}).error() -> string", lambda decision: decision.error)
