"""scale, rollout and wait."""

import pytest

from tests.support.samples import deployment_manifest

CAUSE = "kubernetes.io/change-cause"
NOWHERE = {"nodeSelector": {"disk": "none"}}


@pytest.fixture(autouse=True)
def web(mkp):
    manifest = deployment_manifest(replicas=2) | {"metadata": {"name": "web", "annotations": {CAUSE: "first"}}}
    mkp.send("create", "apps/v1", "deployments", manifest)
    assert mkp("rollout", "status", "-w", "deploy/web").endswith('deployment "web" successfully rolled out\n')


def change(mkp, pod_spec, cause="second", **spec):
    patch = {"metadata": {"annotations": {CAUSE: cause}}, "spec": {"template": {"spec": pod_spec}} | spec}
    mkp.send("patch", "apps/v1", "deployments", patch, name="web", patch_type="merge")


def history(mkp):
    mkp("rollout", "status", "deploy/web")
    return [line.split() for line in mkp("rollout", "history", "deploy/web").strip().splitlines()[2:]]


def test_scaling(mkp):
    assert mkp("scale", "deploy", "web", "--replicas", 3, "--current-replicas", 2) == "deployment.apps/web scaled\n"
    mkp("wait", "deploy/web", "--for", "jsonpath={.status.readyReplicas}=3")

    assert "Expected replicas to be 2, was 3" in mkp.fails(
        "scale", "deploy/web", "--replicas=1", "--current-replicas=2"
    )
    assert "(dry run)" in mkp("scale", "--dry-run", "deploy/web", "--replicas=1")
    assert "(server dry run)" in mkp("scale", "deploy/web", "--replicas=1", "--dry-run=server")
    assert "--all" in mkp.fails("scale", "deploy", "--replicas=1")
    assert "cannot be scaled" in mkp.fails("scale", "pods", "--all", "--replicas=1")
    assert mkp.json("deploy/web")["spec"]["replicas"] == 3

    mkp("scale", "deploy", "--all", "--replicas=0")
    mkp("wait", "pods", "--all", "--for=delete")
    assert mkp.json("pods")["items"] == []


def test_undo_restores_the_whole_template_and_its_cause(mkp):
    original = mkp.json("deploy/web")["spec"]["template"]
    assert "no earlier revision" in mkp.fails("rollout", "undo", "deploy/web")
    change(mkp, {"containers": [{"name": "web", "image": "nginx:2"}], "hostname": "added"})
    assert history(mkp) == [["1", "first"], ["2", "second"]]
    assert "nginx:1.27" in mkp("rollout", "history", "deploy/web", "--revision", 1)

    assert "skipped rollback" in mkp("rollout", "undo", "deploy/web", "--to-revision", 2)
    assert "(it has 1, 2)" in mkp.fails("rollout", "undo", "deploy/web", "--to-revision", 9)
    mkp("rollout", "undo", "deploy/web", "--dry-run=server")
    assert mkp("rollout", "undo", "deploy/web") == "deployment.apps/web rolled back\n"

    assert history(mkp) == [["2", "second"], ["3", "first"]]
    assert mkp.json("deploy/web")["spec"]["template"] == original
    assert "running revision (3)" in mkp.fails("rollout", "status", "deploy/web", "--revision", 2)


def test_each_restart_is_a_new_revision(mkp):
    for revisions in (2, 3):
        assert mkp("rollout", "restart", "deploy") == "deployment.apps/web restarted\n"
        assert len(history(mkp)) == revisions


def test_pausing_holds_a_change_back(mkp):
    assert "is not paused" in mkp.fails("rollout", "resume", "deploy/web")
    assert mkp("rollout", "pause", "deploy/web") == "deployment.apps/web paused\n"
    assert "already paused" in mkp.fails("rollout", "pause", "deploy/web")
    assert "rollout resume" in mkp.fails("rollout", "restart", "deploy/web")
    change(mkp, {"hostname": "new"})
    assert "timed out" in mkp.fails("rollout", "status", "deploy/web", "--timeout", "10ms")

    assert mkp("rollout", "resume", "deploy/web") == "deployment.apps/web resumed\n"
    assert len(history(mkp)) == 2


@pytest.mark.parametrize("verb", ["status", "history", "undo", "restart", "pause"])
def test_a_kind_that_does_not_roll_out(mkp, verb):
    assert mkp.fails("rollout", verb, "node/node-1").startswith("error: nodes ")


def test_a_rollout_that_is_stuck(mkp):
    change(mkp, NOWHERE)
    assert mkp("rollout", "status", "deploy/web", "--watch=false").startswith("Waiting for deployment")
    status = mkp.spawn("rollout", "status", "deploy/web")
    assert status.stdout.readline().startswith("Waiting for deployment")

    mkp.send("delete", "apps/v1", "deployments", name="web")
    assert (status.wait(), status.stderr.read()) == (1, "error: deployment.apps/web has been deleted\n")


def test_a_rollout_past_its_deadline(mkp):
    change(mkp, NOWHERE, progressDeadlineSeconds=1)
    assert mkp.fails("rollout", "status", "deploy/web") == 'error: deployment "web" exceeded its progress deadline\n'


def test_waiting(mkp):
    assert (
        mkp("wait", "deploy/web", "--for=condition=available", "--timeout=0") == "deployment.apps/web condition met\n"
    )
    assert mkp("wait", "pods", "-l", "app=web", "--for", "jsonpath='{.status.phase}'=Running").count("met\n") == 2
    assert mkp("wait", "deploy/web", "--for", 'jsonpath={.status.conditions[?(@.type=="Available")].status}=True')
    assert mkp("wait", "pod/nope", "--for", "delete") == ""

    complaint = mkp.fails("wait", "deploy/web", "--for", "condition=Available=false", "--timeout", "10ms")
    assert complaint.startswith("error: timed out waiting for the condition on deployments/web: Available is True")
    assert "no matching resources" in mkp.fails("wait", "pods", "-l", "app=nope", "--for", "condition=Ready")
    assert "NotFound" in mkp.fails("wait", "pod/nope", "--for", "condition=Ready")
    assert "unrecognized condition" in mkp.fails("wait", "deploy/web", "--for", "ready")
    assert "one plain value" in mkp.fails("wait", "deploy/web", "--for", "jsonpath={.status}=1")
