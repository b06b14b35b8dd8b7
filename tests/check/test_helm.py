"""The output of `helm template`: its sources, its namespace and its hooks."""

import pytest

from tests.support.checking import (
    HERE,
    assert_finds,
    env_from,
    findings,
    job,
    joined,
    manifest,
    run,
    saved,
    service,
    sh,
    workload,
)


def hook(events, weight=0, policy="before-hook-creation"):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight), "helm.sh/hook-delete-policy": policy}
    return f"annotations: {annotations}"


def chart(**templates):
    return "".join(f"---\n# Source: shop/templates/{name}.yaml\n{text}" for name, text in templates.items())


NEEDS = env_from("configMap", "settings", HERE)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_finding_is_at_its_template_and_its_line_in_the_object(encoding, newline):
    web, broken = workload(container=NEEDS), manifest("Secret", "a", "data:\n  a: b: c")
    text = chart(service=service(), web=web, secret=broken)

    result = run("-f", "-", input=text.replace("\n", newline).encode(encoding))

    secret, deployment = result.stdout.splitlines()
    assert secret.startswith("shop/templates/secret.yaml:6: error: ")
    assert deployment.startswith(f"shop/templates/web.yaml:{web.count(chr(10))}: error: Deployment/web: ")


def test_the_release_namespace_is_made_and_holds_what_names_none():
    named = workload(meta="namespace: kube-shop", container=env_from("configMap", "settings"))

    assert findings(chart(web=named, settings=manifest("ConfigMap", "settings"))) == []


def test_a_hook_cannot_use_what_the_chart_installs_after_it():
    documents = [manifest("ConfigMap", "settings"), job(meta=hook("pre-install"), container=NEEDS)]

    assert_finds(documents, "error: Job/migrate: only after the pre-install hooks")


@pytest.mark.parametrize(("weight", "expected"), [(-1, []), (0, ["error: Job/migrate: lower helm.sh/hook-weight"])])
def test_hooks_run_by_weight_and_then_by_name(weight, expected):
    needs = env_from("configMap", "settings", HERE * bool(expected))
    settings = manifest("ConfigMap", "settings", meta=hook("pre-install", weight))

    assert_finds([settings, job(meta=hook("pre-install"), container=needs)], *expected)


def test_a_hook_that_succeeded_is_deleted_before_the_pods_need_it():
    settings = manifest("ConfigMap", "settings", meta=hook("pre-install", policy="hook-succeeded"))

    assert_finds([settings, workload(container=NEEDS)], "error: Deployment/web: Helm has deleted")


def test_only_the_hooks_of_an_install_run():
    events = ["test", "pre-delete", "post-rollback", "pre-upgrade"]
    never = [job(each, meta=hook(each), container=sh("exit 1")) for each in events]
    after = job(meta=hook("post-install"), container=env_from("configMap", "settings"))

    assert_finds([*never, after, manifest("ConfigMap", "settings")])


def test_a_hook_that_never_ends_is_an_error():
    [finding] = findings(job(meta=hook("post-install"), container=sh("sleep infinity")))

    assert finding["severity"] == "error" and "has not finished" in finding["message"]


def test_an_upgrade_runs_its_hooks_anew(tmp_path):
    old = saved(tmp_path / "old.yaml", job(meta=hook("pre-install,pre-upgrade")))
    new = job(meta=hook("pre-install,pre-upgrade"), container=sh("exit 1", HERE))
    first_time = job("seed", meta=hook("post-install"), container=sh("exit 1"))

    assert_finds([new, first_time], "error: Job/migrate: code 1", args=["--from", old])


def test_an_upgrade_deletes_what_the_chart_has_dropped(tmp_path):
    web = workload(container=NEEDS)
    old = saved(tmp_path / "old.yaml", chart(web=web, settings=manifest("ConfigMap", "settings")))

    [finding] = findings(chart(web=web), args=["--from", old])

    assert finding["message"] == 'its next pod will wait for the ConfigMap "settings", which the upgrade deletes'
    assert findings(joined(web), args=["--from", old]) == []  # `apply` deletes nothing.


def test_the_release_namespace_may_be_named_only_by_a_binding():
    body = "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: web, namespace: shop}]"
    binding = manifest("ClusterRoleBinding", "web", body, version="rbac.authorization.k8s.io/v1")

    assert findings(chart(account=manifest("ServiceAccount", "web"), binding=binding)) == []
