"""The networks that simulated addresses come from. Never dial one: on a user's network it may be a real machine."""

from ipaddress import IPv4Network, ip_address
from typing import NamedTuple


class Range(NamedTuple):
    usual: IPv4Network  # For the unnamed node agent.
    slotted: IPv4Network


SERVICE_RANGE = IPv4Network("10.96.0.0/16")
POD_RANGE = Range(IPv4Network("10.244.0.0/14"), IPv4Network("10.248.0.0/15"))
NODE_RANGE = Range(IPv4Network("198.18.0.0/16"), IPv4Network("198.19.0.0/16"))  # Set aside for test networks.
API_SERVER_ADDRESS = str(NODE_RANGE.usual[-2])  # What the `kubernetes` Endpoints hold.
# Set aside for documentation.
LOAD_BALANCER_RANGES = tuple(IPv4Network(f"{each}.0/24") for each in ("203.0.113", "198.51.100", "192.0.2"))
AGENT_SLOTS = 16  # How many node agents can have a name.


def share_of(whole: Range, slot: int | None) -> IPv4Network:
    return whole.usual if slot is None else list(whole.slotted.subnets(AGENT_SLOTS.bit_length() - 1))[slot]


def is_simulated_host(host: str) -> bool:
    """Whether `host` is an address or a Service name that exists only in the simulation."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower().rstrip(".").endswith((".svc", ".cluster.local"))
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in (SERVICE_RANGE, *POD_RANGE, *NODE_RANGE, *LOAD_BALANCER_RANGES))
