"""The operator runs in a process of its own and in real time, so the tests wait for its work with `wait_for`."""

import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BLOG = HERE.parent / "operator/blog.yaml"

pytestmark = pytest.mark.mkp(crds=HERE.parent / "operator/crd.yaml", timeout=60)


@pytest.fixture(autouse=True)
def operator(mkp, tmp_path):
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "--all-namespaces", HERE / "website.py"]
    # The official client leaves a file of discovery behind for each cluster.
    mkp.start_operator(command, env={"TMPDIR": tmp_path})


def directory(mkp):
    return mkp.get("configmap/websites", namespace="kube-public").get("data", {})


def test_the_life_of_a_site(mkp):
    mkp.apply(BLOG)
    mkp.wait_for("website/blog", "Ready")
    mkp.wait_for("website/blog", lambda site: site["status"]["url"] == "http://blog.default.svc")
    assert len(mkp.list("pods")) == 2
    assert directory(mkp) == {"blog.default": "nginx:1.27"}

    mkp.patch("website", "blog", {"spec": {"replicas": 3}})
    mkp.wait_for(lambda: len(mkp.list("pods")) == 3)

    mkp.delete("website/blog")
    mkp.wait_for("website/blog", "deleted")
    mkp.settle()
    assert directory(mkp) == {}
    assert mkp.list("pods") == []


def test_it_gets_there_despite_faults(mkp):
    with mkp.fail(verb="patch", resource="deployments", code=500, times=1) as fault:
        mkp.apply(BLOG)
        mkp.wait_for("website/blog", "Ready")
    assert fault.hits == 1

    with mkp.fail(verb="watch", resource="websites", code=410, times=1) as fault:
        mkp.patch("website", "blog", {"spec": {"replicas": 3}})
        mkp.wait_for(lambda: len(mkp.list("pods")) == 3)
    assert fault.hits == 1

    with mkp.fail(resource="configmaps", code=403) as fault:
        mkp.delete("website/blog")
        mkp.wait_for(lambda: fault.hits)
        assert "examples.mkp.local/directory" in mkp.why("website/blog")
    mkp.wait_for("website/blog", "deleted")
    assert directory(mkp) == {}
