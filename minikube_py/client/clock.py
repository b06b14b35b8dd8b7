"""Asks a cluster how far `mkp clock` has moved its time."""

from minikube_py.api.meta.errors import Forbidden, NotFound
from minikube_py.client.client import Client, read_path


async def clock_offset(client: Client) -> float:
    """The seconds by which the cluster is ahead of the wall. Any caller may ask, and Kubernetes' answer is 0."""
    try:
        return float((await read_path(client, "/version", parameters={"clock": "true"})).get("clockOffset", 0))
    except (Forbidden, NotFound):
        return 0.0
