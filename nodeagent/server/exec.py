"""Serves exec and attach requests: streams the input and output of a process in a container."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Annotated

import msgspec

from minikube_py.api import ApiError, BadRequest, encode
from minikube_py.api.kubelet import CLOSE, RESIZE, STATUS, STDERR, STDIN, STDOUT, ExecRequest, StreamsRequest

from ..cri import Command
from ..pod.workers import PodWorkers
from .connection import Input

_Cells = Annotated[int, msgspec.Meta(ge=0, le=65535)]


class _Size(msgspec.Struct, rename="pascal"):
    height: _Cells = 0
    width: _Cells = 0


class ExecHandler:
    def __init__(self, workers: PodWorkers) -> None:
        self._workers = workers

    async def run(self, request: StreamsRequest, frames: Input) -> AsyncGenerator[bytes, None]:
        pod = self._workers.find(request.pod, request.uid)
        record = self._workers.records.get(request.uid)
        if record is None or not (entry := record.containers.get(request.container)) or not entry.is_running:
            raise BadRequest(f'container not found ("{request.container}")')
        if isinstance(request, ExecRequest):
            opening = record.runtime.execute(pod, request.container, request.command, tty=request.tty)
        else:
            opening = record.runtime.attach(pod, request.container, stdin=request.stdin)
        async with opening as command:
            outbox = asyncio.Queue[bytes](maxsize=4)
            work = _pass_input(request, command, frames), _pass_output(request, command, outbox)
            pumps = [asyncio.create_task(each) for each in work]
            try:
                frame = b""
                while not frame.startswith(bytes([STATUS])):
                    yield frame
                    frame = await outbox.get()
                yield frame
            finally:
                for pump in pumps:
                    pump.cancel()
                await asyncio.wait(pumps)


async def _pass_input(request: StreamsRequest, command: Command, frames: Input) -> None:
    if not request.stdin and not request.tty:
        await command.end_input()
    async for frame in frames:
        if frame[0] == STDIN and request.stdin:
            await command.write(frame[1:])
        elif frame == bytes([CLOSE, STDIN]) and request.stdin:
            await command.end_input()
        elif frame[0] == RESIZE:
            with suppress(msgspec.DecodeError):
                for size in msgspec.json.Decoder(_Size).decode_lines(frame[1:]):
                    command.resize(size.height, size.width)


async def _pass_output(request: StreamsRequest, command: Command, outbox: asyncio.Queue[bytes]) -> None:
    is_wanted = {STDOUT: request.stdout, STDERR: request.stderr}
    try:
        async with aclosing(command.output()) as output:
            async for channel, data in output:
                if is_wanted[channel]:
                    await outbox.put(bytes([channel]) + data)
        status = _outcome(await command.wait())
    except ApiError as error:
        status = error.to_json()
    await outbox.put(bytes([STATUS]) + status)


def _outcome(code: int) -> bytes:
    if code == 0:
        return encode({"metadata": {}, "status": "Success"})
    return encode(
        {
            "metadata": {},
            "status": "Failure",
            "message": f"command terminated with non-zero exit code: exit code {code}",
            "reason": "NonZeroExitCode",
            "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]},
        }
    )
