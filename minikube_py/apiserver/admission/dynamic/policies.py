"""The ValidatingAdmissionPolicy plugin: evaluates each policy once for each binding and parameter object."""

from functools import cache, partial
from typing import Any

from minikube_py.api import cel
from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import ApiError, Cause, Forbidden, Invalid, TooLarge
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types.admissionregistration_v1 import ParamKind, ParamRef
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicy as Policy
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicyBinding as Binding
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.admission.dynamic.attributes import VersionedAttributes
from minikube_py.apiserver.admission.dynamic.matching import Matcher
from minikube_py.apiserver.admission.dynamic.request_values import RequestValues
from minikube_py.apiserver.admission.dynamic.validator import Validator, Violation
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.storage.watch_cache import labels_of

_ERROR_TYPES = {error.reason: error for error in (Forbidden, Invalid, TooLarge)}

_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")  # Webhooks see reviews, but policies do not.


class _Misconfigured(Exception):
    """A binding's parameters cannot be resolved."""


class _BoundPolicy:
    def __init__(self, registry: Registry, policy: Policy) -> None:
        assert policy.spec.match_constraints is not None
        self.policy = policy
        self.bindings: list[tuple[Binding, Matcher | None]] = []
        self._registry = registry
        self.matcher = Matcher(registry, policy.spec.match_constraints)
        self._validator = cache(partial(Validator, policy.spec))

    async def enforce(
        self, attrs: Attributes, version: Strategy[Any], seen: dict[Strategy[Any], RequestValues]
    ) -> None:
        """`seen` has the write in each version that a policy has needed so far."""
        name, kind = self.policy.metadata.name, self.policy.spec.param_kind
        source = _strategy_of(self._registry, kind) if kind else None
        if kind and source is None:
            wanted = f"{kind.api_version if '/' in kind.api_version else f'/{kind.api_version}'}, Kind={kind.kind}"
            why = f"failed to configure policy: failed to find resource referenced by paramKind: '{wanted}'"
            self._fail(attrs, f"ValidatingAdmissionPolicy '{name}'", why)
            return
        for binding, matcher in self.bindings:
            if matcher is None or matcher.version_for(attrs):
                if version not in seen:
                    versioned = await VersionedAttributes.of(attrs, version)
                    namespace = self._registry.storage.find(Namespace, attrs.ctx.request.namespace)
                    seen[version] = RequestValues(self._registry, versioned, namespace)
                await self._enforce_binding(attrs, seen[version], binding, source)

    async def _enforce_binding(
        self, attrs: Attributes, values: RequestValues, binding: Binding, source: Strategy[Any] | None
    ) -> None:
        registry, ref = self._registry, binding.spec.param_ref
        who = f"ValidatingAdmissionPolicy '{self.policy.metadata.name}' with binding '{binding.metadata.name}'"
        try:
            params = await _params(registry, source, ref, attrs.ctx.request.namespace) if source and ref else [None]
        except _Misconfigured as error:
            self._fail(attrs, who, f"failed to configure binding: {error}")
            return

        def evaluate() -> None:
            budget = cel.Budget()
            for each in params:
                for violation in self._validator().violations(values, each, budget):
                    if violation.always_denies or "Deny" in binding.spec.validation_actions:
                        raise _refusal(attrs, who, violation)
                    if "Warn" in binding.spec.validation_actions:
                        attrs.ctx.warnings.append(f"Validation failed for {who}: {violation.message}")

        await attrs.ctx.compute(evaluate)

    def _fail(self, attrs: Attributes, who: str, why: str) -> None:
        if self.policy.spec.failure_policy != "Ignore":
            raise _refusal(attrs, who, Violation(why))


class PolicyAdmission(Plugin):
    configured_by = Binding

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._policies, self._bindings = (
            registry.storage.watch_cache(it.RESOURCE.full_name) for it in (Policy, Binding)
        )
        self._revision = -1
        self._bound: list[_BoundPolicy] = []

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        """Exempts policies and bindings, so that a policy cannot block its own removal."""
        return resource not in (Policy.RESOURCE, Binding.RESOURCE) and resource.group not in _REVIEW_GROUPS

    async def validate(self, attrs: Attributes) -> None:
        if (revision := self._policies.revision + self._bindings.revision) != self._revision:
            self._revision, self._bound = revision, self._load()
        seen: dict[Strategy[Any], RequestValues] = {}
        for policy in self._bound:
            if version := policy.matcher.version_for(attrs):
                await policy.enforce(attrs, version, seen)

    def _load(self) -> list[_BoundPolicy]:
        """The policies that have bindings. An unchanged policy keeps its compiled expressions."""
        registry, known = self._registry, {each.policy.metadata.resource_version: each for each in self._bound}
        bindings = sorted(registry.storage.find_all(Binding), key=lambda each: each.key)
        bound = []
        for policy in sorted(registry.storage.find_all(Policy), key=lambda each: each.key):
            loaded = known.get(policy.metadata.resource_version) or _BoundPolicy(registry, policy)
            loaded.bindings = [
                (each, Matcher(registry, match) if (match := each.spec.match_resources) else None)
                for each in bindings
                if each.spec.policy_name == policy.metadata.name
            ]
            if loaded.bindings:
                bound.append(loaded)
        return bound


def _strategy_of(registry: Registry, kind: ParamKind) -> Strategy[Any] | None:
    return next((each for each in registry.catalog.within(kind.api_version) if each.resource.kind == kind.kind), None)


async def _params(
    registry: Registry, source: Strategy[Any], ref: ParamRef, request_namespace: str
) -> list[Json | None]:
    """The parameter objects that a binding refers to, for a write in `request_namespace`."""
    if ref.namespace and not source.resource.namespaced:
        raise _Misconfigured("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
    namespace = (ref.namespace or request_namespace) if source.resource.namespaced else ""
    if source.resource.namespaced and not namespace:
        raise _Misconfigured("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
    stored = registry.watch_cache(source)
    if ref.name:
        found = [entry] if (entry := stored.get(Key(namespace, ref.name))) else []
    else:
        selector = Selector.of(ref.selector)
        selected = (each for each in stored.entries(namespace) if selector.matches(labels_of(each)))
        found = sorted(selected, key=lambda each: each.key)
    if not found and ref.parameter_not_found_action == "Deny":
        raise _Misconfigured("no params found for policy binding with `Deny` parameterNotFoundAction")
    params = [parse(source.from_storage(each.body)) for each in await source.converted(found)]
    for each in params if source.has_builtin_schema else ():
        each["metadata"].pop("managedFields", None)  # The informers of Kubernetes' API server drop them.
    return params


def _refusal(attrs: Attributes, who: str, violation: Violation) -> ApiError:
    why = f"{who} denied request: {violation.message}"
    forbidden = attrs.forbidden(why)
    return _ERROR_TYPES[violation.reason](forbidden.message, forbidden.details, [Cause("", "", why)])
