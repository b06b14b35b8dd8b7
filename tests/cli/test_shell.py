"""The target rule, failures, pipes, signals and completion."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from minikube_py import __version__
from minikube_py.api import replace
from minikube_py.cli import main
from minikube_py.cli.arguments.target import kubeconfig_path
from minikube_py.cli.output.terminal import aligned, plain, table
from minikube_py.client.kubeconfig import Connection, load, render
from minikube_py.cluster.folder import Folder


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    for name in ("MKP_DIR", "KUBECONFIG", "XDG_DATA_HOME", "MKP_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


def run(*args, **options):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)


def write_kubeconfig(path, **fields):
    path.write_text(render(Connection(server="https://cluster.invalid", token="t", **fields), "c"))
    return path


def test_the_order_of_targets(tmp_path, monkeypatch):
    ours = write_kubeconfig(tmp_path / "ours", rpc_address="cluster.invalid:1")
    assert kubeconfig_path(None, None) == Folder.resolve().kubeconfig

    monkeypatch.setenv("KUBECONFIG", f"{ours}{os.pathsep}other")
    assert kubeconfig_path(None, None) == ours

    monkeypatch.setenv("MKP_DIR", str(tmp_path / "env"))
    assert kubeconfig_path(None, None) == tmp_path / "env/kubeconfig"
    assert kubeconfig_path(None, str(tmp_path / "flag")) == tmp_path / "flag/kubeconfig"
    assert kubeconfig_path(str(tmp_path / "file"), str(tmp_path / "flag")) == tmp_path / "file"


def test_someone_elses_cluster_is_never_the_target_by_accident(tmp_path, monkeypatch):
    production = write_kubeconfig(tmp_path / "kubeconfig")
    (tmp_path / "broken").write_text("{")
    for path in (production, tmp_path / "broken", os.devnull, ""):
        monkeypatch.setenv("KUBECONFIG", str(path))
        assert kubeconfig_path(None, None) == Folder.resolve().kubeconfig

    assert "mkp did not write" in run("get", "pods", "--dir", tmp_path).stderr


@pytest.mark.parametrize("option", ["--dir=", "--kubeconfig=", "--namespace="])
def test_an_empty_option_is_not_taken_for_the_default(option):
    result = run("get", "pods", option)
    assert (result.exit_code, "is empty" in result.stderr) == (2, True)


def test_a_failed_env_points_the_shell_at_no_cluster():
    result = run("env", "--dir", "/no/such")
    assert (result.exit_code, result.stdout) == (1, "export KUBECONFIG=/no/such/kubeconfig; false\n")
    assert result.stderr == "error: there is no cluster in /no/such: start one with `mkp up --dir /no/such`\n"


def test_a_cluster_that_was_never_started(tmp_path):
    assert run("get", "pods").stderr.endswith("start one with `mkp up`\n")
    result = run("get", "pods", "--dir", tmp_path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == f"error: there is no cluster in {tmp_path}: start one with `mkp up --dir {tmp_path}`\n"


def test_a_cluster_that_is_down(tmp_path, cluster_folder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        (tmp_path / "kubeconfig").write_text(
            render(replace(load(cluster_folder / "kubeconfig"), rpc_address=address), "c")
        )
        result = run("get", "pods", "--dir", tmp_path)
    assert (
        result.stderr == f"error: the cluster does not answer at {address}: start it with `mkp up --dir {tmp_path}`\n"
    )


def test_a_copy_of_our_kubeconfig_works(tmp_path, cluster_folder, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(shutil.copy(cluster_folder / "kubeconfig", tmp_path / "copy")))
    assert run("get", "ns", "default", "-o=name").stdout == "namespace/default\n"


def test_options_may_stand_before_or_after_a_command_and_the_last_wins(cluster_folder):
    result = run("-n", "first", "rollout", "--dir", cluster_folder, "-n=second", "history", "deploy")
    assert result.stderr == "No resources found in second namespace.\n"


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["gte"], 2, 'did you mean "get"?'),
        (["rollout", "stauts"], 2, 'did you mean "status"?'),
        (["get", "pods", "--nope"], 2, "mkp get --help"),
        (["--nope"], 2, "mkp --help"),
        (["get", "pods", "--namespce", "a"], 2, 'unknown flag --namespce (did you mean "--namespace"?). See'),
        (["get", "pods", "\N{EN DASH}o", "wide"], 2, "starts with a typographic dash"),
        (["start"], 2, "use `mkp up`"),
        (["drain", "node-1"], 2, "use `mkp node drain`"),
        (["edit", "deploy/web"], 2, "and then `kubectl edit`"),
        (["apply", "--server-side"], 2, "mkp always works that way"),
        (["completion"], 2, "Choose from: bash, zsh, fish. See"),
        (["up", "--nodes", "-1"], 2, '"-1" is not a whole number from 0 to 5000'),
        (["node", "add", "a", "--memory", "4GB"], 2, '"4GB" is not a quantity, such as'),
        (["kubeconfig", "--user=a", "--dir", "/no/such"], 1, "start one with `mkp up --dir /no/such`"),
        (["wait", "pod/a", "--for", "delete", "--timeout", "5"], 2, "30s"),
        (["get", "pods", "--kubeconfig", "missing\x1b"], 1, "missing\\x1b: No such file"),
    ],
)
def test_a_mistake_is_one_line(args, status, words):
    result = run(*args)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["apply", "a.yaml"], '"a.yaml": write -f before each file'),
        (["diff", "-f", "a.yaml", "b.yaml"], '"b.yaml": write -f before each file'),
        (["apply", "-f", "a.yaml", "--dry-run", "server"], "join it to its flag with ="),
        (["delete", "a.yaml"], '"a.yaml" is a file: write -f before it'),
        (["why", "frontend"], "an object is named with its type"),
    ],
)
def test_a_misplaced_argument_is_explained(mkp, tmp_path, monkeypatch, args, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").touch()
    assert words in mkp.fails(*args)


def test_a_missing_object_is_met_with_the_one_that_may_be_meant(mkp):
    mkp.send("create", "v1", "configmaps", {"metadata": {"name": "settings"}})
    assert mkp.fails("get", "cm/setings").endswith('"setings" not found (did you mean "settings"?)\n')
    assert mkp.fails("get", "cm/other").endswith('"other" not found\n')
    assert mkp.fails("describe", "svc/kubernetes").endswith("(there is one in another namespace: -n default)\n")


def test_a_flag_takes_true_or_false(mkp):
    assert mkp("get", "node/node-1", "--no-headers=true").startswith("node-1")
    assert mkp("get", "node/node-1", "--no-headers=false").startswith("NAME")


def test_a_dashboard_port_that_is_taken(mkp):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        complaint = mkp.fails("dashboard", "--no-browser", "--port", taken.getsockname()[1])
    assert complaint.endswith("address already in use. Choose another with --port\n")


def test_version_and_help():
    assert run("--version").stdout.startswith(f"mkp {__version__} ")
    overview = run("--help").stdout
    for name in main.list_commands(None):
        assert f"\n  {name} " in overview
        assert run(name, "--help").stdout.startswith(f"Usage: mkp {name} ")


def test_get_imports_nothing_heavy(cluster_folder):
    code = "import sys, minikube_py.cli as c; c.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, "--dir", cluster_folder, "get", "no"], text=True)
    assert "node-1" in modules
    heavy = {"rich", "aiohttp", "cryptography", "psutil", "minikube_py.api.types.core_v1", "minikube_py.apiserver"}
    heavy |= {
        "difflib",
        "minikube_py.cluster.control",
        "minikube_py.actions.manifests.documents",
        "minikube_py.runtime",
    }
    assert not heavy & set(modules.split())


@pytest.mark.parametrize("command", ["apply", "delete", "describe", "events", "up"])
def test_a_command_leaves_the_controllers_kit_unimported(command):
    code = "import sys, minikube_py.cli as c; c.main.get_command(None, sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, command], text=True).split()
    assert "minikube_py.runtime" not in modules
    assert command != "up" or "asyncio" not in modules  # The supervisor starts only after these imports.


def test_ctrl_c_ends_a_watch_quietly(mkp):
    watch = mkp.spawn("get", "nodes", "-w")
    assert watch.stdout.readline().startswith("NAME")
    watch.send_signal(signal.SIGINT)
    assert (watch.wait(), watch.stderr.read()) == (130, "")


@pytest.fixture
def terminal():
    """The end that a test reads, and the end that a command is given."""
    screen, device = pty.openpty()
    with open(screen, encoding="utf-8") as shown, open(device, "wb") as given:
        yield shown, given


def test_ctrl_c_ends_a_wait_for_typed_manifests(mkp, terminal):
    process = mkp.spawn("apply", "-f", "-", stdin=terminal[1])
    assert "Ctrl-D" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (process.wait(), process.stderr.read()) == (130, "")


def test_ctrl_c_ends_a_read_that_the_signal_itself_does_not_wake(terminal):
    program = """
import signal, sys, threading
from minikube_py.cli.arguments.files import reading_from
with reading_from([]):
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    sys.stdin.buffer.read()
"""
    ended = subprocess.run([sys.executable, "-c", program], stdin=terminal[1], capture_output=True, timeout=120)
    assert ended.returncode == -signal.SIGINT


@pytest.mark.parametrize("command", [["delete"], ["wait", "--for=delete"]])
def test_a_long_wait_tells_a_terminal_what_holds_it(mkp, terminal, command):
    mkp.send("create", "v1", "configmaps", {"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})
    mkp.spawn(*command, "cm/held", stderr=terminal[1])
    assert terminal[0].readline().startswith("Still waiting for configmap/held: ")


@pytest.mark.parametrize("command", [["diff", "-f", "settings.yaml"], ["history", "cm/settings"]])
@pytest.mark.parametrize(("variables", "colored"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_color_goes_only_to_a_terminal_that_wants_it(mkp, terminal, tmp_path, command, variables, colored):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    mkp.send("create", "v1", "configmaps", settings)
    mkp.send("update", "v1", "configmaps", settings | {"data": {"size": "1"}}, name="settings")
    (tmp_path / "settings.yaml").write_text(json.dumps(settings | {"data": {"size": "2"}}))
    options = {"cwd": tmp_path, "env": os.environ | {"NO_COLOR": "", "TERM": "xterm"} | variables}

    mkp.spawn(*command, stdout=terminal[1], **options)
    assert ("\x1b[" in next(line for line in terminal[0] if "+  size:" in line)) == colored
    piped = mkp.spawn(*command, **options).stdout.read()
    assert ("+  size:" in piped, "\x1b" in piped) == (True, False)


def test_a_closed_pipe_ends_a_command_quietly(mkp):
    process = mkp.spawn("get", "nodes", "-o", "yaml")
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, "")


def test_a_closed_standard_input_is_named(mkp):
    command = [sys.executable, "-m", "minikube_py", *mkp.target, "apply", "-f", "-"]
    process = subprocess.run(["sh", "-c", 'exec "$@" <&-', "sh", *command], capture_output=True, text=True)
    assert (process.returncode, "standard input is closed" in process.stderr) == (1, True)


def test_output_in_a_latin_1_locale(mkp):
    owner = mkp.send("create", "v1", "configmaps", {"metadata": {"name": "owner"}, "data": {"text": "é日"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    mkp.send("create", "v1", "configmaps", {"metadata": {"name": "owned", "ownerReferences": [reference]}})
    latin_1 = os.environ | {"PYTHONIOENCODING": "latin-1"}

    def on_a_terminal(*args):
        screen, terminal = pty.openpty()
        with open(screen, "rb", buffering=0) as shown, open(terminal, "wb"):
            assert mkp.spawn(*args, env=latin_1, stdout=terminal).wait() == 0
            return shown.read(4096).decode("latin-1")

    assert "`- ConfigMap/owned" in on_a_terminal("tree", "cm/owner")
    assert "é\\u65e5" in on_a_terminal("get", "cm/owner", "-o", "jsonpath={.data.text}")
    piped = mkp.spawn("get", "cm/owner", "-o", "json", env=latin_1, text=False)
    assert json.load(piped.stdout)["data"] == {"text": "é日"}


def completions(line):
    words = line.split(" ")
    env = {"_MKP_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(len(words) - 1)}
    return [each.removeprefix("plain,") for each in run(env=env).stdout.split()]


def test_completion_offers_commands_flags_types_and_names(cluster_folder, tmp_path):
    assert "_MKP_COMPLETE=zsh_complete" in run("completion", "zsh").stdout
    assert completions("mkp rollout res") == ["restart", "resume"]
    assert completions("mkp get --sort") == ["--sort-by"]
    assert completions(f"mkp --dir {cluster_folder} get deplo") == ["deployments"]
    assert completions(f"mkp --dir {cluster_folder} get no node-2 ") == ["node-1", "node-3"]
    assert completions(f"mkp describe --dir {cluster_folder} ns/def") == ["ns/default"]
    assert completions(f"mkp --dir {tmp_path} get ") == []


def test_control_characters_become_visible():
    assert plain("a\x1b[2J\n\x9b\u202eé") == r"a\x1b[2J\n\x9b\u202eé"


def test_layouts_count_the_width_that_a_terminal_gives_a_character():
    assert table([["NAME", "N"], ["日本語", 1]]) == "NAME     N\n日本語   1"
    assert aligned([("a:", 1), ("long:", 2), ("Title:",), ("b:", 3)]) == "a:     1\nlong:  2\nTitle:\nb:  3"
