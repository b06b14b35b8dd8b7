from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from minikube_py.actions.snapshot.builtin import comes_with_a_cluster, is_clusters_own
from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.types.core_v1 import ConfigMap, Endpoints, Pod
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.api.types.rbac_v1 import ClusterRole, Role
from minikube_py.apiserver.auth.user import ADMIN, User
from minikube_py.apiserver.bootstrap import table
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.store.memory import MemoryStore

AUTHENTICATION = "extension-apiserver-authentication", "kube-system"


def stored(server):
    return [server.storage.find(row.kind, row.key.name, row.key.namespace) for row in table.rows()]


async def test_every_object_of_kubernetes_is_there_with_a_uid_of_its_own(api_server):
    found = stored(api_server)

    assert Counter(each.kind for each in found) == {
        "APIService": 21,
        "PriorityLevelConfiguration": 8,
        "FlowSchema": 11,
        "ClusterRole": 68,
        "ClusterRoleBinding": 49,
        "Role": 7,
        "RoleBinding": 7,
    }
    assert len({each.metadata.uid for each in found}) == len(found)
    assert not any(table.SOME_TIME in encode(each) for each in found)


async def test_each_is_valid_and_stored_as_a_write_would_store_it(api_server):
    before = api_server.storage.revision
    for obj in stored(api_server):
        name, namespace = obj.metadata.name, obj.metadata.namespace
        await api_server.handle(ADMIN, obj.RESOURCE.request("update", name=name, namespace=namespace, body=encode(obj)))

    assert api_server.storage.revision == before


async def test_snapshots_recognize_all_that_a_start_makes(api_server):
    made = [parse(change.after.body) for change in api_server.storage.history]

    assert [
        each["metadata"]["name"] for each in made if not (comes_with_a_cluster(each) or is_clusters_own(each))
    ] == []


async def test_a_seed_decides_the_uids():
    async def uids(seed):
        async with ApiServer.in_memory(random=Random(seed)).running() as server:
            return [each.metadata.uid for each in stored(server)]

    assert await uids(1) == await uids(1) != await uids(2)


async def test_a_restart_writes_only_what_is_missing_or_has_moved():
    store = MemoryStore()
    async with ApiServer(store, Settings(client_ca="old")).running() as server:
        client = Client(LocalTransport(server))
        await client.delete(Role, "extension-apiserver-authentication-reader", "kube-system")
        await client.update(replace(await client.get(ClusterRole, "system:kube-dns"), rules=()))
        before = server.storage.revision

    async with ApiServer(store, Settings(client_ca="new", https_port=7443)).running() as server:
        find = server.storage.find
        assert sorted(each.resource.partition(".")[0] for each in server.storage.history if each.revision > before) == [
            *("clusterroles", "configmaps", "endpoints", "endpointslices", "roles", "services")
        ]
        assert find(ClusterRole, "system:kube-dns").rules[0].resources == ("endpoints", "services")
        assert find(ConfigMap, *AUTHENTICATION).data == {"client-ca-file": "new"}
        assert find(Endpoints, "kubernetes", "default").subsets[0].ports[0].port == 7443
        assert find(EndpointSlice, "kubernetes", "default").ports[0].port == 7443


async def test_the_controller_managers_user_has_only_the_rights_that_kubernetes_gives_it(api_server):
    client = Client(LocalTransport(api_server, User("system:kube-controller-manager", ())))

    assert await client.get(ConfigMap, *AUTHENTICATION)
    with pytest.raises(Forbidden):
        await client.delete(Pod, "web")
