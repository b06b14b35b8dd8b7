"""Finds new addresses for restored pods and nodes whose own are already in use in this cluster."""

from collections.abc import Container, Iterator
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.rules.addresses import NODE_RANGE, POD_RANGE
from minikube_py.api.types.core_v1 import Node, Pod, PodIP

NETWORKS = {"pods": POD_RANGE.usual, "nodes": NODE_RANGE.usual}


def address_of(obj: Any) -> str:
    """A pod's or a node's own IP address, or ""."""
    if isinstance(obj, Pod):
        return "" if obj.spec.host_network else obj.status.pod_ip
    if isinstance(obj, Node):
        return next((each.address for each in obj.status.addresses if each.type == "InternalIP"), "")
    return ""


def with_address(obj: Pod | Node, address: str) -> Pod | Node:
    if isinstance(obj, Pod):
        return replace(obj, status=replace(obj.status, pod_ip=address, pod_ips=(PodIP(ip=address),)))
    old = address_of(obj)
    addresses = tuple(replace(each, address=address) if each.address == old else each for each in obj.status.addresses)
    return replace(obj, status=replace(obj.status, addresses=addresses))


def free_addresses(network: IPv4Network, taken: Container[str]) -> Iterator[str]:
    """Yields unused addresses from the top of the range, since the node agent allocates from the bottom."""
    for number in range(int(network[-1]), int(network[0]), -1):
        if number % 256 not in (0, 255) and (address := str(IPv4Address(number))) not in taken:
            yield address
    raise BadRequest(f"no address is left in {network}")
