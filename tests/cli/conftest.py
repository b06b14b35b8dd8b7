"""One real cluster for all the tests of the CLI, with a namespace for each."""

import json
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from minikube_py.api import Request
from minikube_py.cli import main
from minikube_py.cli.arguments.target import with_client

MKP = str(Path(sys.executable).with_name("mkp"))
_numbers = count(1)


class Mkp:
    """Runs commands against one namespace of the cluster. Use it from tests that are not async."""

    def __init__(self, folder, namespace):
        self.folder = folder
        self.namespace = namespace
        self.target = ["--dir", str(folder), "-n", namespace]
        self.processes = []

    def run(self, *args, input=None):
        """Runs in this process, and gives click's result: `exit_code`, `stdout` and `stderr`."""
        return CliRunner().invoke(main, [*self.target, *map(str, args)], input=input, catch_exceptions=False)

    def __call__(self, *args, input=None):
        """The output of a command that must succeed."""
        result = self.run(*args, input=input)
        assert result.exit_code == 0, result.output
        return result.stdout

    def fails(self, *args, input=None):
        """The complaint of a command that must fail."""
        result = self.run(*args, input=input)
        assert result.exit_code != 0, result.output
        return result.stderr

    def json(self, *args):
        return json.loads(self("get", *args, "-o", "json"))

    def spawn(self, *args, **options):
        """Starts a real process, with its output in pipes. It is ended with the test.

        Give no `preexec_fn`: it restarts gRPC's threads in the child, which now and then abort it.
        """
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        self.processes.append(subprocess.Popen([MKP, *self.target, *map(str, args)], **options))
        return self.processes[-1]

    def send(self, verb, api_version, resource, body=None, **options):
        """One request, past the CLI."""
        options = {"namespace": self.namespace, "agent": "test"} | options
        data = b"" if body is None else json.dumps(body).encode()
        request = Request(verb=verb, api_version=api_version, resource=resource, body=data, **options)
        return with_client(lambda client: client.send(request), None, str(self.folder), None).json()


@pytest.fixture(scope="session")
def cluster_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli-cluster")
    try:
        subprocess.run([MKP, "up", "--dir", folder, "--single-process"], check=True)
        yield folder
    finally:
        subprocess.run([MKP, "down", "--dir", folder], check=True)


@pytest.fixture
def mkp(cluster_folder):
    runner = Mkp(cluster_folder, f"test-{next(_numbers)}")
    runner.send("create", "v1", "namespaces", {"metadata": {"name": runner.namespace}}, namespace="")
    yield runner
    for process in runner.processes:
        with process:
            process.kill()
    runner.send("delete", "v1", "namespaces", name=runner.namespace, namespace="")
