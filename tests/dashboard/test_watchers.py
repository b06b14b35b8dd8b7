"""Watchers and what they intercept, in a browser."""

import re

from playwright.async_api import expect

from minikube_py.api import from_dict
from minikube_py.api.addons.watchers_v1 import Interception, Runbook, Watcher
from minikube_py.api.types.core_v1 import ConfigMap
from tests.dashboard.pages import changes, field, press, save, visit
from tests.support.behaviors import script
from tests.support.samples import config_map, deployment, namespace
from tests.support.watching import receiver, runbook, watch
from tests.support.workloads import change, create, every

HTML = """<img src=x onerror="document.title='ran'"><script>document.title='ran'</script><b>bold</b>"""
JOB = {"job": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "run", "image": "notify"}]}}}}


async def watch_config_maps(cluster, name="settings", **spec):
    if not await cluster.client.find(Runbook, "note"):
        await create(cluster, from_dict(Runbook, {"metadata": {"name": "note"}, "spec": JOB | {"description": HTML}}))
    rule = {"resources": [{"apiVersion": "v1", "kind": "ConfigMap"}], "runbook": {"name": "note"}}
    return await create(cluster, from_dict(Watcher, {"metadata": {"name": name}, "spec": rule | spec}))


async def test_a_watcher_from_the_form_intercepts_a_change_with_its_diff_and_log(cluster, page):
    await script(cluster, match={"image": "notify"}, logs=["told the team"])
    web = await change(cluster, await create(cluster, deployment(replicas=1)), spec={"replicas": 2})

    await visit(page, "Watchers")
    await expect(page.get_by_text("There are no Watchers yet")).to_be_visible()
    await page.get_by_role("link", name="New watcher").click()
    await page.get_by_label("Name", exact=True).fill("grown")
    await page.get_by_label("Only these").check()
    await page.get_by_label("Namespace names").fill("default")
    await expect(page.locator("option[value='apps/v1/Deployment']")).to_be_attached()
    await page.get_by_label("Kinds").fill("deployment")
    await page.keyboard.press("Enter")
    await page.get_by_label("Created").uncheck()
    await page.get_by_label("Deleted").uncheck()
    expression = page.get_by_label("Expression")
    await expression.fill("final.spec.replicas > ")
    await expect(expression).to_have_attribute("aria-invalid", "true")
    await expression.press_sequentially("initial.spec.replicas")
    await expect(page.get_by_text("The expression compiles.")).to_be_visible()
    await expect(page.get_by_label("Preview").get_by_role("status")).to_contain_text("1 match among")
    await page.get_by_label("Image").fill("notify")
    await page.get_by_label("Script", exact=True).fill("notify")
    await expect(page.get_by_text("does not allow processes, so the Job will be simulated")).to_be_visible()
    await page.get_by_role("button", name="Add a parameter").click()
    await page.get_by_label("Name of parameter 1").fill("ROOM")
    await page.get_by_label("Value of parameter 1").fill("releases")
    await page.get_by_role("button", name="Create watcher").click()
    await expect(page.get_by_role("row", name="grown")).to_contain_text("Watching")
    spec = (await cluster.client.get(Watcher, "grown")).spec
    assert (spec.events, spec.namespaces.include) == (("Updated",), ("default",))
    assert spec.runbook.parameters == {"ROOM": "releases"}

    await visit(page, "Intercepted changes")
    await expect(page.get_by_text("Nothing has been intercepted")).to_be_visible()
    await change(cluster, web, spec={"replicas": 5})
    await expect(changes(page)).to_contain_text(["Simulated"])

    await page.get_by_role("link", name="web", exact=True).click()
    drawer = page.get_by_role("dialog")
    await expect(drawer.get_by_role("row", name="replicas: 2 + replicas: 5").locator("del, ins")).to_have_text(
        ["2", "5"]
    )
    await drawer.get_by_role("tab", name="Log").click()
    await expect(drawer.get_by_role("log")).to_contain_text("told the team")

    await drawer.get_by_role("button", name="Run again").dblclick()
    await expect(drawer).to_contain_text("Runs2")
    await cluster.settle()
    [interception] = await every(cluster, Interception)
    assert (interception.status.reruns, interception.status.phase) == (1, "Succeeded")


async def test_changes_are_filtered_and_the_filters_survive_a_reload(cluster, page):
    await create(cluster, namespace("shop"))
    await watch_config_maps(cluster, namespaces={"include": ["default", "shop"]})
    await watch_config_maps(cluster, "edits", events=["Updated"])
    old = await create(cluster, config_map("old"))
    await cluster.advance(1000)
    await create(cluster, config_map("prices", namespace="shop"))
    await change(cluster, old, data={"a": "b"})

    await visit(page, "Intercepted changes")
    for label, choice, left in [
        ("Cluster", "local", 4),
        ("Time", "Last 15 minutes", 3),
        ("Watcher", "settings", 2),
        ("Action", "Created", 1),
        ("Namespace", "default", 0),
        ("Namespace", "shop", 1),
    ]:
        await page.get_by_label(label, exact=True).select_option(label=choice)
        await expect(changes(page)).to_have_count(left)
    await page.reload()
    await expect(changes(page)).to_contain_text(["prices"])
    await page.get_by_role("searchbox").fill("nothing like it")
    await page.get_by_role("link", name="Clear the filters").click()
    await expect(changes(page)).to_have_count(4)
    await page.get_by_role("searchbox").fill("old edits")
    await expect(changes(page)).to_have_count(1)
    for search, found in [("ConfigMap/old", 3), ("shop/prices", 1), ("shop/old", 0), ("local/default/old", 3)]:
        await page.get_by_role("searchbox").fill(search)
        await expect(changes(page)).to_have_count(found)


async def test_a_watcher_is_edited_and_deleted_and_a_refusal_keeps_the_form(cluster, page):
    before = await watch_config_maps(cluster, namespaces={"exclude": ["kube-system"]}, events=["Deleted"])
    await visit(page, "Watchers")
    await page.get_by_role("link", name="settings").click()
    await page.get_by_label("Description").fill("Who removed it?")
    await page.get_by_label("Cooldown").fill("soon")
    await page.get_by_role("button", name="Save changes").click()
    await expect(page.get_by_role("alert").filter(has_text="soon")).to_have_text(
        "“soon” must be a duration such as 30s, 5m or 1h30m."
    )
    await page.get_by_label("Cooldown").fill("")
    await page.get_by_role("button", name="Save changes").click()
    await expect(page.get_by_role("row", name="settings")).to_contain_text("Who removed it?")
    after = await cluster.client.get(Watcher, "settings")
    assert (after.spec.namespaces, after.spec.runbook) == (before.spec.namespaces, before.spec.runbook)

    await page.get_by_role("link", name="settings").click()
    await page.get_by_role("button", name="Delete", exact=True).click()
    await page.get_by_role("button", name="Delete watcher").click()
    await expect(page.get_by_text("There are no Watchers yet")).to_be_visible()


async def test_an_object_full_of_html_shows_as_text(cluster, dashboard, page):
    await script(cluster, match={"image": "notify"}, logs=[HTML])
    await watch_config_maps(cluster, description=HTML, events=["Updated"])
    await create(cluster, config_map("page"))
    await cluster.client.patch(ConfigMap, "page", {"data": {"index": HTML}})
    await cluster.settle()
    [interception] = await every(cluster, Interception)

    for place in [
        "watchers",
        "runbooks",
        f"changes?change={interception.metadata.name}&tab=log",
        "objects?object=configmaps/default/page&tab=yaml",
        f"changes?change={interception.metadata.name}",
        "events?object=configmaps/default/page&tab=history",
        f"changes?change={HTML}",
    ]:
        await page.goto(f"{dashboard.address}/#/nowhere")
        await expect(page.get_by_text("There is no such page")).to_be_visible()
        await page.goto(f"{dashboard.address}/#/{place}")
        await expect(page.locator("body")).to_contain_text("<b>bold</b>")
        await expect(page.locator("#app").locator("img[src=x], script, b")).to_have_count(0)
        assert await page.title() != "ran"


async def test_a_run_says_why_it_waits_and_when_it_is_next_tried(cluster, page):
    pod = JOB["job"]["template"]["spec"] | {"serviceAccountName": "typo"}
    await watch(cluster, runbook("job", job={"template": {"spec": pod}}), name="stuck", runbook={"name": "job"})
    with receiver(503) as server:
        await watch(cluster, runbook(webhook={"url": server.url}), name="caller")
        await create(cluster, config_map())
        await visit(page, "Watchers")
        await expect(page.get_by_role("table").locator(".badge.bad")).to_have_text(["RunsFailing"] * 2)

        await visit(page, "Intercepted changes")
        stuck, caller = (changes(page).filter(has_text=name) for name in ("stuck", "caller"))
        await expect(stuck).to_contain_text("WaitingIts pod is refused: error looking up service account")
        await expect(caller).to_contain_text("RetryingThe webhook answered 503: try 1 of 8, and the next is ")
        await expect(caller.locator("time").first).to_have_text(re.compile(r"Jan 1[45], 2027, \d+:\d\d:00"))
        await cluster.advance(2)
        await expect(caller).to_contain_text("Succeeded")

    await stuck.get_by_role("link", name="settings", exact=True).click()
    await page.get_by_role("dialog").get_by_role("link", name="job", exact=True).click()
    await field(page, "Service account").select_option("")
    await save(page)
    await cluster.settle()
    await visit(page, "Intercepted changes")
    await stuck.get_by_role("link", name="settings", exact=True).click()
    await press(page, "Run again")
    await expect(stuck).to_contain_text("Simulated")
