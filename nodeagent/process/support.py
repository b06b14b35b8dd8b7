"""Whether this machine gives pods PID namespaces, which is found out by making one."""

import subprocess
import sys
from tempfile import TemporaryDirectory

from .standalone import launcher, pause

_RISK = "so it can see and signal all of your processes"
_REMEDY = "Allow unprivileged user namespaces (on Ubuntu, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`)"


def why_no_pid_namespace() -> str:
    """A warning for the user, or nothing if all is well. Raises OSError if the trial fails for another reason."""
    if sys.platform != "linux":
        return f"a process pod gets a PID namespace only on Linux, {_RISK}"
    with TemporaryDirectory() as folder:
        trial = subprocess.run(launcher.command("namespaces", folder), env={}, capture_output=True, encoding="utf-8")
    if trial.returncode == pause.REFUSED:
        return f"the kernel refuses a process pod its PID namespace ({trial.stderr.strip()}), {_RISK}. {_REMEDY}"
    if trial.returncode:
        raise OSError(f"cannot make a PID namespace: {trial.stderr.strip()}")
    return ""


def warning_at_start() -> str:
    """For `mkp up`, which has started the cluster by then and must not fail."""
    try:
        return why_no_pid_namespace()
    except OSError as error:
        return str(error)
