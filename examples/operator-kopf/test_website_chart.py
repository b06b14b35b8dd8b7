"""Helm installs the chart as it is. Its pod runs the files of this folder, under the chart's own RBAC."""

import subprocess
import sys
from pathlib import Path

import pytest

from minikube_py.api import ApiError

HERE = Path(__file__).parent

pytestmark = pytest.mark.mkp(allow_processes=True, timeout=120)


def test_the_chart_installs_a_working_operator(mkp):
    mkp.run_image("example.com/website-operator:*", [sys.executable, "-m", "kopf"], working_dir=HERE)
    subprocess.run(["helm", "install", "sites", HERE / "chart", "-n", "operators", "--create-namespace"], check=True)
    mkp.wait_for("deployment/sites", "Available", namespace="operators")
    mkp.settle()

    mkp.apply(HERE.parent / "operator/blog.yaml")
    mkp.wait_for("website/blog", "Ready")
    assert len(mkp.list("pods")) == 2  # No rule names nginx, so these are simulated.

    with pytest.raises(ApiError, match="name a version of the image, not latest"):
        mkp.patch("website", "blog", {"spec": {"image": "nginx:latest"}})

    mkp.delete("website/blog")
    mkp.wait_for("website/blog", "deleted")
    assert "forbidden" not in mkp.logs("deployment/sites", namespace="operators").lower()
