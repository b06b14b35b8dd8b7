"""The command itself: its formats and exit codes, and that it touches nothing outside."""

import gc
import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.checking import (
    custom,
    definition,
    env_from,
    findings,
    job,
    joined,
    manifest,
    run,
    saved,
    service,
    workload,
)

ROOT = Path(__file__).parents[2]
ODD = '<a href="x">&]]>[link](x){0}\x1b[31m\uffff'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Manifests with one error, which quotes odd text, and one warning."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my app").mkdir()
    saved(tmp_path / "my app/web.yaml", workload(image=json.dumps(ODD)), service())
    saved(tmp_path / "my app/cache.yaml", custom("Cache", "a", "{}"))
    return "my app"


def test_text_is_one_line_a_finding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "web.yaml", workload(container=env_from("secret", "db-login")))

    result = run("-f", "web.yaml")

    message = 'its pods wait for the Secret "db-login", which nothing creates'
    assert (result.exit_code, result.stdout) == (1, f"web.yaml:16: error: Deployment/web: {message}\n")
    assert result.stderr == "Checked 1 object: 1 error, 0 warnings.\n"


def test_json_keeps_the_text_and_a_terminal_gets_it_escaped(folder):
    warning, error = json.loads(run("-f", folder, "-o", "json").stdout)["findings"]

    assert list(error) == ["severity", "object", "message", "file", "line"]
    assert ODD in error["message"] and (warning["file"], warning["line"]) == ("my app/cache.yaml", 2)
    assert "\\x1b[31m" in run("-f", folder).stdout


@pytest.mark.parametrize(("flags", "failed"), [([], ["Deployment/web"]), (["--strict"], ["Cache/a", "Deployment/web"])])
def test_junit_has_a_case_for_each_object(folder, flags, failed):
    [suite] = ElementTree.fromstring(run("-f", folder, "-o", "junit", *flags).stdout_bytes)

    assert (suite.get("tests"), suite.get("failures")) == ("3", str(len(failed)))
    assert [case.get("name") for case in suite if case.find("failure") is not None] == failed
    assert '<a href="x">&]]>' in suite.findall("testcase/failure")[-1].text


def test_sarif_has_a_result_for_each_finding(folder):
    [only] = json.loads(run("-f", folder, "-o", "sarif").stdout)["runs"]

    warning, error = only["results"]
    place = {"artifactLocation": {"uri": "my%20app/web.yaml"}, "region": {"startLine": 13}}
    assert (warning["level"], error["level"], error["locations"]) == ("warning", "error", [{"physicalLocation": place}])
    assert r"\[link\](x){{0}}" in error["message"]["text"]


def test_only_strict_fails_on_a_warning(folder):
    assert [run("-f", f"{folder}/cache.yaml", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ([], "name the manifests"),
        (["-f", "missing.yaml"], "no such file"),
        (["-f", "-"], "there are no objects"),
        (["-f", "my app", "--on", "missing.yaml"], "no such file"),
        (["-f", "my app", "--from", "broken.yaml"], "broken.yaml:1"),
        (["-f", "-", "--on", "-"], "standard input"),
        (["-f", "my app", "-n", "My_Shop"], "not the name of a namespace"),
    ],
)
def test_it_exits_2_if_it_could_not_check(folder, args, complaint):
    Path("broken.yaml").write_text("a: b: c")

    result = run(*args, input="# Nothing.\n")

    assert (result.exit_code, result.stdout) == (2, "") and complaint in result.stderr


def test_a_file_as_people_save_it_has_the_same_findings(tmp_path):
    text = "# The shop.\n---\n---\n" + joined(service(), workload(container=env_from("secret", "db"))) + "---\n"
    results = set()
    for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")):
        (tmp_path / "web.yaml").write_bytes(data)
        results.add(run("-f", tmp_path / "web.yaml").stdout)

    assert len(results) == 1 and "web.yaml:29: error" in results.pop()


def test_a_namespace_that_is_given_is_made_and_insisted_on():
    [finding] = findings(workload(), manifest("Secret", "a", meta="namespace: other"), args=["-n", "shop"])

    assert finding["object"] == "Secret/a" and "does not match" in finding["message"]


def test_it_calls_nothing_runs_nothing_and_writes_nothing(tmp_path):
    home, mark = tmp_path / "home", tmp_path / "ran"
    home.mkdir()
    (kubeconfig := tmp_path / "kubeconfig").write_text("not: [a kubeconfig")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, touch = f"https://127.0.0.1:{listener.getsockname()[1]}", f"[touch, '{mark}']"
        rule = "{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*']}"
        webhook = f"name: a.b.c, clientConfig: {{url: '{url}'}}, sideEffects: None, admissionReviewVersions: [v1]"
        conversion = f"""
        - {{name: v2, served: true, storage: false, schema: {{openAPIV3Schema: {{type: object}}}}}}
        conversion: {{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {{url: '{url}'}}}}}}
        """
        hooks = f"webhooks: [{{{webhook}, rules: [{rule}]}}]"
        admission = "admissionregistration.k8s.io/v1"
        on = saved(tmp_path / "on.yaml", manifest("MutatingWebhookConfiguration", "there", hooks, version=admission))
        documents = [
            manifest("ValidatingWebhookConfiguration", "all", hooks, version=admission),
            definition("Cache", more=conversion),
            manifest("Cache", "a", version="example.com/v2"),
            workload(container=f"command: {touch}", pod="runtimeClassName: process"),
            custom("PodBehavior", "real", f"{{run: {{command: {touch}}}}}", "mkp.local/v1"),
        ]
        environment = {"HOME": home, "TMPDIR": home, "KUBECONFIG": kubeconfig, "PATH": "/usr/bin:/bin"}
        command = [sys.executable, "-m", "minikube_py", "check", "-f", "-", "--on", on, "-o", "json"]

        ended = subprocess.run(
            command, input=joined(*documents), text=True, capture_output=True, env=environment, cwd=home
        )

        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout
    assert {each["object"].partition("/")[0] for each in json.loads(ended.stdout)["findings"]} == {
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
        "CustomResourceDefinition",
        "Deployment",
        "PodBehavior",
    }
    assert not mark.exists() and not list(home.iterdir())


def test_what_controllers_fail_at_stays_off_the_terminal():
    command = [sys.executable, "-m", "minikube_py", "check", "-f", "-"]

    ended = subprocess.run(command, input=workload(pod="serviceAccountName: web"), text=True, capture_output=True)

    assert ended.stderr == "Checked 1 object: 1 error, 0 warnings.\n"


def test_the_pre_commit_hook_checks_the_folder_that_its_args_name(folder):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    program, command, *args = shlex.split(hook["entry"])

    assert (program, command, hook["pass_filenames"]) == ("mkp", "check", False)
    assert run(*args, "-f", folder).exit_code == 1


@pytest.mark.parametrize("huge", [workload(spec="replicas: 1000000"), job(spec="parallelism: 1000000")])
def test_more_pods_than_it_simulates_are_refused(huge):
    result = run("-f", "-", input=huge)

    assert result.exit_code == 2 and "ask for 1,000,000 pods, and a check simulates at most 50,000" in result.stderr


def test_a_cluster_that_stays_busy_ends_the_check(monkeypatch, recwarn):
    gc.collect()
    recwarn.clear()
    monkeypatch.setattr("minikube_py.check.trial._PATIENCE", 0)

    result = run("-f", "-", input=workload())
    gc.collect()

    assert (result.exit_code, result.stderr) == (2, "error: the cluster was still busy after 0 seconds\n")
    assert not [each for each in recwarn if "never awaited" in str(each.message)]
