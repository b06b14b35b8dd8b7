import pytest

from minikube_py.cluster.inprocess import in_process_cluster


@pytest.fixture
async def real(clock):
    """A cluster that runs processes, on a clock that moves only by `advance`."""
    async with in_process_cluster(seed=1, clock=clock, allow_processes=True) as running:
        yield running
