"""Checks of a list of several addresses or ranges, which may hold one for each IP family."""

from collections.abc import Sequence

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.kinds.shared.addresses import parse_cidr, parse_ip


def ip_pair_errors(path: str, texts: Sequence[str]) -> Errors:
    versions = [getattr(parse_ip(each), "version", 0) for each in texts]
    if 0 in versions:
        index = versions.index(0)
        yield _internal(path, f"failed to check for dual stack with error:invalid IP[{index}]: {texts[index]}")
    if sorted(versions) != [4, 6]:
        yield check.invalid(path, texts, "may specify no more than one IP for each IP family")


def cidr_pair_errors(path: str, texts: Sequence[str]) -> Errors:
    versions = [getattr(parse_cidr(each), "version", 0) for each in texts]
    if 0 in versions:
        index = versions.index(0)
        why = f"invalid CIDR[{index}]: <nil> (invalid CIDR address: {texts[index]})"
        yield _internal(path, f"invalid PodCIDRs. failed to check with dual stack with error:{why}")
    if sorted(versions) != [4, 6]:
        yield check.invalid(path, texts, "may specify no more than one CIDR for each IP family")


def _internal(path: str, detail: str) -> Cause:
    return Cause("InternalError", path, f"Internal error: {detail}")
