"""What the conformance suite cannot see of RBAC: remembered decisions, /history, restarts and the components."""

import pytest

from minikube_py import controllers, nodeagent
from minikube_py.api import Request, replace
from minikube_py.api.meta.errors import BadRequest, Forbidden, NotFound
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Node, Pod, Secret
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, Role
from minikube_py.apiserver.auth import rbac
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.bootstrap_policy import CONTROLLER_MANAGER, CONTROLLERS, NODE_AGENT
from minikube_py.apiserver.auth.user import AUTHENTICATED, User
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.storage.objects import decoded
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.runtime import Manager
from minikube_py.store.disk import DiskStore
from tests.support.access import RBAC, binding, grant, paths, role, rule
from tests.support.samples import config_map

HISTORY = Request(verb="get", path="/history")
AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"


def transport(server, name, *groups):
    return LocalTransport(server, User(name, (*groups, AUTHENTICATED)))


@pytest.fixture
def alice(api_server):
    return Client(transport(api_server, "alice"))


@pytest.mark.parametrize("namespace", ["", "default"])
@pytest.mark.parametrize("changed", ["role", "binding"])
async def test_a_right_ends_with_the_change_that_takes_it(admin, alice, namespace, changed):
    made = await grant(admin, "alice", rule("list", "secrets"), namespace=namespace)
    assert (await alice.list(Secret)).items == []
    if changed == "role":
        await admin.update(role("for-alice", namespace=namespace))
    else:
        await admin.delete(type(made), made.metadata.name)
    with pytest.raises(Forbidden):
        await alice.list(Secret)


async def test_a_right_to_one_name_is_not_remembered_for_another(admin, alice):
    await admin.create(config_map())
    await grant(admin, "alice", rule("get list", "configmaps", names="settings"))
    assert await alice.get(ConfigMap, "settings")
    assert (await alice.list(ConfigMap, field_selector="metadata.name=settings")).items
    with pytest.raises(Forbidden):
        await alice.get(ConfigMap, "other")
    for options in ({}, {"name": "settings", "field_selector": "metadata.name=other"}):
        with pytest.raises(Forbidden):
            await alice.list(ConfigMap, **options)


async def test_the_admin_of_one_namespace_reaches_nothing_outside_it(admin, alice):
    await admin.create(binding("cluster-admin", "alice", namespace="default"))
    assert await alice.get(Namespace, "default")
    with pytest.raises(Forbidden):
        await alice.get(Namespace, "kube-system")
    with pytest.raises(Forbidden):
        await alice.list(Secret, "")
    with pytest.raises(Forbidden, match="cannot get path"):
        await alice.send(replace(HISTORY, namespace="default"))
    with pytest.raises(NotFound):
        await alice.send(Namespace.RESOURCE.request("get", namespace="default", name="kube-system"))


async def test_a_right_to_every_path_shows_no_object(admin, alice):
    await grant(admin, "alice", paths("*", "*"))
    with pytest.raises(Forbidden, match=r'cannot watch resource "\*"'):
        await alice.send(HISTORY)
    with pytest.raises(BadRequest):
        await anext(alice.watch(Secret, path="/version"))
    await admin.update(role("for-alice", paths("get", "/history"), rule("watch", "*", "*")))
    assert (await alice.send(HISTORY)).json()["changes"]


async def test_a_vast_role_is_compared_without_being_spelt_out(admin, alice):
    words = " ".join(f"w{number}" for number in range(1000))
    await grant(admin, "alice", rule("create", "roles", RBAC), rule(words, f"{words} */log"))
    await alice.create(role("vast", rule(words, f"{words} a/log b/log", names=words), namespace="default"))
    for verbs, resources in ((f"{words} odd", words), (words, f"{words} a/log odd/exec"), (words, f"{words} *")):
        with pytest.raises(Forbidden, match=r'(?s)not currently held.*"(odd|odd/exec|\*)"'):
            await alice.create(role("vaster", rule(verbs, resources, names=words), namespace="default"))


async def test_a_role_too_varied_to_compare_is_refused(admin, alice):
    words = [f"w{number}" for number in range(22)]
    await grant(admin, "alice", rule("create", "roles", RBAC), rule("*", "*"), *(rule(w, w, names=w) for w in words))
    listed = " ".join(words)
    with pytest.raises(Forbidden, match="more than 10000 permissions"):
        await alice.create(role("varied", rule(listed, listed, names=listed), namespace="default"))


async def test_a_restart_writes_only_to_mend_the_default_policy(tmp_path, clock):
    def started():
        return ApiServer(DiskStore(tmp_path / "store"), clock=clock).running()

    async with started() as server:
        admin = Client(LocalTransport(server))
        await admin.delete(ClusterRoleBinding, "system:basic-user")
        discovery = await admin.get(ClusterRole, "system:discovery")
        await admin.update(replace(discovery, rules=(paths("get", "/mine"),)))
        public = await admin.get(ClusterRoleBinding, "system:public-info-viewer")
        await admin.update(with_metadata(replace(public, subjects=()), annotations={AUTOUPDATE: "false"}))
    async with started() as server:
        admin, revision = Client(LocalTransport(server)), server.storage.revision
        assert await admin.find(ClusterRoleBinding, "system:basic-user")
        assert (await admin.get(ClusterRole, "system:discovery")).rules == (paths("get", "/mine"), *discovery.rules)
        assert (await admin.get(ClusterRoleBinding, "system:public-info-viewer")).subjects == ()
    async with started() as server:
        assert server.storage.revision == revision


async def test_a_server_starts_while_the_namespace_of_a_default_role_is_being_deleted(tmp_path, clock):
    async with ApiServer(DiskStore(tmp_path / "store"), clock=clock).running() as server:
        admin = Client(LocalTransport(server), namespace="kube-node-lease")
        await admin.delete(Namespace, "kube-node-lease")
        await admin.delete(Role, NODE_AGENT)
    async with ApiServer(DiskStore(tmp_path / "store"), clock=clock).running() as server:
        assert server.registry.storage.find(Role, NODE_AGENT, "kube-node-lease") is None


async def test_the_built_in_roles_start_out_aggregated(cluster):
    writers = {each.writer for each in cluster.server.storage.history if each.resource.endswith(RBAC)}
    assert writers == {"kube-apiserver"}


async def test_the_components_run_a_pod_with_their_own_rights(api_server, clock, caplog):
    managers = [
        Manager(transport(api_server, *who), clock=clock) for who in ((CONTROLLER_MANAGER, CONTROLLERS), (NODE_AGENT,))
    ]
    controllers.install(managers[0])
    nodeagent.install(managers[1], 1)
    async with managers[0].running(), managers[1].running():
        cluster = InProcessCluster(api_server, clock, *managers)
        await cluster.settle()
        spec = {"containers": [{"name": "web", "image": "nginx"}]}
        await cluster.client.apply(Pod, {"metadata": {"name": "web"}, "spec": spec})
        await cluster.advance(30)
        assert (await cluster.client.get(Pod, "web")).status.phase == "Running"
        assert await cluster.client.find(Lease, "node-1", "kube-node-lease")
        await cluster.client.delete(Pod, "web")
        await cluster.advance(60)
        assert await cluster.client.find(Pod, "web") is None
    assert "forbidden" not in caplog.text


@pytest.mark.parametrize(
    ("verb", "kind", "namespace"),
    [
        ("delete", Node, ""),
        ("delete", Lease, "kube-node-lease"),
        ("update", Lease, "kube-system"),
        ("create", Pod, "default"),
        ("update", Secret, "default"),
        ("create", ClusterRoleBinding, ""),
    ],
)
def test_the_node_agent_may_not(api_server, verb, kind, namespace):
    action = Action(verb, kind.RESOURCE.group, kind.RESOURCE.plural, namespace=namespace)
    assert not api_server.authorizer.is_allowed(User(NODE_AGENT, (AUTHENTICATED,)), action)


async def test_a_decision_reads_only_the_bindings_that_may_name_the_user(server, client, monkeypatch):
    for number in range(50):
        await client.create(binding("view", f"user-{number}"))
    shared = binding("edit", "bob")
    await client.create(replace(shared, subjects=(*shared.subjects, *binding("edit", "alice").subjects)))
    await grant(client, "alice", rule("list", "secrets"))
    alice, action = User("alice"), Action("list", "", "secrets")
    assert server.authorizer.is_allowed(alice, action)

    read = set()
    monkeypatch.setattr(rbac, "decoded", lambda kind, entry: read.add(entry.key.name) or decoded(kind, entry))
    assert server.authorizer.is_allowed(alice, action)
    assert {"edit-bob", "for-alice-alice"} <= read and not any(name.startswith("view-") for name in read)
