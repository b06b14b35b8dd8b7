"""The parent process of an exec, probe or hook command: `exec_shim POD_FOLDER LAUNCH LIFELINE COMMAND...`.

The command gets the container's namespaces, variables and directory, and this process's streams. Its process group is
killed when it exits, or when the pipe LIFELINE closes, which happens even if the agent crashes.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
from contextlib import suppress

from . import namespaces
from .shim import catch_signals, exit_code, readable

CANNOT_RUN = 126


def main(pod_folder: str, launch_file: str, lifeline: str, *command: str) -> int:
    with open(launch_file, "rb") as file:
        launch = json.load(file)
    has_terminal, signals = os.isatty(1), catch_signals()

    def prepare() -> None:
        if has_terminal:
            fcntl.ioctl(1, termios.TIOCSCTTY, 0)
        namespaces.drop_rights(launch.get("confinement"))

    try:
        if launch.get("has_namespaces"):
            namespaces.join_container(pod_folder, launch["id"])
        process = subprocess.Popen(
            command,
            env=({"TERM": "xterm"} if has_terminal else {}) | launch["environment"],
            cwd=launch["directory"],
            start_new_session=True,
            preexec_fn=prepare,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        print(f"exec {command[0]}: {error}", file=sys.stderr)
        return CANNOT_RUN
    while process.poll() is None:
        is_cut = int(lifeline) in readable([int(lifeline), signals])
        if is_cut or signal.SIGTERM in os.read(signals, 64):
            break
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    return exit_code(process)
