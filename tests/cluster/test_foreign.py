"""The controller-manager and the node agent write to no cluster that is not mkp's."""

import asyncio
from contextlib import suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from msgspec.structs import replace

from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import Node
from minikube_py.client import Connection, connect, kubeconfig
from minikube_py.cluster.folder import ClusterError
from minikube_py.cluster.processes.foreign import component_transport


@pytest.mark.parametrize("component", ["controller-manager", "node-agent"])
async def test_kubernetes_is_refused_whatever_its_kubeconfig_claims(real_api_server, stopped, tmp_path, component):
    async def objects():
        async with connect(real_api_server.kubeconfig) as client:
            # The API server makes a Lease of its own, at times only after it is ready.
            leases = await client.list(Lease, "kube-system", label_selector="!apiserver.kubernetes.io/identity")
            return {each.metadata.uid for each in (*(await client.list(Node)).items, *leases.items)}

    claimed = replace(kubeconfig.load(real_api_server.kubeconfig), is_mkp=True)
    (file := tmp_path / "claimed").write_text(kubeconfig.render(claimed, "mkp"))
    before = await objects()
    refused = stopped.mkp(component, "--kubeconfig", file, check=False, timeout=30)
    assert refused.returncode == 1 and "--foreign-cluster" in refused.stderr and "Traceback" not in refused.stderr
    assert await objects() == before


def test_mkp_is_known_without_its_mark_in_the_kubeconfig(stopped, tmp_path):
    stopped.spawn("apiserver", until="is ready")
    plain = replace(kubeconfig.load(stopped.kubeconfig), is_mkp=False, rpc_address="")
    (file := tmp_path / "plain").write_text(kubeconfig.render(plain, "plain"))
    for component in ("controller-manager", "node-agent"):
        stopped.spawn(component, "--kubeconfig", file, until="is ready")
    stopped.mkp("wait", "node/node-1", "--for=create")


async def test_a_tunnel_that_comes_to_lead_elsewhere_gets_no_more_writes():
    versions, written_to = ["v1.34.0+mkp.1"], []

    async def answer(request):
        if request.method != "GET":
            written_to.append(versions[-1])
        return web.json_response({"gitVersion": versions[-1]})

    (tunnel := web.Application()).router.add_route("*", "/{path:.*}", answer)
    write = Request(verb="create", api_version="v1", resource="nodes", body=b"{}")
    async with TestServer(tunnel, host="127.0.0.1") as server, asyncio.timeout(30):
        with pytest.raises(ClusterError, match="is not mkp's"):
            async with component_transport(Connection(server=str(server.make_url(""))), False) as transport:
                await transport.send(write)
                versions.append("v1.34.0")
                with suppress(Unavailable):
                    await transport.send(write)
                await asyncio.Event().wait()
    assert written_to == versions[:1]
