"""Runs a test through pytest as often as exploring takes, and reports all the runs as that one test."""

import gc
import os
import sys
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from minikube_py.testing.explore import report
from minikube_py.testing.explore.cluster import ExploredCluster
from minikube_py.testing.explore.run import PROGRAM_BACKOFF_SECONDS, Outcome, Script
from minikube_py.testing.explore.search import Search
from minikube_py.testing.explore.trial import Trial
from minikube_py.testing.plugin import PROPERTY, TIMEOUT
from minikube_py.testing.running import Running

__tracebackhide__ = True

_PROGRESS_SECONDS = 5.0


def explore(item: pytest.Item, nextitem: pytest.Item | None, running: Running, settings: Mapping[str, Any]) -> None:
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    runner, began = _Runner(item, running), monotonic()
    item.config.pluginmanager.register(runner, "mkp-explore")
    try:
        try:
            search = Search(runner.run, **{key: value for key, value in settings.items() if key != "explore"})
        except ValueError as error:
            note, failure = "not explored: a setting is wrong", f"mkp: {error}"
        else:
            note, failure = _search(item, runner, search)
        closing = runner.close(nextitem)
    finally:
        item.config.pluginmanager.unregister(runner)
    reports = {each.when: each for each in runner.first_reports}
    item.user_properties[:] = [
        *(reports["teardown"].user_properties if reports else ()),
        *[(PROPERTY, note)] * bool(note),
    ]
    if failure:
        call = pytest.CallInfo.from_call(partial(pytest.fail, failure, pytrace=False), "call")
        reports["call"] = item.ihook.pytest_runtest_makereport(item=item, call=call)
        reports["call"].sections.clear()  # They would describe a shared cluster, since the test's own has gone.
    if "teardown" not in reports or (closing.failed and not reports["teardown"].failed):
        reports["teardown"] = closing
    if "call" in reports:
        reports["call"].duration = monotonic() - began
    for when in ("setup", "call", "teardown"):
        if when in reports:
            reports[when].user_properties = list(item.user_properties)
            item.ihook.pytest_runtest_logreport(report=reports[when])
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


def _search(item: pytest.Item, runner: "_Runner", search: Search) -> tuple[str, str]:
    """Returns a line for the summary, and the text of the failure if there is one."""
    config, began, first = item.config, monotonic(), search.run_clean()
    if not (runner.has_cluster or item.get_closest_marker("mkp")) or runner.is_skipped:
        return "", ""
    if first.error:
        return "not explored: it fails without a fault", ""
    if not first.has_operator:
        if runner.shares_cluster:
            return "not explored: it has no operator on a cluster of its own, and a shared one cannot start afresh", ""
        return "not explored: it has no operator (start one with mkp.start_operator)", ""
    if first.is_restless:
        why = "the cluster does not settle even without a fault"
        return f"not explored: {why}", f"The test was not explored, since {why}.\n{runner.last_state}"
    replay = config.getoption("mkp_replay")
    only = Trial.parse(replay) if replay else None
    with _sparing_the_collector():
        search.run_trials(only, stops_early=config.getoption("maxfail") == 1, progress=_Progress(item).show)
    failure = report.failure(search.findings, _argument_for(item))
    return report.summary(search.findings, monotonic() - began), failure


def _argument_for(item: pytest.Item) -> str:
    return f"{os.path.relpath(item.path, item.config.invocation_params.dir)}::{item.nodeid.partition('::')[2]}"


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Spares the garbage collector all that exists by now. Each full collection would otherwise walk it."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


class _Runner:
    """Runs one test many times, and is a pytest plugin meanwhile. Fixtures of a wider scope are set up only once."""

    def __init__(self, item: pytest.Item, running: Running) -> None:
        self.first_reports: list[pytest.TestReport] = []
        self.has_cluster = self.shares_cluster = self.is_skipped = False
        self.last_state = ""
        self._item, self._running = item, running
        self._properties = list(item.user_properties)
        self._outcome = Outcome()
        self._is_closing = False

    def run(self, script: Script) -> Outcome:
        self._outcome = outcome = Outcome(script.trial)
        self._running.make_cluster = partial(ExploredCluster, script, outcome)
        has_program = any(each.has_program for each in script.clean)
        self._renew(extra_seconds=2 * (script.recovery or PROGRAM_BACKOFF_SECONDS) if has_program else 0)
        try:
            # pytest tears down what the next item does not descend from, which for the parent is only this test.
            reports = runtestprotocol(self._item, log=False, nextitem=cast(pytest.Item, self._item.parent))
        finally:
            self._running.make_cluster = None
        self.first_reports = self.first_reports or reports
        return outcome

    def close(self, nextitem: pytest.Item | None) -> pytest.TestReport:
        """Tears down the wider scopes that end with this test, by running it as a skipped one."""
        self._is_closing = True
        self._renew()
        return runtestprotocol(self._item, log=False, nextitem=nextitem)[-1]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._is_closing:
            pytest.skip()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None]:
        yield
        self._finish(has_passed=True)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, pytest.TestReport]:
        made: pytest.TestReport = yield
        self.has_cluster |= bool(self._running.started)
        self.shares_cluster |= bool(self._running.started.keys() - {"mkp"})
        if call.excinfo and not self._is_closing:
            self.is_skipped |= call.excinfo.errisinstance(pytest.skip.Exception)
            self._outcome.error = self._outcome.error or _error_text(call.excinfo, self._item)
            self._finish(has_passed=False)
        return made

    def _finish(self, *, has_passed: bool) -> None:
        if (started := self._running.started.get("mkp")) and isinstance(cluster := started.cluster, ExploredCluster):
            cluster.finish(has_passed=has_passed)
            if self._outcome.is_restless:
                self.last_state = cluster.report()

    def _renew(self, extra_seconds: float = 0) -> None:
        """Forgets the last run, and restarts pytest-timeout's timer."""
        item: Any = self._item
        item._report_sections.clear()
        item.user_properties[:] = self._properties
        if self.first_reports and getattr(item, "cls", None):  # A method gets a new instance of its class.
            vars(item).pop("_instance", None)
            item._obj = None
        if (limit := item.stash.get(TIMEOUT, None)) and not limit.func_only:
            item.ihook.pytest_timeout_cancel_timer(item=item)
            item.ihook.pytest_timeout_set_timer(
                item=item, settings=limit._replace(timeout=limit.timeout + extra_seconds)
            )
            item.stash[TIMEOUT] = limit


def _error_text(error: pytest.ExceptionInfo[BaseException], item: pytest.Item) -> str:
    """The exception, under the lines of the test's own file that led to it."""
    own = [each for each in error.traceback if each.path == item.path]
    places = [f"{item.path.name}:{each.lineno + 1}: {str(each.statement).strip()}" for each in own]
    return "\n".join([*places, error.exconly()])


class _Progress:
    def __init__(self, item: pytest.Item) -> None:
        self._item, self._due = item, 0.0

    def show(self, done: int, total: int) -> None:
        config = self._item.config
        if monotonic() < self._due or not total:
            return
        self._due, line = (
            monotonic() + _PROGRESS_SECONDS,
            f"mkp explore: {self._item.nodeid}: trial {done + 1} of {total}",
        )
        if hasattr(config, "workerinput"):  # Of an xdist worker, only this stream reaches the terminal.
            print(f"\n{line}", file=sys.stderr, flush=True)
        elif terminal := config.pluginmanager.get_plugin("terminalreporter"):
            if terminal._tw.width_of_current_line:
                terminal.currentfspath = None
                terminal.line("")
            terminal.write_line(line)
            terminal.flush()
