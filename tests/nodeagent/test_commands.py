"""Simulated containers play their commands, and answer exec."""

import asyncio
import subprocess
import textwrap

import pytest
import yaml
from minikube_py.nodeagent.simulated.exec import SimulatedCommand

from minikube_py import nodeagent
from minikube_py.api import Invalid
from minikube_py.api.shell.process import Surroundings
from minikube_py.api.types.core_v1 import Pod
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.testing import Cluster
from tests.support.behaviors import behavior, pod_after, script, states
from tests.support.processes import PATIENCE
from tests.support.programs import program
from tests.support.samples import config_map, pod
from tests.support.wire import component
from tests.support.workloads import change, create

CONF = {"name": "conf", "configMap": {"name": "settings"}}
WORK = {"name": "work", "emptyDir": {}}
MOUNTS = [{"name": "conf", "mountPath": "/conf"}, {"name": "work", "mountPath": "/work"}]


def sh(text, name="web", **fields):
    return {"name": name, "image": "busybox", "command": ["sh", "-c", text]} | fields


def once(*containers, **spec):
    return pod(containers=list(containers), restartPolicy="Never", **spec)


async def log_of(cluster, **options):
    parameters = {name: str(value) for name, value in options.items()}
    request = cluster.client.request("get", Pod, name="web", subresource="log", parameters=parameters)
    return b"".join([piece async for piece in cluster.client.transport.stream(request)]).decode()


def ending(made):
    return made.status.container_statuses[0].state.terminated


async def test_a_command_has_its_log_duration_and_exit_code(cluster):
    await create(cluster, once(sh("echo start; sleep 1h; echo bad >&2; echo why > /dev/termination-log; exit 3")))

    assert (states(await pod_after(cluster, 3599)), await log_of(cluster)) == (["Running"], "start\n")
    failed = await pod_after(cluster, 1)
    assert (failed.status.phase, ending(failed).exit_code, ending(failed).message) == ("Failed", 3, "why\n")
    assert await log_of(cluster) == "start\nbad\n"


async def test_a_command_that_ends_is_restarted_under_always(cluster):
    await create(cluster, pod(containers=[{"name": "web", "image": "busybox", "args": ["echo", "hi"]}]))

    assert (states(await pod_after(cluster, 1)), await log_of(cluster, previous=True)) == (["CrashLoopBackOff"], "hi\n")


@pytest.mark.parametrize(
    ("fields", "phase"),
    [
        ({}, "Running"),
        ({"command": ["serve"], "ports": [{"containerPort": 80}]}, "Running"),
        ({"args": ["serve"], "livenessProbe": {"tcpSocket": {"port": 80}}}, "Running"),
        ({"command": ["migrate"]}, "Succeeded"),
        ({"args": ["test"]}, "Succeeded"),
        ({"command": ["sh", "-c", "echo a; curl b; exit 1"]}, "Succeeded"),
        ({"command": ["cat", "/etc/os-release"]}, "Succeeded"),
        ({"command": ["sh", "-c", "until test -f /proc/uptime; do sleep 1; done"]}, "Succeeded"),
        ({"command": ["test", "-f", "/dev/termination-log"]}, "Succeeded"),
        ({"command": ["test", "-f", "/missing"]}, "Failed"),
        ({"command": ["cat"], "tty": True}, "Running"),
        ({"command": ["sh"], "stdin": True}, "Running"),
        ({"command": ["sh"]}, "Succeeded"),
        ({"command": ["false"], "ports": [{"containerPort": 80}]}, "Failed"),
    ],
)
async def test_what_a_bare_pod_does(cluster, fields, phase):
    made = await create(cluster, once({"name": "web", "image": "app"} | fields))

    assert (made.status.phase, await log_of(cluster)) == (phase, "")


async def test_a_rule_wins_over_the_command(cluster):
    await script(cluster, match={"command": "sh -c *exit 3"}, exit={"after": "5s"}, logs=["scripted"])
    await create(cluster, once(sh("echo played; exit 3")))

    assert ((await pod_after(cluster, 5)).status.phase, await log_of(cluster)) == ("Succeeded", "scripted\n")


async def test_variables_are_those_at_the_start_and_files_follow_their_source(cluster):
    settings = await create(cluster, config_map(data={"size": "1"}))
    env = [
        {"name": "SIZE", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "size"}}},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
    ]
    mounts = [MOUNTS[0], {"name": "conf", "mountPath": "/fixed", "subPath": "size"}]
    text = "echo $(NODE) $HOSTNAME $KUBERNETES_SERVICE_PORT\n"
    text += "while :; do echo $SIZE $(cat /conf/size /fixed); sleep 10; done"
    made = await create(cluster, pod(containers=[sh(text, env=env, volumeMounts=mounts)], volumes=[CONF]))
    await cluster.advance(15)
    await change(cluster, settings, data={"size": "2"})
    await cluster.advance(10)

    assert await log_of(cluster) == f"{made.spec.node_name} web 443\n1 11\n1 11\n1 21\n"


async def test_variables_that_double_each_other_are_refused(cluster):
    env = [{"name": "A", "value": "a"}] + [{"name": "A", "value": "$(A)$(A)"}] * 24
    made = await create(cluster, once(sh("true", env=env)))

    assert made.status.container_statuses[0].state.waiting.message == "argument list too long"


async def test_an_init_container_that_a_rule_ends_leaves_its_files(cluster):
    await script(cluster, match={"container": "init"}, exit={"code": 0})
    init = sh("echo made > /work/a; sleep 1h", "init", volumeMounts=MOUNTS[1:])
    await create(cluster, once(sh("cat /work/a", volumeMounts=MOUNTS[1:]), initContainers=[init], volumes=[WORK]))

    assert await log_of(cluster) == "made\n"


@pytest.mark.parametrize("then", ["true", "ls -R"])
async def test_a_loop_that_waits_for_a_file_ends_when_it_comes(cluster, then):
    settings = await create(cluster, config_map(data={"other": ""}))
    waiter = sh(f"until test -f /conf/go; do sleep 2; done; {then}", volumeMounts=MOUNTS[:1])
    await create(cluster, once(waiter, volumes=[CONF]))
    assert (await pod_after(cluster, 61)).status.phase == "Running"

    await change(cluster, settings, data={"go": ""})
    assert (await pod_after(cluster, 1)).status.phase == "Succeeded"


@pytest.mark.parametrize(("init", "log"), [("echo made > /work/a", "made\n"), ("wget -O /work/a site", "")])
async def test_an_empty_dir_is_read_only_if_all_its_writers_were_played(cluster, init, log):
    reader, writer = sh("cat /work/a", volumeMounts=MOUNTS[1:]), sh(init, "init", volumeMounts=MOUNTS[1:])
    made = await create(cluster, once(reader, initContainers=[writer], volumes=[WORK]))

    assert (made.status.phase, await log_of(cluster)) == ("Succeeded", log)


async def test_a_ticking_loop_has_no_timer_until_it_is_followed(cluster):
    await create(cluster, pod(containers=[sh("i=0; while true; do echo $i; i=$((i+1)); sleep 0.01; done")]))
    assert cluster.clock.next_deadline() - cluster.clock.now() > 0.02
    await cluster.advance(100)

    request = cluster.client.request(
        "get", Pod, name="web", subresource="log", parameters={"follow": "1", "tailLines": "2"}
    )
    pieces = aiter(piece async for piece in cluster.client.transport.stream(request) if piece)
    assert await anext(pieces) == b"9999\n10000\n"
    await cluster.advance(0.2)
    assert (await anext(pieces)).split() == [b"%d" % each for each in range(10001, 10021)]
    await pieces.aclose()


async def test_the_readers_of_a_log_share_one_timer(cluster, monkeypatch):
    await create(cluster, pod(containers=[sh("while true; do echo a; sleep 777; done")]))
    delays, call_later = [], cluster.clock.call_later
    monkeypatch.setattr(
        cluster.clock, "call_later", lambda delay, then: delays.append(delay) or call_later(delay, then)
    )

    assert [await log_of(cluster) for _ in range(3)] == ["a\n"] * 3
    assert delays.count(777) == 1


@pytest.mark.parametrize("command", [["cat"], ["sh", "-c", "cat > /tmp/a"], ["sleep", "1h"]])
async def test_ctrl_c_ends_an_exec(clock, command):
    async def look():
        return Surroundings()

    running = SimulatedCommand(clock, look, None, tty=True)
    task = asyncio.create_task(running.run(command, None, asyncio.Event()))
    output = running.output()
    while not task.done():  # As on a real terminal, one that comes before the command has started is lost.
        await running.write(b"\x03")
        await anext(output, None)
        await asyncio.sleep(0)
    assert await running.wait() == 130


async def test_a_new_agent_plays_on(clock):
    init = sh("echo made > /work/a", "init", volumeMounts=MOUNTS[1:])
    main = sh("cat /work/a && sleep 60 && exit 4", volumeMounts=MOUNTS[1:])
    async with in_process_cluster(seed=1, clock=clock, node_agent=False) as cluster:
        async with component(cluster, nodeagent.install):
            await create(cluster, once(main, initContainers=[init], volumes=[WORK]))
            await cluster.advance(30)
        async with component(cluster, nodeagent.install):
            assert ((await pod_after(cluster, 28)).status.phase, await log_of(cluster)) == ("Running", "made\n")
            assert ending(await pod_after(cluster, 2)).exit_code == 4
        async with component(cluster, nodeagent.install):
            await cluster.advance(1)
            assert await log_of(cluster) == "made\n"


async def test_mistakes_in_exec_and_creates_are_named(client):
    with pytest.raises(Invalid) as refusal:
        await client.create(behavior(exec=[{"code": 256}], creates=[{"kind": "Secret", "metadata": []}]))

    for field in ("exec[0].command", "exec[0].code", "creates[0].apiVersion", "creates[0].metadata.name"):
        assert f"spec.{field}: " in refusal.value.message


CHART = """
{apiVersion: v1, kind: ServiceAccount, metadata: {name: hook}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: admission-create}
spec:
  template:
    spec:
      serviceAccountName: hook
      restartPolicy: Never
      containers: [{name: create, image: "certgen:1", args: [create, --secret-name=admission]}]
---
apiVersion: v1
kind: Pod
metadata: {name: controller}
spec:
  containers:
  - {name: main, image: app, env: [{name: CA, valueFrom: {secretKeyRef: {name: admission, key: ca}}}]}
"""
RIGHTS = """
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: hook, namespace: default}]
"""


def rule_in(answer):
    lines = str(answer).splitlines()
    return yaml.safe_load(textwrap.dedent("\n".join(lines[2:-1])))


def test_why_prints_the_rule_that_has_a_hook_make_its_secret(mkp):
    mkp.apply(CHART)
    mkp.apply(RIGHTS)
    mkp.settle()
    assert 'the container "create" of job/admission-create probably makes it' in str(mkp.why("pod/controller"))
    assert "was not played: its arguments are for the image's own" in str(mkp.why("job/admission-create"))

    mkp.apply(rule_in(mkp.why("pod/controller")))
    mkp.wait_for("pod/controller", "Ready")


def test_why_finds_a_deleted_hook_and_a_hook_needs_its_rights(mkp):
    mkp.apply(CHART)
    mkp.advance(1)
    mkp.delete("job/admission-create")
    mkp.settle()
    answer = mkp.why("pod/controller")
    assert "run job/admission-create again" in str(answer)

    mkp.apply(rule_in(answer))
    mkp.apply(CHART)
    mkp.settle()
    [failed] = [each for each in mkp.list("pods") if each["metadata"]["name"] != "controller"]
    message = failed["status"]["containerStatuses"][0]["state"]["terminated"]["message"]
    assert 'User "system:serviceaccount:default:hook" cannot create resource "secrets"' in message


def test_why_finds_a_hook_that_is_named_after_its_release_and_its_secret(mkp):
    mkp.apply(CHART.replace("admission-create", "shop-admission-init").replace(", --secret-name=admission", ""))
    mkp.settle()
    assert "of job/shop-admission-init probably makes it" in str(mkp.why("pod/controller"))


@pytest.fixture(scope="module")
def shared():
    with Cluster() as cluster:
        cluster.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {app.ini: size=1}}")
        main = {"name": "web", "image": "nginx", "env": [{"name": "A", "value": "b"}], "volumeMounts": MOUNTS}
        side = sh("echo from the side > /work/side; sleep infinity", "side", volumeMounts=MOUNTS[1:])
        spec = {"containers": [main, side], "volumes": [CONF, WORK]}
        cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
        answers = [{"command": "pg_isready*", "stdout": "no response\n", "code": 2}]
        cluster.apply(
            {"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": "db"}, "spec": {"exec": answers}}
        )
        cluster.settle()
        yield cluster


@pytest.fixture
def execute(shared, tmp_path):
    def run(*command, typed=None):
        flags = [f"--kubeconfig={shared.kubeconfig}", f"--cache-dir={tmp_path}", *["-i"] * (typed is not None)]
        line = [program("kubectl"), "exec", *flags, "web", "-c", "web", "--", *command]
        ended = subprocess.run(line, input=typed, capture_output=True, text=True, timeout=PATIENCE)
        return ended.returncode, ended.stdout, ended.stderr

    return run


def test_exec_shows_what_the_container_would_see(execute):
    assert {"A=b", "HOSTNAME=web", "KUBERNETES_SERVICE_HOST=10.96.0.1"} < set(execute("env")[1].splitlines())
    account = "/var/run/secrets/kubernetes.io/serviceaccount"
    script = f"cat /conf/app.ini /work/side {account}/namespace; ls {account}; cat {__file__}"
    code, out, err = execute("sh", "-c", script)
    assert (code, out) == (1, "size=1from the side\ndefaultca.crt\nnamespace\ntoken\n")
    assert "No such file or directory" in err


def test_exec_of_what_is_not_played_says_why_unless_a_rule_answers(execute):
    code, out, err = execute("sh", "-c", "echo a; curl b")
    assert (code, out) == (127, "") and "this pod is simulated, and `curl` is not one of the commands" in err
    assert execute("pg_isready", "-q")[:2] == (2, "no response\n")


@pytest.mark.parametrize("command", [["cat"], ["/bin/sh", "-c", "cat"]])
def test_cat_answers_while_its_input_is_open(shared, tmp_path, command):
    flags = [f"--kubeconfig={shared.kubeconfig}", f"--cache-dir={tmp_path}"]
    line = [program("kubectl"), "exec", *flags, "-i", "web", "-c", "web", "--", *command]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"a\n")
        assert process.stdout.readline() == b"a\n"


def test_exec_takes_input(execute):
    assert execute("cat", typed="a\nb")[:2] == (0, "a\nb")
    assert execute("sh", "-c", "cat > /tmp/copy", typed="kept")[:2] == (0, "")
    session = "X=1\nfor i in 1 2\ndo echo $X$i\ndone\ncurl a\necho $?; sleep 0.1; cat /tmp/copy\nexit 4\necho no\n"
    assert execute("sh", typed=session)[:2] == (4, "11\n12\n127\nkept")
    assert execute("sh", typed="set -e\nfalse && true\necho a\nfalse\necho no\n")[:2] == (1, "a\n")
