"""pods/proxy and services/proxy."""

import asyncio
import os
import ssl

import aiohttp
import pytest
from yarl import URL

from minikube_py.client import kubeconfig
from minikube_py.cluster.certificates import make_authority, make_server_certificate
from minikube_py.testing import Cluster
from tests.support.traffic import closed_port, expose, https_session, kubectl, simulated_pod, start_http_server

HERE = "/api/v1/namespaces/default"
SITE = f"{HERE}/services/site:main/proxy"


@pytest.fixture(scope="module")
def home():
    with Cluster(allow_processes=True) as cluster:
        cluster.port = start_http_server(cluster, "site")
        cluster.apply(simulated_pod("web"))
        expose(cluster, "site", "site", cluster.port)
        expose(cluster, "web", "web", 80)
        yield cluster


@pytest.fixture
async def http(home):
    async with https_session(home) as session:
        yield session


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
async def test_the_method_path_and_query_arrive_as_sent(home, http, method):
    rest = "/a%2Fb/c%20d/%0D%0Ax/?watch=true&timeout=never&x=%26"
    for name in (f"pods/site:{home.port}", "services/site:80", "services/http:site:main"):
        seen = await (await http.request(method, URL(f"{HERE}/{name}/proxy{rest}", encoded=True))).json()

        assert (seen["method"], seen["path"]) == (method, rest)


async def test_the_pod_gets_no_credential(http):
    headers = {"Impersonate-User": "admin", "Impersonate-Group": "system:masters", "X-Remote-User": "a", "X-Own": "b"}
    headers |= {"X_Remote_User": "a", "Sec-WebSocket-Protocol": "chat,base64url.bearer.authorization.k8s.io.c2VjcmV0"}
    seen = dict((await (await http.get(f"{SITE}/", headers=headers)).json())["headers"])

    assert (seen["X-Own"], seen["Sec-WebSocket-Protocol"]) == ("b", "chat")
    assert not [name for name in seen if any(each in name.lower() for each in ("auth", "impersonate", "remote"))]


async def test_a_body_may_be_larger_than_any_object(http):
    body = os.urandom(5_000_000)

    async def pieces():
        yield body

    assert await (await http.put(f"{SITE}/body", data=pieces(), headers={"Content-Length": "5000000"})).read() == body


async def test_redirects_stay_within_the_proxy(http):
    for path, location in [("?a=b", "/?a=b"), ("/moved", "/there?a=b")]:
        assert (await http.get(SITE + path, allow_redirects=False)).headers["Location"] == SITE + location


async def test_a_reply_that_breaks_off_is_not_passed_on_as_whole(http):
    with pytest.raises(aiohttp.ClientError):
        await (await http.get(f"{SITE}/broken")).read()


@pytest.mark.parametrize("protocol", ["websocket", "other"])
async def test_an_upgrade(home, protocol):
    connection = kubeconfig.load(home.kubeconfig)
    tls = ssl.create_default_context(cadata=connection.ca.decode())
    reader, writer = await asyncio.open_connection("127.0.0.1", URL(connection.server).port, ssl=tls)
    head = f"GET {SITE}/ HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: {protocol}\r\n"
    writer.write(f"{head}Authorization: Bearer {connection.token}\r\n\r\n".encode())
    assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 101")
    writer.write(b"hello\n")

    assert await reader.read() == b"HELLO\n"
    writer.close()


async def test_https(home, http):
    port = start_http_server(home, "secure", make_server_certificate(make_authority()))

    assert (await (await http.get(f"{HERE}/pods/https:secure:{port}/proxy/x")).json())["path"] == "/x"


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("pods/web", 503, "the pod web is simulated"),
        ("services/web:80", 503, "the pod web is simulated"),
        ("pods/site:{closed}", 503, "connect: connection refused"),
        ("pods/absent", 404, 'pods "absent" not found'),
        ("pods/ftp:site:21", 400, 'invalid pod request "ftp:site:21"'),
        ("pods/site:x", 400, 'unable to parse "x" as a port'),
        ("services/site:81", 503, 'no service port 81 found for service "site"'),
        ("services/site", 503, 'no endpoints available for service "site"'),
    ],
)
async def test_a_failure_says_why(http, name, code, message):
    with closed_port() as closed:
        answer = await http.get(f"{HERE}/{name.format(closed=closed)}/proxy/")

    assert answer.status == code and message in (await answer.json())["message"]


async def test_each_method_needs_its_verb(home, http):
    kubectl(home, "create", "role", "get", "--verb=get", "--resource=services/proxy", check=True)
    kubectl(home, "create", "rolebinding", "get", "--role=get", "--user=ann", check=True)
    answers = [await http.request(each, f"{SITE}/", headers={"Impersonate-User": "ann"}) for each in ("GET", "POST")]

    assert [each.status for each in answers] == [200, 403]


@pytest.mark.parametrize(
    ("resource", "path", "expression"),
    [
        ("services/proxy", f"{SITE}/private", "object.path != '/private'"),
        ("pods/portforward", f"{HERE}/pods/site/portforward?ports=22", "!(22 in object.ports)"),
    ],
)
async def test_admission_sees_a_connect(home, http, resource, path, expression):
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "no"}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CONNECT"], "resources": [resource]}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    binding = {"policyName": "no", "validationActions": ["Deny"]}
    home.apply(header | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    home.apply(header | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    message = (await (await http.get(path)).json())["message"]
    home.delete("validatingadmissionpolicy/no")

    assert f"failed expression: {expression}" in message
