"""Measures how many trials a second `pytest --mkp-explore` does, on a test of the example operator."""

import argparse
from pathlib import Path
from time import perf_counter, process_time

import pytest

from bench.observe import expect
from minikube_py.testing.plugin import PROPERTY

TEST = f"{Path(__file__).parents[1]}/examples/operator/test_website.py::test_a_site_gets_pods_an_address_and_a_line"


class Stopwatch:
    """A pytest plugin that times one explored test, with its runs without a fault."""

    def pytest_runtest_logstart(self) -> None:
        self._began = perf_counter(), process_time()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.seconds, self.cpu_seconds = perf_counter() - self._began[0], process_time() - self._began[1]
            self.trials = int(str(dict(report.user_properties)[PROPERTY]).split()[0])


def explore_once(*options: str) -> Stopwatch:
    arguments = [TEST, "--mkp-explore", "-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:asyncio", *options]
    expect("pytest's exit code", int(pytest.main(arguments, plugins=[watch := Stopwatch()])), 0)
    return watch


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.explore", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="explorations (default: %(default)s)")
    count = parser.parse_args().runs
    explore_once("--mkp-trials=1")  # The imports.
    runs = [explore_once() for _ in range(count)]
    trials = sum(each.trials for each in runs)
    seconds, cpu_seconds = sum(each.seconds for each in runs), sum(each.cpu_seconds for each in runs)
    print(f"Exploring the example operator: {trials / seconds:.1f} trials a second, over {trials} trials")
    print(f"Processor time for a trial: {cpu_seconds / trials * 1000:.0f} ms")


if __name__ == "__main__":
    main()
