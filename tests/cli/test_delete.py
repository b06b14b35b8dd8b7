import pytest

from tests.support.manifests import WEB, config_map


def items(mkp, resource, api_version="v1"):
    return mkp.send("list", api_version, resource)["items"]


def test_by_manifest(mkp):
    mkp("apply", "-f", "-", input=config_map("a") + config_map("b"))
    gone = mkp("delete", "-f", "-", input=config_map("a"))
    assert gone == f'configmap "a" deleted from {mkp.namespace} namespace\n'
    result = mkp.run("delete", "-f", "-", input=config_map("a") + config_map("b"))
    assert (result.exit_code, result.stdout) == (1, gone.replace('"a"', '"b"'))
    assert result.stderr == 'Error from server (NotFound): configmaps "a" not found\n'
    assert mkp("delete", "--ignore-not-found", "cm", "a", "b") == ""


def test_by_selector_and_as_a_dry_run(mkp):
    mkp("apply", "-f", "-", input=config_map("a", metadata="labels: {old: 'yes'}") + config_map("b"))
    assert mkp("delete", "--dry-run", "cm", "--all").count("(dry run)") >= 2
    assert mkp("delete", "cm", "-l", "old") == f'configmap "a" deleted from {mkp.namespace} namespace\n'
    assert mkp("delete", "cm", "-l", "old") == "No resources found\n"
    assert "b" in [each["metadata"]["name"] for each in items(mkp, "configmaps")]


@pytest.mark.parametrize(
    "words", [["cm"], ["cm", "-l", " "], ["cm", "--field-selector", ","], ["cm", "a", "--all"], ["cm", "a", "-f", "x"]]
)
def test_what_to_delete_must_be_clear(mkp, words):
    assert mkp.run("delete", *words).exit_code == 2


def test_foreground_returns_when_the_pods_are_gone(mkp):
    mkp("apply", "-f", "-", "--wait", input=WEB)
    mkp("delete", "--cascade=foreground", "deploy/web")
    assert items(mkp, "pods") == items(mkp, "replicasets", "apps/v1") == items(mkp, "deployments", "apps/v1") == []


def test_orphan_leaves_what_was_owned(mkp):
    mkp("apply", "-f", "-", "--wait", input=WEB)
    mkp("delete", "deploy", "web", "--cascade=orphan")
    [replica_set] = items(mkp, "replicasets", "apps/v1")
    assert "ownerReferences" not in replica_set["metadata"]


@pytest.mark.parametrize("how", ["--wait", "--now", "--force"])
def test_a_deleted_pod_is_gone_on_return(mkp, how):
    mkp("apply", "-f", "-", "--wait", input=WEB)
    name = items(mkp, "pods")[0]["metadata"]["name"]
    mkp("delete", how, "pod", name)
    assert name not in [pod["metadata"]["name"] for pod in items(mkp, "pods")]


def test_a_finalizer_is_named_on_a_time_out(mkp):
    mkp("apply", "-f", "-", input=config_map("a", metadata="finalizers: [example.com/hold]"))
    assert "deleted" in mkp("delete", "cm/a", "--wait=false")
    complaint = mkp.fails("delete", "cm/a", "--timeout", "100ms")
    assert complaint == "error: configmap/a is still there after 0.1s: it waits for the finalizers example.com/hold\n"
    mkp("apply", "-f", "-", input=config_map("a"))
    assert "not found" in mkp.fails("delete", "cm/a")


@pytest.mark.parametrize("flag", ["--cascade orphan", "--dry-run none", "--wait false", "--force False"])
def test_a_value_without_its_equals_sign_is_not_taken_for_a_name(mkp, flag):
    mkp.send("create", "v1", "configmaps", {"metadata": {"name": "kept"}})
    complaint = mkp.fails("delete", "configmap", "kept", *flag.split())
    assert flag.lower().replace(" ", "=") in complaint and "mkp delete --help" in complaint
    mkp("get", "configmap/kept")


@pytest.mark.parametrize("word", ["false", "orphans", "other"])
def test_no_word_may_follow_a_bare_cascade(mkp, word):
    mkp.send("create", "v1", "configmaps", {"metadata": {"name": "kept"}})
    assert "--cascade=orphan" in mkp.fails("delete", "configmap", "kept", "--cascade", word)
    assert "deleted" in mkp("delete", "configmap", "kept", "--cascade", "--wait")
