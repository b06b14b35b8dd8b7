"""The stories of examples/watchers, built from an empty cluster in a browser, with real processes."""

import os
from pathlib import Path

import pytest
from playwright.async_api import expect

from minikube_py.api.types.autoscaling_v2 import HorizontalPodAutoscaler
from minikube_py.cluster.certificates import make_authority, make_server_certificate
from minikube_py.cluster.inprocess import in_process_cluster
from tests.dashboard.pages import add_pair, begin, changes, field, fill, press, save, visit
from tests.support.programs import program
from tests.support.watching import receiver

EXAMPLES = Path(__file__).parents[2] / "examples/watchers"
RAISE = """where="$MKP_NAME -n $MKP_NAMESPACE"
ceiling=$(kubectl get hpa $where -o jsonpath={.spec.maxReplicas})
kubectl patch hpa $where -p '{"spec": {"maxReplicas": '$((ceiling + STEP))'}}'
echo '$(STEP) $$ are left alone'
"""


@pytest.fixture
async def cluster(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(program("kubectl")).parent), os.environ["PATH"]]))
    async with in_process_cluster(seed=1, allow_processes=True) as running:
        yield running


async def apply(page, text, outcome):
    await visit(page, "Apply YAML")
    await fill(page, {"Manifests": text})
    await press(page, "Apply")
    await expect(page.get_by_role("form").locator("footer")).to_contain_text(outcome)


async def test_a_surge_raises_the_autoscalers_ceiling_once_the_job_has_its_rights(cluster, page):
    await begin(page, "watcher")
    rule = {
        "Name": "Live Stream Scaling Alert",
        "Only these": True,
        "Namespace names": ["live"],
        "Kinds": ["hpa"],
        "Created": False,
        "Deleted": False,
        "Expression": "final.status.currentReplicas == final.spec.maxReplicas",
        "Only when it turns true": True,
        "Cooldown": "5m",
    }
    await fill(page, rule | {"Script": RAISE, "get": True})
    await add_pair(page, "parameter", "STEP", "5")
    await expect(page.get_by_label("Really run it")).to_be_checked()
    await save(page, "Create watcher")
    shop = (EXAMPLES / "traffic-surge/shop.yaml").read_text()
    await apply(page, shop.replace("maxReplicas", "maxReplica"), "spec.maxReplica: unknown field")
    await apply(page, shop, "deployment.apps/shop created")
    await apply(page, (EXAMPLES / "traffic-surge/load.yaml").read_text(), "rush created")
    await cluster.advance(90)

    await visit(page, "Intercepted changes")
    await expect(changes(page)).to_contain_text(["Failed"])
    await page.get_by_role("link", name="Log for shop").click()
    await page.get_by_text("The Job lacks a right").get_by_role("link").click()
    await expect(field(page, "Script")).to_have_value(RAISE)
    await fill(page, {"patch": True})
    await expect(page.get_by_role("list", name="Rights")).to_contain_text(
        "get and patch any HorizontalPodAutoscaler in live"
    )
    await save(page)
    await cluster.settle()

    await visit(page, "Intercepted changes")
    await page.get_by_role("link", name="Log for shop").click()
    await press(page, "Run again")
    await expect(changes(page)).to_contain_text(["Succeeded"])
    for printed in ("=== Run 1: Failed ===", "cannot patch", "shop patched", "$(STEP) $$ are left alone"):
        await expect(page.get_by_role("log")).to_contain_text(printed)
    await page.get_by_role("tab", name="Runs").click()
    await expect(page.get_by_role("table", name="Runs").locator(".badge")).to_have_text(["Succeeded", "Failed"])
    await cluster.advance(90)
    autoscaler = await cluster.client.get(HorizontalPodAutoscaler, "shop", "live")
    assert (autoscaler.spec.max_replicas, autoscaler.status.current_replicas) == (8, 6)


async def test_a_pod_that_stops_running_raises_an_alert_over_https(cluster, page):
    authority = make_authority()
    with receiver(certificate=make_server_certificate(authority)) as server:
        await begin(page, "watcher")
        await field(page, "Run").select_option("A new webhook")
        rule = {
            "Name": "Pod health",
            "All but these": True,
            "Namespace names": ["mkp-runbooks"],
            "Kinds": ["pods"],
            "Created": False,
            "Deleted": False,
            "Expression": 'initial.status.phase == "Running" && !(final.status.phase in ["Running", "Succeeded"])',
            "URL": "$(URL)",
            "Body": '{"text": "$(MKP_NAMESPACE)/$(MKP_NAME) has stopped running", "pod": $(DEVTRON_FINAL_MANIFEST)}',
        }
        await fill(page, rule)
        await add_pair(page, "secret", "URL", server.url)
        await save(page, "Create watcher")
        await apply(page, (EXAMPLES / "pod-health/worker.yaml").read_text(), "pod/worker created")

        await visit(page, "Watchers")
        await expect(page.get_by_role("row", name="RunsFailing")).to_contain_text("certificate is not trusted")
        await page.get_by_role("link", name="Pod health").click()
        await fill(page, {"Certificate authority": authority.certificate.decode()})
        await save(page)
        await cluster.settle()
        await visit(page, "Intercepted changes")
        await page.get_by_role("link", name="worker", exact=True).click()
        await press(page, "Run again")
        await expect(changes(page)).to_contain_text(["Succeeded"])

    [alert] = [call.json() for call in server.calls]
    assert alert["text"] == "default/worker has stopped running"
    assert alert["pod"]["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
