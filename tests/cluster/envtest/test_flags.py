"""What kube-apiserver's flags become, and which are refused."""

import re
from ipaddress import ip_network

import pytest

from minikube_py.api import from_dict
from minikube_py.api.meta.errors import Forbidden, Unauthorized
from minikube_py.api.types.core_v1 import Namespace, Service
from minikube_py.api.types.networking_v1 import IPAddress
from minikube_py.apiserver.admission.allocators import REPAIR_SECONDS
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.user import ANONYMOUS, User
from minikube_py.apiserver.server import ApiServer
from minikube_py.cluster.envtest.flags import parse
from minikube_py.cluster.envtest.options import settings_of
from minikube_py.cluster.inprocess import InProcessCluster


def settings(*arguments):
    return settings_of(parse(arguments), has_addons=False)


@pytest.mark.parametrize(
    "line",
    [
        "--disable-admission-plugins=Priority,LimitRanger",
        "--disable-admission-plugins Priority,LimitRanger",
        "--disable_admission_plugins=Priority --disable-admission-plugins= --disable-admission-plugins=LimitRanger",
        '--profiling --disable-admission-plugins="Priority",LimitRanger --watch-cache=false',
        "-v 4 -v=4 -v4 --v 4 --disable-admission-plugins=Priority,LimitRanger  --",
    ],
)
def test_a_list_is_read_in_each_of_pflags_forms(line):
    assert settings(*line.split(" ")).disabled_plugins == {"Priority", "LimitRanger"}


def test_values_become_settings():
    found = settings(
        *("--secure-port=1", "--secure-port=2", "--event-ttl=1h30m", "--anonymous-auth=F"),
        *("--service-cluster-ip-range=fd00::/108, 10.1.2.3/16", "--service-node-port-range=100+9"),
        *("--service-account-issuer=a,b", "--service-account-issuer=c", "--endpoint-reconciler-type=none"),
        *("--authorization-mode=RBAC", "----authorization-mode=Node"),
    )

    assert (found.https_port, found.event_seconds, found.allows_anonymous) == (2, 5400, False)
    assert found.service_ranges == (ip_network("fd00::/108"), ip_network("10.1.0.0/16"))
    assert (found.node_ports, found.advertise_address) == (range(100, 110), "")
    assert found.issuers == found.audiences == ("a,b", "c")
    assert found.authorization_modes == ("RBAC", "Node")


def test_what_agrees_with_mkp_changes_nothing():
    harmless = """
        --feature-gates=WatchList=true,kube:ImageVolume=false,WatchListClient=true, --feature-gates=AllAlpha=true
        --feature-gates=AllAlpha=false --runtime-config=apps/v1,api/alpha=false,batch/v1/jobs=true,v1=true
        --runtime-config=storage.k8s.io/v1beta1=false --allow-privileged --emulated-version=1.34 --audit-log-path=-
    """
    assert vars(settings(*harmless.split())) | {"signer": None} == vars(settings()) | {"signer": None}


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("--audit-policy-file a", "--audit-policy-file"),
        ("--allow-privileged=false", "--allow-privileged=false"),
        ("--allow-privileged false", "'false' is not a flag"),
        ("--anonymous-auth=no", "--anonymous-auth=no"),
        ("--secure-port", "--secure-port needs a value"),
        ("--secure-port=70000", "--secure-port=70000"),
        ("--event-ttl=3", "--event-ttl=3"),
        ("--emulated-version=1.33", "--emulated-version=1.33"),
        ("--authorization-mode=RBAC,Webhook", "--authorization-mode=Webhook"),
        ("--enable-admission-plugins=AlwaysPullImages", "admission plugin AlwaysPullImages"),
        ("--disable-admission-plugins=Priorty", "no admission plugin Priorty"),
        ("--enable-admission-plugins=Priority --disable-admission-plugins=Priority", "both name Priority"),
        ("--feature-gates=MutatingAdmissionPolicy=true", "MutatingAdmissionPolicy=true"),
        ("--feature-gates=Nothing=true", "no gate Nothing"),
        ("--runtime-config=api/all=true", "api/all=true"),
        ("--runtime-config=apps/v1=false", "apps/v1=false"),
        ("--runtime-config=resource.k8s.io/v1beta1", "resource.k8s.io/v1beta1=true"),
        ("--service-cluster-ip-range=10.0.0.0/24,10.1.0.0/24", "one range for each IP family"),
        ("--service-node-port-range=9-8", "--service-node-port-range=9-8"),
        ("--token-auth-file=/dev/null/none", "--token-auth-file: cannot use /dev/null/none"),
        ("--service-account-key-file=/dev/null", "--service-account-key-file: cannot use /dev/null"),
        ("--service-account-signing-key-file=/dev/null", "--service-account-signing-key-file: cannot use"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(line, named):
    with pytest.raises(ValueError, match=re.escape(named)):
        settings(*line.split())


def test_a_token_file_may_have_a_bom_and_crlf_but_no_short_line(tmp_path):
    (file := tmp_path / "tokens").write_bytes(b'\xef\xbb\xbfa,ann,1,"x,y"\r\n\r\nb,bob,2\r\n,nobody,3\r\n')
    assert settings(f"--token-auth-file={file}").tokens == {
        "a": User("ann", ("x", "y"), "1"),
        "b": User("bob", (), "2"),
    }

    file.write_text("a,ann,1\nb,bob\n")
    with pytest.raises(ValueError, match="line 2 must have"):
        settings(f"--token-auth-file={file}")


async def test_always_allow_lets_in_anyone_who_has_credentials():
    async with ApiServer.in_memory(settings("--authorization-mode=AlwaysAllow")).running() as server:
        assert (await server.handle(User("ann"), Namespace.RESOURCE.request("list"))).code == 200
        with pytest.raises(Unauthorized):
            await server.handle(ANONYMOUS, Namespace.RESOURCE.request("list"))
        with pytest.raises(Unauthorized):
            server.authorizer.require(ANONYMOUS, Action("impersonate", "", "users"))
        server.authorizer.require(ANONYMOUS, Action("get", path="/healthz"))


async def test_both_families_keep_their_allocations_until_the_service_goes(clock):
    async with ApiServer.in_memory(
        settings("--service-cluster-ip-range=fd00::/64,10.0.0.0/30"), clock
    ).running() as server:
        cluster = InProcessCluster(server, clock)
        spec = {"ports": [{"port": 80}], "ipFamilyPolicy": "RequireDualStack"}
        web = await cluster.client.create(from_dict(Service, {"metadata": {"name": "web"}, "spec": spec}))
        allocations = server.storage.find_all(IPAddress)
        families = {
            each.metadata.name: each.metadata.labels["ipaddress.kubernetes.io/ip-family"] for each in allocations
        }
        six, four = web.spec.cluster_ips
        assert four in ("10.0.0.1", "10.0.0.2")  # Only the first range keeps an address for the API server.
        assert families == {"fd00::1": "IPv6", six: "IPv6", four: "IPv4"}

        await cluster.advance(REPAIR_SECONDS + 1)
        assert server.storage.find_all(IPAddress) == allocations
        await cluster.client.delete(Service, "web")
        assert [each.metadata.name for each in server.storage.find_all(IPAddress)] == ["fd00::1"]


async def test_a_node_is_told_that_the_node_authorizer_is_missing():
    async with ApiServer.in_memory(settings("--authorization-mode=Node,RBAC")).running() as server:
        with pytest.raises(Forbidden, match="mkp has no Node authorizer"):
            await server.handle(User("system:node:a", ("system:nodes",)), Namespace.RESOURCE.request("list"))
