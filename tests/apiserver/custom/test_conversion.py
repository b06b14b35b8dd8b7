from contextlib import aclosing

import pytest

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import ApiError, InternalError, Invalid
from tests.support.conversion import VERSIONS, conversion_webhook
from tests.support.custom import define, widget, widgets


@pytest.fixture
async def converter(client, tmp_path):
    async with conversion_webhook(tmp_path) as running:
        v1 = await define(client, *VERSIONS, conversion=running.conversion)
        await v1.create(widget({"size": 1}))
        yield running


async def test_a_list_takes_one_call_and_the_storage_version_none(client, converter):
    await widgets(client).create(widget({"size": 2}, "b"))
    await widgets(client)("list")
    assert converter.requests == []
    listed = await widgets(client, "v2")("list")
    assert [each["spec"] for each in listed["items"]] == [{"length": 1}, {"length": 2}]
    assert len(converter.requests) == 1


async def test_a_watch_converts_and_selects_in_its_own_version(client, converter):
    request = widgets(client, "v2").request("watch", field_selector="spec.length=1")
    async with aclosing(client.transport.watch(request)) as batches:
        await anext(batches)
        events = await anext(batches)
        await widgets(client).merge("a", {"spec": {"size": 2}})
        events += await anext(batches)
    assert [(kind, parse(data)["spec"]) for kind, data in events] == [
        ("ADDED", {"length": 1}),
        ("DELETED", {"length": 1}),
    ]


async def test_an_apply_releases_what_it_set_through_another_version(client, converter):
    await widgets(client).apply(widget({"size": 1, "note": "x"}, "b"))
    again = await widgets(client, "v2").apply(widget({"note": "x"}, "b", "example.com/v2"))
    assert again["spec"] == {"note": "x"}


async def test_an_apply_that_empties_what_another_version_owns_is_refused(client, converter):
    await widgets(client, "v2").create(widget({}, "b", "example.com/v2"))
    await widgets(client).apply(widget({"size": 1}, "b"))
    with pytest.raises(Invalid, match='spec: Invalid value: "null"'):
        await widgets(client).apply({key: each for key, each in widget(name="b").items() if key != "spec"})


async def test_a_webhook_may_change_only_labels_and_annotations(client, converter):
    changes = {"labels": {"a": "b"}, "finalizers": ["a/b"], "resourceVersion": "1"}
    before = (await widgets(client)("get", "a"))["metadata"]
    converter.tamper = lambda response: response["convertedObjects"][0]["metadata"].update(changes)
    assert (await widgets(client, "v2")("get", "a"))["metadata"] == before | {"labels": {"a": "b"}}


@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (lambda response: response.update(uid="other"), "expected response.uid"),
        (lambda response: response.update(convertedObjects=[]), "returned 0 objects, expected 1"),
        (lambda response: response.update(convertedObjects=[1]), "Expected `object`"),
        (lambda response: response.pop("result"), "not 'Success'"),
        (lambda response: response["convertedObjects"][0].update(apiVersion="v9"), "expected apiVersion"),
        (lambda response: response["convertedObjects"][0].pop("metadata"), "Expected `object`"),
        (lambda response: response["convertedObjects"][0]["metadata"].update(name="z"), "expected metadata.name"),
        (lambda response: response["convertedObjects"][0]["metadata"].update(labels={"-": ""}), "invalid metadata"),
    ],
)
async def test_a_bad_answer_fails_the_write_and_stores_nothing(client, converter, tamper, complaint):
    converter.tamper = tamper
    with pytest.raises(
        InternalError, match=f"conversion webhook for example.com/v2, Kind=Widget failed: .*{complaint}"
    ):
        await widgets(client, "v2").create(widget({"length": 1}, "b", "example.com/v2"))
    assert len((await widgets(client)("list"))["items"]) == 1


async def test_a_simulated_service_is_not_dialled(client):
    webhook = {"clientConfig": {"service": {"namespace": "a", "name": "b"}}, "conversionReviewVersions": ["v1"]}
    await (await define(client, *VERSIONS, conversion={"strategy": "Webhook", "webhook": webhook})).create(widget())
    with pytest.raises(InternalError, match="are simulated"):
        await widgets(client, "v2")("get", "a")


async def test_an_apply_sends_the_webhook_what_the_managers_of_its_own_version_keep(client, converter):
    await widgets(client, "v2").create(widget({"length": 1}, "b", "example.com/v2"))
    await widgets(client).apply(widget({"note": "x"}, "b"))
    converter.requests.clear()
    applied = await widgets(client).apply(widget({}, "b"))
    assert applied["spec"] == {"size": 1}
    assert None in [each.get("spec", "absent") for request in converter.requests for each in request["objects"]]


async def test_a_field_that_the_webhook_leaves_in_fails_an_apply_and_costs_an_update_its_managers(client, converter):
    with pytest.raises(ApiError, match=r"\.spec\.unit: field not declared in schema"):
        await widgets(client, "v2").apply(widget({"unit": "m"}, "a", "example.com/v2"))
    assert "managedFields" not in (await widgets(client, "v2").merge("a", {"spec": {"unit": "m"}}))["metadata"]


async def test_a_write_that_changes_nothing_stores_what_the_way_through_its_version_does(client, converter):
    await widgets(client).create({key: each for key, each in widget(name="b").items() if key != "spec"})
    await widgets(client, "v2").merge("b", {})
    assert (await widgets(client)("get", "b"))["spec"] == {}
