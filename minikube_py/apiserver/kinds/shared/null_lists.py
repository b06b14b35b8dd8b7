"""Kinds in which Kubernetes shows some empty lists as `null`."""

from abc import ABC, abstractmethod

from minikube_py.api.encoding.codec import decode, encode
from minikube_py.api.meta.objects import ObjectT
from minikube_py.apiserver.registry.strategy import Strategy


class ShowsNullLists(Strategy[ObjectT], ABC):
    """Writes those lists as `null`. In a decoded object they are empty tuples, so code can loop over them."""

    @abstractmethod
    def with_nulls(self, obj: ObjectT) -> ObjectT:
        """The object with None in place of each such list that is empty. It is fit only for encoding."""

    def encode(self, obj: ObjectT) -> bytes:
        return encode(self.with_nulls(obj))

    def load(self, stored: bytes) -> ObjectT:
        return decode(self.type, stored)
