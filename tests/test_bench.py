"""The benchmark runs, at sizes that measure nothing."""

import subprocess
import sys

from tests.support.programs import program


def test_both_sides_do_the_work_and_are_compared(pytestconfig):
    program("kube-apiserver")
    arguments = ["--workloads", "fleet", "--nodes", "2", "--deployments", "2", "--replicas", "3", "--timeout", "60"]
    table = subprocess.check_output([sys.executable, "-m", "bench", *arguments], cwd=pytestconfig.rootpath, text=True)
    heading, *rows = table.splitlines()
    assert heading.split()[:3] == ["Work", "mkp", "reference"]
    assert [row.rstrip()[-1] for row in rows] == ["x"] * 5
