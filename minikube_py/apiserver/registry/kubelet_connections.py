"""Requests from the API server to node agents, for logs, exec and metrics.

Kubernetes dials a kubelet. Here each agent opens a stream to the server, so that no node's address is ever dialled.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from msgspec.structs import replace

from minikube_py.api.addons.mkp_v1 import Relay
from minikube_py.api.encoding.codec import encode
from minikube_py.api.kubelet import CancelRequest, KubeletRequest
from minikube_py.api.meta.errors import ApiError, NotFound, Timeout, Unavailable
from minikube_py.api.rules.nodes import agent_of
from minikube_py.api.types.core_v1 import Node

ANSWER_SECONDS = 20  # For the first piece. A log that is followed may then be silent for any time.
_PIECES_AHEAD = 16  # Past this many unread pieces, the agent has to wait.


@dataclass(eq=False)
class _Answer:
    pieces: asyncio.Queue[Relay] = field(default_factory=asyncio.Queue)
    has_room: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False)
class KubeletConnection:
    """One agent's connection."""

    agent: str = ""  # Its name, if it has one.
    questions: asyncio.Queue[KubeletRequest] = field(default_factory=asyncio.Queue)
    answers: dict[str, _Answer] = field(default_factory=dict)

    async def ask(self, question: KubeletRequest) -> AsyncGenerator[bytes, None]:
        """The pieces of the answer. The first, which may be empty, shows that the agent has not refused."""
        name = question.id or token_hex(16)
        answer = self.answers[name] = _Answer()
        self.questions.put_nowait(replace(question, id=name))
        piece = None
        try:
            with suppress(TimeoutError):
                piece = await asyncio.wait_for(answer.pieces.get(), ANSWER_SECONDS)
            if piece is None:
                raise Timeout("the node agent did not answer in time")
            while piece.failure is None:
                yield piece.data
                if piece.last:
                    return
                answer.has_room.set()
                piece = await answer.pieces.get()
            raise ApiError.from_status(piece.failure)
        finally:
            del self.answers[name]
            answer.has_room.set()
            if piece is None or not piece.last:
                self.questions.put_nowait(CancelRequest(id=name))


class KubeletConnections:
    def __init__(self) -> None:
        self._connections: list[KubeletConnection] = []

    def connected(self) -> list[KubeletConnection]:
        if not self._connections:
            raise Unavailable("no node agent is connected")
        return list(self._connections)

    def of_node(self, node: Node | None) -> list[KubeletConnection]:
        """Only those of the node's agent, so that another which is paused holds nothing up."""
        return [each for each in self.connected() if each.agent == agent_of(node)]

    async def connect(self, agent: str = "") -> AsyncGenerator[bytes, None]:
        """What an agent reads: a question a line."""
        self._connections.append(connection := KubeletConnection(agent))
        try:
            yield b""
            while True:
                yield encode(await connection.questions.get()) + b"\n"
        finally:
            self._connections.remove(connection)
            for answer in connection.answers.values():
                answer.pieces.put_nowait(Relay(last=True, failure=Unavailable("the node agent has gone").to_status()))

    async def deliver(self, name: str, piece: Relay) -> None:
        if (connection := next((each for each in self._connections if name in each.answers), None)) is None:
            raise NotFound.of(Relay.RESOURCE, name)
        answer = connection.answers[name]
        answer.pieces.put_nowait(piece)
        while answer.pieces.qsize() > _PIECES_AHEAD and name in connection.answers:
            answer.has_room.clear()
            await answer.has_room.wait()
