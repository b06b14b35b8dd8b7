"""Containers that a PodBehavior runs: their files, their network, and what they cannot see."""

import os
import resource
import socket
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from minikube_py.cluster.certificates import make_authority, make_server_certificate
from minikube_py.testing import Cluster
from tests.support.confined import SERVER, needs_confinement, output_of, pod_of, python_container, service
from tests.support.processes import PATIENCE, wait_for
from tests.support.programs import program
from tests.support.traffic import kubectl


@pytest.fixture
def real():
    needs_confinement()
    with Cluster(allow_processes=True, timeout=PATIENCE) as cluster:
        cluster.run_image("python", [sys.executable, "-c"])
        yield cluster


def server(name, **spec):
    ports, probe = [{"name": "http", "containerPort": 80}], {"httpGet": {"port": "http"}, "timeoutSeconds": PATIENCE}
    container = python_container(SERVER, ports=ports, readinessProbe=probe)
    return pod_of(container, name=name, labels={"app": "web"}, restartPolicy="Always", **spec)


def waiting_of(mkp, name="job"):
    return mkp.get("pod", name)["status"]["containerStatuses"][0]["state"]["waiting"]


def hubs():
    return [each for each in psutil.Process().children() if each.status() != "zombie" and "hub" in each.cmdline()]


def test_a_pod_has_its_own_world_and_reads_the_machines_files(real, tmp_path, monkeypatch):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/code.py").write_text("print('from the tree')")
    (tmp_path / "tree/admin.conf").write_text("secret")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "tree/admin.conf"))
    real.run_image("python", [sys.executable, "-c"], working_dir=tmp_path / "tree")
    code = f"""
        import ctypes, os, socket
        def attempt(work):
            try: return work()
            except OSError as error: return type(error).__name__ if error.errno != 30 else "read-only"
        exec(open("code.py").read())
        print(socket.gethostname(), os.getuid(), len([each for each in os.listdir("/proc") if each.isdigit()]))
        print(attempt(lambda: open("new", "w")), attempt(lambda: open(os.__file__, "a")))
        print(attempt(lambda: open("admin.conf").read()), attempt(lambda: open({str(real.kubeconfig)!r})))
        print(attempt(lambda: os.listdir("/proc/1/root")), ctypes.CDLL(None).umount2(b"/tmp", 2))
        print(open("/tmp/own", "w").write("x"), [name for _, name in socket.if_nameindex() if name in ("lo", "eth0")])
    """
    assert output_of(real, python_container(code)) == [
        "from the tree",
        f"job {os.getuid()} 2",
        "read-only read-only",
        "FileNotFoundError FileNotFoundError",
        "PermissionError -1",
        "1 ['lo', 'eth0']",
    ]


def test_volumes_are_at_their_mount_paths_and_follow_their_sources(real):
    real.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "conf"}, "data": {"size": "1"}})
    code = """
        import os, time
        print(open("/etc/shop/size").read(), open("/usr/fixed.ini").read(), open("/work/seed").read().strip())
        print([os.access(each, os.W_OK) for each in ("/etc/shop", "/work", "/seen")], os.path.exists("/etc/passwd"))
        while open("/etc/shop/size").read() == "1": time.sleep(0.01)
        print(open("/usr/fixed.ini").read(), file=open("/dev/termination-log", "w"))
    """
    work = {"name": "work", "mountPath": "/work"}
    mounts = [
        {"name": "conf", "mountPath": "/etc/shop"},
        {"name": "conf", "mountPath": "/usr/fixed.ini", "subPath": "size"},
    ]
    mounts += [work, {"name": "work", "mountPath": "/seen", "readOnly": True}]
    played = {
        "name": "init",
        "image": "busybox",
        "command": ["sh", "-c", "echo sown >/work/seed"],
        "volumeMounts": [work],
    }
    volumes = [{"name": "conf", "configMap": {"name": "conf"}}, {"name": "work", "emptyDir": {}}]
    real.apply(pod_of(python_container(code, volumeMounts=mounts), initContainers=[played], volumes=volumes))
    real.wait_for("pod/job", "Ready")
    assert (
        real.wait_for(lambda: (log := real.logs("job")).count("\n") > 1 and log)
        == "1 1 sown\n[False, True, False] True\n"
    )

    real.patch("configmap", "conf", {"data": {"size": "2"}})
    ended = real.wait_for("pod/job", lambda pod: pod["status"]["phase"] == "Succeeded")
    assert ended["status"]["containerStatuses"][0]["state"]["terminated"]["message"] == "1\n"


def test_a_claim_keeps_its_data_until_its_volume_is_deleted(real):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    real.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec})
    code = """
        print("x", end="", file=open("/data/count", "a"), flush=True)
        print(open("/data/count").read())
        print(next(line.split()[3] for line in open("/proc/self/mountinfo") if " /data " in line))
    """
    counter = python_container(code, volumeMounts=[{"name": "data", "mountPath": "/data"}])
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    assert output_of(real, counter, volumes=volumes)[0] == "x"
    count, where = output_of(real, counter, volumes=volumes)
    [folder] = Path(real.kubeconfig.parent.parent).glob(f"mkp-pods-*/volumes/claims/{Path(where).name}")
    assert (count, (folder / "count").read_text()) == ("xx", "xx")

    real.delete("pvc", "data")
    wait_for(lambda: not folder.exists(), "the data to go")


def test_services_and_dns(real):
    real.apply([server("a", hostname="a", subdomain="all"), server("b"), service("web", {"app": "web"})])
    real.apply(service("all", {"app": "web"}, clusterIP="None"))
    real.apply(service("alias", None, type="ExternalName", externalName="web.default.svc.cluster.local"))
    simulated = {"name": "main", "image": "nginx", "ports": [{"name": "http", "containerPort": 80}]}
    real.apply([pod_of(simulated, name="idle", labels={"app": "idle"}), service("idle", {"app": "idle"})])
    addresses = [real.wait_for(f"pod/{name}", "Ready")["status"]["podIP"] for name in ("a", "b", "idle")]
    real.settle()
    with socket.create_server(("127.0.0.1", 0)) as on_the_machine:
        code = f"""
            import os, socket, urllib.request
            get = lambda host: urllib.request.urlopen(f"http://{{host}}/").read().decode()
            print(sorted({{get("web:8000") for _ in range(4)}}), get("a.all"), get("{addresses[1]}"))
            print(get("alias.default.svc:8000") in "ab", get(os.environ["WEB_SERVICE_HOST"] + ":8000") in "ab")
            print(sorted(socket.gethostbyname_ex("all.default.svc.cluster.local")[2]))
            machine = ("127.0.0.1", {on_the_machine.getsockname()[1]})
            for where in (("idle", 8000), ("{addresses[2]}", 80), ("web", 9), ("nowhere", 80), machine):
                try: socket.create_connection(where)
                except OSError as error: print(type(error).__name__)
        """
        lines = output_of(real, python_container(code))
    assert lines[:3] == ["['a', 'b'] a b", "True True", str(sorted(addresses[:2]))]
    assert lines[3:] == [*["ConnectionRefusedError"] * 3, "gaierror", "ConnectionRefusedError"]


def test_in_cluster_configuration_works_under_the_pods_own_rights(real):
    code = """
        import kr8s, kubernetes, lightkube, os, ssl, urllib.request
        from lightkube.resources.core_v1 import Secret
        kubernetes.config.load_incluster_config()
        for call in (kubernetes.client.CoreV1Api().list_node, lambda: list(lightkube.Client().list(Secret))):
            try: call()
            except Exception as error: print("system:serviceaccount:default:default" in str(error))
        print(kr8s.version()["major"])
        context = ssl.create_default_context(cafile="/var/run/secrets/kubernetes.io/serviceaccount/ca.crt")
        print(urllib.request.urlopen("https://kubernetes.default.svc/healthz", context=context).read())
    """
    assert output_of(real, python_container(code)) == ["True", "True", "1", "b'ok'"]


def test_a_rule_takes_over_a_running_container_and_gives_it_back(real):
    side = {"name": "side", "image": "envoy"}
    real.apply(pod_of({"name": "main", "image": "app:1", "args": ["600"]}, side, restartPolicy="Always"))

    def runs_as(*schemes):
        def holds(pod):
            running = [each for each in pod["status"]["containerStatuses"] if each["ready"]]
            return [each["containerID"].partition(":")[0] for each in running] == list(schemes)

        real.wait_for("pod/job", holds)

    runs_as("mkp", "mkp")
    real.run_image("app:*", ["sleep"])
    runs_as("process", "mkp")
    for rule in real.list("podbehaviors"):
        real.delete("podbehavior", rule["metadata"]["name"])
    runs_as("mkp", "mkp")


def test_pods_end_with_a_killed_hub_and_come_back_on_a_new_network(real):
    real.apply([server("a"), service("web", {"app": "web"})])
    real.wait_for("pod/a", "Ready")
    [hub] = hubs()
    hub.kill()
    real.wait_for(
        "pod/a", lambda pod: (status := pod["status"]["containerStatuses"][0])["restartCount"] and status["ready"]
    )
    real.settle()

    fetch = "import urllib.request; print(urllib.request.urlopen('http://web:8000').read())"
    assert output_of(real, python_container(fetch)) == ["b'a'"]


def test_a_cluster_without_such_a_pod_has_no_network(real):
    real.apply(pod_of({"name": "main", "image": "nginx"}))
    real.wait_for("pod/job", "Ready")

    assert hubs() == []


def test_a_program_that_is_missing_is_a_start_error(real):
    real.run_image("app", ["no-such-program"])
    real.apply(pod_of({"name": "main", "image": "app"}))

    status = real.wait_for("pod/job", lambda pod: pod["status"]["phase"] == "Failed")["status"]["containerStatuses"][0]
    assert status["state"]["terminated"]["reason"] == "StartError"
    assert "no-such-program" in status["state"]["terminated"]["message"]


def test_without_bubblewrap_the_pod_waits_and_names_the_remedy(real, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    real.apply(pod_of(python_container("print('ran')")))
    real.settle()

    assert waiting_of(real)["reason"] == "CannotConfine"
    assert "install the package bubblewrap" in real.why("pod/job")


def test_a_rule_runs_nothing_unless_processes_are_allowed(mkp):
    mkp.run_image("python", [sys.executable, "-c"])
    mkp.apply(pod_of(python_container("print('ran')")))
    mkp.settle()

    assert waiting_of(mkp)["reason"] == "ProcessesNotAllowed"


def test_volumes_mount_wherever_an_image_would_have_them(real):
    real.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "conf"}, "data": {"size": "1"}})
    folders = ["/etc/x", "/etc/x/inner", "/usr/share/x/y", "/var/lib/x", "/var/run/x", "/tmp/x", "/opt", "/dev/x"]
    files = ["/etc/passwd", "/usr/local/bin/x", "/x.conf"]
    mounts = [{"name": "conf", "mountPath": each} for each in folders]
    mounts += [{"name": "conf", "mountPath": each, "subPath": "size"} for each in files]
    mounts += [{"name": "work", "mountPath": each} for each in ("/tmp", "/var/log", "/dev/shm")]
    code = f"""
        import os
        print({{open(each + "/size").read() for each in {folders}}}, {{open(each).read() for each in {files}}})
        print(open("/tmp/made", "w").write("x"), [os.path.exists(each + "/made") for each in ("/var/log", "/dev/shm")])
        print(os.access("/usr/bin/env", os.X_OK), [os.access(each, os.W_OK) for each in ("/etc", "/usr/share")])
    """
    volumes = [{"name": "conf", "configMap": {"name": "conf"}}, {"name": "work", "emptyDir": {}}]

    lines = output_of(real, python_container(code, volumeMounts=mounts), volumes=volumes)

    assert lines == ["{'1'} {'1'}", "1 [True, True]", "True [False, False]"]


def test_a_kubeconfig_stays_hidden_when_it_is_replaced(real, tmp_path, monkeypatch):
    (tmp_path / "signals").mkdir()
    (kubeconfig := tmp_path / "admin.conf").write_text("secret")
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    real.run_image("python", [sys.executable, "-c"], working_dir=tmp_path)
    code = """
        import os, sys, time
        while not os.listdir("signals"): time.sleep(0.01)
        print(os.listdir(), os.path.exists(sys.argv[1]))
    """
    container = python_container(code)
    container["args"].append(str(real.kubeconfig))  # A path under /tmp that is named would otherwise show.
    real.apply(pod_of(container))
    real.wait_for("pod/job", "Ready")

    (tmp_path / "draft").write_text("secret")
    (tmp_path / "draft").replace(kubeconfig)
    (tmp_path / "signals/go").touch()

    assert real.wait_for(lambda: real.logs("job")) == "['signals'] False\n"


def test_the_interpreter_may_be_a_venv_or_a_wrapper_on_the_path(real, tmp_path, monkeypatch):
    venv.create(tmp_path / "venv", symlinks=True)
    (wrapper := tmp_path / "venv/bin/wrapped").write_text(f'#!/bin/sh\nexec {tmp_path}/venv/bin/python "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=os.pathsep)
    real.run_image("python", ["wrapped", "-c"])

    assert output_of(real, python_container("import sys; print(sys.prefix)")) == [str(tmp_path / "venv")]


def test_containers_share_a_network_and_tmp_and_exec_and_hooks_join_them(real):
    def shell(line):
        return {"exec": {"command": ["sh", "-c", line]}}

    hooks = {"postStart": shell("echo $NAME >/tmp/started"), "preStop": shell("echo stopping >/tmp/stopping")}
    probe = shell("test -s /tmp/started") | {"periodSeconds": 1, "timeoutSeconds": PATIENCE}
    env = [{"name": "NAME", "value": "first"}]
    first = python_container(SERVER, "first", env=env, lifecycle=hooks, readinessProbe=probe)
    waits = """
        import os, signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        print("waiting")
        while not os.path.exists("/tmp/stopping"): time.sleep(0.01)
    """
    listens = {"tcpSocket": {"port": 80}, "periodSeconds": 1, "timeoutSeconds": PATIENCE}
    real.apply(
        pod_of(first, python_container(waits, "second", readinessProbe=listens), terminationGracePeriodSeconds=999)
    )
    real.wait_for("pod/job", "Ready")
    real.wait_for(lambda: real.logs("job", container="second"))

    look = "import urllib.request as u; print(u.urlopen('http://localhost').read(), open('/tmp/started').read())"
    assert kubectl(real, "exec", "job", "-c", "second", "--", sys.executable, "-c", look).stdout == b"b'job' first\n\n"
    real.delete("pod/job")
    real.wait_for("pod/job", "deleted")


def test_https_and_grpc_probes_reach_the_pod_however_far_the_clock_is_advanced(real):
    pair = make_server_certificate(make_authority())
    data = {"pem": (pair.certificate + pair.key).decode()}
    real.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}, "stringData": data})
    code = """
        import concurrent.futures, grpc, http.server, ssl
        from grpc_health.v1 import health, health_pb2_grpc
        rpc = grpc.server(concurrent.futures.ThreadPoolExecutor())
        health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), rpc)
        rpc.add_insecure_port("0.0.0.0:90")
        web = http.server.ThreadingHTTPServer(("", 443), http.server.SimpleHTTPRequestHandler)
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("/tls/pem")
        web.socket = context.wrap_socket(web.socket, server_side=True)
        rpc.start()
        web.serve_forever()
    """
    timing = {"periodSeconds": 600, "timeoutSeconds": PATIENCE}
    probes = {"startupProbe": {"grpc": {"port": 90}, "failureThreshold": 9} | timing}
    probes["readinessProbe"] = {"httpGet": {"port": 443, "scheme": "HTTPS"}} | timing
    container = python_container(code, volumeMounts=[{"name": "tls", "mountPath": "/tls"}], **probes)
    real.apply(pod_of(container, volumes=[{"name": "tls", "secret": {"secretName": "tls"}}]))

    real.advance("21m")

    real.wait_for("pod/job", "Ready")


def test_the_pods_of_a_stateful_set_have_names(real):
    labels = {"app": "db"}
    template = {"metadata": {"labels": labels}, "spec": server("db")["spec"]}
    spec = {"serviceName": "db", "replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    real.apply(service("db", labels, clusterIP="None"))
    real.apply({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec})
    real.wait_for("pod/db-1", "Ready")
    real.settle()
    code = """
        import urllib.request
        print([urllib.request.urlopen(f"http://{each}").read() for each in ("db-0.db", "db-1.db.default.svc")])
    """

    assert output_of(real, python_container(code)) == ["[b'db-0', b'db-1']"]


def test_kubectl_and_the_asyncio_client_find_the_cluster_from_a_pod(real):
    real.run_image("kubectl", [program("kubectl")])
    asks = {"name": "main", "image": "kubectl", "args": ["auth", "whoami", "-o=jsonpath={.status.userInfo.username}"]}
    code = """
        import asyncio
        from kubernetes_asyncio import client, config
        async def main():
            config.load_incluster_config()
            async with client.ApiClient() as api:
                review = await client.AuthenticationV1Api(api).create_self_subject_review({})
                print(review.status.user_info.username)
        asyncio.run(main())
    """

    assert output_of(real, asks) == output_of(real, python_container(code)) == ["system:serviceaccount:default:default"]


def test_an_agent_with_over_1024_descriptors_still_confines_a_pod(real):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))

        assert output_of(real, python_container("print('hello')")) == ["hello"]


def test_a_working_directory_that_only_the_image_has_is_made(real):
    spec = {"match": {"image": "own"}, "run": {}}
    real.apply({"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": "own"}, "spec": spec})
    real.settle()
    container = {"name": "main", "image": "own", "command": ["sh", "-c", "touch x && pwd"], "workingDir": "/usr/src/x"}

    assert output_of(real, container) == ["/usr/src/x"]


def test_the_host_network_pods_of_a_node_share_its_address(real):
    on_node = {"hostNetwork": True, "nodeName": "node-1"}
    real.apply(server("a", **on_node))
    address = real.wait_for("pod/a", "Ready")["status"]["podIP"]

    def fetches(host):
        return python_container(f"import urllib.request; print(urllib.request.urlopen('http://{host}').read())")

    assert output_of(real, fetches("localhost"), **on_node) == output_of(real, fetches(address)) == ["b'node-1'"]
