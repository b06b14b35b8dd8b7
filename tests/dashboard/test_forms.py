"""The forms for Watchers, Runbooks and WatchedClusters, in a browser."""

import re
from uuid import uuid4

from playwright.async_api import expect

from minikube_py.api import from_dict, replace
from minikube_py.api.addons.watchers_v1 import Namespaces, Runbook, Watcher
from minikube_py.api.types.core_v1 import Secret, ServiceAccount
from minikube_py.client import connect, kubeconfig
from minikube_py.dashboard.server import serving
from tests.dashboard.pages import add_pair, begin, changes, field, fill, press, remove, save, visit
from tests.support.samples import config_map, namespace
from tests.support.watching import runbook, watch
from tests.support.workloads import create, delete


async def expect_problems(page, problems):
    """Each is beside its field, and there are no others."""
    for label, words in problems.items():
        await expect(field(page, label)).to_have_attribute("aria-invalid", "true")
        await expect(field(page, label)).to_have_accessible_description(re.compile(re.escape(words)))
    await expect(page.get_by_role("alert")).to_have_count(len(problems))


async def secrets(cluster):
    await cluster.settle()
    return [each.data for each in (await cluster.client.list(Secret, "mkp-runbooks")).items]


async def test_each_mistake_is_told_beside_its_field(cluster, page):
    await watch(cluster, name="taken")
    await begin(page, "watcher")
    await press(page, "Create watcher")
    await expect_problems(page, {"Name": "Give the Watcher a name", "Kinds": "Add a kind", "Script": "Write the"})
    await expect(field(page, "Name")).to_be_focused()

    for text, words in [("final.a = 1", "write == and not ="), ("finel.a", "no variable or function 'finel'")]:
        await fill(page, {"Expression": text})
        await expect(field(page, "Expression")).to_have_accessible_description(re.compile(words))
    await fill(page, {"Expression": ""})

    await field(page, "Run").select_option("A new webhook")
    await fill(page, {"Name": "Taken", "Kinds": ["pods", "hap"], "URL": "chat.test", "Body": '{"a": $(MKP_NAME),}'})
    await press(page, "Create watcher")
    await expect_problems(page, {"Kinds": "no kind “hap”", "URL": "begins with https", "Body": "not valid JSON"})

    await press(page, "Remove hap")
    await fill(page, {"URL": "http://127.0.0.1:port", "Body": '{"a": $(MKP_NAM)}'})
    await press(page, "Create watcher")
    await expect_problems(page, {"URL": "not a valid address", "Body": "no variable MKP_NAM"})

    await fill(page, {"URL": "http://127.0.0.1:1/$(MKP_NAME)", "Body": '{"a": $(MKP_NAME)}', "Runbook name": "book"})
    await fill(page, {"Only these": True, "Namespace names": ["Live"], "Cooldown": "soon"})
    await press(page, "Create watcher")
    await expect_problems(
        page,
        {
            "Namespace names": "“Live” may hold only lower-case letters",
            "Cooldown": "“soon” must be a duration",
            "Runbook name": "There is a Runbook named book already.",
        },
    )
    await press(page, "Remove Live")
    await fill(page, {"All namespaces": True, "Cooldown": "", "Runbook name": ""})
    await press(page, "Create watcher")
    await expect_problems(page, {"Name": "There is a Watcher named taken already."})
    assert [each.metadata.name for each in (await cluster.client.list(Runbook)).items] == ["book"]


async def test_what_was_typed_outlasts_back_and_a_reload_but_not_cancel(cluster, page):
    await delete(cluster, await create(cluster, config_map()))
    await begin(page, "watcher")
    typed = {"Name": "Live Stream Scaling Alert", "Expression": "final.data.a == 'b'", "Script": "echo one\necho two"}
    await fill(page, typed | {"Kinds": ["cm", "hpa"]})
    await expect(page.get_by_label("Preview")).to_contain_text("`final` is null on a deletion")

    await page.go_back()
    await expect(page.get_by_text("There are no Watchers yet")).to_be_visible()
    await page.go_forward()
    await expect(field(page, "Name")).to_have_value(typed["Name"])
    await page.reload()
    for label, value in typed.items():
        await expect(field(page, label)).to_have_value(value)
    await expect(page.locator(".chip")).to_have_text(["v1/ConfigMap", "autoscaling/v2/HorizontalPodAutoscaler"])
    await save(page, "Create watcher")

    await page.get_by_role("link", name="Live Stream Scaling Alert").click()
    await fill(page, {"Script": "never mind"})
    await save(page, "Cancel")
    await page.get_by_role("link", name="Live Stream Scaling Alert").click()
    await expect(field(page, "Script")).to_have_value(typed["Script"])
    assert (await cluster.client.get(Watcher, "live-stream-scaling-alert")).spec.resources[0].kind == "ConfigMap"


async def test_an_edit_of_a_runbook_keeps_what_the_form_does_not_show(cluster, page):
    containers = [
        {"name": "a", "image": "a", "command": ["sh", "-ec"], "args": ["echo $(MKP_NAME)"], "workingDir": "/a"},
        {"name": "b", "image": "b"},
    ]
    before = await create(cluster, runbook(job={"backoffLimit": 4, "template": {"spec": {"containers": containers}}}))
    await create(cluster, from_dict(ServiceAccount, {"metadata": {"name": "deployer", "namespace": "mkp-runbooks"}}))

    await visit(page, "Runbooks")
    await page.get_by_role("link", name="book", exact=True).click()
    await field(page, "Service account").select_option("deployer")
    await save(page)

    await expect(page.get_by_role("row", name="Those of deployer")).to_be_visible()
    job = (await cluster.client.get(Runbook, "book")).spec.job
    assert (job.backoff_limit, job.template.spec.containers) == (4, before.spec.job.template.spec.containers)


async def test_a_runbooks_secrets_are_kept_replaced_and_deleted_with_it(cluster, page):
    await begin(page, "runbook")
    await fill(page, {"Name": "Tell ops", "A webhook": True, "URL": "http://127.0.0.1:1/$(TOKEN)"})
    await add_pair(page, "secret", "TOKEN", "hunter2")
    await page.reload()
    await expect(field(page, "Name of secret 1")).to_have_value("TOKEN")
    assert "hunter2" not in await page.evaluate("JSON.stringify(sessionStorage)")
    await fill(page, {"Value of secret 1": "first"})
    await save(page, "Create runbook")

    for edit, kept in [({"Description": "For ops"}, b"first"), ({"Value of secret 1": "second"}, b"second")]:
        await page.get_by_role("link", name="Tell ops").click()
        await fill(page, edit)
        await save(page)
        await expect(page.get_by_role("row", name="For ops")).to_be_visible()
        assert await secrets(cluster) == [{"TOKEN": kept}]

    await page.get_by_role("link", name="Tell ops").click()
    await remove(page, "runbook")
    await expect(page.get_by_text("There are no Runbooks yet")).to_be_visible()
    assert await secrets(cluster) == []


async def test_real_kubernetes_is_added_watched_in_namespaces_of_its_own_and_removed(mkp, real_api_server, tab):
    name, connection = f"watched-{uuid4().hex[:8]}", kubeconfig.load(real_api_server.kubeconfig)
    async with connect(mkp.kubeconfig) as client, serving(client) as dashboard, connect(connection) as real:
        await tab.goto(dashboard.new_link())
        await begin(tab, "cluster")
        await fill(tab, {"Name": "real", "Kubeconfig": "clusters: []"})
        await press(tab, "Create cluster")
        await expect_problems(tab, {"Kubeconfig": "it has no current-context"})
        await fill(tab, {"Kubeconfig": kubeconfig.render(replace(connection, server="https://127.0.0.1:1"), "real")})
        await save(tab, "Create cluster")
        await expect(tab.get_by_role("row", name="real")).to_contain_text("Unreachable")
        await tab.get_by_role("link", name="real", exact=True).click()
        await fill(tab, {"Kubeconfig": kubeconfig.render(connection, "real")})
        await save(tab)
        await expect(tab.get_by_role("row", name="real")).to_contain_text("Connected")

        await begin(tab, "watcher")
        await tab.get_by_role("group", name="Watch in").get_by_label("Only these").check()
        await tab.get_by_role("group", name="In real").get_by_label("Only these").check()
        await fill(tab, {"Name": "both", "Namespace names": ["default"], "Namespaces in real": [name]})
        await fill(tab, {"Kinds": ["secret"], "Script": "true"})
        await save(tab, "Create watcher")
        await expect(tab.get_by_role("row", name="both")).to_contain_text("Watching")
        assert (await client.get(Watcher, "both")).spec.namespaces_by_cluster == {"real": Namespaces(include=(name,))}
        for each in (real, client):
            await each.create(namespace(name))
            for home in ("default", name):
                await each.create(from_dict(Secret, {"metadata": {"name": name, "namespace": home}}))

        await visit(tab, "Intercepted changes")
        for place in (f"real{name}", "localdefault"):
            await expect(changes(tab).filter(has_text=place)).to_contain_text("Simulated")
        await expect(changes(tab)).to_have_count(2)

        await visit(tab, "Clusters")
        await tab.get_by_role("link", name="real", exact=True).click()
        await remove(tab, "cluster")
        await expect(tab.get_by_text("There are no Clusters yet")).to_be_visible()
        mkp.wait_for(lambda: not mkp.list("secrets", namespace="mkp-runbooks"))
