"""Named formats, as in `format.dns1123Label().validate(name)`."""

from dataclasses import dataclass
from functools import partial

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.values import NOTHING, TYPE_NAMES, Optional
from minikube_py.api.meta import names
from minikube_py.api.meta.formats import has_format
from minikube_py.api.meta.urls import parse_url


@dataclass(frozen=True)
class Format:
    name: str


TYPE_NAMES[Format] = "kubernetes.NamedFormat"


def _like_schema_format(name: str, message: str) -> names.NameCheck:
    return lambda text: () if has_format(text, name) else (message,)


def _uri(text: str) -> tuple[str, ...]:
    try:
        parse_url(text, is_target=True)
    except ValueError as error:
        return (str(error),)
    return ()


_LABELS = {
    "dns1123Label": names.dns_label,
    "dns1123Subdomain": names.dns_subdomain,
    "dns1035Label": names.dns_1035_label,
}
_CHECKS: dict[str, names.NameCheck] = {
    **_LABELS,
    **{f"{name}Prefix": names.as_prefix(check) for name, check in _LABELS.items()},
    "qualifiedName": names.qualified_name.__wrapped__,  # Bypasses the cache, which would keep long texts alive.
    "labelValue": names.label_value,
    "uri": _uri,
    "uuid": _like_schema_format("uuid", "does not match the UUID format"),
    "byte": _like_schema_format("byte", "invalid base64"),
    "date": _like_schema_format("date", "invalid date"),
    "datetime": _like_schema_format("datetime", "invalid datetime"),
}


@function("(kubernetes.NamedFormat).validate(string) -> optional_type<list<string>>", metered=True)
def _validate(budget: Budget, named: Format, text: str) -> Optional:
    budget.spend(10 + len(text))
    messages = _CHECKS[named.name](text)
    return Optional(list(messages)) if messages else NOTHING


@function("format.named(string) -> optional_type<kubernetes.NamedFormat>")
def _named(name: str) -> Optional:
    return Optional(Format(name)) if name in _CHECKS else NOTHING


for _name in _CHECKS:
    define(f"format.{_name}() -> kubernetes.NamedFormat", partial(Format, _name))
