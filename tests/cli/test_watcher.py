import pytest

from minikube_py.api import encode
from tests.support.samples import config_map
from tests.support.watching import runbook, watcher


@pytest.fixture
def save(tmp_path):
    def save(name, obj):
        (tmp_path / name).write_bytes(encode(obj))
        return tmp_path / name

    return save


def test_a_rule_is_tried_on_the_history_and_nothing_runs(mkp, save):
    for data in ({}, {"level": "1"}, {"level": "7"}, {"level": "8"}):
        mkp("apply", "-f", save("cm.json", config_map(data=data)))
    rule = watcher(namespaces={"include": [mkp.namespace]}, when="int(final.data.level) > 5", cooldown="1h")

    lines = mkp("watcher", "test", save("rule.json", rule)).splitlines()

    assert lines[0].startswith("watcher/guard: 1 of ") and lines[0].endswith("the cooldown drops 1 more")
    assert lines[2].split()[2:] == ["Updated", mkp.namespace, "ConfigMap/settings"]
    assert lines[3].startswith("`when` fails on ") and lines[3].endswith("no such key: data")
    assert "guard" not in mkp("get", "watchers,interceptions")


@pytest.mark.parametrize(
    ("sides", "verdict"),
    [
        ({"before": "1", "after": "2"}, "match (Updated)"),
        ({"before": "2", "after": "1"}, "no match (Updated)"),
        ({"after": "2"}, "no match: `when` fails: "),
    ],
)
def test_a_rule_is_tried_on_given_files(mkp, save, sides, verdict):
    rule = watcher(namespaces=None, when="initial.data.level < final.data.level")
    options = [f"--{side}={save(side, config_map(data={'level': level}))}" for side, level in sides.items()]

    assert mkp("watcher", "test", save("rule.json", rule), *options).startswith(f"watcher/guard: {verdict}")


def test_a_rule_that_does_not_compile_is_shown_with_its_line(mkp, save):
    assert "rule.json:1: Watcher/guard: spec.when: " in mkp.fails(
        "watcher", "test", save("rule.json", watcher(when="("))
    )
    assert "there is no Watcher in" in mkp.fails("watcher", "test", save("cm.json", config_map()))


def test_an_interception_is_listed_and_run_again(mkp, save):
    name = mkp.namespace
    rule = watcher(
        name, namespaces={"include": [name]}, runbook={"name": name}, when="final.metadata.name == 'settings'"
    )
    for each in (runbook(name), rule, config_map()):
        mkp("apply", "-f", save("object.json", each))
    ours = ["interceptions", "--field-selector", f"spec.watcher={name}"]
    following = mkp.spawn("get", *ours, "-w")
    row = next(line for line in following.stdout if "Simulated" in line).split()
    assert row[1:7] == [name, "Created", "ConfigMap/settings", name, "local", "Simulated"]

    described = " ".join(mkp("describe", f"watcher/{name}", f"interception/{row[0]}").split())
    assert "Changes: 1 intercepted | 0 dropped | 0 errors" in described
    assert "Change: Created ConfigMap/settings" in described and "+kind: ConfigMap" in described

    assert mkp("watcher", "rerun", row[0]) == f"interception.mkp.local/{row[0]} runs again\n"

    mkp("wait", f"interception/{row[0]}", "--for=jsonpath={.status.job.name}=" + f"{row[0]}-1")
    mkp("delete", f"watcher/{name}", f"runbook/{name}", f"interception/{row[0]}")
