"""What an operator of a custom kind is written with."""

import os
import subprocess
import sys
from typing import Any

import pytest

from minikube_py import runtime
from minikube_py.api import (
    AlreadyExists,
    Conflict,
    Invalid,
    Key,
    Model,
    Object,
    ObjectMeta,
    Quantity,
    Resource,
    from_dict,
    replace,
)
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.api.types.core_v1 import ConfigMap, Container, Namespace
from minikube_py.api.types.meta_v1 import Condition
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Connection, KubeconfigError
from minikube_py.client.connect import find_connection
from minikube_py.client.kubeconfig import render
from minikube_py.runtime import save_changes
from tests.support.custom import define, widget


class Part(Model):
    weight: Quantity | None = None


class Spec(Model):
    size: int
    part: Part | None = None
    spares: dict[str, tuple[Part, ...]] = {}
    sidecar: Container | None = None


class Status(Model):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()


class Gadget(Object):
    RESOURCE = Resource("example.com/v1", "Gadget", "gadgets")
    spec: Spec
    status: Status = Status()


@pytest.fixture
async def gadget(client):
    """Of a kind whose schema lets anything in."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    names = {"kind": "Gadget", "plural": "gadgets"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    await client.create(from_dict(Definition, {"metadata": {"name": "gadgets.example.com"}, "spec": spec}))
    return await client.create(Gadget(metadata=ObjectMeta(name="a"), spec=Spec(1)))


def test_a_type_passes_over_nulls_and_fields_that_it_does_not_name_at_any_depth():
    part = {"weight": "1Ki", "colour": "red"}
    spec = {"size": 1, "more": 2, "part": part, "spares": {"x": [part]}, "sidecar": {"name": "s", "new": 1}}

    read = from_dict(Gadget, {"extra": 1, "spec": spec, "status": {"conditions": None}})

    known = Part(Quantity("1Ki"))
    assert read == Gadget(spec=Spec(1, known, {"x": (known,)}, Container(name="s")))


async def test_an_object_that_does_not_fit_its_type_holds_up_no_other(server, client, gadget, caplog):
    bare = b'{"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "bare"}}'
    await client.send(client.request("create", Gadget, body=bare))
    manager = runtime.Manager(LocalTransport(server))
    gadgets = manager.informer(Gadget)
    async with manager.running():
        assert [each.key.name for each in gadgets] == ["a"]
        spoil = client.request("patch", Gadget, name="a", patch_type="merge", body=b'{"spec": {"size": "big"}}')
        await gadgets.reach((await client.send(spoil)).revision)
        for name in ("a", "bare"):  # Neither may be taken for unchanged, or for deleted.
            with pytest.raises(Invalid, match="does not fit its type"):
                gadgets.get(Key("default", name))
        server.storage.request_bookmarks()
        await client.delete(Gadget, "a")
        mended = await client.patch(Gadget, "bare", {"spec": {"size": 2}})
        await gadgets.reach(int(mended.metadata.resource_version))
        assert (gadgets.get(gadget.key), gadgets.get(mended.key).spec.size) == (None, 2)
        assert [each.spec.size for each in gadgets] == [2]
    assert "passing over gadgets.example.com default/a" in caplog.text and "$.spec.size" in caplog.text


async def test_status_is_saved_without_touching_what_the_type_does_not_name(client, gadget):
    await client.patch(Gadget, "a", {"status": {"theirs": 1}}, subresource="status")

    await runtime.save_status(client, gadget, phase="Up")

    stored = (await client.send(client.request("get", Gadget, name="a"))).json()
    assert stored["status"] == {"phase": "Up", "theirs": 1}


async def test_a_conditions_time_moves_only_with_its_status(gadget, clock):
    def state(holds, reason):
        nonlocal gadget
        clock.jump_to(clock.now() + 60)
        conditions = runtime.updated_conditions(gadget, clock, ("Ready", holds, reason, ""))
        gadget = replace(gadget, status=Status(conditions=conditions))
        [ready] = conditions
        return ready.status, ready.observed_generation, ready.last_transition_time == clock.timestamp()

    assert state(None, "New") == ("Unknown", 1, True)
    assert state(False, "Starting") == ("False", 1, True)
    assert state(False, "Crashing") == ("False", 1, False)


async def test_finalizers_never_overwrite_those_of_others(client, gadget):
    await runtime.add_finalizer(client, gadget, "example.com/a")
    with pytest.raises(Conflict):
        await runtime.add_finalizer(client, gadget, "example.com/b")
    await client.delete(Gadget, "a")
    held = await client.get(Gadget, "a")

    for _ in range(2):
        await runtime.remove_finalizer(client, held, "example.com/a")
    assert await client.find(Gadget, "a") is None


async def test_an_owned_object_follows_its_manifest_and_stays_in_its_owners_namespace(client, gadget):
    await runtime.apply_owned(client, gadget, ConfigMap, {"data": {"old": "1"}})
    made = await runtime.apply_owned(client, gadget, ConfigMap, {"data": {"new": "1"}})

    assert (made.key, made.data) == (gadget.key, {"new": "1"})
    assert [(each.uid, each.controller) for each in made.metadata.owner_references] == [(gadget.metadata.uid, True)]
    for kind, manifest in [(ConfigMap, {"metadata": {"namespace": "kube-system"}}), (Namespace, {})]:
        with pytest.raises(ValueError, match="only in its own namespace"):
            await runtime.apply_owned(client, gadget, kind, manifest)


def test_the_cluster_is_that_of_kubeconfig_then_of_the_pod_then_of_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    with pytest.raises(KubeconfigError, match="set KUBECONFIG"):
        find_connection(tmp_path)

    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(render(Connection(server="https://127.0.0.1:1"), "home"))
    assert find_connection(tmp_path).server == "https://127.0.0.1:1"

    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "2")
    with pytest.raises(KubeconfigError, match="ServiceAccount"):
        find_connection(tmp_path)
    for name in ("namespace", "ca.crt", "token"):
        (tmp_path / name).write_text(name)
    found = find_connection(tmp_path)
    assert (found.server, found.ca, found.token_file) == ("https://[::1]:2", b"ca.crt", str(tmp_path / "token"))

    (tmp_path / "named").write_text(render(Connection(server="https://127.0.0.1:3"), "named"))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'missing'}{os.pathsep}{tmp_path / 'named'}")
    assert find_connection(tmp_path).server == "https://127.0.0.1:3"


def test_an_operator_without_a_cluster_says_so_in_one_line(tmp_path):
    program = "from minikube_py.runtime import run; run(print, kubeconfig='missing')"
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (
        1,
        "error: cannot use the kubeconfig missing: No such file or directory\n",
    )


async def stored_spec(client):
    return (await client.send(client.request("get", Gadget, name="a"))).json()["spec"]


@pytest.mark.parametrize("how", ["update", "save_changes"])
async def test_a_write_keeps_the_fields_that_the_type_does_not_name(client, gadget, how):
    parts = [{"weight": "1", "colour": "red"}, {"weight": "2", "colour": "blue"}, {"weight": "3", "colour": "grey"}]
    old = await client.patch(Gadget, "a", {"spec": {"more": 1, "part": {"weight": "1"}, "spares": {"x": parts}}})
    _, second, _ = old.spec.spares["x"]
    new = replace(old, spec=Spec(2, spares={"x": (second, Part(Quantity("4")), Part(Quantity("5")))}))

    await (client.update(new) if how == "update" else runtime.save_changes(client, old, new))

    assert await stored_spec(client) == {
        "size": 2,
        "more": 1,
        "spares": {"x": [parts[1], {"weight": "4"}, {"weight": "5"}]},
    }


async def test_an_item_that_is_edited_in_place_keeps_its_other_fields(client, gadget):
    old = await client.patch(Gadget, "a", {"spec": {"spares": {"x": [{"weight": "1", "colour": "red"}]}}})
    await client.update(replace(old, spec=Spec(1, spares={"x": (Part(Quantity("2")),)})))
    assert (await stored_spec(client))["spares"] == {"x": [{"weight": "2", "colour": "red"}]}
    with pytest.raises(Conflict):
        await client.update(old)


async def test_an_object_of_somebody_else_is_not_taken_over(client, gadget):
    theirs = await client.create(ConfigMap(metadata=ObjectMeta(name="a"), data={"k": "theirs"}))
    other = await client.create(Gadget(metadata=ObjectMeta(name="b"), spec=Spec(1)))
    await runtime.apply_owned(client, other, ConfigMap, {})

    for name in "ab":
        with pytest.raises(AlreadyExists, match="does not belong to Gadget default/a"):
            await runtime.apply_owned(client, gadget, ConfigMap, {"metadata": {"name": name}, "data": {"k": "ours"}})
    assert await client.get(ConfigMap, "a") == theirs
    assert (await runtime.apply_owned(client, gadget, ConfigMap, {}, adopt=True)).metadata.owner_references


async def test_an_owner_that_is_made_again_gets_its_objects_back(client, gadget):
    await runtime.apply_owned(client, gadget, ConfigMap, {"data": {"k": "1"}})
    await client.delete(Gadget, "a")
    again = await client.create(Gadget(metadata=ObjectMeta(name="a"), spec=Spec(1)))
    made = await runtime.apply_owned(client, again, ConfigMap, {"data": {"k": "1"}})
    assert [each.uid for each in made.metadata.owner_references] == [again.metadata.uid]


async def test_a_change_from_1_to_true_is_saved(client):
    class Widget(Object):
        RESOURCE = Resource("example.com/v1", "Widget", "widgets")
        spec: dict[str, Any]

    widgets = await define(client)
    await widgets.create(widget({"value": 1}))
    old = await client.get(Widget, "a")
    await save_changes(client, old, replace(old, spec={"value": True}))
    assert (await widgets("get", "a"))["spec"]["value"] is True
