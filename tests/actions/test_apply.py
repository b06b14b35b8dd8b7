import pytest

from minikube_py.actions.apply import TakenField, carry_out
from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.actions.prune import plan_prune
from minikube_py.api.encoding.yaml import dump
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.client.discovery import Discovery
from minikube_py.explain.diff import differences
from tests.support.manifests import WEB, applied, config_map, namespace, planned

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {kept: same, password: hunter2}"


def diff(change):
    return differences(change.target, *change.compared())


def outcomes(changes):
    return [change.outcome for change in changes]


async def test_created_unchanged_configured(client, server):
    assert outcomes(await applied(client, WEB + config_map("a"))) == ["created", "created"]
    revision = server.storage.revision
    assert outcomes(await applied(client, WEB + config_map("a"))) == ["unchanged", "unchanged"]
    assert server.storage.revision == revision
    assert outcomes(await applied(client, WEB + config_map("a", "{}"))) == ["unchanged", "configured"]
    assert (await client.get(ConfigMap, "a")).data == {}


async def test_an_annotation_that_comes_or_goes_is_a_change(client):
    await applied(client, config_map("a"))
    assert outcomes(await applied(client, config_map("a", metadata="annotations: {x: z}"))) == ["configured"]
    assert outcomes(await applied(client, config_map("a"))) == ["configured"]


async def test_a_controller_that_writes_in_between_is_no_change(client):
    await client.apply(Deployment, (await planned(client, WEB))[0].manifest.body)
    changes = await planned(client, WEB)
    progress = {"metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}}, "status": {"replicas": 2}}
    await client.patch(Deployment, "web", progress, subresource="status")
    [change] = await carry_out(client, changes)
    assert change.after["status"] == {"replicas": 2}
    assert change.outcome == "unchanged"


async def test_namespaces_go_first_and_the_order_of_the_file_is_kept(client):
    text = WEB.replace("  name: web\n", "  name: web\n  namespace: shop\n")
    web, settings, shop = await applied(client, text + config_map("a", metadata="namespace: shop") + namespace("shop"))
    assert outcomes([web, settings, shop]) == ["created"] * 3
    assert shop.revision < settings.revision < web.revision


async def test_an_invalid_object_in_a_new_namespace_stops_everything(client):
    text = WEB.replace("  name: web\n", "  name: web\n  namespace: shop\n").replace("    app: web", "    app: x")
    with pytest.raises(BadManifests, match="does not match template"):
        await applied(client, text + namespace("shop"))
    assert await client.find(Namespace, "shop") is None


async def test_a_name_taken_in_the_default_namespace_is_free_in_a_new_one(client):
    await applied(client, config_map("a"))
    changes = await applied(client, namespace("shop") + config_map("a", metadata="namespace: shop"))
    assert outcomes(changes) == ["created", "created"]


async def test_the_file_wins_and_says_from_whom(client):
    await applied(client, WEB)
    await client.patch(Deployment, "web", {"spec": {"replicas": 5}}, subresource="scale", field_manager="autoscaler")
    await client.patch(Deployment, "web", {"spec": {"minReadySeconds": 3}}, field_manager="colleague")
    [change] = await applied(client, WEB)
    assert change.taken == (TakenField("spec.replicas", "autoscaler", "scale"),)
    spec = (await client.get(Deployment, "web")).spec
    assert (spec.replicas, spec.min_ready_seconds) == (2, 3)


async def test_nulls_and_numbers_are_stored_as_kubernetes_does(client):
    text = WEB.replace("replicas: 2", "replicas:").replace("10m", "0.5") + config_map("a", "{empty: null}")
    web, settings = await applied(client, text)
    assert web.after["spec"]["replicas"] == 1
    assert web.after["spec"]["template"]["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "500m"}}
    assert settings.after["data"] == {"empty": ""}
    assert outcomes(await applied(client, text)) == ["unchanged", "unchanged"]


async def test_a_saved_object_applies_unless_it_is_stale(client):
    [first] = await applied(client, config_map("a"))
    saved = dump(first.after | {"data": {"a": "edited"}})
    assert outcomes(await applied(client, saved)) == ["configured"]
    with pytest.raises(BadManifests, match=r"metadata\.resourceVersion: the object has changed"):
        await applied(client, saved)
    await client.delete(ConfigMap, "a")
    assert outcomes(await applied(client, saved)) == ["created"]


async def test_of_two_manifests_for_one_object_the_last_counts(client):
    [change] = await applied(client, config_map("a", "{v: first}") + config_map("a", "{v: last}"))
    assert change.after["data"] == {"v": "last"}
    assert change.warnings == ("this replaces the different manifest at web.yaml:2",)


async def test_a_refusal_after_the_plan_does_not_stop_the_others(client):
    await applied(client, namespace("shop"))
    changes = await planned(client, config_map("a", metadata="namespace: shop") + config_map("b"))
    await client.delete(Namespace, "shop")
    refused, written = await carry_out(client, changes)
    assert "is being terminated" in refused.mistakes[0].problem
    assert outcomes([refused, written]) == ["refused", "created"]


async def test_strays_are_only_what_mkp_applied(client):
    label = "labels: {set: x}"
    kept = config_map("kept", metadata=f"namespace: shop, {label}")
    others = config_map("stray", metadata=f"namespace: shop, {label}") + config_map("plain", metadata="namespace: shop")
    await applied(client, namespace("shop", label) + kept + others + config_map("elsewhere", metadata=label))
    await client.apply(ConfigMap, {"metadata": {"name": "theirs", "namespace": "shop", "labels": {"set": "x"}}})
    keep = [change.target for change in await planned(client, kept)]
    strays, _ = await plan_prune(client, await Discovery.load(client), "set=x", keep)
    assert list(map(str, strays)) == ["configmap/stray"]


async def test_a_diff_shows_only_what_would_change(client):
    await applied(client, WEB)
    assert diff((await planned(client, WEB))[0]) == []
    lines = diff((await planned(client, WEB.replace("1.27", "1.28")))[0])
    assert [line for line in lines if line[0] in "+-"] == [
        "--- live/default/deployment.apps/web",
        "+++ applied/default/deployment.apps/web",
        "-      - image: nginx:1.27",
        "+      - image: nginx:1.28",
    ]


async def test_a_diff_keeps_secrets(client):
    await applied(client, SECRET)
    assert outcomes(await applied(client, SECRET)) == ["unchanged"]
    lines = diff((await planned(client, SECRET.replace("hunter2", "hunter3")))[0])
    assert lines[4:8] == [" data:", "   kept: '***'", "-  password: '*** (before)'", "+  password: '*** (after)'"]
    in_new_namespace = namespace("shop") + "---\n" + SECRET.replace("name: s", "name: s, namespace: shop")
    assert "+  password: '***'" in diff((await planned(client, in_new_namespace))[1])
