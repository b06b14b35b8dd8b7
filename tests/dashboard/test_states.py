"""What the pages say of an object is so, for any user and at any width."""

from playwright.async_api import expect

from minikube_py.api import from_dict
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Node, Pod, Secret
from minikube_py.dashboard.server import serving
from tests.support.access import client_for, grant, rule
from tests.support.behaviors import script
from tests.support.browsing import open_at
from tests.support.custom import define, widget, widgets
from tests.support.jobs import cron_job_manifest, job_manifest
from tests.support.samples import deployment, mounting, pod
from tests.support.workloads import container, create, template


def cron_job(name, **spec):
    return from_dict(CronJob, cron_job_manifest(**spec) | {"metadata": {"name": name}})


def badge_of(tab, name):
    row = tab.get_by_role("treeitem", level=1).filter(has=tab.get_by_text(name, exact=True))
    return row.locator(".badge")


async def test_jobs_and_cron_jobs_have_the_states_that_they_are_in(cluster, dashboard, tab):
    await script(cluster, match={"image": "broken"}, exit={"code": 1, "after": "20s"})
    await create(cluster, from_dict(Job, job_manifest("held", suspend=True)))
    await create(cluster, cron_job("resting", suspend=True))
    await create(cluster, cron_job("fine"))
    await create(cluster, cron_job("failing", job={"image": "broken", "backoffLimit": 0}))
    await cluster.advance(90)
    await open_at(tab, dashboard, "workloads")
    states = {"held": "Suspended", "resting": "Suspended", "fine": "Scheduled", "failing": "Last run failed"}
    for name, state in states.items():
        await expect(badge_of(tab, name)).to_have_text(state)

    await cluster.advance(35)  # The next run has begun, and has not failed yet.
    await open_at(tab, dashboard, "workloads?health=unwell&object=cronjobs/default/failing")
    await expect(tab.get_by_role("treeitem", level=2).locator(".badge")).to_have_text(["Failed", "Running"])
    await expect(tab.get_by_role("treeitem", level=1).locator(".badge")).to_have_text(["Last run failed"])
    await expect(tab.get_by_role("tabpanel")).to_contain_text("exited with code 1")


async def test_a_user_with_few_rights_sees_what_they_allow_and_nothing_false(cluster, tab):
    await create(cluster, deployment("shop"))
    await create(cluster, pod("lost", nodeName="node-1"))
    await cluster.client.patch(Node, "node-1", {"metadata": {"annotations": {"mkp.local/stopped": "true"}}})
    await cluster.advance(70)
    await grant(cluster.client, "ann", rule("get list watch", "deployments", "apps"))
    await grant(cluster.client, "bob", rule("get list watch", "pods"))

    async with serving(client_for(cluster, "ann")) as dashboard:
        await open_at(tab, dashboard, "workloads?object=deployments/default/shop&tab=logs")
        await expect(badge_of(tab, "shop")).to_be_visible()
        await expect(tab.get_by_role("main")).to_contain_text("You may not list pods")
        await expect(tab.get_by_role("tabpanel")).to_contain_text("You are not allowed to see this")

    async with serving(client_for(cluster, "bob")) as dashboard:
        await open_at(tab, dashboard, "overview?object=pods/default/lost")
        await expect(tab.get_by_role("button", name="default/lost: Not ready")).to_have_class("pod bad")
        await expect(tab.get_by_role("tabpanel")).to_contain_text("is marked as not ready")
        await expect(tab.get_by_role("note")).to_contain_text("You may not list nodes")


async def test_logs_opens_on_the_container_that_matters_and_follows_its_runs(cluster, dashboard, tab):
    await script(cluster, "proxy", match={"container": "proxy"}, logs=["proxying"])
    await script(cluster, "app", match={"container": "app"}, logs=["\x1b[1;32mserving\x1b[0m <b>now</b>"])
    await script(cluster, "worker", match={"container": "worker"}, logs=["no queue"], exit={"code": 1})
    metadata = {"name": "well", "annotations": {"kubectl.kubernetes.io/default-container": "app"}}
    both = [container("proxy"), container("app")]
    await create(cluster, from_dict(Pod, {"metadata": metadata, "spec": {"containers": both}}))
    await create(cluster, deployment(replicas=2, template=template(containers=[*both, container("worker")])))
    await cluster.advance(15)
    log, run = tab.get_by_role("log"), tab.get_by_role("combobox", name="Run")

    await open_at(tab, dashboard, "overview?object=pods/default/well&tab=logs")
    await expect(log).to_contain_text("serving <b>now</b>")
    assert "[1;32m" not in await log.text_content()

    await tab.goto(f"{dashboard.address}/#/overview?object=deployments/default/web&tab=logs")
    await expect(log).to_contain_text("no queue")
    await run.select_option(label="Previous run")
    await expect(run.locator("option:checked")).to_have_text("Previous run")
    await tab.get_by_role("combobox", name="Pod").select_option(index=1)
    await expect(run.locator("option:checked")).to_have_text("Current run")


async def test_a_log_begins_when_its_container_does(cluster, dashboard, tab):
    await script(cluster, "slow", match={"container": "app"}, pullTime="30s", logs=["serving"])
    await script(cluster, "never", match={"container": "proxy"}, pullTime="never")
    await create(cluster, pod(containers=[container("app", "app:1"), container("proxy", "proxy:1")]))
    await open_at(tab, dashboard, "overview?object=pods/default/web&tab=logs")
    await expect(tab.get_by_role("tabpanel")).to_contain_text("is waiting to start")
    await cluster.advance(31)
    await expect(tab.get_by_role("log")).to_contain_text("serving")


async def test_history_and_trace_name_the_user_and_the_fields_and_no_secret(cluster, dashboard, tab):
    await (await define(cluster.client)).create(widget({"size": 1}))
    await grant(cluster.client, "<i>ann", rule("patch", "widgets", "example.com"))
    await widgets(client_for(cluster, "<i>ann")).merge("a", {"spec": {"size": 2}}, field_manager="kubectl")
    await open_at(tab, dashboard, "objects?object=widgets.example.com/default/a&tab=history")
    panel = tab.get_by_role("tabpanel")
    await expect(panel).to_contain_text("by kubectl as <i>ann")
    await tab.get_by_role("tab", name="Trace").click()
    await expect(panel.get_by_role("cell")).to_contain_text(["<i>ann", "spec.size 1 -> 2"])

    metadata = {"name": "login", "annotations": {"url": "db://ann:hunter2@db", "encoded": "aHVudGVyMg=="}}
    await create(cluster, from_dict(Secret, {"metadata": metadata, "stringData": {"password": "hunter2"}}))
    for name in ("yaml", "history"):
        await tab.goto(f"{dashboard.address}/#/objects?kind=secrets&object=secrets/default/login&tab={name}")
        await expect(tab.get_by_role("tabpanel", name=name)).to_contain_text("url: '***'")
        assert "hunter2" not in (text := await tab.content()) and "aHVudGVyMg" not in text


async def test_why_shows_a_rule_to_apply_and_the_commands_that_were_not_played(cluster, dashboard, tab):
    maker = {"name": "make", "image": "certgen:1", "command": ["certgen", "--secret", "tls"]}
    await create(cluster, from_dict(Job, job_manifest("certs", pod={"containers": [maker]})))
    await cluster.advance(10)
    await create(cluster, pod(**mounting({"name": "tls", "secret": {"secretName": "tls"}})))
    await tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await open_at(tab, dashboard, "overview?object=pods/default/web")
    await tab.get_by_role("button", name="Copy").click()
    await expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    assert "kind: PodBehavior\nmetadata:\n  name: " in await tab.evaluate("navigator.clipboard.readText()")

    await tab.goto(f"{dashboard.address}/#/overview?object=jobs/default/certs")
    await expect(tab.get_by_role("note")).to_contain_text('The command of the container "make" was not played')


async def test_a_status_is_on_the_screen_and_clear_of_the_counts_at_any_width(cluster, dashboard, tab):
    needy = container() | {"envFrom": [{"configMapRef": {"name": "missing"}}]}
    await create(cluster, deployment(template=template(initContainers=[needy | {"name": "setup"}])))
    await open_at(tab, dashboard, "workloads")
    badge, counts = badge_of(tab, "web"), tab.locator(".amount").first
    await expect(badge).to_have_text("Init:CreateContainerConfigError")
    for width in (1280, 820, 375):
        await tab.set_viewport_size({"width": width, "height": 800})
        box, beside = await badge.bounding_box(), await counts.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] <= (beside["x"] if beside else width)
        assert await badge.evaluate("each => each.scrollWidth <= each.clientWidth")
    for place in ("events", "objects?kind=pods", "overview?object=deployments/default/web&tab=trace"):
        await tab.goto(f"{dashboard.address}/#/{place}")
        name = place.replace("overview", "trace").partition("?")[0]
        box = await tab.get_by_role("table", name=name).bounding_box()
        assert box["x"] + box["width"] <= 375
