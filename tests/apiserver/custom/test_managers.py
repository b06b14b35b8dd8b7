"""Apply and managedFields where a custom object and its schema disagree. The answers are those of Kubernetes."""

import pytest

from minikube_py.api import ApiError
from minikube_py.api.meta.errors import Invalid
from tests.support.custom import OPEN, TEXT, define, fields, items, version, widget, widgets

SPEC = fields(a=TEXT, b=TEXT)


def managers(obj):
    return {each["manager"]: each["fieldsV1"] for each in obj["metadata"].get("managedFields", ())}


def in_v2(spec):
    return widget(spec, api_version="example.com/v2")


@pytest.mark.parametrize("name", ["v1", "v2"])
async def test_an_apply_that_empties_an_object_makes_it_null_and_is_refused(client, name):
    v1 = await define(client, version(SPEC), version(SPEC, "v2"))
    await v1.apply(widget({"a": "x"}))
    with pytest.raises(Invalid, match='spec: Invalid value: "null": spec in body must be of type object'):
        await widgets(client, name).apply(widget({}, api_version=f"example.com/{name}"))


async def test_an_apply_that_empties_the_status_is_refused(client):
    v1 = await define(client, version(SPEC, status=SPEC, subresources={"status": {}}))
    await v1.create(widget())
    await v1.apply(widget() | {"status": {"a": "x"}}, subresource="status")
    with pytest.raises(Invalid, match='status: Invalid value: "null"'):
        await v1.apply(widget() | {"status": {}}, subresource="status")


async def test_a_null_is_dropped_from_a_create_and_refused_in_an_apply(client):
    v1 = await define(client, version(SPEC))
    assert (await v1.create(widget({"a": None})))["spec"] == {}
    with pytest.raises(Invalid, match=r'spec\.a: Invalid value: "null"'):
        await v1.apply(widget({"a": None}, "b"))


async def test_an_apply_may_name_an_unknown_field_below_an_open_object(client):
    v1 = await define(client, version(OPEN | fields(inner=SPEC)))
    applied = await v1.apply(widget({"inner": {"odd": 1}}), field_validation="Strict")
    assert applied["spec"] == {"inner": {}}


async def test_the_same_apply_in_a_version_with_other_defaults_is_no_new_generation(client):
    await define(client, version(SPEC), version(fields(a=TEXT, c=TEXT | {"default": "x"}), "v2"))
    await widgets(client, "v2").apply(in_v2({"a": "x"}))
    assert (await widgets(client, "v2").apply(in_v2({"a": "x"})))["metadata"]["generation"] == 1


async def test_an_object_that_no_longer_fits_loses_its_managers_and_cannot_be_applied(client):
    await (await define(client)).apply(widget({"a": 1}))
    v1 = await define(client, version(SPEC))
    with pytest.raises(ApiError, match=r"\.spec\.a: expected string"):
        await v1.apply(widget({"b": "x"}))
    assert managers(await v1.merge("a", {"spec": {"b": "x"}})) == {}


async def test_an_object_with_a_set_of_objects_has_no_managers(client):
    v1 = await define(client, version(fields(all=items(SPEC | {"x-kubernetes-map-type": "atomic"}, "set"))))
    assert managers(await v1.create(widget({"all": [{"a": "x"}]}))) == {}


async def test_who_owned_a_part_of_what_becomes_atomic_owns_all_of_it(client):
    await (await define(client, version(fields(inner=SPEC)))).apply(widget({"inner": {"a": "x"}}))
    v1 = await define(client, version(fields(inner=SPEC | {"x-kubernetes-map-type": "atomic"})))
    assert managers(await v1.merge("a", {})) == {"test": {"f:spec": {"f:inner": {}}}}


async def test_a_manager_in_a_version_that_is_gone_fails_an_apply_until_an_update(client):
    await define(client, version(SPEC), version(SPEC, "v2"))
    await widgets(client, "v2").apply(in_v2({"a": "x"}))
    v1 = await define(client, version(SPEC))
    with pytest.raises(ApiError, match=r"request to convert CR to an invalid group/version: example\.com/v2"):
        await v1.apply(widget({"a": "x"}))
    assert managers(await v1.merge("a", {"spec": {"b": "x"}})) == {}
    await v1.apply(widget({"a": "x"}))


async def test_a_version_that_is_no_longer_served_keeps_its_managers(client):
    await define(client, version(SPEC), version(SPEC, "v2"))
    await widgets(client, "v2").apply(in_v2({"a": "x"}))
    v1 = await define(client, version(SPEC), version(SPEC, "v2", served=False))
    assert managers(await v1.merge("a", {"spec": {"b": "x"}}))["test"] == {"f:spec": {"f:a": {}}}
