"""The cluster's pages, in a browser."""

from playwright.async_api import expect

from minikube_py.api import from_dict
from minikube_py.api.types.rbac_v1 import RoleBinding
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.dashboard.server import serving
from tests.support.behaviors import script
from tests.support.samples import deployment, pod
from tests.support.workloads import create, roll_out


async def test_a_bad_release_shows_as_it_happens_and_is_explained(cluster, page):
    await create(cluster, deployment(replicas=2))
    await expect(page.get_by_role("button", name=": Running")).to_have_count(2)
    await script(cluster, match={"image": "web:2"}, exit={"code": 3}, logs=["cannot read the settings"])
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    await roll_out(cluster, "web:2")
    await cluster.advance(5)

    rollout = page.get_by_role("region", name="Rollouts").get_by_role("article", name="web")
    await expect(rollout).to_contain_text("CrashLoopBackOff")
    await expect(rollout.locator("code")).to_have_text(["web:2", "nginx:1.27"])
    assert not [each for each in asked if "/api/" in each]  # It all came over the one connection.

    await rollout.get_by_role("link", name="Why?").click()
    for tab, text in [
        ("Why", "exited with code 3"),
        ("YAML", "image: web:2"),
        ("Logs", "cannot read the settings"),
        ("Events", "ScalingReplicaSet"),
        ("Tree", "ReplicaSet/web-"),
        ("History", "Revision"),
        ("Trace", "new pod template"),
    ]:
        await page.get_by_role("tab", name=tab).click()
        await expect(page.get_by_role("tabpanel", name=tab)).to_contain_text(text)

    await page.get_by_role("tab", name="Why").click()
    await roll_out(cluster, "web:3")
    await expect(page.get_by_role("tabpanel")).to_contain_text("Nothing is wrong")


async def test_ages_follow_the_clusters_clock(cluster, page):
    await create(cluster, deployment())
    await cluster.advance(3 * 60 + 5)
    await page.get_by_role("navigation").get_by_role("link", name="Workloads").click()
    await create(cluster, pod("later"))
    await expect(page.get_by_role("treeitem").first.locator("time")).to_have_text("3m")


async def test_the_keyboard_reaches_a_pod_and_gets_its_place_back(cluster, page):
    await create(cluster, deployment(replicas=1))
    await page.get_by_role("navigation").get_by_role("link", name="Workloads").press("Enter")
    items = page.get_by_role("treeitem")
    await expect(items).to_have_count(1)
    for key in ("/", "Tab", "Tab", "Tab", "ArrowRight"):
        await page.keyboard.press(key)
    await expect(items).to_have_count(3)
    for key in ("End", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("dialog")).to_be_focused()
    await expect(page.get_by_role("dialog").get_by_role("link", name="node-")).to_be_visible()
    for key in ("Tab", "Tab", "Tab", "ArrowRight"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("tabpanel", name="YAML")).to_contain_text("kind: Pod")
    await page.keyboard.press("Escape")
    await expect(items.last).to_be_focused()


async def test_the_theme_follows_the_system_until_one_is_chosen(page):
    body, light, dark = page.locator("body"), "rgb(246, 247, 250)", "rgb(14, 16, 22)"
    await expect(body).to_have_css("background-color", light)
    await page.emulate_media(color_scheme="dark")
    await expect(body).to_have_css("background-color", dark)

    await page.get_by_role("button", name="Switch between light and dark").click()
    await expect(body).to_have_css("background-color", light)
    await page.reload()
    await expect(page.get_by_role("status", name="Connection")).to_have_text("Live")
    await expect(body).to_have_css("background-color", light)


async def test_it_shows_only_what_the_caller_may_see(cluster, tab):
    binding = {
        "metadata": {"name": "ann"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
        "subjects": [{"kind": "User", "name": "ann"}],
    }
    await create(cluster, from_dict(RoleBinding, binding))
    await create(cluster, pod())
    async with serving(Client(LocalTransport(cluster.server, User("ann", ("system:authenticated",))))) as dashboard:
        await tab.goto(dashboard.new_link())
        await expect(tab.get_by_role("button", name="default/web: Running")).to_be_visible()
        await expect(tab.get_by_role("region", name="Nodes")).to_contain_text("only the namespace default")
        for place in ("watchers", "objects?kind=secrets"):
            await tab.goto(f"{dashboard.address}/#/{place}")
            await expect(tab.get_by_role("main")).to_contain_text(f'cannot list resource "{place.split("=")[-1]}"')
            await expect(tab.get_by_text("You are not allowed to see this")).to_be_visible()


async def test_a_used_link_opens_nothing_in_another_browser(dashboard, tab):
    await tab.goto(link := dashboard.new_link())
    await expect(tab.get_by_role("article", name="node-1")).to_be_visible()
    assert "ticket" not in tab.url and not await tab.context.cookies()

    other = await tab.context.browser.new_page()
    await other.goto(link)
    await expect(other.get_by_text("This page needs a fresh link")).to_be_visible()
    await other.goto(dashboard.new_link())
    await expect(other.get_by_role("article", name="node-1")).to_be_visible()
