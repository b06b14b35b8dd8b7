"""Named formats, as in `format.dns1123Label().validate(name)`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.library.network import url_complaint
from minikube_py.api.cel.timetext import parse_timestamp
from minikube_py.api.cel.values import NOTHING, TYPE_NAMES, Optional
from minikube_py.api.encoding.conform import from_base64
from minikube_py.api.meta import names

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Format:
    name: str


TYPE_NAMES[Format] = "kubernetes.NamedFormat"


def _parsed_by(parse: Callable[[str], object], message: str) -> names.NameCheck:
    def check(text: str) -> tuple[str, ...]:
        try:
            return () if parse(text) else (message,)
        except (ValueError, EvaluationError):
            return (message,)

    return check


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
    "uri": lambda text: (complaint,) if (complaint := url_complaint(text)) else (),
    "uuid": _parsed_by(_UUID.fullmatch, "does not match the UUID format"),
    "byte": _parsed_by(from_base64, "invalid base64"),
    "date": _parsed_by(lambda text: parse_timestamp(f"{text}T00:00:00Z"), "invalid date"),
    "datetime": _parsed_by(lambda text: parse_timestamp(text.upper()), "invalid datetime"),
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
