"""The dashboard on real Kubernetes, over HTTPS."""

import pytest
from playwright.async_api import expect

from minikube_py.api import from_dict
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Service
from minikube_py.client import connect
from minikube_py.dashboard import reads
from minikube_py.dashboard.server import serving
from scripts.reference import scratch_reference
from tests.support.browsing import open_at
from tests.support.custom import define, version
from tests.support.jobs import job_manifest
from tests.support.programs import program
from tests.support.samples import deployment


@pytest.mark.timeout(600)
async def test_the_pages_follow_real_kubernetes(tab, monkeypatch):
    monkeypatch.setattr(reads, "OLDEST_SECONDS", None)
    program("kube-apiserver")
    with scratch_reference(nodes=1) as reference:
        async with connect(reference.kubeconfig) as client, serving(client) as dashboard:
            main, panel = tab.get_by_role("main"), tab.get_by_role("tabpanel")
            spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
            await client.create(from_dict(Service, {"metadata": {"name": "web"}, "spec": spec}))
            await open_at(tab, dashboard, "overview?object=services/default/web")
            await expect(panel).to_contain_text("matches no pod")
            await client.create(deployment(replicas=2))
            await client.create(from_dict(Job, job_manifest(suspend=True)))
            await expect(tab.get_by_role("button", name=": Running")).to_have_count(2)
            await expect(panel).to_contain_text("Nothing is wrong")

            await tab.goto(f"{dashboard.address}/#/workloads?object=deployments/default/web")
            await expect(tab.get_by_role("treeitem", level=1).locator(".badge")).to_have_text(["Ready", "Suspended"])
            for name, text in [
                ("YAML", "image: nginx:1.27"),
                ("Events", "ScalingReplicaSet"),
                ("Tree", "Pod/web-"),
                ("History", "keeps no history"),
                ("Trace", "keeps no history"),
            ]:
                await tab.get_by_role("tab", name=name).click()
                await expect(tab.get_by_role("tabpanel", name=name)).to_contain_text(text)

            monkeypatch.undo()  # Kubernetes' discovery may lag behind the last event of a definition.
            await tab.goto(f"{dashboard.address}/#/objects")
            await expect(tab.get_by_role("option", name="Service (v1)")).to_be_attached()
            await define(client, version())
            await tab.get_by_role("combobox", name="Kind").select_option(label="Widget (example.com/v1)")
            await expect(main).to_contain_text("There are no widgets")

            await tab.goto(f"{dashboard.address}/#/watchers")
            await expect(main).to_contain_text("This cluster does not have this kind")
            await expect(tab.get_by_role("status", name="Connection")).to_have_text("Live")
