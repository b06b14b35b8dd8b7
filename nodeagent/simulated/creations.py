"""Makes the objects that a PodBehavior says a container `creates`, with the rights of its ServiceAccount."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from minikube_py.api import AlreadyExists, ApiError, Key, encode
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.pod_behaviors import matches
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client, Transport
from minikube_py.client.discovery import Discovery
from minikube_py.runtime import Manager

from ..behaviors import Behaviors
from ..cri import LogLine, RuntimeListener
from ..nodes import AGENT
from ..tokens import Tokens
from .containers import SimulatedContainer, SimulatedPod

TransportAs = Callable[[str], Transport]  # Connects to the API server with a token.

_AGENT = "simulated-container"
_PASSING = (429, 503, 504)  # The codes of failures that are tried again.
_OPTION = re.compile(r"\$\((--?[\w-]+)\)")


class Creations:
    def __init__(
        self,
        manager: Manager,
        pods: Mapping[str, SimulatedPod],
        behaviors: Behaviors,
        transport_as: TransportAs | None,
        listener: RuntimeListener,
    ) -> None:
        self._client, self._clock = manager.client(AGENT), manager.clock
        self._events = manager.recorder(AGENT)
        self._pods = manager.informer(Pod)
        self._states = pods
        self._behaviors = behaviors
        self._transport_as = transport_as
        self._listener = listener
        self._owed: dict[Key, list[tuple[SimulatedContainer, list[Json]]]] = {}
        self._controller = manager.controller("created-objects", self._reconcile)
        manager.informer(PodBehavior).on_change(self._rule_changed)

    async def at_start(self, pod: Pod, container: SimulatedContainer) -> None:
        rules = self._behaviors.matching(pod, container.spec)
        await self._create(pod, container, [each for rule in rules for each in rule.spec.creates or ()])

    def _rule_changed(self, old: PodBehavior | None, new: PodBehavior | None) -> None:
        """A new rule also reaches the containers that have started, or have already succeeded."""
        if new is None or not new.spec.creates:
            return
        for pod in self._pods:
            for container in state.latest() if (state := self._states.get(pod.metadata.uid)) else ():
                ended = container.run.termination
                if matches(new, pod, container.spec) and not (ended and ended.code):
                    made = old.spec.creates if old and matches(old, pod, container.spec) else None
                    owed = [each for each in new.spec.creates if each not in (made or ())]
                    self._owed.setdefault(pod.key, []).append((container, owed))
                    self._controller.enqueue(pod.key)

    async def _reconcile(self, key: Key) -> None:
        while (owed := self._owed.get(key)) and (pod := self._pods.get(key)):
            await self._create(pod, *owed[0])
            del owed[0]
        self._owed.pop(key, None)
        self._listener.changed(key)

    async def _create(self, pod: Pod, container: SimulatedContainer, objects: list[Json]) -> None:
        """A refusal fails the container, as it would its real program."""
        objects = [_named_by_options(each, container.spec.command + container.spec.args) for each in objects]
        if objects and (refusal := await self._refusal(pod, objects)):
            container.failure = refusal
            container.scripted_log += (LogLine(self._clock.now(), refusal),)
            self._events.warning(pod, "FailedCreate", refusal, host=pod.spec.node_name)

    async def _refusal(self, pod: Pod, objects: list[Json]) -> str:
        if self._transport_as is None:
            return "this node agent cannot connect as a ServiceAccount"
        discovery = await Discovery.load(self._client)
        try:
            async with Client(self._transport_as(await Tokens(self._client, self._clock).fresh(pod))) as client:
                for each in objects:
                    if (resource := discovery.find_kind(each["apiVersion"], each["kind"])) is None:
                        return f'no matches for kind "{each["kind"]}" in version "{each["apiVersion"]}"'
                    namespace = (each["metadata"].get("namespace") or pod.metadata.namespace) * resource.namespaced
                    with suppress(AlreadyExists):
                        await client.send(
                            resource.request("create", namespace=namespace, body=encode(each), agent=_AGENT)
                        )
        except ApiError as error:
            if error.code in _PASSING:
                raise
            return error.message
        return ""


def _named_by_options(obj: Json, words: Sequence[str]) -> Json:
    """Fills in each `$(--option)` in the name, so that one rule serves a chart's releases whatever they are called."""
    if not isinstance(name := obj["metadata"].get("name"), str):
        return obj
    values = dict(pairwise(words)) | dict(word.split("=", 1) for word in words if "=" in word)
    return obj | {
        "metadata": obj["metadata"] | {"name": _OPTION.sub(lambda found: values.get(found[1], found[0]), name)}
    }
