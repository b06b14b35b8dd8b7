"""Outside programs that some tests drive."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from scripts.reference import PREFIX

MKP = str(Path(sys.executable).with_name("mkp"))


def program(name, how="`python -m scripts.reference bin` fetches it"):
    """Its path. A missing one skips the test on a user's machine, and fails it in CI."""
    if found := shutil.which(name, path=f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}"):
        return found
    reason = f"{name} is not installed: {how}"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
