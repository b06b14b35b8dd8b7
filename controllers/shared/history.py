"""The templates that a StatefulSet or a DaemonSet has had, each kept as a ControllerRevision."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from minikube_py.api import AlreadyExists, ApiError, Key, Object, controller_of, encode, from_dict, replace, to_dict
from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.names import SUFFIX_ALPHABET
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.types.apps_v1 import ControllerRevision, DaemonSet, StatefulSet
from minikube_py.api.types.core_v1 import PodTemplate, PodTemplateSpec
from minikube_py.client import Client
from minikube_py.runtime import Controller, Informer, save_changes

from .base import delete_all, owned_metadata
from .controller_ref import ControllerRefManager

# The label that names the revision from which a pod was made.
REVISION_LABEL = "controller-revision-hash"

Owner = StatefulSet | DaemonSet


@dataclass(frozen=True, slots=True)
class Revisions:
    latest: ControllerRevision  # The revision that holds the owner's current template.
    earlier: list[ControllerRevision]  # Oldest first.
    collisions: int


class History:
    """Records and prunes ControllerRevisions. `hash_label` is the label that holds a revision's hash."""

    def __init__(
        self,
        client: Client,
        controller: Controller[Key],
        owners: Informer[Any],
        revisions: Informer[ControllerRevision],
        hash_label: str,
    ) -> None:
        self._client = client
        self._revisions = ControllerRefManager(client, controller, owners, revisions)
        self._hash_label = hash_label

    async def record(self, owner: Owner) -> Revisions:
        """Makes the owner's template its latest revision. After a rollback, that is an old one with a new number."""
        known = sorted(await self._revisions.claim(owner), key=lambda each: (each.revision, each.metadata.name))
        found = next((each for each in reversed(known) if _holds_template(each, owner)), None)
        earlier = [each for each in known if each is not found]
        number = earlier[-1].revision + 1 if earlier else 1
        collisions = owner.status.collision_count or 0
        if found is None:
            found, collisions = await self._create(owner, number, collisions)
        elif found.revision < number:
            await save_changes(self._client, found, found := replace(found, revision=number))
        return Revisions(found, earlier, collisions)

    async def prune(self, owner: Owner, revisions: Revisions, is_used: Callable[[ControllerRevision], bool]) -> None:
        """Deletes unused revisions beyond `revisionHistoryLimit`. A negative limit keeps all."""
        limit = owner.spec.revision_history_limit
        if limit is not None and 0 <= limit < len(revisions.earlier):
            idle = [each for each in revisions.earlier if not is_used(each) and not each.is_deleting]
            await delete_all(self._client, idle[: max(len(idle) - limit, 0)])

    async def _create(self, owner: Owner, number: int, collisions: int) -> tuple[ControllerRevision, int]:
        while True:
            wanted = _new_revision(owner, number, self._hash_label, collisions)
            try:
                return await self._client.create(wanted), collisions
            except AlreadyExists:
                holder = await self._client.get(ControllerRevision, wanted.metadata.name, wanted.metadata.namespace)
            reference = controller_of(holder)
            if reference and reference.uid == owner.metadata.uid and _holds_template(holder, owner):
                return holder, collisions
            collisions += 1


def revision_of(obj: Object) -> str:
    return obj.metadata.labels.get(REVISION_LABEL, "")


def template_hash(template: PodTemplateSpec, collisions: int) -> str:
    checksum = zlib.crc32(encode((template, collisions)))
    return "".join(SUFFIX_ALPHABET[ord(digit) % len(SUFFIX_ALPHABET)] for digit in str(checksum))


def template_of(revision: ControllerRevision) -> PodTemplateSpec | None:
    """The revision's pod template, or None if it holds something else: anyone may write a revision, with any data."""
    return _template_in(revision.data)


@memoized_by_value
def _template_in(data: Any) -> PodTemplateSpec | None:
    try:
        return from_dict(PodTemplate, {"template": data["spec"]["template"]}).template
    except (LookupError, TypeError, ValueError, ApiError):
        return None


def _holds_template(revision: ControllerRevision, owner: Owner) -> bool:
    return equivalent(template_of(revision), owner.spec.template)


def _new_revision(owner: Owner, number: int, hash_label: str, collisions: int) -> ControllerRevision:
    template = owner.spec.template
    digest = template_hash(template, collisions)
    name = f"{owner.metadata.name[:223].rstrip('.')}-{digest}"
    labels = template.metadata.labels | {hash_label: digest}
    return ControllerRevision(
        metadata=owned_metadata(owner, name, labels=labels, annotations=owner.metadata.annotations),
        # `kubectl rollout undo` sends this as a strategic merge patch.
        data={"spec": {"template": to_dict(template) | {"$patch": "replace"}}},
        revision=number,
    )
