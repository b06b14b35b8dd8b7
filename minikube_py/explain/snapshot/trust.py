"""What a stranger's snapshot must not bring in: whatever could run a program or call out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from minikube_py.api.fields import Json
from minikube_py.api.resources import group_of
from minikube_py.explain.manifests import Manifest

_PROCESS = "process"
_CALLS_OUT = {
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"): "it calls a webhook",
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"): "it calls a webhook",
    ("apiregistration.k8s.io", "APIService"): "it sends requests to another server",
    ("mkp.local", "Runbook"): "it can run programs",
    ("mkp.local", "Watcher"): "it can run programs",
    ("mkp.local", "WatchedCluster"): "it connects to another cluster",
}
_STRANGERS = ("system:anonymous", "system:unauthenticated")


def untrusted(manifests: Sequence[Manifest], runtime_classes: Iterable[Json]) -> dict[int, str]:
    """Why, by position. `runtime_classes` are those that the cluster has."""
    classes = [*runtime_classes, *(each.body for each in manifests if each.kind == "RuntimeClass")]
    real = {_PROCESS, *(each["metadata"]["name"] for each in classes if each.get("handler") == _PROCESS)}
    reasons = {index: why for index, each in enumerate(manifests) if (why := _danger(each, real))}
    undefined = {kind for index in reasons if (kind := defined_kind(manifests[index].body))}
    for index, each in enumerate(manifests):
        if (group_of(each.api_version), each.kind) in undefined:
            reasons.setdefault(index, "its definition is left out")
    return dict(sorted(reasons.items()))


def defined_kind(obj: Json) -> tuple[str, str] | None:
    """The group and kind, if this is a CustomResourceDefinition."""
    match obj:
        case {"kind": "CustomResourceDefinition", "spec": {"group": str(group), "names": {"kind": str(kind)}}}:
            return group, kind
    return None


def _danger(manifest: Manifest, real_runtimes: set[str]) -> str:
    if why := _CALLS_OUT.get((group_of(manifest.api_version), manifest.kind)):
        return why
    match manifest.body:
        case {"kind": "CustomResourceDefinition", "spec": {"conversion": {"strategy": "Webhook"}}}:
            return "it calls a conversion webhook"
        case {"kind": "RuntimeClass", "handler": "process"}:
            return "it runs pods as real programs"
        case {"kind": "ClusterRoleBinding" | "RoleBinding", "subjects": list(subjects)}:
            if any(isinstance(each, dict) and each.get("name") in _STRANGERS for each in subjects):
                return "it gives rights to callers without a credential"
    return "it runs real programs" if real_runtimes.intersection(_runtimes(manifest.body)) else ""


def _runtimes(value: Any) -> Iterator[str]:
    """At any depth, since templates, their old revisions and custom kinds all hold pod specs."""
    if isinstance(value, dict):
        if isinstance(name := value.get("runtimeClassName"), str):
            yield name
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _runtimes(each)
