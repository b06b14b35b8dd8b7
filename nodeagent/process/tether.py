"""The parent of a command that runs beside a container: `python -I -S tether.py LAUNCH LIFELINE COMMAND...`.

The command gets the container's variables and directory, and this process's streams. Its group is killed when it
ends, or when the pipe LIFELINE closes, as it does however the agent goes.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
import threading
from contextlib import suppress

CANNOT_RUN = 126


def main(launch_file: str, lifeline: int, command: list[str]) -> int:
    with open(launch_file, "rb") as file:
        launch = json.load(file)
    has_terminal = os.isatty(1)
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    try:
        process = subprocess.Popen(
            command,
            env=({"TERM": "xterm"} if has_terminal else {}) | launch["environment"],
            cwd=launch["directory"],
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0)) if has_terminal else None,
        )
    except OSError as error:
        print(f"exec {command[0]}: {error}", file=sys.stderr)
        return CANNOT_RUN

    def kill() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    def kill_when_cut() -> None:
        os.read(lifeline, 1)
        kill()

    threading.Thread(target=kill_when_cut, daemon=True).start()
    code = process.wait()
    kill()
    return 128 - code if code < 0 else code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))
