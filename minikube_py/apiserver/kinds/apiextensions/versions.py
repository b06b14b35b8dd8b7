"""The versions of a custom resource, apart from their schemas, and conversion between them."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import apiextensions_v1 as v1
from minikube_py.apiserver.kinds.shared import indexed, present, required_choice
from minikube_py.apiserver.kinds.shared.webhook_clients import client_config_errors, review_version_errors

Version = v1.CustomResourceDefinitionVersion

_COLUMN_TYPES = ("boolean", "date", "integer", "number", "string")
_COLUMN_FORMATS = ("byte", "date", "date-time", "double", "float", "int32", "int64", "password")


def joined(name_check: names.NameCheck) -> names.NameCheck:
    """A check that reports all of a name's problems as one, as the errors of a definition do."""
    return lambda text: (",".join(problems),) if (problems := name_check(text)) else ()


LABEL = joined(names.dns_1035_label)


def distinct_parts(versions: Sequence[Version], field: str, part: Callable[[Version], Any]) -> list[tuple[str, Any]]:
    """One field of each version, with its path. A value that all versions share is given once, under `spec`."""
    parts = [part(each) for each in versions]
    if parts and all(each == parts[0] for each in parts):
        return [(f"spec.{'validation' if field == 'schema' else field}", parts[0])]
    return [(f"{at}.{field}", each) for at, each in indexed("spec.versions", parts)]


def version_errors(versions: Sequence[Version]) -> Errors:
    version_names = [each.name for each in versions]
    if len(set(version_names)) < len(versions):
        yield check.invalid("spec.versions", version_names, "must contain unique version names")
    if sum(each.storage for each in versions) != 1:
        yield check.invalid(
            "spec.versions", version_names or None, "must have exactly one version marked as storage version"
        )
    if versions and versions[0].name:
        yield from check.spelling("spec.version", versions[0].name, LABEL)
    for at, version in indexed("spec.versions", versions):
        yield from check.spelling(f"{at}.name", version.name, LABEL)
        yield from present(f"{at}.schema.openAPIV3Schema", version.schema and version.schema.open_api_v3_schema)
        yield from _deprecation_errors(f"{at}.deprecationWarning", version)
    for at, subresources in distinct_parts(versions, "subresources", lambda each: each.subresources):
        if subresources and subresources.scale:
            yield from _scale_errors(f"{at}.scale", subresources.scale)
    for path, columns in distinct_parts(versions, "additionalPrinterColumns", lambda v: v.additional_printer_columns):
        for at, column in indexed(path, columns):
            yield from _column_errors(at, column)


def _deprecation_errors(path: str, version: Version) -> Errors:
    if (warning := version.deprecation_warning) is None:
        return
    if not version.deprecated:
        yield check.invalid(path, warning, "can only be set for deprecated versions")
    elif len(warning.encode()) > 256:
        yield check.invalid(path, warning, "must be <= 256 characters long")
    elif not warning:
        yield check.invalid(path, warning, "must not be an empty string")
    if version.deprecated and not warning.isprintable():
        index = len("".join(takewhile(str.isprintable, warning)).encode())
        why = f"must only contain printable UTF-8 characters; non-printable character found at index {index}"
        yield check.invalid(path, warning, why)


def _json_path_errors(path: str, text: str) -> Errors:
    if not text:
        yield check.required(path)
    elif not text.startswith("."):
        yield check.invalid(path, text, "must be a simple json path starting with .")


def _scale_errors(path: str, scale: v1.CustomResourceSubresourceScale) -> Errors:
    paths: list[tuple[str, str, tuple[str, ...], str]] = [
        ("specReplicasPath", scale.spec_replicas_path, (".spec.",), ".spec"),
        ("statusReplicasPath", scale.status_replicas_path, (".status.",), ".status"),
    ]
    if scale.label_selector_path:
        paths += [("labelSelectorPath", scale.label_selector_path, (".spec.", ".status."), "either .spec or .status")]
    for field, text, prefixes, where in paths:
        yield from _json_path_errors(f"{path}.{field}", text)
        if text.startswith(".") and not text.startswith(prefixes):
            yield check.invalid(f"{path}.{field}", text, f"should be a json path under {where}")


def _column_errors(path: str, column: v1.CustomResourceColumnDefinition) -> Errors:
    yield from present(f"{path}.name", column.name)
    types = f"must be one of {','.join(_COLUMN_TYPES)}"
    yield from present(f"{path}.type", column.type, types)
    if column.type and column.type not in _COLUMN_TYPES:
        yield check.invalid(f"{path}.type", column.type, types)
    if column.format and column.format not in _COLUMN_FORMATS:
        yield check.invalid(f"{path}.format", column.format, f"must be one of {','.join(_COLUMN_FORMATS)}")
    yield from _json_path_errors(f"{path}.JSONPath", column.json_path)


def conversion_errors(path: str, conversion: v1.CustomResourceConversion | None) -> Errors:
    if conversion is None:
        return
    yield from required_choice(f"{path}.strategy", conversion.strategy, ("None", "Webhook"))
    webhook = conversion.webhook or v1.WebhookConversion()
    client_at, versions_at = f"{path}.webhookClientConfig", f"{path}.conversionReviewVersions"
    if conversion.strategy == "Webhook":
        yield from present(client_at, webhook.client_config, "required when strategy is set to Webhook")
        if webhook.client_config:
            yield from client_config_errors(client_at, webhook.client_config)
        yield from review_version_errors(versions_at, webhook.conversion_review_versions, "")
        return
    for at, value in ((client_at, webhook.client_config), (versions_at, webhook.conversion_review_versions)):
        if value:
            yield check.forbidden(at, "should not be set when strategy is not set to Webhook")


def ca_bundle_errors(conversion: v1.CustomResourceConversion | None) -> Errors:
    config = conversion and conversion.strategy == "Webhook" and conversion.webhook and conversion.webhook.client_config
    if config and config.ca_bundle:
        from cryptography.x509 import load_pem_x509_certificates

        try:
            load_pem_x509_certificates(config.ca_bundle)
        except ValueError:
            why = "unable to load root certificates: unable to parse bytes as PEM block"
            yield check.invalid("spec.conversion.webhookClientConfig.caBundle", config.ca_bundle, why)
