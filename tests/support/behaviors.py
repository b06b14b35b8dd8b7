"""Scripting containers, and reading how they are doing."""

from minikube_py.api import from_dict
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.types.core_v1 import Pod
from tests.support.workloads import create


def behavior(name="rule", **spec):
    return from_dict(PodBehavior, {"metadata": {"name": name}, "spec": spec})


async def script(cluster, name="rule", **spec):
    return await create(cluster, behavior(name, **spec))


async def pod_after(cluster, seconds, name="web"):
    await cluster.advance(seconds)
    return await cluster.client.find(Pod, name)


def state_of(status):
    """A container's state in a word: Running, or the reason why it waits or has ended."""
    return "Running" if status.state.running else (status.state.waiting or status.state.terminated).reason


def states(pod):
    return [state_of(each) for each in pod.status.init_container_statuses + pod.status.container_statuses]
