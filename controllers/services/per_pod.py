"""Keeps what a controller has made of each pod of a Service, since most pods are the same from one pass to the next."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Pod, Service

T = TypeVar("T")


class PerPod(Generic[T]):
    def __init__(self, make: Callable[[Pod, Service], T]) -> None:
        self._make = make
        self._known: dict[Key, tuple[Service, dict[str, tuple[Pod, T]]]] = {}

    def mapper(self, service: Service) -> Callable[[Iterable[Pod]], list[T]]:
        """A function that gives the result for each of the Service's pods. It may run in a thread."""
        if service.key not in self._known or self._known[service.key][0] is not service:
            self._known[service.key] = service, {}
        known = self._known[service.key][1]

        def results(pods: Iterable[Pod]) -> list[T]:
            before = known.copy()
            known.clear()
            for pod in pods:
                kept = before.get(name := pod.metadata.name)
                known[name] = kept if kept and kept[0] is pod else (pod, self._make(pod, service))
            return [result for _, result in known.values()]

        return results

    def forget(self, service: Key) -> None:
        self._known.pop(service, None)
