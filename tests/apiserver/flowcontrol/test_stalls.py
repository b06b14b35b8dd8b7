"""Long work leaves the event loop to other requests. The tests count the loop's turns: `bench.stalls` has the times."""

import asyncio
import json
import threading

import pytest
import yaml

from minikube_py.api import Invalid, encode
from minikube_py.api.meta import validation
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.patch import managed_fields
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.apiserver.transports.rest import styles
from minikube_py.client import Client
from tests.support.custom import WHOLE, define, fields, items, ruled, version, widget
from tests.support.rawhttp import raw_http
from tests.support.samples import config_map
from tests.support.transports import https_listener

MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def local(api_server):
    return Client(LocalTransport(api_server), agent="test")


@pytest.fixture
def on_the_loop(monkeypatch):
    """Spies on a function, and gives a list with whether each call that returned had run on the loop's thread."""

    def spy(module, name):
        function, calls = getattr(module, name), []

        def spying(*arguments, **options):
            result = function(*arguments, **options)
            calls.append(threading.current_thread() is threading.main_thread())
            return result

        monkeypatch.setattr(module, name, spying)
        return calls

    return spy


@pytest.mark.parametrize("view", ["", ";as=Table;g=meta.k8s.io;v=v1"])
async def test_a_long_list_is_restyled_in_pieces_to_the_same_text(api_server, local, on_the_loop, view):
    for number in range(40):
        await local.create(config_map(f"map-{number}", {"items": "[]\nrows: []\n" * 2000}))
    async with https_listener(api_server) as at, raw_http(at) as http:
        plain = await http.get(MAPS, accept=f"application/json{view}")
        dumps = on_the_loop(styles, "_dump")
        as_yaml = await http.get(MAPS, accept=f"application/yaml{view}")
        pretty = await http.get(f"{MAPS}?pretty=true", accept=f"application/json{view}")
    assert len(dumps) > 3 and (view or dumps.count(True) == 1)  # The pieces of a Table are small.
    read = yaml.load(as_yaml.body, yaml.CSafeLoader)
    assert read == plain.json and list(read) == sorted(read)
    assert pretty.body.decode() == json.dumps(plain.json, indent=2) + "\n"


@pytest.mark.parametrize("patch_type", ["merge", "strategic", "apply"])
@pytest.mark.parametrize(("entries", "is_inline"), [(10, True), (5000, False)])
async def test_a_small_patch_of_a_large_object_is_merged_on_a_thread(
    local, on_the_loop, patch_type, entries, is_inline
):
    await local.create(config_map("large", {f"key-{number}": "v" for number in range(entries)}))
    merges = on_the_loop(managed_fields, "apply" if patch_type == "apply" else "update")
    body = encode({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data": {"new": "v"}})
    await local.send(
        local.request("patch", ConfigMap, name="large", patch_type=patch_type, body=body, field_manager="a")
    )
    assert merges == [is_inline]
    assert len((await local.get(ConfigMap, "large")).data) == entries + 1


async def test_a_costly_rule_on_a_small_object_is_evaluated_on_a_thread(local, on_the_loop):
    cubic = "self.all(a, self.all(b, self.all(c, a + b + c < 57)))"
    widgets = await define(local, version(fields(numbers=ruled(items(WHOLE), cubic))))
    verdicts = on_the_loop(validation, "refuse")
    await widgets.create(widget({"numbers": [1]}, "cheap"))
    await widgets.create(widget({"numbers": list(range(19))}, "costly"))
    assert verdicts == [True, False]
    with pytest.raises(Invalid, match="failed rule"):
        await widgets.create(widget({"numbers": list(range(20))}, "wrong"))


async def test_others_are_answered_during_the_deletion_of_a_large_collection(local):
    for number in range(400):
        await local.create(config_map(f"map-{number}"))
    deleting = asyncio.create_task(local.send(local.request("deletecollection", ConfigMap)))
    counts = set()
    while not deleting.done():
        counts.add(len((await local.list(ConfigMap)).items))
    assert counts - {0, 400} and (await deleting).code == 200
