"""Requests, limits and claims, of a container and of a whole pod."""

from collections.abc import Collection
from itertools import islice

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.pods import container_totals
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.empty_lists import SENT_EMPTY
from minikube_py.apiserver.kinds.core.amounts import (
    HUGE_PAGES,
    amount_errors,
    container_resource_name_errors,
    may_overcommit,
    resource_name_errors,
)
from minikube_py.apiserver.kinds.core.pods.defaults import is_pod_level_resource
from minikube_py.apiserver.kinds.shared import indexed, optional_name, repeats

_MOST_CHOICES = 32  # Named in one message.


def requirement_errors(
    path: str, resources: v1.ResourceRequirements, pod_claims: Collection[str], *, of_pod: bool = False
) -> Errors:
    for side, amounts in (("limits", resources.limits), ("requests", resources.requests)):
        for name, amount in amounts.items():
            yield from _resource_name(f"{path}.{side}[{name}]", name, of_pod=of_pod)
            yield from _amount(f"{path}.{side}[{name}]", name, amount)
    for name, request in resources.requests.items():
        limit = resources.limits.get(name)
        if limit is None and not may_overcommit(name):
            yield check.required(f"{path}.limits", "Limit must be set for non overcommitable resources")
        elif limit and not may_overcommit(name) and request.nano != limit.nano:
            yield check.invalid(f"{path}.requests", request, f"must be equal to {name} limit of {limit}")
        elif limit and request.nano > limit.nano:
            yield check.invalid(f"{path}.requests", request, f"must be less than or equal to {name} limit of {limit}")
    named = {*resources.limits, *resources.requests}
    if any(name.startswith(HUGE_PAGES) for name in named) and not named & {"cpu", "memory"}:
        yield check.forbidden(path, "HugePages require cpu or memory")
    yield from _claim_uses(f"{path}.claims", resources.claims, pod_claims)


def _resource_name(path: str, name: str, *, of_pod: bool) -> Errors:
    if not of_pod:
        yield from container_resource_name_errors(path, name)
    elif unknown := list(resource_name_errors(path, name)):
        yield from unknown
    elif not is_pod_level_resource(name):
        yield check.unsupported(path, name, ("cpu", HUGE_PAGES, "memory"))


def _amount(path: str, name: str, amount: Quantity) -> Errors:
    yield from amount_errors(path, name, amount)
    if name.startswith(HUGE_PAGES) and not _is_whole_pages(name.removeprefix(HUGE_PAGES), amount):
        yield check.invalid(path, amount, f"{amount} is not positive integer multiple of {name}")


def _is_whole_pages(page_size: str, amount: Quantity) -> bool:
    try:
        page = Quantity(page_size)
    except ValueError:
        return False
    return page.nano > 0 and page.milli % 1000 == 0 and amount.value % page.value == 0


def _claim_uses(path: str, uses: tuple[v1.ResourceClaim, ...], pod_claims: Collection[str]) -> Errors:
    seen: set[str] = set()
    in_part: set[str] = set()
    for at, use in indexed(path, uses):
        if not use.name:
            yield check.required(at)
            continue
        key = f"{use.name}/{use.request}" if use.request else use.name
        if use.name in seen:
            yield check.duplicate(at, use.name)
        else:
            yield from optional_name(f"{at}.request", use.request, names.dns_label)
            if repeats(key, seen) or key in in_part:
                yield check.duplicate(at, key)
            in_part.add(use.name)
        if use.name not in pod_claims:
            missing = check.not_found(at, use.name)
            choices = f": {', '.join(sorted(islice(pod_claims, _MOST_CHOICES)))}" if pod_claims else " which is empty"
            why = f"must be one of the names in pod.spec.resourceClaims{choices}"
            yield missing._replace(message=f"{missing.message}: {why}")


def pod_resource_errors(path: str, spec: v1.PodSpec) -> Errors:
    yield from _pod_claims(f"{path}.resourceClaims", spec.resource_claims)
    if spec.overhead:
        yield from requirement_errors(f"{path}.overhead", v1.ResourceRequirements(limits=spec.overhead), ())
    if spec.resources is None:
        return
    at = f"{path}.resources"
    if spec.os and spec.os.name == "windows":
        yield check.forbidden(at, "may not be set for a windows pod")
        return
    if spec.resources.claims or spec.resources.claims is SENT_EMPTY:
        yield check.forbidden(f"{at}.claims", "claims may not be set for Resources at pod-level")
    claims = {each.name for each in spec.resource_claims if each.name}
    yield from requirement_errors(at, spec.resources, claims, of_pod=True)
    yield from _covers_containers(at, spec.resources, spec)


def _covers_containers(path: str, resources: v1.ResourceRequirements, spec: v1.PodSpec) -> Errors:
    huge_page_limits = {name: each for name, each in resources.limits.items() if name.startswith(HUGE_PAGES)}
    for side, amounts in (("requests", resources.requests), ("limits", huge_page_limits)):
        for name, total in container_totals(spec, side).items():
            if name in amounts and total.nano > amounts[name].nano:
                why = f"must be greater than or equal to aggregate container {side} of {total}"
                yield check.invalid(f"{path}.{side}[{name}]", amounts[name], why)
    for at, container in indexed(f"{path}.containers", spec.containers):
        for name, limit in container.resources.limits.items():
            if name in resources.limits and limit.nano > resources.limits[name].nano:
                why = f"must be less than or equal to pod limits of {resources.limits[name]}"
                yield check.invalid(f"{at}[{name}].limits", limit, why)


def _pod_claims(path: str, claims: tuple[v1.PodResourceClaim, ...]) -> Errors:
    seen: set[str] = set()
    for at, claim in indexed(path, claims):
        if not claim.name:
            yield check.required(f"{at}.name")
        elif repeats(claim.name, seen):
            yield check.duplicate(f"{at}.name", claim.name)
        else:
            yield from check.spelling(f"{at}.name", claim.name, names.dns_label)
        sources = {
            "resourceClaimName": claim.resource_claim_name,
            "resourceClaimTemplateName": claim.resource_claim_template_name,
        }
        given = {name: source for name, source in sources.items() if source is not None}
        if len(given) > 1:
            why = "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"
            yield check.invalid(at, claim, why)
        elif not given:
            yield check.invalid(at, claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`")
        for name, source in given.items():
            yield from check.spelling(f"{at}.{name}", source, names.dns_subdomain)
