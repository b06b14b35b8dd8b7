import os
import pty
import re
from contextlib import suppress

import pytest

from tests.support.manifests import WEB, config_map

TOO_BIG = WEB.replace("cpu: 10m", "cpu: 1000")


def names(mkp, resource):
    return [each["metadata"]["name"] for each in mkp.send("list", "v1", resource)["items"]]


def test_apply_ends_in_running_pods(mkp):
    lines = mkp("apply", "-f", "-", "--wait", input=WEB + config_map("a")).splitlines()
    assert lines[:2] == ["deployment.apps/web created", "configmap/a created"]
    assert lines[-1] == 'deployment "web" successfully rolled out'
    assert len(set(lines)) == len(lines)
    assert [pod["status"]["phase"] for pod in mkp.send("list", "v1", "pods")["items"]] == ["Running"] * 2
    assert mkp("apply", "-f", "-", input=WEB) == "deployment.apps/web unchanged\n"


def test_a_mistake_in_one_file_stops_them_all(mkp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").write_text(config_map("a"))
    (tmp_path / "web.yaml").write_text(WEB.replace("replicas", "replica"))
    complaint = mkp.fails("apply", "-f", "a.yaml", "-f", "web.yaml")
    assert complaint == 'web.yaml:7: Deployment/web: spec.replica: unknown field (did you mean "replicas"?)\n'
    assert "a" not in names(mkp, "configmaps")


def test_a_files_text_cannot_command_the_terminal(mkp):
    complaint = mkp.fails("apply", "-f", "-", input=config_map("a") + '"\\e[2J\\nx": 1')
    assert complaint == "<stdin>:6: ConfigMap/a: \\x1b[2J\\nx: unknown field\n"


def test_what_is_hardly_meant_is_applied_as_kubectl_would_with_a_warning(mkp):
    result = mkp.run("apply", "-f", "-", input=WEB.replace("1.27", "${TAG}") + config_map("a", "{a: \u201cb\u201d}"))
    image, quote = result.stderr.splitlines()
    assert image.startswith("Warning: <stdin>:17: Deployment/web: ")
    assert '"nginx:${TAG}" cannot be the name of an image' in image
    assert quote.startswith("Warning: <stdin>:24: the typographic quote")
    assert mkp.json("cm/a")["data"] == {"a": "\u201cb\u201d"}


def test_another_namespace_than_the_one_asked_for(mkp):
    assert "does not match" in mkp.fails("apply", "-f", "-", input=config_map("a", metadata="namespace: default"))


def test_a_dry_run_stores_nothing(mkp):
    assert mkp("apply", "--dry-run", "-f", "-", input=config_map("a")) == "configmap/a created (dry run)\n"
    assert mkp("apply", "--dry-run=server", "-f-", input=config_map("a")) == "configmap/a created (server dry run)\n"
    assert "a" not in names(mkp, "configmaps")


def test_a_field_is_taken_back(mkp):
    mkp("apply", "-f", "-", input=config_map("a"))
    mkp.send("patch", "v1", "configmaps", {"data": {"a": "c"}}, name="a", patch_type="merge", field_manager="editor")
    result = mkp.run("apply", "-f", "-", input=config_map("a"))
    assert result.stdout == "configmap/a configured\n"
    assert result.stderr == 'configmap/a: took data.a back from "editor"\n'


def test_prune(mkp):
    a, b = (config_map(name, metadata=f"labels: {{set: {mkp.namespace}}}") for name in "ab")
    prune = ["apply", "-f", "-", "--prune", "-l", f"set={mkp.namespace}"]
    assert mkp(*prune, input=a + b + config_map("unselected")) == "configmap/a created\nconfigmap/b created\n"
    assert mkp(*prune, "--dry-run", input=a).endswith("configmap/b pruned (dry run)\n")
    assert "no object in the manifests matches" in mkp.fails(*prune, input=config_map("unselected"))
    assert "--prune needs -l" in mkp.fails("apply", "-f", "-", "--prune", "-l", " ", input=a)
    assert mkp(*prune, input=a) == "configmap/a unchanged\nconfigmap/b pruned\n"
    assert {"a", "b"} & set(names(mkp, "configmaps")) == {"a"}


def test_a_time_out_gives_the_reason(mkp):
    mkp("apply", "-f", "-", input=TOO_BIG)
    mkp("wait", "deployment/web", "--for=jsonpath={.status.replicas}=2")
    mkp("wait", "pods", "--all", "--for=condition=PodScheduled=False")
    complaint = mkp.fails("apply", "-f", "-", "--wait", "--timeout", "100ms", input=TOO_BIG)
    assert complaint.startswith("error: timed out after 0.1s\n")
    assert "  2 pods, such as " in complaint
    assert "no node can take it: 0/3 nodes are available: 3 Insufficient cpu" in complaint


def test_a_workload_that_is_deleted_ends_the_wait(mkp, tmp_path):
    (tmp_path / "web.yaml").write_text(TOO_BIG)
    process = mkp.spawn("apply", "-f", tmp_path, "--wait")
    assert process.stdout.readline() == "deployment.apps/web created\n"
    mkp("delete", "deployment/web")
    assert "error: deployment.apps/web was deleted" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("columns", ["25", "80"])
def test_progress_on_a_terminal(mkp, tmp_path, columns):
    (tmp_path / "web.yaml").write_text(WEB)
    screen, terminal = pty.openpty()
    process = mkp.spawn(
        "apply", "-f", tmp_path, "--wait", stdout=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": columns}
    )
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends a terminal with EIO.
        while chunk := stream.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert "0/2" in shown.decode()
    assert 'deployment "web" successfully rolled out' in " ".join(shown.decode().split())
    assert b"\x1b[?25h" in shown  # The cursor is back.


def test_trace_follows_the_chain_and_nothing_else(mkp):
    mkp("apply", "-f", "-", input=WEB.replace("web", "other"))
    table = mkp("apply", "-f", "-", "--trace", input=WEB).partition("\n\n")[2]
    rows = [re.split(r"\s{3,}", line) for line in table.splitlines()[1:]]
    assert rows[0][1:] == ["+0ms", "mkp", "created", "deployment/web", "replicas 2"]
    revisions = [int(row[0]) for row in rows]
    assert revisions == sorted(set(revisions))
    created = [(row[2], row[4].partition("/")[0]) for row in rows if row[3] == "created"]
    assert created[1:] == [("deployment-controller", "replicaset"), *[("replicaset-controller", "pod")] * 2]
    assert sum("bound to node-" in row[-1] for row in rows) == 2
    assert "other" not in table
    assert "nothing to trace" in mkp("apply", "-f", "-", "--trace", input=WEB)
    update = mkp("apply", "-f", "-", "--trace", input=WEB.replace("1.27", "1.28"))
    assert re.search(r"mkp +updated +deployment/web +new pod template\n", update)
    assert len(re.findall(r"replicaset-controller +updated +pod/\S+ +terminating\n", update)) == 2


def test_the_exit_status_of_diff(mkp):
    def diff(text):
        result = mkp.run("diff", "-f", "-", input=text)
        return result.exit_code, [line for line in result.stdout.splitlines() if re.match(r"[-+] ", line)]

    mkp("apply", "-f", "-", input=config_map("a"))
    assert diff(config_map("a")) == (0, [])
    assert diff(config_map("a", "{a: c}")) == (1, ["-  a: b", "+  a: c"])
    assert diff(config_map("a", "{a: 1}")) == (2, [])
    assert mkp.run("diff", "-f", "-", "-l", "((", input=config_map("a")).exit_code == 2
    assert diff(config_map("a")) == (0, [])


def test_a_tokens_secret_may_stand_before_its_account(mkp):
    secret = """
apiVersion: v1
kind: Secret
metadata: {name: robot, annotations: {kubernetes.io/service-account.name: robot}}
type: kubernetes.io/service-account-token
"""
    mkp("apply", "-f", "-", input=secret + "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}")

    mkp("wait", "secret/robot", "--for", "jsonpath={.data.token}")
    assert mkp.json("secret/robot")["data"].keys() == {"ca.crt", "namespace", "token"}
