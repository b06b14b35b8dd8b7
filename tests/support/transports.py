"""The ways into an API server. Each takes a running server and gives a transport with an admin's rights."""

from contextlib import asynccontextmanager
from functools import cache

from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.apiserver.transports.rest.listener import serve_https
from minikube_py.apiserver.transports.rpc.listener import serve_rpc
from minikube_py.client import Connection, connect
from minikube_py.cluster.certificates import make_authority, make_server_certificate

ADMIN_TOKEN = "admin-token"
ADMIN_SETTINGS = Settings(tokens={ADMIN_TOKEN: ADMIN})

authority = cache(make_authority)


@cache
def server_pair():
    return make_server_certificate(authority())


@asynccontextmanager
async def rpc_listener(server, port=0):
    """Gives an admin's `Connection`."""
    ca = authority().certificate
    async with serve_rpc(server, port=port, certificate_port=0, authority=ca, **server_pair()._asdict()) as ports:
        for_tokens, for_certificates = (f"127.0.0.1:{each}" for each in ports)
        yield Connection(rpc_address=for_tokens, rpc_certificate_address=for_certificates, ca=ca, token=ADMIN_TOKEN)


@asynccontextmanager
async def https_listener(server, port=0):
    """Gives an admin's `Connection`."""
    async with serve_https(server, port=port, authority=authority().certificate, **server_pair()._asdict()) as port:
        yield Connection(server=f"https://127.0.0.1:{port}", ca=authority().certificate, token=ADMIN_TOKEN)


@asynccontextmanager
async def in_process(server):
    yield LocalTransport(server)


@asynccontextmanager
async def rpc(server):
    async with rpc_listener(server) as connection, connect(connection, transport="rpc") as client:
        yield client.transport


@asynccontextmanager
async def https(server):
    async with https_listener(server) as connection, connect(connection, transport="https") as client:
        yield client.transport


DOORS = [in_process, rpc, https]
