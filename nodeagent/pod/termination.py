"""Gives a container that has exited its termination message, within Kubernetes' limits."""

from minikube_py.api.types.core_v1 import Pod

from ..cri import MAX_MESSAGE_BYTES, AnyContainer, ContainerRun, ContainerRuntime
from .record import PodRecord

_LOG_LINES, _LOG_BYTES = 80, 2048  # The most that `FallbackToLogsOnError` takes from the end of a log.
_POD_BYTES = 12 * 1024  # A pod's containers have equal shares of this.


async def settle_message(pod: Pod, container: AnyContainer, record: PodRecord, run: ContainerRun) -> None:
    """Replaces the message that the runtime found with the one to report."""
    assert run.termination
    message = _bytes(run.termination.message)[-MAX_MESSAGE_BYTES:]
    if not message and run.termination.code and container.termination_message_policy == "FallbackToLogsOnError":
        message = await _end_of_log(pod, container, record.runtime, run)
    message = message[: _POD_BYTES // len(record.containers)]
    run.termination = run.termination._replace(message=message.decode(errors="replace"))
    run.is_message_settled = True


async def _end_of_log(pod: Pod, container: AnyContainer, runtime: ContainerRuntime, run: ContainerRun) -> bytes:
    lines = (await runtime.open_log(pod, container, run, tail=_LOG_LINES)())[-_LOG_LINES:]
    return _bytes("".join(f"{line.text}\n" if line.ends_line else line.text for line in lines))[-_LOG_BYTES:]


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
