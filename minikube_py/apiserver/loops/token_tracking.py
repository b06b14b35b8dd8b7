"""Records in a label of each token Secret the day on which its token was last used."""

import asyncio

from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.types.core_v1 import Secret
from minikube_py.apiserver.auth.tokens import LAST_USED
from minikube_py.apiserver.loops.base import ServerLoop


class TokenTracker(ServerLoop):
    def start(self) -> asyncio.Task[None]:
        return asyncio.create_task(self.run(self.registry.tokens.has_unrecorded_uses))

    async def sync(self) -> None:
        uses = self.registry.tokens.unrecorded_uses
        for key, day in list(uses.items()):
            if secret := self.storage.find(Secret, key.name, key.namespace):
                await self.write("update", with_metadata(secret, labels=secret.metadata.labels | {LAST_USED: day}))
            del uses[key]
