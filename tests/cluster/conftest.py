import pytest

from tests.support.processes import process_cluster


@pytest.fixture
def stopped(tmp_path):
    """A cluster that has never been up, in a folder that does not exist yet."""
    with process_cluster(tmp_path / "cluster", start=False) as cluster:
        yield cluster


@pytest.fixture
def started(stopped):
    stopped.mkp("up")
    return stopped
