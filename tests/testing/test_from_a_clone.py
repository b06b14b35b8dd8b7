"""After `pip install .`, pytest or Python run in the clone imports the source, and not what was installed."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = """
from minikube_py.testing import Cluster
with Cluster() as cluster:
    cluster.apply("examples/deployment.yaml")
    cluster.settle()
    print(cluster.get("deploy/web")["status"]["availableReplicas"])
"""


def test_the_source_runs_a_cluster_without_an_editable_install():
    # With -S, the hook of the editable install is not loaded.
    libraries = {"PYTHONPATH": os.pathsep.join(map(sysconfig.get_path, ["purelib", "platlib"]))}
    command = [sys.executable, "-S", "-c", SCRIPT]

    done = subprocess.run(command, cwd=ROOT, env=os.environ | libraries, capture_output=True, text=True)

    assert done.stdout == "3\n", done.stderr
