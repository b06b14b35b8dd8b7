"""Tests whether this machine lets pods have PID namespaces, by creating one."""

import subprocess
import sys
from tempfile import TemporaryDirectory

from .standalone import launcher, pause

_RISK = "so it can see and signal all of your processes"
REMEDY = "Allow unprivileged user namespaces (on Ubuntu, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`)"


def why_no_pid_namespace() -> str:
    """A warning if pods get no PID namespace, else "". Raises OSError if the test itself fails."""
    if sys.platform != "linux":
        return f"a process pod gets a PID namespace only on Linux, {_RISK}"
    with TemporaryDirectory() as folder:
        trial = subprocess.run(launcher.command("namespaces", folder), env={}, capture_output=True, encoding="utf-8")
    if trial.returncode == pause.REFUSED:
        return f"the kernel refuses a process pod its PID namespace ({trial.stderr.strip()}), {_RISK}. {REMEDY}"
    if trial.returncode:
        raise OSError(f"cannot make a PID namespace: {trial.stderr.strip()}")
    return ""


def warning_at_start() -> str:
    """Like `why_no_pid_namespace`, but never raises: `mkp up` has started the cluster by then."""
    try:
        return why_no_pid_namespace()
    except OSError as error:
        return str(error)
