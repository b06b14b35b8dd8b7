"""An operator that is a program of any sort. It has a port of its own, by which its calls are told from the test's."""

import asyncio
import os
import shlex
import signal
from collections.abc import Mapping, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from time import monotonic
from typing import TYPE_CHECKING

from minikube_py.api.meta.errors import Unreachable
from minikube_py.testing import clients
from minikube_py.testing.operators.operator import Endpoint, Operator, OperatorExited
from minikube_py.testing.operators.process_group import ProcessGroup

if TYPE_CHECKING:
    from minikube_py.testing.host import ClusterThread

Command = str | PathLike[str] | Sequence[str | PathLike[str]]

# How long a program must have slept, with nothing new to do, to count as quiet.
_QUIET_SECONDS = 0.3
_QUIET_SECONDS_IF_DUE = 1.5  # It has a call to retry, or no watch and so perhaps polls.
_QUIET_SECONDS_IF_SILENT = 3.0  # It has made no call yet.
_SAMPLE_SECONDS = 0.025
_LONGEST_SAMPLE_SECONDS = 0.05  # If this process was held up for longer, the program may have been waiting for it.
_OUTPUT_LINES = 40
_OUTPUT_BYTES = 16_000


class ProgramOperator(Operator):
    is_program = True

    def __init__(
        self,
        name: str,
        host: "ClusterThread",
        command: Command,
        kubeconfig: Path,
        env: Mapping[str, str | PathLike[str]],
        cwd: str | PathLike[str] | None,
    ) -> None:
        super().__init__(name, host.cluster, host.injector)
        words = shlex.split(command) if isinstance(command, str) else command
        self._command = [os.fspath(words)] if isinstance(words, PathLike) else [str(each) for each in words]
        if not self._command:
            raise ValueError("the operator's command line is empty")
        self._host, self._cwd = host, Path(cwd or ".").absolute()
        self._folder = Path(mkdtemp(prefix="operator-", dir=host.kubeconfig.parent))
        self._output = self._folder / "output"
        self._output.touch()
        given = {name: str(value) for name, value in env.items()}
        self._env = {"PYTHONUNBUFFERED": "1"} | clients.environment_for(kubeconfig) | given
        if given.get("KUBECONFIG", str(kubeconfig)) not in map(str, host.kubeconfigs):
            raise ValueError("the operator's KUBECONFIG must be one of this cluster's")
        self._group: ProcessGroup | None = None

    def when_dead(self) -> BaseException:
        return Unreachable("the operator was killed")

    def kill(self) -> None:
        if self._group:
            self._group.kill()
        super().kill()

    async def until_quiet(self, at_least: float = 0) -> None:
        """Waits until it has slept for a while with nothing new to do. Raises `OperatorExited`."""
        slept, seen = 0.0, None
        while True:
            await self.until_up()
            began = monotonic()
            await asyncio.sleep(_SAMPLE_SECONDS)
            endpoint, group = self.endpoint, self._group
            if seen != (seen := (endpoint, endpoint.activity)):
                slept = 0.0
            elif self.is_up and group and not endpoint.in_flight and not group.has_exited and group.is_asleep():
                slept += min(monotonic() - began, _LONGEST_SAMPLE_SECONDS)
                is_due = endpoint.to_retry or not endpoint.watches
                needed = _QUIET_SECONDS_IF_DUE if is_due else _QUIET_SECONDS
                needed = max(at_least, needed if endpoint.has_called else _QUIET_SECONDS_IF_SILENT)
                if slept >= needed and group.is_asleep(rescan=True):
                    return

    def report(self) -> list[str]:
        with self._output.open("rb") as file:
            file.seek(max(0, self._output.stat().st_size - _OUTPUT_BYTES))
            lines = file.read().decode(errors="backslashreplace").splitlines()[-_OUTPUT_LINES:]
        shown = [f"  {line if line.isprintable() else repr(line)[1:-1]}" for line in map(str.expandtabs, lines)]
        return [f"The last output of {self.name} ({shlex.join(self._command)}):", *(shown or ["  (none)"])]

    async def _run(self, endpoint: Endpoint) -> None:
        # While the server imports this at its first call, the program would sleep and so seem quiet.
        import_module("minikube_py.apiserver.transports.rest.service")
        async with self._host.listening(endpoint) as address:
            # Whichever of the cluster's kubeconfigs it is given, it gets a copy that leads to its own port.
            copies = {str(each): self._folder / each.name for each in self._host.kubeconfigs}

            def redirected(text: str) -> str:
                for original in sorted(copies, key=len, reverse=True):
                    if original in text:
                        self._host.copy_kubeconfig(Path(original), copies[original], address)
                        return text.replace(original, str(copies[original]))
                return text

            env = {name: redirected(value) for name, value in self._env.items()}
            self._group = group = ProcessGroup([*map(redirected, self._command)], env, self._cwd, self._output)
            try:
                self._mark_up()
                while not group.has_exited:
                    await asyncio.sleep(_SAMPLE_SECONDS)
                code = group.kill()
                how = f"exited with code {code}" if code >= 0 else f"got the signal {-code} ({signal.strsignal(-code)})"
                self._group = None
                raise OperatorExited("\n".join([f"{self.name} {how}, but must keep running.", *self.report()]))
            except asyncio.CancelledError:
                if not endpoint.is_closed:
                    await group.terminate()
                raise
            finally:
                group.kill()
