"""The time as a cluster has it."""

from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import Forbidden, NotFound
from minikube_py.client.client import Client


async def clock_offset(client: Client) -> float:
    """The seconds by which the cluster is ahead of the wall. Any caller may ask, and Kubernetes' answer is 0."""
    request = Request(verb="get", path="/version", parameters={"clock": "true"}, agent=client.agent)
    try:
        return float((await client.send(request)).json().get("clockOffset", 0))
    except (Forbidden, NotFound):
        return 0.0
