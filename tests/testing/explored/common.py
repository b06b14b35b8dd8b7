"""What the explored projects share. Their operators act on ConfigMaps whose names start with "order"."""

import pytest

from minikube_py.api import from_dict
from minikube_py.api.types.core_v1 import ConfigMap, Secret

small = pytest.mark.mkp(nodes=0, controllers="garbage-collector")


def order(name="order", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def secret(**metadata):
    return from_dict(Secret, {"metadata": {"namespace": "default"} | metadata})


def names(mkp, kind="secrets"):
    return [each["metadata"]["name"] for each in mkp.list(kind)]


def operator(make):
    """Gives an `install`. `make(manager, client, secrets)` is called at each start, and gives what handles an order."""

    def install(manager):
        orders = manager.informer(ConfigMap)
        handle = make(manager, manager.client("shop"), manager.informer(Secret))

        async def reconcile(key):
            if key.name.startswith("order") and (found := orders.get(key)):
                return await handle(found)
            return None

        manager.controller("shop", reconcile).watch(orders)

    return install
