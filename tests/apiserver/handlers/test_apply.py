"""Server-side apply and managedFields."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minikube_py.api import Conflict, Invalid, encode, to_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.store.memory import MemoryStore
from tests.support.samples import deployment_manifest


def apply_data(api, manager, data, **options):
    return api.apply(ConfigMap, {"metadata": {"name": "settings"}, "data": data}, field_manager=manager, **options)


def owners(obj):
    return {each["manager"]: set(each["fieldsV1"]["f:data"]) for each in to_dict(obj)["metadata"]["managedFields"]}


async def test_a_field_that_is_left_out_goes_with_its_last_owner(api):
    await apply_data(api, "ann", {"mine": "1", "shared": "1"})
    both = await apply_data(api, "bob", {"shared": "1"})
    assert owners(both) == {"ann": {"f:mine", "f:shared"}, "bob": {"f:shared"}}
    assert (await apply_data(api, "ann", {"new": "1"})).data == {"new": "1", "shared": "1"}
    assert (await apply_data(api, "bob", {"other": "1"})).data == {"new": "1", "other": "1"}


async def test_anothers_field_is_a_conflict_unless_forced(api):
    await apply_data(api, "ann", {"a": "1", "b": "1"})
    with pytest.raises(Conflict) as refusal:
        await apply_data(api, "bob", {"a": "2"})
    assert refusal.value.causes == (("FieldManagerConflict", ".data.a", 'conflict with "ann"'),)
    forced = await apply_data(api, "bob", {"a": "2"}, force=True)
    assert (forced.data, owners(forced)) == ({"a": "2", "b": "1"}, {"ann": {"f:b"}, "bob": {"f:a"}})


async def test_a_plain_write_takes_a_field_without_asking(api):
    await apply_data(api, "ann", {"a": "1", "b": "1"})
    assert owners(await api.patch(ConfigMap, "settings", {"data": {"a": "2"}})) == {"ann": {"f:b"}, "test": {"f:a"}}


async def test_an_apply_needs_a_manager(api):
    body = encode({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}})
    with pytest.raises(Invalid, match="fieldManager"):
        await api.send(api.request("patch", ConfigMap, name="settings", patch_type="apply", body=body))


def wishes(keys):
    """What one manager wants: entries of a map, items of a keyed list in any order, and members of a set."""
    some = st.lists(st.tuples(st.sampled_from(keys), st.sampled_from("12")), unique_by=lambda pair: pair[0]).map(dict)
    return st.fixed_dictionaries({"labels": some, "env": some, "finalizers": some})


def manifest_of(wish):
    manifest = deployment_manifest()
    metadata = {"labels": wish["labels"], "finalizers": [f"a.io/{key}" for key in wish["finalizers"]]}
    # As in Kubernetes, an empty map would claim the map itself, and so conflict.
    manifest["metadata"] |= {name: value for name, value in metadata.items() if value}
    manifest["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": name, "value": value} for name, value in wish["env"].items()],
        "resources": {"requests": {"cpu": "500m"}},
    }
    return manifest


def granted(obj):
    env = {each.name: each.value for each in obj.spec.template.spec.containers[0].env}
    return obj.metadata.labels, env, set(obj.metadata.finalizers)


def on_a_new_server(scenario):
    async def run():
        async with ApiServer(MemoryStore()).running() as server:
            await scenario(Client(LocalTransport(server)))

    asyncio.run(run())


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["ann", "bob"]), wishes("abc")), min_size=1, max_size=5))
def test_twice_is_once(turns):
    @on_a_new_server
    async def scenario(client):
        for manager, wish in turns:
            once = await client.apply(Deployment, manifest_of(wish), field_manager=manager, force=True)
            assert await client.apply(Deployment, manifest_of(wish), field_manager=manager) == once


@settings(max_examples=40)
@given(st.lists(st.tuples(st.just("ann"), wishes("abc")) | st.tuples(st.just("bob"), wishes("xyz")), max_size=6))
def test_the_object_holds_what_each_manager_last_wanted_and_no_more(turns):
    @on_a_new_server
    async def scenario(client):
        latest = {}
        for manager, wish in turns:
            latest[manager] = wish
            obj = await client.apply(Deployment, manifest_of(wish), field_manager=manager)
            labels, env, finalizers = (
                {key: value for each in latest.values() for key, value in each[part].items()}
                for part in ("labels", "env", "finalizers")
            )
            assert granted(obj) == (labels, env, {f"a.io/{key}" for key in finalizers})
