"""The parts swap both ways: Kubernetes' controllers on our API server, and ours on Kubernetes'."""

import re
import subprocess
from contextlib import contextmanager

from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import Pod, ServiceAccount
from minikube_py.client import connect
from scripts.reference import UNTHROTTLED, scratch_reference
from tests.e2e.workload import deploy, rolled_out, until
from tests.support.processes import process_cluster
from tests.support.programs import program


@contextmanager
def real(name, kubeconfig, folder, *flags):
    log = folder / f"{name}.log"
    with log.open("wb") as output:
        command = [program(name), f"--kubeconfig={kubeconfig}", *UNTHROTTLED, *flags]
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        yield
    finally:
        process.kill()
        process.wait()
        print(f"--- {name}\n{log.read_text()[-8000:]}")  # pytest shows it beside a failure.


async def lives_a_deployments_life(client):
    await until(client, ServiceAccount, bool)
    await deploy(client, "web:1", 4)
    await rolled_out(client, "web:1", 4)

    await deploy(client, "web:2", 4)
    await rolled_out(client, "web:2", 4)
    assert sorted(each.spec.replicas for each in (await client.list(ReplicaSet)).items) == [0, 4]

    await client.delete(Deployment, "web")
    await until(client, Pod, lambda pods: not pods)


def kubeconfig_of(cluster, user, folder):
    """A certificate for the user alone, so that it has only what Kubernetes' own roles give."""
    path = folder / f"{user}.kubeconfig"
    path.write_text(cluster.mkp("kubeconfig", "--user", f"system:{user}").stdout)
    return path


async def test_kubernetes_controllers_roll_out_on_our_api_server(tmp_path):
    manager, scheduler = "kube-controller-manager", "kube-scheduler"
    with process_cluster(tmp_path / "cluster", start=False) as cluster:
        cluster.spawn("apiserver", until="is ready")
        cluster.spawn("node-agent", until="is ready")
        with (
            real(manager, kubeconfig_of(cluster, manager, tmp_path), tmp_path, "--use-service-account-credentials"),
            real(scheduler, kubeconfig_of(cluster, scheduler, tmp_path), tmp_path),
        ):
            async with cluster.client() as client:
                await lives_a_deployments_life(client)
                assert await client.find(ServiceAccount, "deployment-controller", "kube-system")

    logged = [line for name in (manager, scheduler) for line in (tmp_path / f"{name}.log").read_text().splitlines()]
    # A controller may well ask for a pod or a ReplicaSet of ours just after its deletion.
    complaint = re.compile(r'forbidden|Unauthorized|could not find|^(?!.*"web[^"]*" not found).*not found')
    assert list(filter(complaint.search, logged)) == []


async def test_our_controllers_roll_out_on_kubernetes(tmp_path):
    program("kube-apiserver")
    with scratch_reference(api_only=True) as reference, process_cluster(tmp_path, start=False) as ours:
        ours.spawn("controller-manager", "--kubeconfig", reference.kubeconfig, "--foreign-cluster", until="is ready")
        ours.spawn(
            "node-agent", "--kubeconfig", reference.kubeconfig, "--foreign-cluster", "--nodes", 3, until="is ready"
        )
        async with connect(reference.kubeconfig, agent="test") as client:
            await lives_a_deployments_life(client)

            client.namespace = "kube-node-lease"
            first = await client.get(Lease, "node-1")
            await until(
                client, Lease, lambda leases: min(each.spec.renew_time for each in leases) > first.spec.renew_time
            )
