"""The operator runs inside the cluster, so `settle` and `advance` cover its work and no test has to wait."""

from pathlib import Path
from runpy import run_path

import pytest

HERE = Path(__file__).parent
BLOG = HERE / "blog.yaml"
install = run_path(str(HERE / "website.py"))["install"]

pytestmark = pytest.mark.mkp(crds=HERE / "crd.yaml")


@pytest.fixture(autouse=True)
def operator(mkp):
    mkp.start_operator(install)


@pytest.fixture
def blog(mkp):
    mkp.apply(BLOG)
    mkp.settle()


def ready(mkp):
    [condition] = mkp.get("website/blog")["status"]["conditions"]
    return condition["status"] == "True"


def directory(mkp):
    return mkp.get("configmap/websites", namespace="kube-public").get("data", {})


def test_a_site_gets_pods_an_address_and_a_line(mkp, blog):
    assert ready(mkp)
    assert mkp.get("website/blog")["status"]["url"] == "http://blog.default.svc"
    assert len(mkp.get("endpoints/blog")["subsets"][0]["addresses"]) == 2
    assert directory(mkp) == {"blog.default": "nginx:1.27"}


def test_it_is_not_ready_while_a_new_image_starts(mkp, blog):
    slow = {"match": {"image": "nginx:1.28"}, "readyAfter": "10m"}
    mkp.apply({"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": "slow"}, "spec": slow})
    mkp.patch("website", "blog", {"spec": {"image": "nginx:1.28"}})
    mkp.advance("15m")
    assert not ready(mkp)
    mkp.advance("6m")
    assert ready(mkp)


def test_meddling_is_undone(mkp, blog):
    mkp.patch("deployment", "blog", {"spec": {"replicas": 9}})
    mkp.delete("service/blog")
    mkp.settle()
    assert len(mkp.list("pods")) == 2
    assert mkp.get("service/blog")["spec"]["selector"] == {"website": "blog"}


def test_it_rests_when_nothing_changes(mkp, blog):
    mkp.requests.clear()
    mkp.advance("10m")
    assert mkp.requests == []


def test_a_deletion_waits_until_the_line_is_gone_and_spares_the_others(mkp, blog):
    mkp.apply(BLOG, namespace="kube-system")
    mkp.settle()
    with mkp.fail(resource="configmaps", code=503):
        mkp.delete("website/blog")
        mkp.advance("1m")
        assert "examples.mkp.local/directory" in mkp.why("website/blog")
    mkp.advance("5m")
    assert directory(mkp) == {"blog.kube-system": "nginx:1.27"}
    assert mkp.list("websites") == mkp.list("pods") == []


@pytest.mark.parametrize("resource", ["websites/", "websites/status", "deployments", "configmaps"])
@pytest.mark.parametrize("how", [{"code": 500}, {"code": 409}, {"lose_reply": True}], ids=str)
def test_it_gets_there_despite_faults(mkp, resource, how):
    with mkp.fail(verb="patch", resource=resource, times=1, **how) as fault:
        mkp.apply(BLOG)
        mkp.advance("1m")
    assert fault.hits == 1
    assert ready(mkp) and len(mkp.list("pods")) == 2


def test_it_catches_up_after_its_watch_expires(mkp, blog):
    with mkp.fail(verb="watch", resource="websites", code=410, times=1):
        mkp.patch("website", "blog", {"spec": {"replicas": 3}})
        mkp.advance("1m")
    assert len(mkp.list("pods")) == 3
