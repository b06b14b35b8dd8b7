"""The group and the names of a custom resource."""

from urllib.parse import urlsplit

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition, CustomResourceDefinitionNames
from minikube_py.apiserver.kinds.shared.checks import indexed, optional_name, present, required_name

APPROVAL = "api-approved.kubernetes.io"


def name_errors(definition: CustomResourceDefinition) -> Errors:
    group, wanted = definition.spec.group, definition.spec.names
    if misspelt := list(required_name("spec.group", group, names.dns_subdomain)):
        yield from misspelt
    elif "." not in group:
        yield check.invalid("spec.group", group, "should be a domain with at least one dot")
    needed = {"plural": wanted.plural, "singular": wanted.singular, "kind": wanted.kind, "listKind": wanted.list_kind}
    for field, value in needed.items():
        yield from present(f"spec.names.{field}", value)
    yield from spelling_errors("spec.names", wanted)
    if is_protected(group):
        yield from _approval_errors(definition.metadata.annotations.get(APPROVAL, ""))


def spelling_errors(path: str, wanted: CustomResourceDefinitionNames) -> Errors:
    yield from optional_name(f"{path}.plural", wanted.plural, names.dns_1035_label)
    yield from optional_name(f"{path}.singular", wanted.singular, names.dns_1035_label)
    yield from optional_name(f"{path}.kind", wanted.kind, names.kind_name)
    yield from optional_name(f"{path}.listKind", wanted.list_kind, names.kind_name)
    short_names = indexed(f"{path}.shortNames", wanted.short_names)
    for at, name in (*short_names, *indexed(f"{path}.categories", wanted.categories)):
        yield from check.spelling(at, name, names.dns_1035_label)
    if wanted.kind and wanted.kind == wanted.list_kind:
        yield check.invalid(f"{path}.listKind", wanted.list_kind, "kind and listKind may not be the same")


def is_protected(group: str) -> bool:
    """Whether the group belongs to the Kubernetes project."""
    return f".{group}".endswith((".k8s.io", ".kubernetes.io"))


def _approval_errors(approval: str) -> Errors:
    path, rule = f"metadata.annotations[{APPROVAL}]", f'protected groups must have approval annotation "{APPROVAL}"'
    if not approval:
        yield check.required(path, rule)
    elif not approval.startswith("unapproved") and not _is_url(approval):
        yield check.invalid(path, approval, f'{rule} with either a URL or a reason starting with "unapproved"')


def _is_url(text: str) -> bool:
    try:
        return all(urlsplit(text)[:2])
    except ValueError:
        return False
