"""Lets client-side apply, kubectl's server-side apply and `mkp apply` manage the same object in turn.

Client-side apply keeps its last file in the last-applied-configuration annotation, and Kubernetes lets `kubectl apply
--server-side` take over the fields in it. mkp adds a rule of its own: `mkp apply` and kubectl each inherit the fields
that the other last applied, so a field that the next file leaves out is removed, whichever tool set it.
"""

from functools import reduce

import msgspec

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.encoding.schema import Schema
from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.meta.model import Json
from minikube_py.api.types.meta_v1 import ManagedFieldsEntry
from minikube_py.apiserver.patch import structured_merge
from minikube_py.apiserver.patch.fieldset import FieldSet, compare, difference, mentioned, union

CLIENT_SIDE = "kubectl-client-side-apply"

_MOST_ANNOTATION_BYTES = 256 * 1024
_PREDECESSORS = {
    "mkp": {("kubectl", "Apply"), ("kubectl-last-applied", "Apply"), (CLIENT_SIDE, "Update")},
    "kubectl": {("mkp", "Apply")},
}


def succeeds(applier: ManagedFieldsEntry, earlier: ManagedFieldsEntry) -> bool:
    """Whether the applier inherits the fields of the earlier manager."""
    is_predecessor = (earlier.manager, earlier.operation) in _PREDECESSORS.get(applier.manager, ())
    return is_predecessor and not applier.subresource and not earlier.subresource


def as_stored(fields: FieldSet, schema: Schema) -> FieldSet:
    """Adds a Secret's `data` keys for the `stringData` keys among the fields, since that is where they are stored."""
    if schema.name == "Secret" and "f:stringData" in fields:
        return union(fields, {"f:data": fields["f:stringData"]})
    return fields


def yielded(manager: str, live: Json, schema: Schema) -> FieldSet:
    """The fields that a manager may take without force: for kubectl, those unchanged since its last apply."""
    if manager != "kubectl" or (last := _last_applied(live)) is None:
        return {}
    return difference(mentioned(last, schema), union(*compare(last, live, schema)))


def with_last_applied(manager: str, obj: Json, config: Json) -> Json:
    """Keeps the annotation from going stale: kubectl's server-side apply renews it, and mkp's removes it."""
    if manager not in _PREDECESSORS or not _annotations(obj).get(LAST_APPLIED):
        return obj
    bare = _annotated(obj, None)
    if manager == "mkp":
        return bare
    renewed = _annotated(obj, encode(_annotated(config, None)).decode() + "\n")
    size = sum(len(f"{key}{text}".encode()) for key, text in _annotations(renewed).items())
    return renewed if size <= _MOST_ANNOTATION_BYTES else bare


def after_client_side_apply(live: Json, patched: Json, schema: Schema) -> Json:
    """Prunes the fields that mkp applied and kubectl's file leaves out, since no annotation told kubectl of them."""
    if _annotations(live).get(LAST_APPLIED) or (file := _last_applied(patched)) is None:
        return patched
    released: FieldSet = {}
    owned = [mentioned(file, schema), {"f:metadata": {"f:annotations": {f"f:{LAST_APPLIED}": {}}}}]
    for entry in live["metadata"].get("managedFields", ()):
        who = (entry.get("manager"), entry["operation"], entry.get("subresource"), entry.get("apiVersion"))
        if who == ("mkp", "Apply", None, live["apiVersion"]):
            released = as_stored(entry["fieldsV1"], schema)
        else:
            owned.append(entry["fieldsV1"])
    pruned: Json = structured_merge.prune(patched, schema, released, reduce(union, owned))
    return pruned


def _annotations(obj: Json) -> Json:
    match obj:
        case {"metadata": {"annotations": dict(annotations)}}:
            return annotations
    return {}


def _annotated(obj: Json, text: str | None) -> Json:
    if text is None and LAST_APPLIED not in _annotations(obj):
        return obj
    annotations = {key: each for key, each in (_annotations(obj) | {LAST_APPLIED: text}).items() if each is not None}
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


def _last_applied(obj: Json) -> Json | None:
    try:
        last = parse(str(_annotations(obj).get(LAST_APPLIED, "")).encode())
    except msgspec.DecodeError:
        return None
    return last if isinstance(last, dict) and last.get("apiVersion") == obj.get("apiVersion") else None
