"""A store in a test's hands."""

import resource
from contextlib import contextmanager

from minikube_py.store.contract import Write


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


@contextmanager
def files_limited_to(size):
    """As on a full disk, a file cannot grow. Python ignores the signal that comes with the error."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
