"""One cluster of real processes for all the tests of outside tools, with a namespace for each."""

import json
import re
import subprocess
from itertools import count

import pytest
import yaml

from tests.support.processes import PATIENCE, process_cluster
from tests.support.programs import program

_numbers = count(1)
# Go's client logs this if the tool cancels its own watch in the middle of a read. The server has no part in it.
_CANCELLED_WATCH = re.compile(r"^[IW]\d{4} .*watch ended with error.*context canceled.*\n", re.MULTILINE)


class Tool:
    """Runs a program against one namespace. A mapping given as `input` is sent as YAML."""

    def __init__(self, name, namespace, environment, folder):
        self.command = [program(name), "--namespace", namespace]
        self.options = {"env": environment, "cwd": folder, "text": True}
        self.processes = []

    def run(self, *args, input="", **variables):
        text = input if isinstance(input, str) else yaml.safe_dump(input)
        options = self.options | {"env": self.options["env"] | variables}
        result = subprocess.run([*self.command, *args], input=text, capture_output=True, timeout=PATIENCE, **options)
        result.stderr = _CANCELLED_WATCH.sub("", result.stderr)
        return result

    def __call__(self, *args, **options):
        """The output of a command that must succeed. A warning fails it too: that is how a tool reports a fallback."""
        result = self.run(*args, **options)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
        return result.stdout

    def fails(self, *args, **options):
        """The complaint of a command that must fail."""
        result = self.run(*args, **options)
        assert result.returncode != 0, result.stdout
        return result.stderr

    def json(self, *args, **options):
        return json.loads(self(*args, "-o", "json", **options))

    def spawn(self, *args):
        self.processes.append(subprocess.Popen([*self.command, *args], stdout=subprocess.PIPE, **self.options))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            with process:
                process.kill()


@pytest.fixture(scope="session")
def tools_cluster(tmp_path_factory):
    with process_cluster(tmp_path_factory.mktemp("tools-cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def environment(tools_cluster, tmp_path_factory):
    """None of the user's settings, and a home of its own for the tools' caches."""
    home = tmp_path_factory.mktemp("tools-home")
    return {"HOME": str(home), "PATH": tools_cluster.environment["PATH"], "KUBECONFIG": str(tools_cluster.kubeconfig)}


@pytest.fixture
def namespace(environment, tmp_path):
    name = f"test-{next(_numbers)}"
    kubectl = Tool("kubectl", name, environment, tmp_path)
    kubectl("create", "namespace", name)
    kubectl("wait", "--for=create", "serviceaccount/default")
    yield name
    kubectl("delete", "--raw", f"/api/v1/namespaces/{name}")


@pytest.fixture
def kubectl(namespace, environment, tmp_path):
    tool = Tool("kubectl", namespace, environment, tmp_path)
    yield tool
    tool.close()


@pytest.fixture
def helm(namespace, environment, tmp_path):
    return Tool("helm", namespace, environment, tmp_path)


@pytest.fixture
def deployment():
    """Makes the manifest of the Deployment `web`."""

    def manifest(image="nginx:1", replicas=2, **variables):
        container = {"name": "web", "image": image, "ports": [{"containerPort": 80}]}
        if variables:
            container["env"] = [{"name": name, "value": value} for name, value in variables.items()]
        template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "web", "labels": {"app": "web"}},
            "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template},
        }

    return manifest


@pytest.fixture
def web(kubectl, deployment):
    """The Deployment `web`, with its two pods ready."""
    kubectl("apply", "-f", "-", input=deployment())
    kubectl("rollout", "status", "deployment/web")
