"""Serves log requests, like the kubelet's `/containerLogs`."""

from collections.abc import AsyncGenerator, Sequence

from minikube_py.api import BadRequest, MicroTime
from minikube_py.api.kubelet import LogRequest
from minikube_py.api.rules.pods import was_rejected

from ..cri import ContainerRun, LogLine, LogSource, containers_of
from ..pod.status import container_status
from ..pod.workers import PodWorkers

_WAITING = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}


class LogHandler:
    def __init__(self, workers: PodWorkers) -> None:
        self._workers = workers

    async def read(self, request: LogRequest) -> AsyncGenerator[bytes, None]:
        run, fresh = self._open(request)
        formatter, tail = _LogFormatter(request), request.tail_lines
        while True:
            # Taken before the read, so that nothing printed meanwhile is missed.
            goes_on = request.follow and run.is_running and request.uid in self._workers.records
            change = self._workers.next_change(request.uid) if goes_on else None
            lines = await fresh()
            if lines or formatter.is_unused:
                yield formatter.text(lines if tail is None else _last(tail, lines))
            if change is None:
                return
            tail = None
            await change.wait()

    def _open(self, request: LogRequest) -> tuple[ContainerRun, LogSource]:
        pod, name = self._workers.find(request.pod, request.uid), request.container
        target = f'container "{name}" in pod "{pod.metadata.name}"'
        if was_rejected(pod):
            raise BadRequest(f"{target} is not available")
        record = self._workers.records.get(request.uid)
        if record is None or (entry := record.containers.get(name)) is None:
            raise BadRequest(f"{target} is waiting to start: ContainerCreating")
        container = next(each for each, _ in containers_of(pod) if each.name == name)
        waiting = container_status(pod, container, record, is_final=False).state.waiting
        # While a container waits to restart, `previous` means its latest run.
        if (run := entry.previous if request.previous and not waiting else entry.run) is None:
            if request.previous:
                raise BadRequest(f"previous terminated {target} not found")
            reason = waiting.reason if waiting else "ContainerCreating"
            raise BadRequest(f"{target} is waiting to start: {_WAITING.get(reason, reason)}")
        return run, record.runtime.open_log(pod, container, run, request.tail_lines)


class _LogFormatter:
    def __init__(self, request: LogRequest) -> None:
        self.is_unused = True
        self._request = request
        self._is_within_line = False

    def text(self, lines: Sequence[LogLine]) -> bytes:
        self.is_unused, parts = False, []
        for line in lines:
            if line.time >= self._request.since:
                if self._request.timestamps and not self._is_within_line:
                    parts.append(f"{MicroTime.at(line.time).removesuffix('Z')}000Z ")
                parts.append(f"{line.text}\n" if line.ends_line else line.text)
                self._is_within_line = not line.ends_line
        return "".join(parts).encode(errors="surrogateescape")


def _last(count: int, lines: Sequence[LogLine]) -> Sequence[LogLine]:
    """The last `count` whole lines. A long line is stored as several `LogLine`s."""
    starts = [index for index in range(len(lines)) if index == 0 or lines[index - 1].ends_line]
    return lines[starts[-count:][0] :] if count and starts else ()
