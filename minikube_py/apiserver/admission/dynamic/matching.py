"""Whether a webhook, a policy or a binding applies to a write: by its rules, selectors and CEL match conditions."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from minikube_py.api import cel
from minikube_py.api.cel.budget import MATCH_CONDITIONS_COST
from minikube_py.api.meta.errors import aggregated
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.api.types.admissionregistration_v1 import MatchCondition
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.admission.dynamic.request_values import RequestValues, Values, names_read_by
from minikube_py.apiserver.auth.user import API_SERVER
from minikube_py.apiserver.kinds.admissionregistration.expressions import CONDITION, Variables
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import StoredSubresource, Strategy

Rule = v1.RuleWithOperations | v1.NamedRuleWithOperations

_MOST_PLANS = 512


class _Cover(NamedTuple):
    """A rule's match of a request, if the object has one of the `names` or there are none."""

    names: Sequence[str]
    version: Strategy[Any]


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
        self._plan = lru_cache(maxsize=_MOST_PLANS)(self._planned)

    def may_match(self, attrs: Attributes) -> bool:
        """Whether the rules include such writes, whatever the object."""
        return bool(self._plan(attrs.ctx.strategy, attrs.ctx.request.subresource, attrs.operation)[0])

    def version_for(self, attrs: Attributes) -> Strategy[Any] | None:
        """The strategy of the API version in which the rules match the write, or None if they do not match."""
        ctx = attrs.ctx
        included, excluded = self._plan(ctx.strategy, ctx.request.subresource, attrs.operation)
        # The server is exempt, or a webhook that is down could keep it from starting.
        if not included or ctx.user is API_SERVER:
            return None
        if (wanted := _first_naming(included, attrs)) is None or _first_naming(excluded, attrs):
            return None
        return wanted if self._selects_namespace(attrs) and self._selects_object(attrs) else None

    def _planned(self, own: Strategy[Any], subresource: str, operation: str) -> tuple[list[_Cover], list[_Cover]]:
        """How the rules include and exclude such writes. A match in the request's own version comes first."""
        known = () if self._is_exact else self._registry.catalog if own.has_builtin_schema else own.versions.values()
        equivalents = [each for each in known if each.stored_as == own.stored_as and subresource in each.routes]

        def covers(rules: Sequence[Rule]) -> list[_Cover]:
            rules = [rule for rule in rules if _covers_request(rule, own.resource, subresource, operation)]
            pairs = (*product(rules, [own]), *product(rules, equivalents))
            return [
                _Cover(getattr(rule, "resource_names", ()), each) for rule, each in pairs if _covers_version(rule, each)
            ]

        return covers(self._included), covers(self._excluded)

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
        return not self._objects or any(
            self._objects.matches(_labels(attrs, each)) for each in (attrs.object, attrs.old) if each
        )


_EVERYTHING = v1.NamedRuleWithOperations(
    operations=("*",), api_groups=("*",), api_versions=("*",), resources=("*/*",), scope="*"
)


def _labels(attrs: Attributes, obj: Any) -> Mapping[str, str]:
    route = attrs.ctx.strategy.routes[attrs.ctx.request.subresource]
    return (route.read(obj) if isinstance(route, StoredSubresource) else obj).metadata.labels


def _first_naming(covers: Sequence[_Cover], attrs: Attributes) -> Strategy[Any] | None:
    for names, version in covers:
        if not names or (attrs.ctx.request.name or attrs.object.metadata.name) in names:
            return version
    return None


def _covers_request(rule: Rule, resource: Resource, subresource: str, operation: str) -> bool:
    """Whether the rule matches the request, ignoring names, API groups and versions."""
    return (
        any(
            plural in ("*", resource.plural) and part in ("*", subresource)
            for plural, _, part in (each.partition("/") for each in rule.resources)
        )
        and _lists(rule.operations, operation)
        and rule.scope in ("*", "Namespaced" if resource.namespaced else "Cluster")
    )


def _covers_version(rule: Rule, strategy: Strategy[Any]) -> bool:
    return _lists(rule.api_groups, strategy.resource.group) and _lists(rule.api_versions, strategy.resource.version)


def _lists(values: Sequence[str], value: str) -> bool:
    return "*" in values or value in values


class MatchConditions:
    def __init__(self, conditions: Sequence[MatchCondition], variables: Variables) -> None:
        self._expressions = [
            cel.compile_expression(each.expression, variables, CONDITION, checks="syntax") for each in conditions
        ]
        self._reads = names_read_by(self._expressions)

    def hold(self, request: RequestValues, params: Any = None) -> bool:
        """Whether all the conditions are true. Raises `CelError` if one cannot be evaluated and none is false."""
        if not self._expressions:
            return True
        values = request.of(self._reads, params)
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
        return expression.run(values, budget)
    except cel.CelError as error:
        raise type(error)(f"expression '{expression.text}' resulted in error: {error}") from None
