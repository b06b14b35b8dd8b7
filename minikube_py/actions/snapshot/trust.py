"""Finds what an untrusted snapshot must not load: objects that could run a program or call another server."""

from collections.abc import Iterable, Iterator
from typing import Any

from minikube_py.actions.manifests.documents import Manifest
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of

_PROCESS = "process"
_CALLS_OUT = {
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"): "it calls a webhook",
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"): "it calls a webhook",
    ("apiregistration.k8s.io", "APIService"): "it sends requests to another server",
    ("mkp.local", "Runbook"): "it can run programs",
    ("mkp.local", "Watcher"): "it can run programs",
    ("mkp.local", "WatchedCluster"): "it connects to another cluster",
}
_ANONYMOUS = ("system:anonymous", "system:unauthenticated")


class TrustCheck:
    """Decides which objects need `--trust`. Call `learn` for every object in the file before calling `reason`."""

    def __init__(self, runtime_classes: Iterable[Json]) -> None:
        """`runtime_classes` are those that the cluster has."""
        names = (each["metadata"]["name"] for each in runtime_classes if each.get("handler") == _PROCESS)
        self._real_runtimes = {_PROCESS, *names}
        self._definitions: dict[tuple[str, str], Manifest] = {}
        self._undefined: dict[tuple[str, str], bool] = {}

    def learn(self, manifest: Manifest) -> None:
        if manifest.kind == "RuntimeClass" and manifest.body.get("handler") == _PROCESS:
            self._real_runtimes.add(manifest.name)
        elif kind := defined_kind(manifest.body):
            self._definitions[kind] = manifest

    def reason(self, manifest: Manifest) -> str:
        """Why the object must be left out, or ""."""
        kind = group_of(manifest.api_version), manifest.kind
        if definition := self._definitions.pop(kind, None):
            self._undefined[kind] = bool(_danger(definition, self._real_runtimes))
        undefined = "its definition is left out" if self._undefined.get(kind) else ""
        return _danger(manifest, self._real_runtimes) or undefined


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
        case {"kind": "PodBehavior", "spec": {"run": dict()}}:
            return "it runs real programs"
        case {"kind": "PodBehavior", "spec": {"creates": [_, *_]}}:
            return "it creates objects with the rights of pods"
        case {"kind": "RuntimeClass", "handler": "process"}:
            return "it runs pods as real programs"
        case {"kind": "ClusterRole", "metadata": {"name": "system:public-info-viewer"}}:
            return "it gives rights to callers without a credential"
        case {"kind": "ClusterRoleBinding" | "RoleBinding", "subjects": list(subjects)}:
            if any(isinstance(each, dict) and each.get("name") in _ANONYMOUS for each in subjects):
                return "it gives rights to callers without a credential"
    return "it runs real programs" if real_runtimes.intersection(_runtimes(manifest.body)) else ""


def _runtimes(value: Any) -> Iterator[str]:
    """Every runtimeClassName at any depth, since templates, old revisions and custom kinds all hold pod specs."""
    if isinstance(value, dict):
        if isinstance(name := value.get("runtimeClassName"), str):
            yield name
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _runtimes(each)
