"""Each case runs on mkp's stand-ins and on the real etcd and kube-apiserver, which are given the same flags."""

import re
import subprocess
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from minikube_py.apiserver.admission.builtin import PLUGIN_NAMES
from minikube_py.apiserver.auth.signer import Signer
from minikube_py.cluster.envtest import features, flags, options
from scripts.envtest import Environment
from tests.support.processes import wait_for
from tests.support.programs import program

CORE = "/api/v1/namespaces/default"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
FLAGS = (
    "--advertise-address=127.0.0.1",
    "--disable-admission-plugins=ServiceAccount,NamespaceLifecycle,DefaultTolerationSeconds",
    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    "--service-account-issuer=https://issuer.example",
    "--service-cluster-ip-range=10.0.0.0/24,fd00:1::/108",  # Given a /64, Kubernetes 1.34 allocates outside it.
    "--service-node-port-range=20000-20100",
)


@pytest.fixture(scope="module", params=["mkp", "real"])
def plane(request, tmp_path_factory):
    folder = request.getfixturevalue("assets") if request.param == "mkp" else Path(program("kube-apiserver")).parent
    home = tmp_path_factory.mktemp("plane")
    (tokens := home / "tokens.csv").write_text('secret,ann,7,"a,b"\n')
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    (key := home / "rsa.key").write_bytes(rsa.generate_private_key(65537, 2048).private_bytes(*pem))
    files = [f"--token-auth-file={tokens}", f"--service-account-signing-key-file={key}"]
    files += [f"--service-account-key-file={each}" for each in (key, home / "sa-signer.crt")]
    with Environment(folder, home, *FLAGS, *files) as environment:
        environment.wait_for(f"{CORE}/services/kubernetes")  # Kubernetes is healthy before it can allocate an address.
        yield environment


def created(plane, path, name, **fields):
    status, answer = plane.ask("POST", path, {"metadata": {"name": name}} | fields)
    assert status == 201, answer
    return answer


def names(plane, path):
    return sorted(each["metadata"]["name"] for each in plane.ask("GET", path)[1]["items"])


def whoami(plane, user):
    status, review = plane.ask("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {}, user=user)
    return review["status"]["userInfo"] if status == 201 else status


def test_it_has_nothing_of_mkps_own(plane):
    plane.wait_for("/api/v1/namespaces", lambda _, found: len(found["items"]) >= 4)

    assert names(plane, "/api/v1/namespaces") == ["default", "kube-node-lease", "kube-public", "kube-system"]
    assert names(plane, "/apis/node.k8s.io/v1/runtimeclasses") == []
    assert [each for each in names(plane, f"{RBAC}/clusterroles") if re.search("mkp|node-agent", each)] == []
    assert [
        each["name"] for each in plane.ask("GET", "/apis")[1]["groups"] if re.search("mkp|metr", each["name"])
    ] == []
    assert plane.ask("GET", f"{RBAC}/clusterroles/view")[1]["rules"] is None
    assert plane.ask("GET", f"{CORE}/endpoints/kubernetes")[0] == 404


def test_even_a_ready_node_is_tainted(plane):
    node = created(plane, "/api/v1/nodes", "ready", status={"conditions": [{"type": "Ready", "status": "True"}]})

    assert node["spec"]["taints"] == [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]


def test_plugins_that_are_turned_off_do_nothing(plane):
    spec = {"serviceAccountName": "missing", "containers": [{"name": "web", "image": "web"}]}

    assert created(plane, f"{CORE}/pods", "web", spec=spec)["spec"].keys() & {"volumes", "tolerations"} == set()
    created(plane, "/api/v1/namespaces/missing/configmaps", "homeless")
    assert names(plane, "/api/v1/namespaces/missing/configmaps") == ["homeless"]
    _, refusal = plane.ask("POST", "/api/v1/namespaces/missing/pods", {"metadata": {"name": "web"}, "spec": spec})
    assert refusal["message"] == 'Internal error occurred: failed to lookup namespace "missing"'
    _, refusal = plane.ask("POST", "/api/v1/namespaces/No_/configmaps", {"metadata": {"name": "a"}})
    assert [cause["field"] for cause in refusal["details"]["causes"]] == ["metadata.namespace"]


def test_services_get_addresses_and_ports_from_the_given_ranges(plane):
    services, ports = f"{CORE}/services", [{"port": 80}]
    assert plane.wait_for(f"{services}/kubernetes")["spec"]["clusterIPs"] == ["10.0.0.1"]
    ranges = plane.wait_for("/apis/networking.k8s.io/v1/servicecidrs/kubernetes")
    assert ranges["spec"]["cidrs"] == ["10.0.0.0/24", "fd00:1::/108"]

    six = created(plane, services, "six", spec={"ports": ports, "type": "NodePort", "ipFamilies": ["IPv6"]})["spec"]
    assert six["clusterIP"].startswith("fd00:1:")
    assert 20000 <= six["ports"][0]["nodePort"] <= 20100
    outside = {"metadata": {"name": "outside"}, "spec": {"ports": ports, "clusterIP": "10.96.0.50"}}
    assert "does not match the current range" in plane.ask("POST", services, outside)[1]["message"]


def test_a_service_gains_and_loses_its_second_family(plane):
    def patched(**spec):
        return plane.ask("PATCH", f"{CORE}/services/web", {"spec": spec})[1]

    created(plane, f"{CORE}/services", "web", spec={"ports": [{"port": 80}], "clusterIP": "10.0.0.9"})
    both = patched(ipFamilyPolicy="PreferDualStack")["spec"]
    assert (both["ipFamilies"], both["clusterIPs"][0]) == (["IPv4", "IPv6"], "10.0.0.9")

    assert "must be 'SingleStack' to release the secondary IP family" in patched(ipFamilies=["IPv4"])["message"]
    assert "may not change once set" in patched(clusterIPs=["10.0.0.9", "fd00:1::9"])["message"]
    assert patched(ipFamilyPolicy="SingleStack")["spec"]["clusterIPs"] == ["10.0.0.9"]


def test_users_come_from_certificates_and_the_token_file(plane):
    assert whoami(plane, plane.add_user("bob", "c"))["groups"] == ["c", "system:authenticated"]
    assert whoami(plane, "secret") == {"username": "ann", "uid": "7", "groups": ["a", "b", "system:authenticated"]}
    assert whoami(plane, "wrong") == 401


def test_tokens_have_the_given_issuer_and_any_given_key_verifies_them(plane):
    created(plane, f"{CORE}/serviceaccounts", "robot")
    token = plane.ask("POST", f"{CORE}/serviceaccounts/robot/token", {})[1]["status"]["token"]
    keys = jwt.PyJWKSet.from_dict(jwks := plane.ask("GET", "/openid/v1/jwks")[1])
    key = keys[jwt.get_unverified_header(token)["kid"]]
    claims = jwt.decode(token, key, ["RS256"], audience="https://issuer.example", issuer="https://issuer.example")
    assert sorted(sorted(each) for each in jwks["keys"]) == [
        ["alg", "crv", "kid", "kty", "use", "x", "y"],
        ["alg", "e", "kid", "kty", "n", "use"],
    ]

    other = Signer((plane.home / "sa-signer.key").read_bytes())
    for each in (token, other.sign(claims)):
        assert whoami(plane, each)["username"] == "system:serviceaccount:default:robot"
    assert whoami(plane, other.sign(claims | {"iss": "https://other.example"})) == 401


def test_owner_references_need_the_rights_that_they_confer(plane):
    user, maps = plane.add_user("operator"), f"{CORE}/configmaps"
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch", "list"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["delete"], "resourceNames": ["own"]},
        {"apiGroups": ["apps"], "resources": ["deployments/finalizers"], "verbs": ["update"], "resourceNames": ["web"]},
        {"apiGroups": [""], "resources": ["nodes/finalizers"], "verbs": ["update"]},
    ]
    created(plane, f"{RBAC}/namespaces/default/roles", "operator", rules=rules)
    binding = {"roleRef": {"kind": "Role", "name": "operator"}, "subjects": [{"kind": "User", "name": "operator"}]}
    created(plane, f"{RBAC}/namespaces/default/rolebindings", "operator", **binding)
    wait_for(lambda: plane.ask("GET", maps, user=user)[0] == 200)

    def refusal(method, name, *, user=user, **owner):
        owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"} | owner
        path = maps if method == "POST" else f"{maps}/{name}"
        _, answer = plane.ask(method, path, {"metadata": {"name": name, "ownerReferences": [owner]}}, user=user)
        return answer.get("message", "").removeprefix(f'configmaps "{name}" is forbidden: ')

    blocks = {"blockOwnerDeletion": True}
    no_finalizers = (
        "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>"
    )
    no_mapping = (
        "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion apps/v1 Kind None: "
        'no matches for kind "None" in version "apps/v1"'
    )
    assert [
        refusal("POST", "other"),
        refusal("PATCH", "other"),
        refusal("PATCH", "other", uid="2"),
        refusal("POST", "own", **blocks),
        refusal("PATCH", "own", uid="2", **blocks),
        refusal("POST", "a", apiVersion="v1", kind="Secret", **blocks),
        refusal("POST", "b", apiVersion="v1", kind="Node", **blocks),
        refusal("POST", "c", kind="None", **blocks),
        refusal("POST", "d", kind="None", user=plane.admin, **blocks),
    ] == [
        *("", "", "cannot set an ownerRef on a resource you can't delete: , <nil>", "", ""),
        *(no_finalizers, no_finalizers, no_mapping, ""),
    ]


@pytest.mark.parametrize("plane", ["real"], indirect=True)
def test_the_tables_of_gates_flags_and_plugins_are_kubernetes_own(plane):
    gates = re.findall(r'^kubernetes_feature_enabled{name="(\w+)".* (\d)$', plane.ask("GET", "/metrics")[1], re.M)
    assert {name: None if features.GATES[name] is None else on == "1" for name, on in gates} == features.GATES

    usage = subprocess.check_output([plane.assets / "kube-apiserver", "--help"], text=True)
    types = dict(re.findall(r"^ +(?:-\w, )?--([a-z0-9-]+)( \S+)?(?:  |$)", usage, re.M))
    assert types.keys() >= flags.ACCEPTED
    assert {name for name, value in types.items() if not value} - {"help"} == flags.SWITCHES
    plugins = re.search(r"list of admission plugins: ([\w, ]+)", usage)[1].split(", ")
    assert set(plugins) == PLUGIN_NAMES | options.INERT_PLUGINS | options.MISSING_PLUGINS
