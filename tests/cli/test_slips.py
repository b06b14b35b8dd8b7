"""A new user's slips: each gets the documented exit status, and advice that fits the command as it was typed."""

import shlex
import subprocess

import pytest
from click.testing import CliRunner

from minikube_py.cli import main
from tests.cli.conftest import MKP

WEB = "examples/deployment.yaml"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("get", "name a type of resource"),
        ("why deploy/", "is not TYPE/NAME"),
        ("delete deploy web -l app=web", "name cannot be provided"),
        ("get pods -o jsonpath={.items[", "is not closed"),
        ("get pods -o custom-columns=NAME:.metadata[", "JSONPath"),
        ("get pods --sort-by .metadata[", "JSONPath"),
        ("get pods --at 10m", "`mkp history` shows"),
        ("wait deploy/web --for Available", "condition=TYPE"),
        ("clock advance 10", "write it like"),
        ("node taint node-1 gpu", "KEY[=VALUE]:EFFECT"),
        ("controller-manager --controllers garbage", "garbage-collector"),
        ("port-forward svc/web 80", "`kubectl port-forward`"),
        ("restart", "`mkp down`"),
        ("up --controllers scheduler", "`mkp controller-manager`"),
        ("up --join other", "`mkp apiserver --join DIR`"),
    ],
)
def test_a_wrong_command_line_exits_with_2(mkp, line, complaint):
    target = mkp.target[:2] if line.startswith(("controller-manager", "up")) else mkp.target
    result = CliRunner().invoke(main, [*target, *line.split()])
    assert result.exit_code == 2 and complaint in result.stderr


def test_a_type_that_this_cluster_lacks_is_no_fault_of_the_command_line(mkp):
    assert mkp.run("get", "sprockets").exit_code == 1


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("delete deploy/wbe", "web"),
        ("get deploy/wbe --watch", "web"),
        ("wait deploy/wbe --for condition=Available", "web"),
        ("rollout status deploy/wbe", "web"),
        ("history deploy/wbe", "web"),
        ("logs deploy/wbe", "web"),
        ("node stop node-01", "node-1"),
        ("node drain node-01", "node-1"),
    ],
)
def test_not_found_ends_with_the_name_that_was_meant(mkp, line, meant):
    mkp("apply", "-f", WEB)
    assert mkp.fails(*line.split()).endswith(f'not found (did you mean "{meant}"?)\n')


def test_a_wait_for_a_condition_of_another_kind_names_those_that_there_are(mkp):
    mkp("apply", "-f", WEB, "--wait")
    complaint = mkp.fails("wait", "deploy/web", "--for", "condition=Ready", "--timeout", "0")
    assert complaint.endswith("it has no Ready condition, only Available, Progressing\n")


def test_sorting_by_a_field_that_no_object_has_is_not_silent(mkp):
    assert 'no object has the field "name"' in mkp.run("get", "nodes", "--sort-by", "name").stderr
    assert mkp.run("get", "nodes", "--sort-by", ".metadata.name").stderr == ""


@pytest.mark.parametrize("command", ["check", "diff", "delete"])
@pytest.mark.parametrize(
    ("file", "text", "source", "flag"),
    [
        ("Chart.yaml", "name: shop\n", "", "-f -"),
        ("kustomization.yaml", "resources: []\n", "", "-k FOLDER"),
        ("web.yaml", "{{- if .Values.web }}\nkind: Pod\n", "web.yaml", "-f -"),
    ],
)
def test_advice_on_a_source_never_turns_another_command_into_apply(mkp, tmp_path, command, file, text, source, flag):
    (tmp_path / file).write_text(text)
    target = [] if command == "check" else mkp.target
    output = CliRunner().invoke(main, [*target, command, "-f", str(tmp_path / source)]).output
    assert f"mkp {command} {flag}" in output and "mkp apply" not in output


def test_applying_a_snapshot_points_to_load(mkp):
    header = "apiVersion: mkp.local/v1\nformat: 1\nkind: Snapshot\nmetadata: {name: snapshot}\n"
    assert "mkp snapshot load" in mkp.fails("apply", "-f", "-", input=header)


def test_advice_to_restart_names_the_folder_that_was_named(tmp_path):
    def run(*args):
        return subprocess.run([MKP, *args, "--dir", tmp_path], capture_output=True, text=True).stderr

    folder = f"--dir {shlex.quote(str(tmp_path))}"
    try:
        run("up", "--nodes", "0")
        assert run("up", "--nodes", "1", "--allow-processes").count(f"`mkp down {folder}`") == 2
        assert f"`mkp down {folder}` and then `mkp up {folder} --single-process`" in run("clock", "advance", "1m")
    finally:
        run("down")
