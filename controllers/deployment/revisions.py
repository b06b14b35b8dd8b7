"""A Deployment's ReplicaSets as its revisions: which is current, how one is made, and which may go."""

from collections.abc import Iterable, Sequence

from minikube_py.api import Object, replace, with_metadata
from minikube_py.api.meta.annotations import NOT_HANDED_ON, REVISION, REVISION_HISTORY
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet, ReplicaSetSpec
from minikube_py.api.types.core_v1 import PodTemplateSpec
from minikube_py.api.types.meta_v1 import LabelSelector

from ..shared.base import owned_metadata
from ..shared.history import template_hash

HASH_LABEL = "pod-template-hash"
_LONGEST_HISTORY = 300


def number(obj: Object, annotation: str) -> int | None:
    text = obj.metadata.annotations.get(annotation, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else None


def revision_of(rs: ReplicaSet) -> int:
    return number(rs, REVISION) or 0


def oldest_first(replica_sets: Iterable[ReplicaSet]) -> list[ReplicaSet]:
    # Timestamps are whole seconds, and here several revisions can fall within one.
    return sorted(
        replica_sets, key=lambda rs: (rs.metadata.creation_timestamp or "", revision_of(rs), rs.metadata.name)
    )


def runs_template(rs: ReplicaSet, deployment: Deployment) -> bool:
    one, other = rs.spec.template, deployment.spec.template
    return equivalent(one.spec, other.spec) and _with_hash(one, "").metadata == _with_hash(other, "").metadata


def new_replica_set(deployment: Deployment) -> ReplicaSet:
    """The ReplicaSet for the Deployment's current template, with no replicas and no revision yet."""
    digest = template_hash(deployment.spec.template, deployment.status.collision_count or 0)
    template = _with_hash(deployment.spec.template, digest)
    selector = deployment.spec.selector or LabelSelector()
    name = f"{deployment.metadata.name[: 252 - len(digest)]}-{digest}"
    return ReplicaSet(
        metadata=owned_metadata(deployment, name, labels=template.metadata.labels),
        spec=ReplicaSetSpec(
            replicas=0,
            selector=replace(selector, match_labels=selector.match_labels | {HASH_LABEL: digest}),
            template=template,
        ),
    )


def as_latest(rs: ReplicaSet, deployment: Deployment, older: Sequence[ReplicaSet]) -> ReplicaSet:
    """Gives the current ReplicaSet the highest revision, which after a rollback it does not have."""
    annotations = rs.metadata.annotations | {
        key: value for key, value in deployment.metadata.annotations.items() if key not in NOT_HANDED_ON
    }
    latest = max(map(revision_of, older), default=0) + 1
    if (previous := revision_of(rs)) < latest:
        annotations[REVISION] = str(latest)
        if previous:
            earlier = filter(None, annotations.get(REVISION_HISTORY, "").split(","))
            annotations[REVISION_HISTORY] = ",".join([*earlier, str(previous)][-_LONGEST_HISTORY:])
    spec = replace(rs.spec, min_ready_seconds=deployment.spec.min_ready_seconds)
    return replace(with_metadata(rs, annotations=annotations), spec=spec)


def beyond_history_limit(deployment: Deployment, old: Iterable[ReplicaSet]) -> list[ReplicaSet]:
    kept = sorted((rs for rs in old if not rs.is_deleting), key=revision_of)
    limit = deployment.spec.revision_history_limit
    surplus = kept[: max(len(kept) - limit, 0)] if limit is not None else []
    return [rs for rs in surplus if not rs.spec.replicas and not rs.status.replicas and is_observed(rs)]


def is_observed(rs: ReplicaSet) -> bool:
    """Whether the ReplicaSet's status reflects its current spec."""
    return rs.status.observed_generation >= rs.metadata.generation


def _with_hash(template: PodTemplateSpec, digest: str) -> PodTemplateSpec:
    labels = template.metadata.labels | {HASH_LABEL: digest}
    return replace(template, metadata=replace(template.metadata, labels=labels))
