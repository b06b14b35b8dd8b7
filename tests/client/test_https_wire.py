"""What a healthy cluster does not do on request: redirect, die in mid-reply, or ask for a certificate."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager

import pytest

from minikube_py.api import ApiError, BadRequest, Expired, Request, Unreachable, replace
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import Connection, KubeconfigError, connect
from minikube_py.client.kubeconfig import ExecPlugin
from minikube_py.cluster.certificates import make_authority
from tests.support.transports import authority, server_pair

VERSION = Request(verb="get", path="/version")
STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
ADDED = b'{"type":"ADDED","object":{"metadata":{"name":"a"}}}\n'
GONE = b'{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired","message":"too old"}}\n'


def reply(status, body=b"", header=b"Server: test"):
    return b"HTTP/1.1 %s\r\n%s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (status, header, len(body), body)


def chunks(*parts):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


@pytest.fixture
def heard():
    return []


@pytest.fixture
def answering(tmp_path, heard):
    """A server that gives every request the same bytes, and hangs up."""
    (pair := tmp_path / "pair.pem").write_bytes(b"".join(server_pair()))

    @asynccontextmanager
    async def serve(answer, *, client_ca=None, secure=True):
        async def respond(reader, writer):
            heard.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(answer)
            writer.close()

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pair)
        if client_ca:
            tls.verify_mode = ssl.CERT_REQUIRED
            tls.load_verify_locations(cadata=client_ca.decode())
        async with await asyncio.start_server(respond, "127.0.0.1", 0, ssl=tls if secure else None) as server:
            address = f"{'https' if secure else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield Connection(server=address, ca=authority().certificate, token="secret")

    return serve


async def ask(connection, request=VERSION):
    async with connect(connection) as client:
        return await client.send(request)


async def test_a_redirect_is_not_followed(answering, heard):
    async with answering(reply(b"307 Elsewhere", header=b"Location: /elsewhere")) as connection:
        with pytest.raises(ApiError, match="307: a redirect"):
            await ask(connection)
    assert len(heard) == 1


async def test_a_refusal_that_is_no_status_keeps_its_code_and_stays_text(answering):
    async with answering(reply(b"502 Bad Gateway", b"\x1b[2Jno upstream\xff")) as connection:
        with pytest.raises(ApiError, match="no upstream") as refusal:
            await ask(connection)
    assert refusal.value.code == 502
    assert refusal.value.message.isprintable()


@pytest.mark.parametrize("answer", [b"", reply(b"200 OK", b"{}")[:-1], b"not http\r\n\r\n"])
async def test_a_lost_connection_is_unreachable(answering, answer):
    async with answering(answer) as connection:
        with pytest.raises(Unreachable, match=connection.server):
            await ask(connection)


@pytest.mark.parametrize(
    ("ending", "error"),
    [(chunks(GONE, b""), Expired), (b"", Unreachable), (chunks(ADDED[:9], b""), Unreachable)],
    ids=["error event", "cut off", "half an event"],
)
async def test_a_watch_gives_its_events_and_then_its_error(answering, ending, error):
    async with answering(STREAM + chunks(ADDED[:9], ADDED[9:]) + ending) as connection, connect(connection) as client:
        events = client.watch(ConfigMap)
        assert (await anext(events)).object.metadata.name == "a"
        with pytest.raises(error):
            await anext(events)


async def test_a_client_certificate_from_the_file_or_from_a_plugin(answering):
    certificate, key = make_authority()
    issued = {"status": {"clientCertificateData": certificate.decode(), "clientKeyData": key.decode()}}
    plugin = ExecPlugin(command="printf", args=("%s", json.dumps(issued)))
    async with answering(reply(b"200 OK", b"welcome"), client_ca=certificate) as connection:
        with pytest.raises(Unreachable):
            await ask(connection)
        assert (await ask(replace(connection, client_certificate=certificate, client_key=key))).body == b"welcome"
        assert (await ask(replace(connection, token="", exec_plugin=plugin))).body == b"welcome"


@pytest.mark.parametrize("secure", [True, False])
async def test_a_token_travels_only_over_tls_and_a_path_prefix_is_kept(answering, heard, secure):
    async with answering(reply(b"200 OK"), secure=secure) as connection:
        await ask(replace(connection, server=f"{connection.server}/clusters/a/"))
    assert heard[0].startswith(b"GET /clusters/a/version ")
    assert (b"Authorization: Bearer secret" in heard[0]) == secure


async def test_an_agent_cannot_add_a_header(answering, heard):
    async with answering(reply(b"200 OK")) as connection:
        with pytest.raises(BadRequest, match="User-Agent"):
            await ask(connection, replace(VERSION, agent="a\r\nExtra: b"))
    assert heard == []


@pytest.mark.parametrize(
    "mistake",
    [{"server": "ftp://127.0.0.1"}, {"server": "https://127.0.0.1:port"}, {"ca": b"x"}, {"client_certificate": b"x"}],
)
def test_a_connection_that_cannot_work_is_refused_at_once(mistake):
    with pytest.raises(KubeconfigError):
        connect(Connection(**{"server": "https://127.0.0.1:1"} | mistake))
