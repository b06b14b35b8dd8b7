"""`mkp history` and `mkp get --at`."""

import re

import pytest

from minikube_py.actions.targets import Target
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.explain.history import history_of, listed_at
from tests.support.samples import config_map


def write(mkp, verb, value, resource="configmaps"):
    body = {"metadata": {"name": "settings"}, "data": {"color": value}}
    name = "" if verb == "create" else "settings"
    return mkp.send(verb, "v1", resource, body, name=name)["metadata"]["resourceVersion"]


def test_each_life_of_a_name_is_shown(mkp):
    write(mkp, "create", "red")
    revision = write(mkp, "update", "blue")
    mkp("delete", "cm/settings")
    write(mkp, "create", "green")
    mkp("delete", "cm/settings")

    shown = mkp.spawn("history", "cm/settings").communicate()[0]

    writes = re.findall(r"^revision \d+: (\w+ by \w+) at 2", shown, re.MULTILINE)
    assert writes == ["created by test", "updated by test", "deleted by mkp", "created by test", "deleted by mkp"]
    assert f"revision {revision}: updated" in shown
    assert shown.count("ago), as the user admin\n") == 5
    assert "-  color: red\n+  color: blue\n" in shown
    assert "managedFields" not in shown
    assert "not found" in mkp.fails("history", "cm/other")
    assert "name one object" in mkp.fails("history", "cm")


def test_a_secrets_values_are_masked(mkp):
    write(mkp, "create", "b25l", "secrets")
    write(mkp, "update", "dHdv", "secrets")
    shown = mkp("history", "secret/settings")
    assert "*** (after)" in shown
    assert not re.search("b25l|dHdv", shown)


def test_get_shows_the_past(mkp):
    first = write(mkp, "create", "red")
    write(mkp, "update", "blue")
    mkp("delete", "cm/settings")

    assert mkp.json("cm/settings", "--at", first)["data"] == {"color": "red"}
    assert mkp("get", "cm/settings", "--at", first, "-o", "jsonpath={.kind}") == "ConfigMap"
    for output in ("", "wide", "yaml", "json", "name", "custom-columns=N:.metadata.name"):
        for what in ("cm", "cm/settings"):
            assert "settings" in mkp("get", what, "--at", first, "-o", output)
    assert f"not found at revision {int(first) - 1}" in mkp.fails("get", "cm/settings", "--at", int(first) - 1)
    assert "has not reached" in mkp.fails("get", "cm", "--at", 10**12)
    assert "cannot be watched" in mkp.fails("get", "cm", "--at", first, "-w")


async def test_compaction_is_told_and_long_histories_are_whole(server, client):
    target = Target(ConfigMap.RESOURCE, "default", "settings")
    first = await client.write("create", config_map(data={"n": "first"}))
    second = await client.write("update", config_map(data={"n": "second"}))
    await server.storage.compact(second)
    later = [await client.write("update", config_map(data={"n": f"n{n}"})) for n in range(150)]

    revisions, compacted = await history_of(client, target)

    assert (compacted, [each.number for each in revisions]) == (second, later)
    assert any(line.startswith("-") and "second" in line for line in revisions[0].diff)
    with pytest.raises(ValueError, match=f"revision {first} has been compacted away"):
        await listed_at(client, target, first)
