import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import MKP


@pytest.fixture(scope="session")
def mkp_envtest(tmp_path_factory):
    """Runs the command, with a cache whose path a shell must quote, and returns the folder that it prints."""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache") / "it's a $cache")}

    def run(*options, **variables):
        printed = subprocess.check_output([MKP, "envtest", *options], env=environment | variables, text=True)
        return Path(printed.removesuffix("\n"))

    return run


@pytest.fixture(scope="session")
def assets(mkp_envtest):
    return mkp_envtest()
