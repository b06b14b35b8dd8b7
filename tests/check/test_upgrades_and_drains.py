"""`--on`, `--from`, `--drain` and `--nodes`."""

import subprocess
import sys

import pytest

from tests.support.checking import (
    APART,
    HERE,
    assert_finds,
    budget,
    claim,
    env_from,
    findings,
    job,
    manifest,
    rights,
    run,
    saved,
    service,
    workload,
)

WEB = "error: Deployment/web: "
NEXT = "nginx:1.28"


@pytest.fixture
def given(tmp_path):
    return lambda option, *documents: [option, saved(tmp_path / f"{option[2:]}.yaml", *documents)]


def test_what_is_there_is_used_and_its_troubles_are_not_reported(given):
    broken = workload("old", container=env_from("secret", "gone"))
    on = given("--on", manifest("Secret", "db"), broken, service("lost", "app: lost"))

    assert_finds([workload(container=env_from("secret", "db")), service("old", "app: old")], args=on)


def test_given_nodes_and_classes_settle_what_was_in_doubt(given):
    node = manifest("Node", "arm", "status: {capacity: {cpu: '2'}}", meta="labels: {kubernetes.io/arch: arm64}")
    disks = manifest("StorageClass", "disks", "provisioner: example.com/disks", version="storage.k8s.io/v1")
    documents = [
        workload("fits", pod="nodeSelector: {kubernetes.io/arch: arm64}"),
        workload(pod="nodeSelector: {kubernetes.io/arch: amd64}  # here"),
        workload("big", container="resources: {requests: {cpu: 1500m}}  # here"),
        claim("storageClassName: gp3  # here"),
    ]
    expected = WEB + "lacks the label", "error: Deployment/big: Insufficient", "error: PersistentVolumeClaim/data: gp3"

    assert_finds(documents, *expected, args=given("--on", node, disks))


def test_a_snapshot_brings_its_nodes_and_quotas(tmp_path):
    folder, snapshot = tmp_path / "cluster", tmp_path / "snapshot.yaml"
    there = saved(tmp_path / "there.yaml", workload("old"), manifest("ResourceQuota", "q", "spec: {hard: {pods: '3'}}"))

    def mkp(*args):
        command = [sys.executable, "-m", "minikube_py", *args, "--dir", folder]
        subprocess.run(command, check=True, capture_output=True)

    try:
        mkp("up", "--single-process", "--nodes", "1")
        mkp("apply", "-f", there, "--wait")
        mkp("snapshot", "save", snapshot)
    finally:
        mkp("down")

    assert_finds([workload(spec="replicas: 2  # here")], WEB + "exceeded quota", args=["--on", snapshot])
    [finding] = findings(workload(spec="replicas: 1", pod="nodeSelector: {a: b}"), args=["--on", snapshot])
    assert "0/1 nodes" in finding["message"]


def test_what_kubectl_printed_is_loaded(given):
    held = "uid: 11111111-1111-1111-1111-111111111111\ncreationTimestamp: '2025-01-01T00:00:00Z'\nlabels: {pool: a}"
    on = given("--on", manifest("Node", "real", "status: {allocatable: {cpu: '4', pods: '1'}}", meta=held))

    [finding] = findings(workload(pod="nodeSelector: {pool: a}"), args=on)

    assert finding["severity"] == "error" and "0/1 nodes are available: 1 Too many pods" in finding["message"]


def test_a_baseline_that_is_refused_is_said_but_is_no_finding(given):
    result = run("-f", "-", *given("--on", manifest("ConfigMap", "Bad_Name")), input=workload())

    assert (result.exit_code, result.stdout) == (0, "") and "Bad_Name" in result.stderr


def test_a_sound_upgrade_also_mends_a_broken_release(given):
    old = given(
        "--from", workload(), service(), workload("api", image="Bad/Name"), job(spec="ttlSecondsAfterFinished: 9")
    )
    new = [workload(image=NEXT), service(), workload("api"), job(spec="ttlSecondsAfterFinished: 9", image=NEXT)]

    assert_finds([*new, budget("maxUnavailable: 1")], args=[*old, "--drain"])


def test_an_immutable_field(given):
    new = (
        workload().replace("app: web}}", "app: web, tier: front}}").replace("}}\n  template", "}}  # here\n  template")
    )

    assert_finds([new, service()], WEB + "immutable", args=given("--from", workload(), service()))


def test_the_line_that_changes_an_immutable_template(given):
    assert_finds(
        [job(image=NEXT + HERE)], "error: Job/migrate: template: field is immutable", args=given("--from", job())
    )


def test_a_rollout_that_deadlocks(given):
    old, new = (workload(spec="replicas: 3", pod=APART.format(HERE), image=each) for each in ("nginx:1.27", NEXT))

    assert_finds([new], WEB + "its rollout is stuck", args=given("--from", old))
    assert findings(new, args=[*given("--from", old), "--nodes", "4"]) == []


@pytest.mark.parametrize(
    ("strategy", "phrase"), [("{type: Recreate}", "Recreate"), ("{rollingUpdate: {maxUnavailable: 100%}}", "100%")]
)
def test_a_service_with_no_ready_endpoint_on_the_way(given, strategy, phrase):
    old, new = (workload(spec=f"strategy: {strategy}{HERE}", image=each) for each in ("nginx:1.27", NEXT))

    assert_finds([new, service()], WEB + phrase, args=given("--from", old, service()))


def test_a_service_that_switches_to_pods_which_are_not_ready_yet(given):
    new = [workload(), workload("green"), service(selector="app: green").replace("selector:", "selector:" + HERE)]

    assert_finds(new, "error: Service/web: no ready endpoint", args=given("--from", workload(), service()))


def test_a_budget_that_blocks_a_drain(given):
    assert_finds(
        [workload(), budget("minAvailable: 2  # here")], "error: PodDisruptionBudget/web: blocks", args=["--drain"]
    )
    on = given("--on", budget("minAvailable: 2"))
    assert_finds([workload(spec="replicas: 2  # here")], WEB + 'Budget "web" blocks', args=[*on, "--drain"])


def test_a_budget_that_lets_pods_go_one_by_one_does_not():
    assert_finds([workload(spec="replicas: 7"), budget("maxUnavailable: 1")], args=["--drain"])


def test_pods_with_nowhere_to_go_are_one_finding():
    documents = [workload(spec="replicas: 3", pod=APART.format(HERE)), budget("maxUnavailable: 1")]

    assert_finds(documents, WEB + "while node-1 is drained, no node can take", args=["--drain"])


def test_a_stateful_set_whose_strategy_has_only_a_type_is_upgraded(given):
    fields = {"kind": "StatefulSet", "spec": "replicas: 3\nupdateStrategy: {type: RollingUpdate}"}

    assert_finds([workload(image=NEXT, **fields), service()], args=given("--from", workload(**fields), service()))


def test_a_job_that_another_cleans_up_may_change(given):
    may_delete = rights("tidy", "delete", "jobs").replace("['']", "[batch]")
    tidy = job("tidy", pod="serviceAccountName: tidy", container="args: [delete-job, migrate]")

    assert_finds([may_delete, tidy, job(image=NEXT)], args=given("--from", may_delete, tidy, job()))


def test_an_outage_of_two_services_for_one_cause_is_one_finding(given):
    services, spec = (service(), service("admin")), "strategy: {type: Recreate}"
    earlier = given("--from", workload(spec=spec), *services)

    assert_finds([workload(spec=spec + HERE, image=NEXT), *services], WEB + "no ready endpoint", args=earlier)
