"""Secrets as they may be shown: which values differ, and not what they are."""

from minikube_py.api.annotations import LAST_APPLIED
from minikube_py.api.fields import Json

# Where `kubectl apply` keeps the whole manifest, values included.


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
    if LAST_APPLIED in (annotations := secret["metadata"].get("annotations") or {}):
        masked["metadata"] = secret["metadata"] | {"annotations": annotations | {LAST_APPLIED: "***"}}
    return masked
