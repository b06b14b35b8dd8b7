"""Whether a webhook, a policy or a binding applies to a write: by its rules, selectors and CEL match conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from minikube_py.api import cel
from minikube_py.api.cel.budget import MATCH_CONDITIONS_COST
from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.resources import Key
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.api.types.admissionregistration_v1 import MatchCondition
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.admission.dynamic.attributes import VersionedAttributes
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.user import API_SERVER, AUTHENTICATED, User, account_groups, account_name
from minikube_py.apiserver.kinds.admissionregistration.expressions import CONDITION, Variables
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import StoredSubresource, Strategy

Rule = v1.RuleWithOperations | v1.NamedRuleWithOperations


class Matcher:
    def __init__(
        self, registry: Registry, source: v1.MatchResources | v1.MutatingWebhook | v1.ValidatingWebhook
    ) -> None:
        self._registry = registry
        self._namespaces = Selector.of(source.namespace_selector)
        self._objects = Selector.of(source.object_selector)
        self._is_exact = source.match_policy == "Exact"
        self._included: Sequence[Rule]
        self._excluded: Sequence[Rule] = ()
        if isinstance(source, v1.MatchResources):
            self._included, self._excluded = source.resource_rules or (_EVERYTHING,), source.exclude_resource_rules
        else:
            self._included = source.rules

    def version_for(self, attrs: Attributes) -> Strategy[Any] | None:
        """The strategy of the API version in which the rules match the write, or None if they do not match."""
        if attrs.ctx.user is API_SERVER:  # Otherwise a webhook that is down could keep the server from starting.
            return None
        wanted = self._first_covered(self._included, attrs)
        if wanted is None or self._first_covered(self._excluded, attrs):
            return None
        return wanted if self._selects_namespace(attrs) and self._selects_object(attrs) else None

    def _first_covered(self, rules: Sequence[Rule], attrs: Attributes) -> Strategy[Any] | None:
        own = attrs.ctx.strategy
        rules = [rule for rule in rules if _covers_request(rule, attrs)]
        if any(_covers_version(rule, own) for rule in rules):
            return own
        if self._is_exact:
            return None
        return next((each for rule in rules for each in self._equivalents(attrs) if _covers_version(rule, each)), None)

    def _equivalents(self, attrs: Attributes) -> Iterator[Strategy[Any]]:
        strategy, subresource = attrs.ctx.strategy, attrs.ctx.request.subresource
        known = self._registry.catalog if strategy.has_builtin_schema else strategy.versions.values()
        return (each for each in known if each.stored_as == strategy.stored_as and subresource in each.routes)

    def _selects_namespace(self, attrs: Attributes) -> bool:
        if isinstance(obj := attrs.object or attrs.old, Namespace):
            return self._namespaces.matches(obj.metadata.labels)
        if not self._namespaces or not (name := attrs.ctx.request.namespace):
            return True
        namespace = self._registry.storage.find(Namespace, name)
        return self._namespaces.matches(namespace.metadata.labels if namespace else {})

    def _selects_object(self, attrs: Attributes) -> bool:
        if attrs.operation == "CONNECT":  # Its options cannot have labels, so no selector matches them.
            return not self._objects
        return any(self._objects.matches(_labels(attrs, each)) for each in (attrs.object, attrs.old) if each)


_EVERYTHING = v1.NamedRuleWithOperations(
    operations=("*",), api_groups=("*",), api_versions=("*",), resources=("*/*",), scope="*"
)


def _labels(attrs: Attributes, obj: Any) -> Mapping[str, str]:
    route = attrs.ctx.strategy.routes[attrs.ctx.request.subresource]
    return (route.read(obj) if isinstance(route, StoredSubresource) else obj).metadata.labels


def _covers_request(rule: Rule, attrs: Attributes) -> bool:
    """Whether the rule matches the request, ignoring API groups and versions."""
    request, resource = attrs.ctx.request, attrs.ctx.strategy.resource
    names = rule.resource_names if isinstance(rule, v1.NamedRuleWithOperations) else ()
    return (
        any(
            plural in ("*", resource.plural) and subresource in ("*", request.subresource)
            for plural, _, subresource in (each.partition("/") for each in rule.resources)
        )
        and _lists(rule.operations, attrs.operation)
        and rule.scope in ("*", "Namespaced" if resource.namespaced else "Cluster")
        and (not names or (request.name or attrs.object.metadata.name) in names)
    )


def _covers_version(rule: Rule, strategy: Strategy[Any]) -> bool:
    return _lists(rule.api_groups, strategy.resource.group) and _lists(rule.api_versions, strategy.resource.version)


def _lists(values: Sequence[str], value: str) -> bool:
    return "*" in values or value in values


Values = dict[str, Any]


class MatchConditions:
    def __init__(self, conditions: Sequence[MatchCondition], variables: Variables) -> None:
        self._expressions = [
            cel.compile_expression(each.expression, variables, CONDITION, checks="syntax") for each in conditions
        ]

    def hold(self, values: Values) -> bool:
        """Whether all the conditions are true. Raises `CelError` if one cannot be evaluated and none is false."""
        budget, errors = cel.Budget(cost=MATCH_CONDITIONS_COST), []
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
    return cel.Decision(*registry.authorizer.decide(user, action))
