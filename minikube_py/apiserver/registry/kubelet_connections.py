"""Requests from the API server to node agents, for logs, metrics, and sessions such as exec.

Kubernetes dials a kubelet. Here each agent opens a stream to the server, so that no node's address is ever dialled.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from secrets import token_hex

from msgspec.structs import replace

from minikube_py.api.addons.mkp_v1 import Relay
from minikube_py.api.encoding.codec import encode
from minikube_py.api.kubelet import (
    ACKNOWLEDGEMENT,
    CancelRequest,
    KubeletRequest,
    ResumeRequest,
    SessionInput,
    SessionRequest,
)
from minikube_py.api.meta.errors import ApiError, NotFound, Timeout, Unavailable
from minikube_py.api.rules.nodes import agent_of
from minikube_py.api.types.core_v1 import Node

ANSWER_SECONDS = 20  # For the first piece. A log that is followed may then be silent for any time.
_PIECES_AHEAD = 16  # Past this many unread pieces, the agent has to wait.
_FRAME_BYTES = 64 * 1024
_FRAMES_AHEAD = 16  # A session's client waits once this many frames of input are unread by the pod.


@dataclass(eq=False)
class _Answer:
    on_acknowledgement: Callable[[], None] | None
    pieces: asyncio.Queue[Relay] = field(default_factory=asyncio.Queue)
    is_paused: bool = False


@dataclass(eq=False)
class KubeletConnection:
    """One agent's connection."""

    agent: str = ""  # Its name, if it has one.
    questions: asyncio.Queue[KubeletRequest] = field(default_factory=asyncio.Queue)
    answers: dict[str, _Answer] = field(default_factory=dict)

    async def ask(
        self, question: KubeletRequest, on_acknowledgement: Callable[[], None] | None = None
    ) -> AsyncGenerator[bytes, None]:
        """The pieces of the answer. The first, which may be empty, shows that the agent has not refused."""
        name = question.id or token_hex(16)
        answer = self.answers[name] = _Answer(on_acknowledgement)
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
                if answer.is_paused and answer.pieces.qsize() <= _PIECES_AHEAD // 2:
                    answer.is_paused = False
                    self.questions.put_nowait(ResumeRequest(id=name))
                piece = await answer.pieces.get()
            raise ApiError.from_status(piece.failure)
        finally:
            del self.answers[name]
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

    def deliver(self, name: str, piece: Relay) -> bool:
        """Takes a piece of an answer, and returns whether there is room for more.

        It never waits, since a request in flight for each slow client would hold up the agent's other requests.
        """
        if (connection := next((each for each in self._connections if name in each.answers), None)) is None:
            raise NotFound.of(Relay.RESOURCE, name)
        answer = connection.answers[name]
        if answer.on_acknowledgement and piece.data == ACKNOWLEDGEMENT:
            answer.on_acknowledgement()
        else:
            answer.pieces.put_nowait(piece)
            answer.is_paused |= answer.pieces.qsize() > _PIECES_AHEAD
        return not answer.is_paused


class Session:
    """A two-way stream of frames between a client and a pod. It opens when its output is first read."""

    def __init__(self, request: SessionRequest, node: str, connections: list[KubeletConnection]) -> None:
        self._request = replace(request, id=token_hex(16))
        self._node = node
        self._connections = connections
        self._early: list[SessionInput] = []  # Input that came before the session opened.
        self._send: Callable[[SessionInput], None] = self._early.append
        self._room = asyncio.Semaphore(_FRAMES_AHEAD)
        self._has_ended = False

    async def output(self) -> AsyncGenerator[bytes, None]:
        """Yields b"" once the agent has accepted the session, and then each frame."""
        try:
            for connection in self._connections:
                with suppress(NotFound):
                    async with aclosing(connection.ask(self._request, self._room.release)) as frames:
                        await anext(frames)
                        self._send = connection.questions.put_nowait
                        while self._early:
                            self._send(self._early.pop(0))
                        yield b""
                        async for frame in frames:
                            if frame:
                                yield frame
                    return
            raise Unavailable(f'the node "{self._node}" does not answer')
        finally:
            self._has_ended = True
            self._room.release()

    async def feed(self, frame: bytes) -> None:
        """Sends a frame when the pod has room for it. After the end of the session, it drops the frame."""
        for start in range(1, len(frame), _FRAME_BYTES):
            await self._room.acquire()
            if self._has_ended:
                self._room.release()
                return
            self._send(SessionInput(id=self._request.id, frame=frame[:1] + frame[start : start + _FRAME_BYTES]))
