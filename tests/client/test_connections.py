"""Connections over time: links that die in silence, credentials that rotate, proxies, and certificates in doubt."""

import asyncio
import os
import sys
from contextlib import aclosing

import pytest

from minikube_py.api import ApiError, Unauthorized, Unreachable, replace
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.client import KubeconfigError, connect, https, rpc
from minikube_py.client.kubeconfig import load, render
from minikube_py.cluster.certificates import make_authority
from minikube_py.runtime import Manager
from tests.support.links import link_to
from tests.support.samples import config_map
from tests.support.transports import ADMIN_TOKEN, https_listener, rpc_listener

both_transports = pytest.mark.parametrize("transport", ["rpc", "https"])


@pytest.fixture
def tokens():
    return {ADMIN_TOKEN: ADMIN, "next": ADMIN}


@pytest.fixture
async def server(tokens):
    async with ApiServer.in_memory(Settings(tokens=tokens)).running() as running:
        yield running


@pytest.fixture
async def connection(server, monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    async with rpc_listener(server) as over_rpc, https_listener(server) as over_https:
        yield replace(over_rpc, server=over_https.server)


async def reaches(connection, transport=None):
    async with connect(connection, transport=transport) as client:
        return bool(await client.get(Namespace, "default"))


@pytest.mark.timeout(30)
@both_transports
async def test_an_informer_catches_up_after_its_connection_dies_in_silence(connection, client, transport, monkeypatch):
    monkeypatch.setattr(https, "WATCH_SECONDS", 1, raising=False)
    monkeypatch.setattr(https, "GRACE_SECONDS", 0.2, raising=False)
    shortened = [(name, 500 if name.endswith(("time_ms", "timeout_ms")) else n) for name, n in rpc._CHANNEL_OPTIONS]
    monkeypatch.setattr(rpc, "_CHANNEL_OPTIONS", shortened)
    async with link_to(connection.rpc_address if transport == "rpc" else connection.server) as link:
        through = replace(connection, server=f"https://{link.address}", rpc_address=link.address)
        async with connect(through, transport=transport) as remote:
            maps = (manager := Manager(remote.transport)).informer(ConfigMap)
            async with manager.running():
                for name in ("before", "after"):
                    made = await client.create(config_map(name))
                    await maps.reach(int(made.metadata.resource_version))
                    assert maps.get(made.key)
                    link.go_silent()


async def test_a_watch_that_is_renewed_has_each_change_once_and_no_bookmark(connection, client, monkeypatch):
    monkeypatch.setattr(https, "WATCH_SECONDS", 1, raising=False)
    place = (await client.list(ConfigMap)).resource_version
    async with connect(connection, transport="https") as remote:
        request = remote.request("watch", ConfigMap, resource_version=place)
        await client.create(config_map("first"))
        seen, openings = [], 0
        async with aclosing(remote.transport.watch(request)) as batches, asyncio.timeout(20):
            async for batch in batches:
                seen += [(change, b'"second"' in data) for change, data in batch]
                if not batch and (openings := openings + 1) == 2:
                    await client.create(config_map("second"))
                if len(seen) > 1:
                    break
    assert seen == [("ADDED", False), ("ADDED", True)]


@both_transports
async def test_a_rotated_token_file_is_used_before_any_request_fails(
    connection, server, tmp_path, transport, monkeypatch
):
    (file := tmp_path / "token").write_text(ADMIN_TOKEN)
    async with connect(replace(connection, token_file=str(file)), transport=transport) as remote:
        place = (await remote.list(ConfigMap)).resource_version
        events = remote.watch(ConfigMap, resource_version=place)
        await remote.create(config_map("before"))
        assert (await anext(events)).object.metadata.name == "before"
        file.write_text("next\n")
        authenticate = server.authenticate
        monkeypatch.setattr(
            server, "authenticate", lambda given: authenticate(given) if "next" in repr(given) else _expired()
        )
        await remote.create(config_map("after"))
        assert (await anext(events)).object.metadata.name == "after"
        await events.aclose()


def _expired():
    raise Unauthorized("Unauthorized")


async def test_a_client_certificate_is_read_again_from_its_files(connection, tmp_path):
    from tests.apiserver.auth.test_credentials import certified

    def issue(*subject):
        issued = certified(connection, *subject)
        (tmp_path / "crt").write_bytes(issued.client_certificate)
        (tmp_path / "key").write_bytes(issued.client_key)

    issue("nobody")
    text = render(connection, "a").replace(f"token: {ADMIN_TOKEN}", "{client-certificate: crt, client-key: key}")
    (tmp_path / "config").write_text(text)
    async with connect(load(tmp_path / "config")) as remote:
        with pytest.raises(ApiError, match="nobody"):
            await remote.list(ConfigMap)
        issue("admin", "system:masters")
        assert await remote.get(Namespace, "default")


@both_transports
@pytest.mark.parametrize(("ca", "cause"), [(b"", "no certificate-authority"), (None, "not signed by")])
async def test_a_server_that_is_not_trusted_is_not_called_down(connection, transport, ca, cause):
    with pytest.raises(ApiError, match=cause) as failure:
        await reaches(replace(connection, ca=make_authority().certificate if ca is None else ca), transport)
    assert not isinstance(failure.value, Unreachable)


@both_transports
async def test_a_client_certificate_that_is_refused_or_has_no_key_is_named(connection, transport):
    certificate, key = make_authority()
    stranger = replace(connection, token="", client_certificate=certificate, client_key=key)
    with pytest.raises(Unauthorized, match="client certificate"):
        await reaches(stranger, transport)
    with pytest.raises(KubeconfigError):
        await reaches(replace(stranger, client_key=b""), transport)


async def test_settings_that_grpc_would_ignore_are_honoured(connection):
    assert await reaches(replace(connection, ca=b"", insecure_skip_tls_verify=True))
    async with link_to(connection.server, is_proxy=True) as proxy:
        assert await reaches(replace(connection, proxy_url=f"http://{proxy.address}"))
    assert len(proxy.heard) == 1


async def test_a_socks_proxy_is_refused_by_name(connection):
    async with link_to(connection.server, is_proxy=True) as proxy:
        with pytest.raises(KubeconfigError, match="socks5") as refusal:
            await reaches(replace(connection, proxy_url=f"socks5://me:secret@{proxy.address}"), "https")
    assert not proxy.heard and "secret" not in str(refusal.value)


@both_transports
async def test_the_environments_proxy_is_not_used_for_loopback(connection, monkeypatch, transport):
    async with link_to(connection.server, is_proxy=True) as proxy:
        for name in ("HTTPS_PROXY", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://{proxy.address}")
        assert await reaches(connection, transport)
    assert not proxy.heard


async def test_the_environments_proxy_is_used_for_a_remote_cluster(connection, monkeypatch):
    async def resolve(*_, **__):
        raise OSError("this test resolves no name")

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)
    async with link_to(connection.server, is_proxy=True) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.address)
        assert await reaches(replace(connection, server="https://far.invalid", tls_server_name="localhost"), "https")
    assert proxy.heard[0].startswith("CONNECT far.invalid:443 ") and ADMIN_TOKEN not in proxy.heard[0]


async def test_a_proxy_that_is_down_is_named_without_its_password(connection):
    with pytest.raises(Unreachable, match=r"through the proxy http://127\.0\.0\.1:1:") as failure:
        await reaches(replace(connection, proxy_url="http://me:secret@127.0.0.1:1"))
    assert "secret" not in str(failure.value)


PROGRAM = """
import asyncio, sys
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.client import connect

async def closed():
    async with connect(sys.argv[1]) as client:
        kept.append(client)
        await client.list(Namespace)

async def unclosed():
    await connect(sys.argv[1]).list(Namespace)

kept = []
for _ in range(20):
    asyncio.run(globals()[sys.argv[2]]())
"""


@pytest.mark.parametrize("main", ["closed", "unclosed"])
async def test_one_event_loop_after_another_logs_nothing(connection, tmp_path, main):
    (file := tmp_path / "config").write_text(render(connection, "a"))
    program = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PROGRAM, file, main, stderr=asyncio.subprocess.PIPE
    )
    assert ((await program.communicate())[1].decode(), program.returncode) == ("", 0)


async def test_a_delete_whose_connection_is_lost_is_not_sent_again(connection, client, server, monkeypatch):
    handle, deletes = server.handle, []

    async def handle_and_hang_up(user, request, *more):
        if request.verb == "delete":
            deletes.append(request)
            raise Unreachable("cut")
        return await handle(user, request, *more)

    monkeypatch.setattr(server, "handle", handle_and_hang_up)
    async with connect(connection, transport="https") as remote:
        await remote.create(config_map())
        with pytest.raises(Unreachable):
            await remote.delete(ConfigMap, "settings")
    assert len(deletes) == 1
