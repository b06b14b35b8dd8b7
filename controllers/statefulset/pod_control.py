"""The writes to a StatefulSet's pods and claims, with the events that Kubernetes records."""

from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager, suppress

from minikube_py.api import AlreadyExists, NotFound
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Pod
from minikube_py.runtime import Informer, save_changes
from minikube_py.runtime.tasks import together

from ..shared.base import Loop, off_loop
from . import identity

Pods = Mapping[int, Pod]  # By ordinal.

_CACHE_BEHIND = (AlreadyExists, NotFound)  # These errors get no event.


class StatefulPodControl:
    def __init__(self, loop: Loop, all_claims: Informer[PersistentVolumeClaim]) -> None:
        self._loop = loop
        self._client = loop.client
        self._events = loop.events
        self._claims = all_claims

    async def create(self, sts: StatefulSet, ordinal: int, pod: Pod) -> None:
        """Creates a pod and its claims. It waits while an old claim is being deleted, so the pod gets a fresh one."""
        for key in identity.claim_templates(sts, ordinal):
            if (claim := self._claims.get(key)) and claim.is_deleting:
                failed = _failed(sts, "create", f"Pod {pod.metadata.name}")
                self._events.warning(sts, "FailedCreate", f"{failed}pvc {key.name} is being deleted")
                return
            if claim and identity.awaits_collection(claim, sts, ordinal):
                return
        with self._reporting(sts, "create", pod):
            for key, template in identity.claim_templates(sts, ordinal).items():
                if self._claims.get(key) is None:
                    await self._create_claim(sts, ordinal, template)
            await self._client.write("create", pod)

    async def delete(self, sts: StatefulSet, pod: Pod) -> None:
        with suppress(NotFound), self._reporting(sts, "delete", pod):
            await self._client.delete(Pod, pod.metadata.name, pod.metadata.namespace, uid=pod.metadata.uid)

    async def repair(self, sts: StatefulSet, pods: Pods) -> None:
        """Fixes the pods' labels and their claims' owners, and recreates a claim that a pending pod has lost."""
        if writes := await off_loop(len(pods), lambda: self._repairs(sts, pods)):
            await together(writes)

    def _repairs(self, sts: StatefulSet, pods: Pods) -> list[Awaitable[object]]:
        writes: list[Awaitable[object]] = []
        for ordinal, pod in pods.items():
            if not pod.is_deleting and (labelled := identity.with_identity(pod, ordinal)).metadata != pod.metadata:
                writes.append(self._update(sts, pod, labelled))
            for key, template in identity.claim_templates(sts, ordinal).items():
                if (claim := self._claims.get(key)) is None:
                    if pod.status.phase == "Pending" and not pod.is_deleting:
                        writes.append(self._create_claim(sts, ordinal, template))
                elif not claim.is_deleting and (owned := identity.with_owner(claim, sts, ordinal, pod)) is not claim:
                    writes.append(save_changes(self._client, claim, owned, guarded=True))
        return writes

    async def _update(self, sts: StatefulSet, old: Pod, new: Pod) -> None:
        with self._reporting(sts, "update", old):
            await save_changes(self._client, old, new)

    async def _create_claim(self, sts: StatefulSet, ordinal: int, template: PersistentVolumeClaim) -> None:
        claim = identity.new_claim(sts, ordinal, template)
        name, pod = claim.metadata.name, identity.pod_name(sts, ordinal)
        failed = _failed(sts, "create", f"Claim {name} for Pod {pod}")
        with self._loop.warning_on_failure(sts, "FailedCreate", failed, unless=_CACHE_BEHIND):
            await self._client.write("create", claim)
        message = f"create Claim {name} Pod {pod} in StatefulSet {sts.metadata.name} success"
        self._events.normal(sts, "SuccessfulCreate", message)

    @contextmanager
    def _reporting(self, sts: StatefulSet, verb: str, pod: Pod) -> Iterator[None]:
        failed = _failed(sts, verb, f"Pod {pod.metadata.name}")
        with self._loop.warning_on_failure(sts, f"Failed{verb.title()}", failed, unless=_CACHE_BEHIND):
            yield
        message = f"{verb} Pod {pod.metadata.name} in StatefulSet {sts.metadata.name} successful"
        self._events.normal(sts, f"Successful{verb.title()}", message)


def _failed(sts: StatefulSet, verb: str, what: str) -> str:
    return f"{verb} {what} in StatefulSet {sts.metadata.name} failed error: "
