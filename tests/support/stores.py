"""A store in a test's hands."""

from minikube_py.store import Write


class Opened:
    """A store, and all that its feed has said since it was last opened."""

    def __init__(self, make):
        self._make = make
        self.store = None

    async def reopen(self):
        if self.store is not None:
            await self.store.close()
        self.store, self.fed = self._make(), []
        return await self.store.open(self.fed.extend)

    async def put(self, key, value=b"v", previous=0):
        return await self.store.commit(Write(key, value, previous))

    async def delete(self, key, previous):
        return await self.store.commit(Write(key, b"", previous, deletes=True))
