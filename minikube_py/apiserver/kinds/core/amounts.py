"""The names of resources such as `cpu` and `example.com/gpu`, and the amounts that each allows."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.quota_usage import COMPUTE, COMPUTE_IN_QUOTAS, COUNTED_BY_PLURAL

HUGE_PAGES = "hugepages-"
_COUNTED = COUNTED_BY_PLURAL | {"services.nodeports", "services.loadbalancers"}
_OF_QUOTAS = COMPUTE_IN_QUOTAS | _COUNTED | {"requests.storage"}


def is_native(name: str) -> bool:
    return "/" not in name or "kubernetes.io/" in name


def is_extended(name: str) -> bool:
    return not (is_native(name) or name.startswith("requests.") or names.qualified_name(f"requests.{name}"))


def is_quota_resource(name: str) -> bool:
    return name in _OF_QUOTAS or name.startswith((HUGE_PAGES, f"requests.{HUGE_PAGES}"))


def may_overcommit(name: str) -> bool:
    return is_native(name) and not name.startswith(HUGE_PAGES)


def resource_name_errors(path: str, name: str) -> Errors:
    if misspelt := list(check.spelling(path, name, names.qualified_name)):
        yield from misspelt
    elif "/" not in name and name != "storage" and not is_quota_resource(name):
        yield check.invalid(path, name, "must be a standard resource type or fully qualified")


def container_resource_name_errors(path: str, name: str) -> Errors:
    yield from resource_name_errors(path, name)
    if "/" not in name and name not in COMPUTE and not name.startswith(HUGE_PAGES):
        yield check.invalid(path, name, "must be a standard resource for containers")
    elif not is_native(name) and not is_extended(name):
        yield check.invalid(path, name, "doesn't follow extended resource name standard")


def amount_errors(path: str, name: str, amount: Quantity) -> Errors:
    if amount.nano < 0:
        yield check.invalid(path, amount, "must be greater than or equal to 0")
    if amount.milli % 1000 and (name in _COUNTED or is_extended(name)):
        yield check.invalid(path, amount, "must be an integer")
