"""What `mkp why` and `mkp describe` say of an object."""

from minikube_py.api import to_dict
from minikube_py.client.discovery import Discovery
from minikube_py.explain.describe import pods
from minikube_py.explain.why import why
from minikube_py.explain.why.facts import Facts
from tests.support.workloads import current


async def ask(cluster, obj):
    facts = Facts(cluster.client, await Discovery.load(cluster.client), cluster.clock.now())
    return await why(facts, obj.RESOURCE, to_dict(await current(cluster, obj)))


async def only_finding(cluster, obj):
    [finding] = (await ask(cluster, obj)).findings
    return finding


def described(pod):
    """The pod's description on one line, with single spaces."""
    return " ".join(" ".join(str(cell) for line in pods.pod(to_dict(pod)) for cell in line).split())
