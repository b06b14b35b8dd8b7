"""The CEL variables of webhooks and policies, and the evaluation of their `matchConditions`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from minikube_py.api import cel
from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.admissionregistration_v1 import MatchCondition
from minikube_py.apiserver.admission.dynamic.attributes import VersionedAttributes
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.rbac import decide
from minikube_py.apiserver.auth.user import AUTHENTICATED, User, account_groups, account_name
from minikube_py.apiserver.kinds.admissionregistration.expressions import CONDITION, Variables
from minikube_py.apiserver.registry.registry import Registry

Values = dict[str, Any]


class MatchConditions:
    def __init__(self, conditions: Sequence[MatchCondition], variables: Variables) -> None:
        self._expressions = [cel.compile_expression(each.expression, variables, CONDITION) for each in conditions]

    def hold(self, values: Values) -> bool:
        """Whether all the conditions are true. Raises `CelError` if one cannot be evaluated and none is false."""
        budget, errors = cel.Budget(), []
        for expression in self._expressions:
            try:
                if not evaluate(expression, values, budget):
                    return False
            except cel.CelError as error:
                errors.append(str(error))
        if errors:
            raise cel.EvaluationError(aggregated(errors))
        return True


def evaluate(expression: cel.Expression, values: Values, budget: cel.Budget) -> Any:
    """Evaluates an expression, and quotes it in any error."""
    try:
        return expression.evaluate(values, budget)
    except cel.CelError as error:
        raise type(error)(f"expression '{expression.text}' resulted in error: {error}") from None


def request_values(registry: Registry, versioned: VersionedAttributes) -> Values:
    ctx = versioned.attrs.ctx
    authorizer = cel.AccessCheck(partial(_decide, registry, ctx.user))
    request_resource = replace(
        authorizer,
        group=ctx.strategy.resource.group,
        resource=ctx.strategy.resource.plural,
        subresource=ctx.request.subresource,
        namespace=ctx.request.namespace,
        name=versioned.request.get("name", ""),
    )
    return {
        "object": versioned.object,
        "oldObject": versioned.old,
        "request": versioned.request,
        "namespaceObject": None,
        "authorizer": authorizer,
        "authorizer.requestResource": request_resource,
    }


def _decide(registry: Registry, user: User, check: cel.AccessCheck) -> cel.Decision:
    if check.service_account:
        account = Key(*check.service_account)
        user = User(account_name(account), (*account_groups(account), AUTHENTICATED))
    action = Action(
        check.verb, check.group, check.resource, check.subresource, check.namespace, check.path or None, check.name
    )
    return cel.Decision(*decide(registry.storage, user, action))
