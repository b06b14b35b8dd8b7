"""Containers that a PodBehavior runs: their files, their network, and what they cannot see."""

import os
import socket
import sys
from pathlib import Path

import psutil
import pytest

from minikube_py.testing import Cluster
from tests.support.confined import SERVER, needs_confinement, output_of, pod_of, python_container
from tests.support.processes import PATIENCE, wait_for


@pytest.fixture
def real():
    needs_confinement()
    with Cluster(allow_processes=True, timeout=PATIENCE) as cluster:
        cluster.run_image("python", [sys.executable, "-c"])
        yield cluster


def service(name, selector, **spec):
    spec = {"selector": selector, "ports": [{"name": "web", "port": 8000, "targetPort": "http"}]} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def server(name, **spec):
    ports, probe = [{"name": "http", "containerPort": 80}], {"httpGet": {"port": "http"}}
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
