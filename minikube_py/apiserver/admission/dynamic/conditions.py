"""What the expressions of webhooks and policies can read, and their match conditions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from minikube_py.api import cel
from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.admissionregistration_v1 import MatchCondition
from minikube_py.apiserver.admission.dynamic.attributes import Subject
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.rbac import decide
from minikube_py.apiserver.auth.user import AUTHENTICATED, User, account_groups, account_name
from minikube_py.apiserver.kinds.admissionregistration.expressions import CONDITION, Variables
from minikube_py.apiserver.registry.registry import Registry

Values = dict[str, Any]


class Conditions:
    def __init__(self, conditions: Sequence[MatchCondition], variables: Variables) -> None:
        self._expressions = [cel.compile_expression(each.expression, variables, CONDITION) for each in conditions]

    def hold(self, values: Values) -> bool:
        """Raises `CelError` if one fails, unless another is false."""
        budget, faults = cel.Budget(), []
        for expression in self._expressions:
            try:
                if not evaluate(expression, values, budget):
                    return False
            except cel.CelError as error:
                faults.append(str(error))
        if faults:
            raise cel.EvaluationError(aggregated(faults))
        return True


def evaluate(expression: cel.Expression, values: Values, budget: cel.Budget) -> Any:
    """An error quotes the expression."""
    try:
        return expression.evaluate(values, budget)
    except cel.CelError as error:
        raise type(error)(f"expression '{expression.text}' resulted in error: {error}") from None


def request_values(registry: Registry, subject: Subject) -> Values:
    ctx = subject.attrs.ctx
    authorizer = cel.AccessCheck(partial(_decide, registry, ctx.user))
    about_this = replace(
        authorizer,
        group=ctx.strategy.resource.group,
        resource=ctx.strategy.resource.plural,
        subresource=ctx.request.subresource,
        namespace=ctx.request.namespace,
        name=subject.request.get("name", ""),
    )
    return {
        "object": subject.object,
        "oldObject": subject.old,
        "request": subject.request,
        "namespaceObject": None,
        "authorizer": authorizer,
        "authorizer.requestResource": about_this,
    }


def _decide(registry: Registry, user: User, check: cel.AccessCheck) -> cel.Decision:
    if check.service_account:
        account = Key(*check.service_account)
        user = User(account_name(account), (*account_groups(account), AUTHENTICATED))
    action = Action(
        check.verb, check.group, check.resource, check.subresource, check.namespace, check.path or None, check.name
    )
    return cel.Decision(*decide(registry.storage, user, action))
