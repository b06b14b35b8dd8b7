from ipaddress import IPv4Network

import pytest
from minikube_py.nodeagent.addresses import AddressPool

from minikube_py.api.rules.addresses import POD_RANGE, Range


def test_one_agent_has_addresses_for_as_many_pods_as_kubernetes_allows():
    pool = AddressPool(POD_RANGE)
    assert len({pool.take() for _ in range(150_000)}) == 150_000


def test_a_pool_that_is_used_up_says_so_until_an_address_comes_back():
    pool = AddressPool(Range(IPv4Network("10.0.0.0/24"), IPv4Network("10.1.0.0/16")))
    taken = [pool.take() for _ in range(254)]
    for _ in range(2):
        with pytest.raises(LookupError, match="no address is left"):
            pool.take()
    pool.release(taken[7])
    assert pool.take() == taken[7]
