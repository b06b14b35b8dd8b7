"""Answers questions about containers' logs."""

from collections.abc import AsyncGenerator, Sequence

from minikube_py.api import BadRequest, MicroTime, NotFound
from minikube_py.api.questions import LogQuestion
from minikube_py.api.types.core_v1 import Pod

from .cri import LogLine, Run
from .nodes import NodeKeeper
from .pods import PodRunner
from .record import containers_of
from .status import container_status

_WAITING = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}


class Logs:
    def __init__(self, runner: PodRunner, keeper: NodeKeeper) -> None:
        self._runner = runner
        self._keeper = keeper

    async def read(self, question: LogQuestion) -> AsyncGenerator[bytes, None]:
        run = self._run(question)
        seen = len(run.log)
        yield _text(run.log if question.tail_lines is None else run.log[max(seen - question.tail_lines, 0) :], question)
        while question.follow:
            if fresh := run.log[seen:]:
                seen += len(fresh)
                yield _text(fresh, question)
            elif run.is_running and question.uid in self._runner.records:
                await self._runner.next_change(question.uid)
            else:
                return

    def _run(self, question: LogQuestion) -> Run:
        pod, name = self._runner.pods.get(question.pod), question.container
        if pod is None or pod.metadata.uid != question.uid or not self._keeper.served(pod.spec.node_name):
            raise NotFound.of(Pod.RESOURCE, question.pod.name)
        subject = f'container "{name}" in pod "{pod.metadata.name}"'
        record = self._runner.records.get(question.uid)
        if record is None or (slot := record.slots.get(name)) is None:
            raise BadRequest(f"{subject} is waiting to start: ContainerCreating")
        container = next(each for each, _ in containers_of(pod) if each.name == name)
        waiting = container_status(pod, container, slot, is_final=False).state.waiting
        if question.previous:
            # While it waits for its next run, the latest is the previous one.
            if (run := slot.run if waiting else slot.previous) is None:
                raise BadRequest(f"previous terminated {subject} not found")
            return run
        if slot.run is None:
            reason = waiting.reason if waiting else "ContainerCreating"
            raise BadRequest(f"{subject} is waiting to start: {_WAITING.get(reason, reason)}")
        return slot.run


def _text(lines: Sequence[LogLine], question: LogQuestion) -> bytes:
    def stamp(line: LogLine) -> str:
        return f"{MicroTime.at(line.time).removesuffix('Z')}000Z " if question.timestamps else ""

    return "".join(f"{stamp(line)}{line.text}\n" for line in lines if line.time >= question.since).encode()
