"""The benchmark runs, at sizes that measure nothing."""

import subprocess
import sys

from bench.scale import SHAPES
from bench.soak import is_level
from tests.support.confined import needs_confinement
from tests.support.programs import program


def test_both_sides_do_the_work_and_are_compared(pytestconfig):
    program("kube-apiserver")
    arguments = ["--workloads", "fleet", "--nodes", "2", "--deployments", "2", "--replicas", "3", "--timeout", "60"]
    table = subprocess.check_output([sys.executable, "-m", "bench", *arguments], cwd=pytestconfig.rootpath, text=True)
    heading, *rows = table.splitlines()
    assert heading.split()[:3] == ["Work", "mkp", "reference"]
    assert [row.rstrip()[-1] for row in rows] == ["x"] * 5


def test_a_short_soak_does_each_kind_of_work(pytestconfig):
    command = [sys.executable, "-m", "bench.soak", "--minutes", "0.3"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert all(f" {work}" in result.stdout for work in ("jobs", "namespaces", "rollouts", "watches", "writes"))
    assert result.stdout.count(" MB") > 100, result.stderr


def test_the_soak_tells_a_leak_from_a_log_that_is_cut_back():
    assert is_level([min(step, 40) + step % 7 for step in range(100)])
    assert not is_level([100 + step / 5 + step % 7 for step in range(100)])


def test_each_shape_comes_up_at_two_sizes(pytestconfig):
    command = [sys.executable, "-m", "bench.scale", "--nodes", "4", "8"]
    heading, *rows = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).splitlines()
    assert "120 pods" in heading and "240 pods" in heading
    assert [row.rstrip()[-1] for row in rows] == ["x"] * len(SHAPES)


def test_a_held_cluster_is_measured(pytestconfig):
    command = [sys.executable, "-m", "bench.holding", "--nodes", "4", "--seconds", "1"]
    table = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert table.count("p99 of") == 4 and "restart" in table


def test_the_stalls_of_each_component_are_reported(pytestconfig):
    command = [sys.executable, "-m", "bench.stalls", "--nodes", "3"]
    heading, *rows = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).splitlines()
    assert heading.split()[-3:] == ["apiserver", "controller-manager", "node-agent"]
    assert [row.count(" ms") for row in rows] == [3] * 10


def test_the_start_of_a_program_and_each_path_to_it_are_measured(pytestconfig):
    needs_confinement()
    command = [sys.executable, "-m", "bench.traffic", "--starts", "1", "--requests", "3", "--megabytes", "1"]
    table = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert table.count("first answer") == 2 and table.count(" MB/s") == 3


def test_a_check_is_compared_with_a_rollout(pytestconfig):
    program("kube-apiserver")
    command = [sys.executable, "-m", "bench.check", "--repeats", "1"]
    _, row = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).splitlines()
    assert row.startswith("A verdict") and row.endswith("x")
