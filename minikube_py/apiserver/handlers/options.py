"""Parsing and validating a request's options."""

import re
from collections.abc import Sequence

from minikube_py.api.messages import Request
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import Cause, Invalid

SENDING_VERBS = frozenset({"create", "update", "patch"})
_LONGEST_MANAGER = 128


def check_write_options(request: Request, found_already: validation.Errors = ()) -> None:
    if errors := [*found_already, *_errors(request)]:
        raise Invalid.of(f"{request.verb.title()}Options", "meta.k8s.io", "", errors)


def _errors(request: Request) -> validation.Errors:
    if request.patch_type == "apply" and not request.field_manager:
        yield validation.required("fieldManager", "is required for apply patch")
    if request.force and request.patch_type != "apply":
        yield validation.forbidden("force", "may not be specified for non-apply patch")
    if len(request.field_manager) > _LONGEST_MANAGER:
        yield validation.too_long("fieldManager", _LONGEST_MANAGER)
    elif not request.field_manager.isprintable():
        manager = request.field_manager
        for index, each in enumerate(manager):
            if not each.isprintable():
                why = f"invalid character U+{ord(each):04X} (at position {len(manager[:index].encode())})"
                yield validation.invalid("fieldManager", manager, why)
    if request.field_validation:
        yield from validation.one_of("fieldValidation", request.field_validation, ("", "Ignore", "Strict", "Warn"))


def dry_run_errors(values: Sequence[str]) -> validation.Errors:
    if any(each != "All" for each in values):
        why = f'Unsupported value: {validation.shown(values)}: supported values: "All"'
        yield Cause("FieldValueNotSupported", "dryRun", why)


def flag(text: str) -> bool:
    """Parses a boolean. As in Kubernetes, any text but `0` and `false` is true."""
    return text.lower() not in ("0", "false")


def integer(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text) or abs(int(text)) >= 2**63:
        raise ValueError(f"{validation.shown(text)} is not a 64-bit integer")
    return int(text)
