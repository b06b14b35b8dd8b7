"""The benchmark runs, at sizes that measure nothing."""

import subprocess
import sys

import pytest

from bench.scale import SHAPES
from bench.sides import Stall
from bench.soak import is_level
from bench.wide import report
from bench.wide.__main__ import GROUPS
from bench.wide.trial import Measurement
from tests.support.confined import needs_confinement
from tests.support.programs import program


def test_both_sides_do_the_work_and_are_compared(pytestconfig):
    program("kube-apiserver")
    arguments = ["--workloads", "fleet", "--nodes", "2", "--deployments", "2", "--replicas", "3", "--timeout", "60"]
    table = subprocess.check_output([sys.executable, "-m", "bench", *arguments], cwd=pytestconfig.rootpath, text=True)
    heading, *rows = table.splitlines()
    assert heading.split()[:3] == ["Work", "mkp", "reference"]
    assert [row.rstrip()[-1] for row in rows] == ["x"] * 6


@pytest.mark.timeout(600)
@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.workloads[0].__name__)
def test_each_wide_workload_does_its_work_on_mkp(pytestconfig, group):
    names = {each.__name__ for each in group.workloads}
    command = [sys.executable, "-m", "bench.wide", "--side", "mkp", "--scale", "1", "--size", "0.01", "--workloads"]
    table = subprocess.check_output([*command, *names], cwd=pytestconfig.rootpath, text=True)
    assert names <= {row.partition(" ")[0] for row in table.splitlines()}


def test_the_wide_table_compares_medians_and_puts_the_worst_row_first():
    def row(name, small, large, reference):
        runs = {("mkp", 1): [small], ("mkp", 10): large, ("reference", 10): [reference]}
        return report.Row(name, {key: [Measurement(name, n, n, 2.5, Stall()) for n in ns] for key, ns in runs.items()})

    rows = [row("quick", 1, [9, 1, 2], 16), row("slow", 0.25, [4], 2)]
    assert list(report.table(rows).columns[1].cells) == ["slow", "quick *"]
    in_time, _, growth = report.summary(rows)
    assert in_time.endswith("geometric mean 2.0x over 2 rows, from 0.5x (slow) to 8.0x (quick *)")
    assert growth.endswith("at most 16.0x (slow)")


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
