"""What a new user writes by analogy with the rest of the fixture works, or gets an error that names its cause."""

from pathlib import Path

import pytest

from minikube_py.testing import ClusterTimeout, ManifestWarning

WEB = "examples/deployment.yaml"


@pytest.fixture(scope="module")
def cluster(mkp_module):
    mkp_module.apply(WEB)
    mkp_module.settle()
    return mkp_module


def test_patch_names_its_object_as_every_other_method_does(cluster):
    def note(text):
        return {"metadata": {"annotations": {"note": text}}}

    assert cluster.patch("deploy/web", note("a"))["metadata"]["annotations"]["note"] == "a"
    assert cluster.patch("deploy/web", patch=note("b"))["metadata"]["annotations"]["note"] == "b"
    assert cluster.patch("deploy", "web", note("c"))["metadata"]["annotations"]["note"] == "c"


@pytest.mark.parametrize("arguments", [("deploy", "web"), ("deploy/web", []), ("deploy", "web", '{"spec": {}}')])
def test_a_patch_that_is_no_dict_is_refused(cluster, arguments):
    with pytest.raises(TypeError, match="the patch is a dict"):
        cluster.patch(*arguments)


def test_a_misspelt_field_in_a_patch_is_warned_of_at_the_line_of_the_call(cluster):
    with pytest.warns(ManifestWarning, match='unknown field "spec.replica"') as caught:
        cluster.patch("deploy/web", {"spec": {"replica": 2}})
    assert caught[0].filename == __file__


def test_a_selector_may_be_the_labels_themselves(cluster):
    assert len(cluster.list("pods", selector=cluster.get("deploy/web")["spec"]["selector"]["matchLabels"])) == 3
    assert cluster.list("pods", selector={"app": "web", "tier": "db"}) == []


def test_a_wait_for_a_condition_that_runs_out_says_what_was_in_the_way(cluster):
    assert cluster.wait_for("deploy/web", "condition=Available")
    with pytest.raises(ClusterTimeout, match=r"after 0\.01s\. .* has no Ready condition, only Available, Progressing"):
        cluster.wait_for("deploy/web", "Ready", timeout="10ms")


@pytest.mark.mkp(timeout="2m")
def test_a_timeout_is_written_like_any_other_duration(mkp):
    mkp.settle(timeout="1m")
    mkp.advance("1s", timeout="1m")
    assert mkp.timeout == 120


def test_an_open_file_is_not_read_as_a_manifest_on_each_line(cluster):
    with Path(WEB).open() as file, pytest.raises(TypeError, match="manifests are a path"):
        cluster.apply(file)


def test_a_node_may_be_named_with_its_kind(cluster):
    cluster.stop_node("node/node-3")
    assert cluster.get("node/node-3")["metadata"]["annotations"]["mkp.local/stopped"] == "true"
    cluster.start_node("node/node-3")


def test_advice_on_an_option_of_up_names_the_marker(mkp):
    marker = r"@pytest\.mark\.mkp\(allow_processes=True\)"
    mkp.apply(WEB)
    with pytest.raises(ValueError, match=marker):
        mkp.port_forward("deploy/web", 80)
    mkp.run_image("nginx:*", ["true"])
    with pytest.raises(ClusterTimeout, match=marker):
        mkp.wait_for("deploy/web", "Available", timeout=0)


def test_a_manifest_in_place_of_a_name_is_refused(cluster):
    for source in (WEB, Path(WEB), Path(WEB).read_text(), cluster.get("deploy/web")):
        with pytest.raises(TypeError, match="only `apply` takes manifests"):
            cluster.delete(source)
