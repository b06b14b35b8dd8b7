"""Kinds with a required list that may be empty, which Kubernetes then shows as `null`."""

from collections.abc import Callable

from minikube_py.api.encoding.codec import strict_decoder
from minikube_py.api.meta.objects import ObjectT
from minikube_py.apiserver.registry.strategy import Strategy


class ShowsNull(Strategy[ObjectT]):
    """Only the answer has the `null`. The type and the stored object keep an empty list."""

    empty_list: bytes  # As it is stored, with the keys that lead to it. Text cannot match, since it escapes quotes.

    def from_storage(self, stored: bytes) -> bytes:
        return stored.replace(self.empty_list, self.empty_list.replace(b"[]", b"null"))

    def load(self, stored: bytes) -> ObjectT:
        decoder: Callable[[bytes], ObjectT] = strict_decoder(self.type)
        return decoder(stored)
