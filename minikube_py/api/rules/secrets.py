"""Masks the values of Secrets for display, showing only which of them differ."""

import re

from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.meta.model import Json

TOKEN_TYPE = "kubernetes.io/service-account-token"

# kubectl, kopf and kapp each keep a copy of the manifest in an annotation, values included.
_COPIED_VALUES = re.compile(r'"(data|stringData)"\s*:')


def masked_pair(before: Json | None, after: Json | None) -> tuple[Json | None, Json | None]:
    return _masked(before, after, "before"), _masked(after, before, "after")


def _masked(secret: Json | None, other: Json | None, side: str) -> Json | None:
    if secret is None:
        return None
    masked = dict(secret)
    for part in secret.keys() & {"data", "stringData"}:
        theirs = (other or {}).get(part) or {}
        masked[part] = {
            key: "***" if theirs.get(key, value) == value else f"*** ({side})"
            for key, value in (secret[part] or {}).items()
        }
    annotations = secret["metadata"].get("annotations") or {}
    if copies := [key for key, text in annotations.items() if key == LAST_APPLIED or _COPIED_VALUES.search(str(text))]:
        masked["metadata"] = secret["metadata"] | {"annotations": annotations | dict.fromkeys(copies, "***")}
    return masked
