"""How a cluster's processes are started, report that they are ready, and are stopped."""

import signal
import sys

STOP_SECONDS = 3.0  # From asking a process to stop to killing it.
OPEN_CALL_SECONDS = 10.0  # More for the controllers, which let a Runbook's call of a webhook finish.


def python_command(module: str, *arguments: str) -> list[str]:
    # With -P, a file in the working directory cannot stand in for a library.
    return [sys.executable, "-P", "-m", module, *arguments]


def ready_line(name: str) -> str:
    return f"{name} is ready"


def stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])]
