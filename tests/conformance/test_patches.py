"""JSON patch, merge patch and strategic merge patch."""

import pytest

from minikube_py.api.meta.errors import ApiError, Conflict, Invalid, NotFound, TooLarge

SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "1", "b": "2"}}
WEB = {"name": "web", "image": "web", "args": ["x", "y"], "env": [{"name": name} for name in "ABC"]}
TEMPLATE = {
    "apiVersion": "v1",
    "kind": "PodTemplate",
    "metadata": {"name": "a", "labels": {"a": "1"}},
    "template": {
        "metadata": {"finalizers": ["a.io/a", "a.io/b"]},
        "spec": {"containers": [WEB], "volumes": [{"name": "v", "emptyDir": {}}]},
    },
}


def in_pod(**spec):
    return {"template": {"spec": spec}}


@pytest.mark.parametrize(
    ("operation", "data"),
    [
        ({"op": "add", "path": "/data/c", "value": "3"}, {"a": "1", "b": "2", "c": "3"}),
        ({"op": "remove", "path": "/data/a"}, {"b": "2"}),
        ({"op": "replace", "path": "/data/a", "value": "3"}, {"a": "3", "b": "2"}),
        ({"op": "move", "from": "/data/a", "path": "/data/c"}, {"b": "2", "c": "1"}),
        ({"op": "copy", "from": "/data/a", "path": "/data/b"}, {"a": "1", "b": "1"}),
        ({"op": "test", "path": "/data/a", "value": "1"}, {"a": "1", "b": "2"}),
    ],
)
async def test_each_json_patch_operation(kube, operation, data):
    await kube.create(SETTINGS)
    assert (await kube.patch("cm", "a", [operation], "json"))["data"] == data


async def test_a_json_patch_that_fails_changes_nothing(kube):
    before = await kube.create(SETTINGS)
    with pytest.raises(Invalid):
        await kube.patch("cm", "a", [{"op": "remove", "path": "/data/a"}, {"op": "remove", "path": "/data/z"}], "json")
    assert await kube.get("cm", "a") == before


async def test_a_misspelt_member_of_a_json_patch_is_named(kube):
    await kube.create(SETTINGS)
    patch, complaint = [{"op": "add", "path": "/data/z", "vaule": "1"}], 'json patch unknown field "[0].vaule"'

    with pytest.raises(Invalid) as refused:
        await kube.patch("cm", "a", patch, "json", field_validation="Strict")
    response = await kube.client.send(kube.request("patch", "cm", "a", body=patch, patch_type="json"))

    assert refused.value.message.endswith(f"strict decoding error: {complaint}")
    assert response.warnings == (complaint,)


async def test_a_json_patch_is_bounded(kube):
    before = await kube.create(SETTINGS)
    check = {"op": "test", "path": "/data/a", "value": "1"}
    assert await kube.patch("cm", "a", [check] * 10_000, "json") == before
    with pytest.raises(TooLarge, match="10000"):
        await kube.patch("cm", "a", [check] * 10_001, "json")
    with pytest.raises(Invalid):
        await kube.patch("cm", "a", [{"op": "copy", "from": "/data", "path": f"/data/{n}"} for n in range(40)], "json")


async def test_a_merge_patch_merges_maps_and_replaces_lists(kube):
    await kube.create(TEMPLATE)
    patch = {"metadata": {"labels": {"a": None, "b": "2"}}} | in_pod(containers=[{"name": "other", "image": "other"}])
    patched = await kube.patch("podtemplates", "a", patch)
    assert patched["metadata"]["labels"] == {"b": "2"}
    assert [each["name"] for each in patched["template"]["spec"]["containers"]] == ["other"]


@pytest.mark.parametrize("patch_type", ["merge", "strategic"])
async def test_a_patch_needs_its_object_and_heeds_a_version(kube, patch_type):
    with pytest.raises(NotFound):
        await kube.patch("cm", "a", {}, patch_type)
    version = {"metadata": {"resourceVersion": (await kube.create(SETTINGS))["metadata"]["resourceVersion"]}}
    await kube.patch("cm", "a", version | {"data": {"a": "2"}}, patch_type)
    with pytest.raises(Conflict):
        await kube.patch("cm", "a", version | {"data": {"a": "3"}}, patch_type)


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"env": [{"name": "B", "value": "1"}]}, "ABC"),
        ({"env": [{"name": "D"}]}, "DABC"),
        ({"env": [{"name": "B", "$patch": "delete"}]}, "AC"),
        ({"env": [{"$patch": "replace"}, {"name": "D"}]}, "D"),
        ({"$setElementOrder/env": [{"name": name} for name in "CDBA"], "env": [{"name": "D"}]}, "CDBA"),
        ({"env": None}, ""),
    ],
)
async def test_a_strategic_patch_merges_a_list_by_key(kube, fields, names):
    await kube.create(TEMPLATE)
    patched = await kube.patch("podtemplates", "a", in_pod(containers=[{"name": "web"} | fields]), "strategic")
    [web] = patched["template"]["spec"]["containers"]
    assert ("".join(each["name"] for each in web.get("env", ())), web["args"]) == (names, ["x", "y"])


async def test_directives_for_maps_sets_and_unions(kube):
    await kube.create(TEMPLATE)
    patch = in_pod(volumes=[{"name": "v", "$retainKeys": ["name", "secret"], "secret": {"secretName": "s"}}])
    patch["template"]["metadata"] = {"$deleteFromPrimitiveList/finalizers": ["a.io/a"]}
    patch["metadata"] = {"labels": {"$patch": "replace", "b": "2"}}
    patched = await kube.patch("podtemplates", "a", patch, "strategic")
    assert patched["metadata"]["labels"] == {"b": "2"}
    assert patched["template"]["metadata"]["finalizers"] == ["a.io/b"]
    assert patched["template"]["spec"]["volumes"][0].keys() == {"name", "secret"}


async def test_an_item_without_its_key_is_refused(kube):
    await kube.create(TEMPLATE)
    with pytest.raises(ApiError, match="does not contain declared merge key: name"):
        await kube.patch("podtemplates", "a", in_pod(containers=[{"image": "other"}]), "strategic")
