"""Answers questions about containers' logs."""

from collections.abc import AsyncGenerator, Sequence

from minikube_py.api import BadRequest, MicroTime
from minikube_py.api.kubelet import LogRequest

from .cri import LogLine, LogSource, Run
from .pods import PodRunner
from .record import containers_of
from .status import container_status

_WAITING = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}


class Logs:
    def __init__(self, runner: PodRunner) -> None:
        self._runner = runner

    async def read(self, question: LogRequest) -> AsyncGenerator[bytes, None]:
        run, fresh = self._open(question)
        printer, tail = _Printer(question), question.tail_lines
        while True:
            # Taken before the read, so that nothing printed meanwhile is missed.
            goes_on = question.follow and run.is_running and question.uid in self._runner.records
            change = self._runner.next_change(question.uid) if goes_on else None
            lines = await fresh()
            if lines or printer.is_unused:
                yield printer.text(lines if tail is None else _last(tail, lines))
            if change is None:
                return
            tail = None
            await change.wait()

    def _open(self, question: LogRequest) -> tuple[Run, LogSource]:
        pod, name = self._runner.find(question.pod, question.uid), question.container
        subject = f'container "{name}" in pod "{pod.metadata.name}"'
        record = self._runner.records.get(question.uid)
        if record is None or (slot := record.slots.get(name)) is None:
            raise BadRequest(f"{subject} is waiting to start: ContainerCreating")
        container = next(each for each, _ in containers_of(pod) if each.name == name)
        waiting = container_status(pod, container, record, is_final=False).state.waiting
        # While it waits for its next run, the latest is the previous one.
        if (run := slot.previous if question.previous and not waiting else slot.run) is None:
            if question.previous:
                raise BadRequest(f"previous terminated {subject} not found")
            reason = waiting.reason if waiting else "ContainerCreating"
            raise BadRequest(f"{subject} is waiting to start: {_WAITING.get(reason, reason)}")
        return run, record.runtime.open_log(pod, container, run)


class _Printer:
    def __init__(self, question: LogRequest) -> None:
        self.is_unused = True
        self._question = question
        self._is_within_line = False

    def text(self, lines: Sequence[LogLine]) -> bytes:
        self.is_unused, parts = False, []
        for line in lines:
            if line.time >= self._question.since:
                if self._question.timestamps and not self._is_within_line:
                    parts.append(f"{MicroTime.at(line.time).removesuffix('Z')}000Z ")
                parts.append(f"{line.text}\n" if line.ends_line else line.text)
                self._is_within_line = not line.ends_line
        return "".join(parts).encode(errors="surrogateescape")


def _last(count: int, lines: Sequence[LogLine]) -> Sequence[LogLine]:
    """A long line comes in several parts."""
    starts = [index for index in range(len(lines)) if index == 0 or lines[index - 1].ends_line]
    return lines[starts[-count:][0] :] if count and starts else ()
