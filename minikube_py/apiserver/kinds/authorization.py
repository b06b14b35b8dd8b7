"""authorization.k8s.io/v1: whether someone may do a thing, and all that the caller may do."""

from collections.abc import Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest, Invalid
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types import authorization_v1 as v1
from minikube_py.api.types.meta_v1 import LabelSelector, ObjectMeta
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.bootstrap_policy import EVERYTHING
from minikube_py.apiserver.auth.rbac import Rights
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.kinds.shared import alternatives, indexed, present
from minikube_py.apiserver.kinds.shared.reviews import Reviews
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext

AccessReview = v1.SubjectAccessReview | v1.LocalSubjectAccessReview | v1.SelfSubjectAccessReview
SelectorAttributes = v1.FieldSelectorAttributes | v1.LabelSelectorAttributes
ReviewT = TypeVar("ReviewT", bound=AccessReview)


def _review_access(registry: Registry, ctx: RequestContext, review: ReviewT) -> ReviewT:
    if errors := list(_errors(review)):
        raise Invalid.of("", "", "", errors)
    spec = review.spec
    user = User(spec.user, spec.groups) if isinstance(spec, v1.SubjectAccessReviewSpec) else ctx.user
    allowed, reason = registry.authorizer.decide(user, _action(review))
    unread = "; ".join(
        f"{path} ignored due to parse error" for path, each in _selectors(review).items() if not _is_readable(each)
    )
    return replace(review, status=v1.SubjectAccessReviewStatus(allowed=allowed, reason=reason, evaluation_error=unread))


def _action(review: AccessReview) -> Action:
    if on := review.spec.resource_attributes:
        return Action(on.verb, on.group, on.resource, on.subresource, on.namespace, name=on.name)
    url = review.spec.non_resource_attributes or v1.NonResourceAttributes()
    return Action(url.verb, path=url.path)


def _errors(review: AccessReview) -> check.Errors:
    spec, namespace = review.spec, review.metadata.namespace
    resource, url = spec.resource_attributes, spec.non_resource_attributes
    shown_url = url and {"Path": url.path, "Verb": url.verb}
    if resource and url:
        why = "cannot be specified in combination with resourceAttributes"
        yield check.invalid("spec.nonResourceAttributes", shown_url, why)
    if not resource and not url:
        why = "exactly one of nonResourceAttributes or resourceAttributes must be specified"
        yield check.invalid("spec.resourceAttributes", None, why)
    if isinstance(spec, v1.SubjectAccessReviewSpec) and not spec.user and not spec.groups:
        yield check.invalid("spec.user", "", "at least one of user or group must be specified")
    if replace(review.metadata, namespace="", managed_fields=()) != ObjectMeta():
        yield check.invalid("metadata", review.metadata, "must be empty" + " except for namespace" * bool(namespace))
    if namespace and resource and resource.namespace != namespace:
        yield check.invalid("spec.resourceAttributes.namespace", resource.namespace, "must match metadata.namespace")
    if namespace and url:
        yield check.invalid("spec.nonResourceAttributes", shown_url, "disallowed on this kind of request")
    for path, selector in _selectors(review).items():
        yield from _selector_errors(path, selector)


def _selectors(review: AccessReview) -> dict[str, SelectorAttributes]:
    """The selectors by their paths. RBAC takes no notice of them."""
    parts = alternatives(review.spec.resource_attributes or v1.ResourceAttributes())
    return {f"spec.resourceAttributes.{field}": each for field, each in parts.items()}


def _selector_errors(path: str, selector: SelectorAttributes) -> check.Errors:
    if selector.raw_selector and selector.requirements:
        why = "may not specified at the same time as requirements"
        yield check.invalid(f"{path}.rawSelector", selector.raw_selector, why)
    why = f"when {path} is specified, requirements or rawSelector is required"
    yield from present(f"{path}.requirements", selector.raw_selector or selector.requirements, why)
    requirements: Sequence[Any] = selector.requirements
    for at, each in indexed(f"{path}.requirements", requirements):
        if isinstance(selector, v1.FieldSelectorAttributes):  # Its keys and values need not look like labels.
            yield from present(f"{at}.key", each.key, "must be specified")
            each = replace(each, key="a", values=("a",) * bool(each.values))
        for cause in check.label_selector("", LabelSelector(match_expressions=(each,))):
            if not cause.field.endswith(".operator"):  # A newer client may know more operators.
                yield cause._replace(field=at + cause.field.partition("]")[2])


def _is_readable(selector: SelectorAttributes) -> bool:
    is_of_fields = isinstance(selector, v1.FieldSelectorAttributes)
    try:
        (Selector.parse_fields if is_of_fields else Selector.parse)(selector.raw_selector)
    except BadRequest:
        return False
    if is_of_fields:
        return all(each.operator in ("In", "NotIn") and len(each.values) == 1 for each in selector.requirements)
    return all(each.operator in ("In", "NotIn", "Exists", "DoesNotExist") for each in selector.requirements)


def _review_rules(
    registry: Registry, ctx: RequestContext, review: v1.SelfSubjectRulesReview
) -> v1.SelfSubjectRulesReview:
    if not review.spec.namespace:
        raise BadRequest("no namespace on request")
    rights = Rights(registry.storage, ctx.user, review.spec.namespace)
    rules = [*rights.rules, *(EVERYTHING if registry.authorizer.allows_all else ())]
    status = v1.SubjectRulesReviewStatus(
        resource_rules=tuple(
            v1.ResourceRule(
                verbs=rule.verbs,
                api_groups=rule.api_groups,
                resources=rule.resources,
                resource_names=rule.resource_names,
            )
            for rule in rules
            if rule.resources
        ),
        non_resource_rules=tuple(
            v1.NonResourceRule(verbs=rule.verbs, non_resource_urls=rule.non_resource_urls)
            for rule in rules
            if rule.non_resource_urls
        ),
        evaluation_error=rights.error,
    )
    return v1.SelfSubjectRulesReview(status=status)


STRATEGIES = (
    Reviews(v1.LocalSubjectAccessReview, _review_access),
    Reviews(v1.SelfSubjectAccessReview, _review_access),
    Reviews(v1.SelfSubjectRulesReview, _review_rules),
    Reviews(v1.SubjectAccessReview, _review_access),
)
