"""What Helm does with a chart's manifests: when it runs and deletes hooks, and which namespace it installs into."""

from collections import Counter
from collections.abc import Iterable, Sequence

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


def release_namespace(manifests: Iterable[Manifest]) -> str:
    """The namespace that `helm template` was probably given: the one that most objects name."""
    named = Counter(each.namespace for each in manifests if each.namespace not in _NOT_FOR_RELEASES)
    return max(named, key=named.__getitem__, default="")


def _annotation(manifest: Manifest, key: str) -> Sequence[str]:
    match manifest.body["metadata"]:
        case {"annotations": dict(annotations)} if key in annotations:
            return [each.strip().lower() for each in str(annotations[key]).split(",")]
    return ()
