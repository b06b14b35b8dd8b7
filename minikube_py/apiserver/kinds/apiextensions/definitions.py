"""CustomResourceDefinitions, and the validation of their groups and names."""

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest, Cause
from minikube_py.api.meta.objects import condition_holds, find_condition, with_metadata
from minikube_py.api.meta.urls import parse_url
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import apiextensions_v1 as v1
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition, CustomResourceDefinitionNames
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.apiserver.auth.user import API_SERVER
from minikube_py.apiserver.encoding.decoding import refusal, report_misfits
from minikube_py.apiserver.kinds.apiextensions.schemas import (
    has_defaults,
    schema_errors,
    schema_warnings,
    selectable_errors,
    with_empty_dependencies_kept,
    with_tidy_schema,
)
from minikube_py.apiserver.kinds.apiextensions.versions import (
    LABEL,
    Version,
    ca_bundle_errors,
    conversion_errors,
    joined,
    version_errors,
)
from minikube_py.apiserver.kinds.shared import indexed, optional_name, present, required_choice, required_name
from minikube_py.apiserver.registry.defaults import fill, with_defaults
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

APPROVAL = "api-approved.kubernetes.io"
_APPROVAL_POLICY = "see https://github.com/kubernetes/enhancements/pull/1111"


def name_errors(definition: CustomResourceDefinition) -> Errors:
    group, wanted = definition.spec.group, definition.spec.names
    if misspelt := list(required_name("spec.group", group, joined(names.dns_subdomain))):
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
    yield from optional_name(f"{path}.plural", wanted.plural, LABEL)
    yield from optional_name(f"{path}.singular", wanted.singular, LABEL)
    yield from optional_name(f"{path}.kind", wanted.kind, names.kind_name)
    yield from optional_name(f"{path}.listKind", wanted.list_kind, names.kind_name)
    short_names = indexed(f"{path}.shortNames", wanted.short_names)
    for at, name in (*short_names, *indexed(f"{path}.categories", wanted.categories)):
        yield from check.spelling(at, name, LABEL)
    if wanted.kind and wanted.kind == wanted.list_kind:
        yield check.invalid(f"{path}.listKind", wanted.list_kind, "kind and listKind may not be the same")


def is_protected(group: str) -> bool:
    """Whether the group belongs to the Kubernetes project."""
    return f".{group}".endswith((".k8s.io", ".kubernetes.io"))


def _approval_errors(approval: str) -> Errors:
    path, rule = f"metadata.annotations[{APPROVAL}]", f'protected groups must have approval annotation "{APPROVAL}"'
    if not approval:
        yield check.required(path, f"{rule}, {_APPROVAL_POLICY}")
    elif not approval.startswith("unapproved") and not _is_url(approval):
        rule += ' with either a URL or a reason starting with "unapproved"'
        yield check.invalid(path, approval, f"{rule}, {_APPROVAL_POLICY}")


def _is_url(text: str) -> bool:
    try:
        return bool(parse_url(text, is_target=True).host)
    except ValueError:
        return False


CLEANUP_FINALIZER = "customresourcecleanup.apiextensions.k8s.io"


def _storage_versions(definition: Definition) -> list[str]:
    return [each.name for each in definition.spec.versions if each.storage]


def _with_tidy_status(version: Version, path: str, ctx: RequestContext) -> Version:
    """`subresources.status` is an object without fields, which decoding takes for any value."""
    if version.subresources is None or (status := version.subresources.status) in (None, {}):
        return version
    at = f"{path}.subresources.status"
    malformed, unknown = (
        ([], [f"{at}.{name}" for name in status]) if isinstance(status, dict) else ([f"{at}: expected an object"], [])
    )
    if b"subresources" in ctx.request.body and ctx.user is not API_SERVER:  # An earlier release stored any value.
        report_misfits(malformed, unknown, "CustomResourceDefinition", ctx)
    return replace(version, subresources=replace(version.subresources, status={}))


class CustomResourceDefinitions(Strategy[Definition]):
    type = Definition
    subresources = (StatusSubresource(),)
    counts_generations = True
    returns_deleted_object = True
    needs_version_to_update = True

    def decode(self, body: bytes, ctx: RequestContext) -> Definition:
        definition = super().decode(with_empty_dependencies_kept(body), ctx)
        try:
            versions = list(enumerate(map(with_tidy_schema, definition.spec.versions)))
        except BadRequest as error:
            raise refusal("CustomResourceDefinition", ctx, error.message) from None
        tidy = tuple(_with_tidy_status(each, f"spec.versions[{index}]", ctx) for index, each in versions)
        return replace(definition, spec=replace(definition.spec, versions=tidy))

    def default(self, definition: Definition) -> Definition:
        spec, kind = definition.spec, definition.spec.names.kind
        names = fill(spec.names, singular=kind.lower(), list_kind=kind and f"{kind}List")
        conversion = spec.conversion or v1.CustomResourceConversion(strategy="None")
        # The versions are left out of the walk: their schemas are large, and have no defaults.
        filled = with_defaults(replace(definition, spec=replace(spec, names=names, conversion=conversion, versions=())))
        status = fill(definition.status, stored_versions=tuple(_storage_versions(definition)[:1]) or None)
        return replace(filled, spec=replace(filled.spec, versions=spec.versions), status=status)

    def status_on_create(self, definition: Definition) -> v1.CustomResourceDefinitionStatus:
        return v1.CustomResourceDefinitionStatus(stored_versions=tuple(_storage_versions(definition)[:1]))

    def prepare_update(self, old: Definition, new: Definition) -> Definition:
        stored = dict.fromkeys((*(old.status.stored_versions or ()), *_storage_versions(new)[:1]))
        return replace(new, status=replace(old.status, stored_versions=tuple(stored)))

    def validate(self, definition: Definition) -> Errors:
        spec = definition.spec
        yield from name_errors(definition)
        yield from required_choice("spec.scope", spec.scope, ("Cluster", "Namespaced"))
        yield from version_errors(spec.versions)
        yield from conversion_errors("spec.conversion", spec.conversion)
        if spec.preserve_unknown_fields:
            instead = "set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead"
            yield check.invalid("spec.preserveUnknownFields", True, f"cannot set to true, {instead}")
            if has_defaults(spec.versions):
                yield check.invalid(
                    "spec.preserveUnknownFields", True, "must be false in order to use defaults in the schema"
                )
            if spec.conversion and (strategy := spec.conversion.strategy) != "None":
                why = "must be None if spec.preserveUnknownFields is true"
                yield check.invalid("spec.conversion.strategy", strategy, why)
        yield from _stored_version_errors(definition)

    def validate_create(self, definition: Definition) -> Errors:
        meta, spec = definition.metadata, definition.spec
        for field, name in (("generateName", meta.generate_name), ("name", meta.name)):
            if name and name != f"{spec.names.plural}.{spec.group}":
                yield check.invalid(f"metadata.{field}", name, 'must be spec.names.plural+"."+spec.group')
        yield from schema_errors(spec.versions)
        yield from selectable_errors(spec.versions)

    def validate_update(self, old: Definition, new: Definition) -> Errors:
        yield from schema_errors(new.spec.versions, old.spec.versions)
        if new.spec.versions != old.spec.versions:
            yield from selectable_errors(new.spec.versions)
        yield from check.immutable("spec.group", old.spec.group, new.spec.group)
        yield from check.immutable("spec.names.plural", old.spec.names.plural, new.spec.names.plural)
        if condition_holds(old.status.conditions or (), "Established"):
            yield from check.immutable("spec.scope", old.spec.scope, new.spec.scope)
            yield from check.immutable("spec.names.kind", old.spec.names.kind, new.spec.names.kind)
            # Tools such as cert-manager create a definition with a placeholder, and fill in the bundle later.
            if not any(ca_bundle_errors(old.spec.conversion)):
                yield from ca_bundle_errors(new.spec.conversion)

    def validate_status(self, old: Definition, new: Definition) -> Errors:
        return spelling_errors("status.acceptedNames", new.status.accepted_names)

    def warnings(self, definition: Definition) -> list[str]:
        return schema_warnings(definition.spec.versions)

    def mark_deleting(self, definition: Definition) -> Definition:
        meta, status = definition.metadata, definition.status
        if find_condition(status.conditions or (), "Terminating"):
            return definition
        pending = v1.CustomResourceDefinitionCondition(
            type="Terminating",
            status="True",
            last_transition_time=meta.deletion_timestamp,
            reason="InstanceDeletionPending",
            message="CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon",
        )
        held = with_metadata(definition, finalizers=tuple(dict.fromkeys((*meta.finalizers, CLEANUP_FINALIZER))))
        return replace(held, status=replace(status, conditions=(*(status.conditions or ()), pending)))


def prevents_serving(error: Cause) -> bool:
    """Whether a definition with this error cannot be served. A snapshot may hold one with any other error."""
    harmless = ["x-kubernetes-validations", ".default", "metadata.generateName", "'schema' is not", "resource meta"]
    harmless.append("may only be set when")
    return not any(each in str(error) for each in harmless)


def _stored_version_errors(definition: Definition) -> Errors:
    path, stored = "status.storedVersions", definition.status.stored_versions
    if not stored:
        yield check.invalid(path, None, "must have at least one stored version")
        return
    defined = set()
    for version in definition.spec.versions:
        if version.storage and (version.name not in stored or version.name in defined):
            yield check.invalid(path, stored, f"must have the storage version {version.name}")
        defined.add(version.name)
    for at, name in indexed(path, stored):
        if name not in defined:
            why = (
                f"missing from spec.versions; {name} was previously a storage version, and must remain in "
                f"spec.versions until a storage migration ensures no data remains persisted in {name} "
                f"and removes {name} from status.storedVersions"
            )
            yield check.invalid(at, name, why)
