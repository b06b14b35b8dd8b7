"""The data of claims and host paths, which outlasts any pod. A PersistentVolume's goes when that is deleted."""

import asyncio
from collections.abc import Callable, Coroutine
from hashlib import sha256
from pathlib import Path

from minikube_py.api import Object
from minikube_py.api.rules.volumes import ephemeral_claim_name
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod, Volume
from minikube_py.runtime import Manager

from ..nodes import AGENT
from ..process.runfolder import remove_tree

FOLDER = "volumes"  # Beside the pods' folders.


class LastingVolumes:
    def __init__(self, manager: Manager, root: Path, spawn: Callable[[Coroutine[None, None, None]], object]) -> None:
        self._client = manager.client(AGENT)
        self._claims, self._hosts = root / FOLDER / "claims", root / FOLDER / "hosts"
        self._spawn = spawn
        self._volumes = manager.metadata_informer(PersistentVolume.RESOURCE)
        self._volumes.on_change(self._volume_changed)
        spawn(self._sweep(set(self._claims.glob("*"))))

    async def folder_of(self, pod: Pod, volume: Volume) -> Path | None:
        """Where the volume's data is kept, or None if it goes with the pod."""
        if volume.host_path:
            return self._hosts / _digest(f"{pod.spec.node_name}:{volume.host_path.path.rstrip('/')}")
        if not (volume.persistent_volume_claim or volume.ephemeral):
            return None
        named = volume.persistent_volume_claim
        name = named.claim_name if named else ephemeral_claim_name(pod, volume)
        claim = await self._client.get(PersistentVolumeClaim, name, pod.metadata.namespace)
        return self._folder(await self._client.get(PersistentVolume, claim.spec.volume_name))

    def _folder(self, volume: Object) -> Path:
        return self._claims / _digest(volume.metadata.uid)

    def _volume_changed(self, old: Object | None, new: Object | None) -> None:
        if old and not (new and new.metadata.uid == old.metadata.uid):
            self._spawn(asyncio.to_thread(remove_tree, self._folder(old)))

    async def _sweep(self, kept: set[Path]) -> None:
        """Removes the data of the volumes that were deleted while no agent ran."""
        await self._volumes.synced.wait()
        for folder in kept - set(map(self._folder, self._volumes)):
            await asyncio.to_thread(remove_tree, folder)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
