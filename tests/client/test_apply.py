"""The library applies under a name of its own, not that of `mkp apply`."""

import pytest

from minikube_py.api import Conflict
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client, connect
from tests.support.transports import ADMIN_SETTINGS, https_listener

NAMED = {"metadata": {"name": "settings"}}


@pytest.mark.parametrize("tool", ["kubectl", "mkp"])
async def test_applying_a_label_keeps_what_a_tool_applied(tool):
    server = ApiServer.in_memory(ADMIN_SETTINGS)
    async with server.running(), https_listener(server) as connection, connect(connection) as connected:
        for client in (connected, Client(LocalTransport(server))):
            await client.apply(ConfigMap, NAMED | {"data": {"a": "1"}}, field_manager=tool)
            labelled = await client.apply(ConfigMap, {"metadata": {"name": "settings", "labels": {"b": "2"}}})
            assert (labelled.data, labelled.metadata.labels) == ({"a": "1"}, {"b": "2"})


async def test_what_a_program_applied_as_mkp_can_be_moved_to_the_librarys_name(server):
    client = Client(LocalTransport(server))
    await client.apply(ConfigMap, NAMED | {"data": {"a": "1", "b": "1"}}, field_manager="mkp")
    with pytest.raises(Conflict):
        await client.apply(ConfigMap, NAMED | {"data": {"a": "2"}})
    await client.apply(ConfigMap, NAMED | {"data": {"a": "2"}}, force=True)
    moved = await client.apply(ConfigMap, NAMED, field_manager="mkp")
    assert (moved.data, [each.manager for each in moved.metadata.managed_fields]) == ({"a": "2"}, ["mkp-client"])
