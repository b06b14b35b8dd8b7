"""What Helm does with a chart's manifests: when it runs and deletes hooks, and which namespace it installs into."""

from collections import Counter
from collections.abc import Iterator, Sequence

from minikube_py.actions.manifests.documents import Manifest

_HOOK = "helm.sh/hook"
_NOT_FOR_RELEASES = ("", "kube-system", "kube-public", "kube-node-lease")


def is_hook(manifest: Manifest) -> bool:
    return bool(_annotation(manifest, _HOOK))


def runs_at(manifest: Manifest, event: str) -> bool:
    """Whether it is a hook for an event such as `pre-install`."""
    return event in _annotation(manifest, _HOOK)


def hook_order(manifest: Manifest) -> tuple[int, str]:
    """Helm runs hooks by weight and then by name, whatever their kinds. A weight that is no number counts as 0."""
    try:
        return int("".join(_annotation(manifest, f"{_HOOK}-weight"))), manifest.name
    except ValueError:
        return 0, manifest.name


def is_deleted(manifest: Manifest, when: str) -> bool:
    """Whether Helm deletes the hook at `before-hook-creation` or `hook-succeeded`."""
    return when in (_annotation(manifest, f"{_HOOK}-delete-policy") or ["before-hook-creation"])


def is_kept(manifest: Manifest) -> bool:
    """Whether an upgrade leaves the object alone when the chart no longer has it."""
    is_permanent = is_hook(manifest) or manifest.kind == "CustomResourceDefinition"
    return is_permanent or "keep" in _annotation(manifest, "helm.sh/resource-policy")


def release_namespace(manifests: Sequence[Manifest]) -> str:
    """The namespace that `helm template` was probably given: the one that most objects are in, or else refer to."""
    named = Counter(each.namespace for each in manifests if each.namespace not in _NOT_FOR_RELEASES)
    if not named:
        unplaced = {(each.kind, each.name) for each in manifests if not each.namespace}
        named.update(where for each in manifests for kind, name, where in _references(each) if (kind, name) in unplaced)
    return max(named, key=named.__getitem__, default="")


def _references(manifest: Manifest) -> Iterator[tuple[str, str, str]]:
    """The kind, name and namespace of what a binding, a webhook configuration or an APIService refers to."""
    parts = [manifest.body.get(key) for key in ("subjects", "webhooks")]
    for each in (manifest.body.get("spec"), *(it for part in parts if isinstance(part, list) for it in part)):
        match each:
            case {"kind": "ServiceAccount", "name": str(name), "namespace": str(namespace)}:
                yield "ServiceAccount", name, namespace
            case {"service": dict(service)} | {"clientConfig": {"service": dict(service)}}:
                yield "Service", str(service.get("name")), str(service.get("namespace", ""))


def _annotation(manifest: Manifest, key: str) -> Sequence[str]:
    match manifest.body["metadata"]:
        case {"annotations": dict(annotations)} if key in annotations:
            return [each.strip().lower() for each in str(annotations[key]).split(",")]
    return ()
