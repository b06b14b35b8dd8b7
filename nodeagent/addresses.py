"""Addresses for simulated nodes and pods. They are only ever data: nothing listens on them or dials them."""

from ipaddress import IPv4Address, IPv4Network


class AddressPool:
    """Goes round the network, so that an address that is given back is not used again soon."""

    def __init__(self, network: str) -> None:
        self._network = IPv4Network(network)
        self._taken: set[str] = set()
        self._last = 1

    def take(self) -> str:
        for _ in range(self._network.num_addresses):
            self._last = (self._last + 1) % self._network.num_addresses
            address = str(IPv4Address(int(self._network.network_address) + self._last))
            if self._last % 256 not in (0, 255) and address not in self._taken:
                self._taken.add(address)
                return address
        raise LookupError(f"no address is left in {self._network}")

    def mark_taken(self, address: str) -> None:
        self._taken.add(address)

    def give_back(self, address: str) -> None:
        self._taken.discard(address)
