"""No page goes on showing what has stopped being true."""

import asyncio
import os
import signal

import pytest
from playwright.async_api import expect

from minikube_py.api import from_dict
from minikube_py.api.types.core_v1 import ConfigMap, Service
from minikube_py.api.types.networking_v1 import Ingress
from minikube_py.dashboard import reads
from minikube_py.dashboard.server import serving
from tests.support.access import client_for, grant, rule
from tests.support.browsing import open_at
from tests.support.custom import define, definitions, version, widget
from tests.support.processes import process_cluster
from tests.support.samples import config_map, pod
from tests.support.workloads import create


@pytest.fixture(autouse=True)
def only_changes_renew_an_answer(monkeypatch):
    monkeypatch.setattr(reads, "OLDEST_SECONDS", None)
    monkeypatch.setattr(reads, "REFUSAL_SECONDS", 1)


def columns(*names):
    types = {"since": "date"}
    declared = [{"name": each, "type": types.get(each, "string"), "jsonPath": f".spec.{each}"} for each in names]
    return version(additionalPrinterColumns=declared)


async def test_objects_follows_a_kind_as_it_is_installed_changed_and_installed_again(cluster, dashboard, tab):
    await open_at(tab, dashboard, "objects?kind=widgets.example.com")
    main, headings, cells = tab.get_by_role("main"), tab.get_by_role("columnheader"), tab.get_by_role("cell")
    await expect(main).to_contain_text("does not have this kind")

    widgets = await define(cluster.client, columns("colour", "size"))
    await widgets.create(widget({"colour": "red", "size": "large", "since": str(cluster.clock.timestamp())}))
    await expect(tab.get_by_role("option", name="Widget (example.com/v1)")).to_be_attached()
    await expect(cells).to_contain_text(["red", "large"])

    await define(cluster.client, columns("since", "size", "colour"))
    await expect(headings).to_have_text(["Name", "Namespace", "since", "size", "colour", "Age"])
    await expect(cells).to_contain_text(["a", "default", "0s", "large", "red"])
    await cluster.advance(90)
    await expect(cells.nth(2)).to_have_text("90s")

    await definitions(cluster.client)("delete", "widgets.example.com")
    await expect(main).to_contain_text("does not have this kind")
    await expect(tab.get_by_role("option", name="Widget (example.com/v1)")).not_to_be_attached()
    await (await define(cluster.client)).create(widget(name="second"))
    await expect(cells.first).to_have_text("second")


async def test_a_tab_follows_all_that_its_answer_was_read_from(cluster, dashboard, tab):
    backend = {"service": {"name": "shop", "port": {"number": 80}}}
    ingress = await create(
        cluster, from_dict(Ingress, {"metadata": {"name": "door"}, "spec": {"defaultBackend": backend}})
    )
    await open_at(tab, dashboard, "overview?object=ingresses/default/door")
    panel = tab.get_by_role("tabpanel")
    await expect(panel).to_contain_text('the Service "shop", which does not exist')
    await create(cluster, from_dict(Service, {"metadata": {"name": "shop"}, "spec": {"ports": [{"port": 80}]}}))
    await expect(panel).to_contain_text("Nothing is wrong")

    owner = {"apiVersion": ingress.api_version, "kind": "Ingress", "name": "door", "uid": ingress.metadata.uid}
    await tab.get_by_role("tab", name="Tree").click()
    await expect(panel).to_contain_text("Ingress/door")
    await create(cluster, config_map("rules", ownerReferences=[owner]))
    await expect(panel).to_contain_text("ConfigMap/rules")
    await (await define(cluster.client)).create(widget(ownerReferences=[owner]))
    await expect(panel).to_contain_text("Widget/a")

    await tab.get_by_role("tab", name="Trace").click()
    await expect(panel).to_contain_text("created widget/a")
    await cluster.client.delete(ConfigMap, "rules")
    await expect(panel).to_contain_text("deleted configmap/rules")


async def test_a_refusal_clears_when_the_right_is_granted(cluster, tab):
    await create(cluster, config_map())
    await cluster.client.create(config_map("elsewhere", namespace="kube-public"))
    async with serving(client_for(cluster, "ann")) as dashboard:
        await open_at(tab, dashboard, "objects?kind=configmaps&object=configmaps/default/settings&tab=yaml")
        main, panel = tab.get_by_role("main"), tab.get_by_role("tabpanel")
        for place in (main, panel):
            await expect(place).to_contain_text("You are not allowed to see this")

        await grant(cluster.client, "ann", rule("get list", "configmaps"), namespace="default")
        await expect(main).to_contain_text("only the namespace default")
        await expect(panel).to_contain_text("kind: ConfigMap")
        await create(cluster, config_map("unwatched"))
        await expect(main).to_contain_text("unwatched")

        await grant(cluster.client, "ann", rule("list watch", "configmaps"))
        await expect(main).to_contain_text("elsewhere")
        await expect(main).not_to_contain_text("only the namespace")


@pytest.mark.timeout(600)
async def test_the_command_says_when_it_is_disconnected_and_recovers(tab, tmp_path):
    with process_cluster(tmp_path, "--single-process") as cluster:
        command = cluster.spawn("dashboard", "--no-browser")
        await tab.goto(command.stdout.readline().split()[-1])
        connection, alert = tab.get_by_role("status", name="Connection"), tab.get_by_role("alert")
        await expect(tab.get_by_role("article", name="node-1")).to_be_visible()

        async def shows_a_new_pod(name):
            async with cluster.client() as client:
                await client.create(pod(name))
            await expect(tab.get_by_role("button", name=f"default/{name}: Running")).to_be_visible()
            await expect(connection).to_have_text("Live")

        for pids, what in [(set(cluster.pids().values()), "The API server"), ({command.pid}, "mkp dashboard")]:
            try:
                for pid in pids:
                    os.kill(pid, signal.SIGSTOP)
                await expect(alert).to_contain_text(f"{what} does not answer")
            finally:
                for pid in pids:
                    os.kill(pid, signal.SIGCONT)
            await expect(connection).to_have_text("Live")

        await asyncio.to_thread(cluster.mkp, "down")
        await expect(alert).to_contain_text("The API server does not answer")
        await expect(tab.get_by_role("article", name="node-1")).to_be_visible()
        await asyncio.to_thread(cluster.mkp, "up", "--single-process")
        await shows_a_new_pod("afterwards")

        await asyncio.to_thread(cluster.mkp, "down", "--purge")
        await asyncio.to_thread(cluster.mkp, "up", "--single-process")
        await shows_a_new_pod("anew")
        await expect(tab.get_by_role("button", name="default/afterwards")).to_have_count(0)

        command.terminate()
        await expect(alert).to_contain_text("mkp dashboard does not answer")
