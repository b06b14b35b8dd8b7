import json

import pytest

from tests.support.samples import deployment_manifest


@pytest.fixture
def talking(mkp):
    """A Deployment whose containers have printed two lines."""
    spec = {"match": {"namespace": mkp.namespace}, "logs": ["listening\ton :8080", "\x1b[2Jready"]}
    rule = {"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": mkp.namespace}, "spec": spec}
    web = {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=2)
    mkp("apply", "-f", "-", "--wait", input=f"{json.dumps(rule)}\n{json.dumps(web)}")
    yield
    mkp("delete", "podbehavior", mkp.namespace)


def test_a_log_is_printed_as_text(mkp, talking):
    assert mkp("logs", "deploy/web") == "listening\ton :8080\n\\x1b[2Jready\n"


def test_a_selector_reads_every_pod(mkp, talking):
    names = [pod["metadata"]["name"] for pod in mkp.json("pods")["items"]]

    lines = mkp("logs", "-l", "app=web", "--tail", 1, "--prefix").splitlines()

    assert lines == [f"[pod/{name}/web] \\x1b[2Jready" for name in names]


def test_following_ends_when_the_pod_does(mkp, talking):
    name = mkp.json("pods")["items"][0]["metadata"]["name"]
    following = mkp.spawn("logs", name, "-f")
    assert following.stdout.readline() == "listening\ton :8080\n"

    mkp("delete", "pod", name)

    assert following.wait() == 0


def test_what_has_no_log_says_so(mkp, talking):
    assert "selects no pods" in mkp.fails("logs", "serviceaccount/default")
    assert 'pods "nothing" not found' in mkp.fails("logs", "nothing")
    assert "previous terminated container" in mkp.fails("logs", "deploy/web", "--previous")
