"""Whatever is sent gets an answer or a clear refusal."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api import ApiError
from minikube_py.api.meta.errors import BadRequest, Conflict, Invalid
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from tests.support.custom import OPEN, TEXT, WHOLE, define, fields, items, ruled, version, widget

SCHEMA = fields(
    a=items(fields(a=TEXT, b=WHOLE | {"default": 1}) | {"required": ["a"]}, "map", "a"),
    b=ruled(items({"type": "number", "multipleOf": 0.1, "maximum": 5}, "set"), "self == oldSelf"),
    kind={"x-kubernetes-int-or-string": True, "nullable": True, "enum": [1, "a"]},
    metadata={"type": "object", "additionalProperties": OPEN | {"x-kubernetes-embedded-resource": True}},
)
values = st.recursive(
    st.sampled_from([None, True, 0, 1.5, 10**30, "", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "kind", "metadata"]), inner),
    max_leaves=8,
)
specs = st.dictionaries(st.sampled_from(list(SCHEMA["properties"])), values, max_size=2)


@given(st.lists(specs, min_size=5, max_size=5))
def test_what_is_accepted_is_read_back_the_same(sent):
    async def check():
        async with ApiServer.in_memory().running() as server:
            calls = await define(Client(LocalTransport(server)), version(SCHEMA))
            last = await calls.apply(widget())
            for index, spec in enumerate(sent):
                try:
                    last = await (
                        calls.merge("a", {"spec": spec}) if index % 2 else calls.apply(widget(spec), force=True)
                    )
                except ApiError as error:
                    assert isinstance(error, BadRequest | Invalid) or error.message.startswith("failed to c")
                assert await calls("get", "a") == last

    asyncio.run(check())


@pytest.mark.parametrize(("one", "other"), [(1, True), (False, 0), ([1], [True]), ({"a": 0}, {"a": False})])
async def test_field_ownership_tells_a_number_from_a_boolean(api, one, other):
    widgets = await define(api)
    await widgets.apply(widget({"value": one}), "first")
    with pytest.raises(Conflict, match='conflict with "first"'):
        await widgets.apply(widget({"value": other}), "second")
    patched = await widgets.merge("a", {"spec": {"value": other}}, field_manager="second")
    assert "second" in [each["manager"] for each in patched["metadata"]["managedFields"]]


async def test_an_enum_tells_a_number_from_a_boolean(api):
    widgets = await define(api, version(fields(value={"x-kubernetes-preserve-unknown-fields": True, "enum": [True]})))
    await widgets.create(widget({"value": True}))
    with pytest.raises(Invalid, match="Unsupported value: 1"):
        await widgets.create(widget({"value": 1}, "b"))


async def test_an_integer_past_64_bits_becomes_a_float(client):
    calls = await define(client)
    assert (await calls.create(widget({"a": [2**63 - 1, 2**63 + 1]})))["spec"] == {"a": [2**63 - 1, 2.0**63]}
    with pytest.raises(BadRequest, match="out of range"):
        await calls.create(widget({"a": 10**400}, "b"))


@pytest.mark.parametrize("metadata", [{"name": ""}, {"annotations": {"a": "a" * 2**18}}])
async def test_some_faults_of_the_metadata_keep_the_rules_from_running(client, metadata):
    calls = await define(client, version(ruled(fields(a=TEXT), "has(self.a)")))
    with pytest.raises(Invalid, match="some validation rules were not checked"):
        await calls.create(widget(**metadata))
