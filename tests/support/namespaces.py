"""Runs a command in a user namespace of the test's own."""

import os
import subprocess
import sys
from functools import cache

import pytest

from tests.support.programs import program

UNPRIVILEGED = ["--map-user=1234", "--map-group=5678"]


def unshare(*arguments):
    return [program("unshare", "it is in util-linux"), "--user", *arguments]


def refusing(kind):
    """Arguments for `unshare`, under which the kernel refuses that kind of namespace. The limit holds only in there."""
    return ["--map-root-user", "sh", "-c", f'echo 0 > /proc/sys/user/max_{kind}_namespaces && exec "$@"', "sh"]


@cache
def _kernel_allows():
    trial = unshare("--map-root-user", "--pid", "--fork", "--mount-proc", "true")
    return subprocess.run(trial, capture_output=True).returncode == 0


def needs_namespaces():
    if sys.platform != "linux":
        pytest.skip("only Linux has namespaces")
    if not _kernel_allows():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the kernel refuses unprivileged user namespaces")
