"""`pytest --mkp-explore`, run on the projects in `explored`."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from minikube_py.testing.explore.trial import Point, Trial, bounded

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


class Result(NamedTuple):
    note: str
    failure: str


@pytest.fixture
def explore(tmp_path):
    """Runs pytest, and gives each test's result as its JUnit report has it, and what pytest printed."""
    shutil.copytree(Path(__file__).with_name("explored"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "pytest.ini").write_text("[pytest]\nasyncio_mode = auto\nmkp_timeout = 120")

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", "--junitxml=out.xml", *arguments]
        output = subprocess.run(
            command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout
        print(output)
        results = {
            case.get("name"): Result(
                "".join(each.get("value") for each in case.iter("property")),
                "".join(each.text for each in case if each.tag in ("failure", "error")),
            )
            for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        }
        return results, output

    return run


def failed(result):
    return re.findall(r"^The trial (\S+) failed", result.failure, re.MULTILINE)


def test_it_finds_a_bug_of_each_sort_and_replays_it(explore):
    results, _ = explore("planted.py", "--mkp-explore", "--mkp-recovery=0.2")

    crash = results["test_marks_done_before_the_work"]
    assert failed(crash) == ["kill:update:configmaps:1"]
    assert "> operator update configmaps default/order: 200  <- kill\n  operator is restarted" in crash.failure
    assert "Secret/parcel: is missing" in crash.failure and 'assert names(mkp) == ["parcel"]' in crash.failure
    lost = results["test_takes_a_conflict_to_mean_that_nothing_was_written"]
    assert failed(lost) == ["lose:update:configmaps:1"]
    assert 'ConfigMap/order: data.paid: is "10", and should be "5"' in lost.failure
    refused = results["test_swallows_an_error"]
    assert failed(refused) == ["refuse:create:secrets:1"] and "gave up on secret/parcel" in refused.failure
    stale = results["test_trusts_its_cache"]
    assert "hold:watch:secrets:1" in failed(stale)
    assert re.search(r"Secret/parcel-\*: there are \d, and should be 1", stale.failure)
    assert "expire:watch:configmaps:1" in failed(results["test_needs_to_see_each_state"])
    assert "hold:watch:secrets:1" in failed(results["test_gives_up_on_what_its_cache_lacks"])

    _, *arguments = shlex.split(crash.failure.partition("To replay it: ")[2])
    [replayed] = explore(*arguments)[0].values()
    assert failed(replayed) == failed(crash) and replayed.note.startswith("1 trial in")


def test_sound_operators_pass_and_a_wider_fixture_is_set_up_once(explore, tmp_path):
    results, output = explore("sound.py", "--mkp-explore")

    assert len(results) == 5
    for note, failure in results.values():
        assert not failure and re.match(r"\d+ trials in .*, none failed", note)
    assert (tmp_path / "once.log").read_text() == "set up once\ntorn down once\n"
    assert "trial 1 of" in output and "5 passed" in output


def test_what_cannot_be_explored_is_reported_as_that_also_under_xdist(explore):
    results, output = explore("unfit.py", "-n1")

    def is_reported(test, note, failure=""):
        found = results[test]
        return note in found.note and failure in found.failure and bool(failure) == bool(found.failure)

    assert is_reported("test_fails", "it fails without a fault", "its own failure")
    assert is_reported("test_has_no_operator", "it has no operator")
    assert is_reported("test_shares_its_cluster", "a shared one cannot start afresh")
    assert is_reported("test_passes_once", "not deterministic", "assert next(RUNS) == 0")
    assert is_reported("test_random", "not deterministic", "ignore=['ConfigMap:data.roll']")
    assert is_reported("test_random_but_ignored", "none failed; bounded to 2 of")
    assert is_reported("test_bad_setting", "a setting is wrong", "trials is a number from 1 up")
    assert results["test_opts_out"] == ("", "")
    assert "test_random_but_ignored: trial 1 of 2" in output and "test_has_no_operator: not explored" in output


@pytest.mark.parametrize("trial", ["kill:update:configmaps:1", "refuse:create:secrets:1"])
def test_a_program_is_restarted_when_killed_and_when_it_exits(explore, trial):
    results, _ = explore("programs.py", f"--mkp-replay={trial}", "--mkp-recovery=0.5")

    assert not results["test_it[sound]"].failure and "never reached" not in results["test_it[sound]"].note
    assert failed(results["test_it[careless]"]) == [trial]
    assert "watching for orders" in results["test_it[careless]"].failure


def test_x_stops_at_the_first_failure_and_each_run_has_the_whole_timeout(explore, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import pytest\n"
        "@pytest.hookimpl(tryfirst=True)\n"
        "def pytest_timeout_set_timer(item): print('timer', file=open('timers.log', 'a'))"
    )
    results, _ = explore("planted.py", "--mkp-explore", "--mkp-recovery=1", "-x", "--timeout=300")

    [(note, failure)] = results.values()
    assert failure and "left out after a failure" in note
    assert len((tmp_path / "timers.log").read_text().split()) > int(note.split()[0])


def test_the_example_operator_passes(explore):
    test = f"{ROOT}/examples/operator/test_website.py::test_a_site_gets_pods_an_address_and_a_line"
    [(note, failure)] = explore(test, "-p", "no:cacheprovider", "--mkp-explore", "--mkp-trials=21")[0].values()

    assert not failure and note.startswith("21 trials")


def test_a_bound_leaves_every_sort_of_call_its_turn():
    often = [Trial("kill", Point("operator", "patch", "pods", nth)) for nth in range(1, 101)]
    once = Trial("kill", Point("operator", "delete", "pods", 1))

    assert bounded([*often, once], 3) == [often[0], often[64], once]


@pytest.mark.parametrize("text", ["kill:create:pods/eviction:2", "hold:watch:deployments.apps:1@second"])
def test_a_trial_is_named_by_its_text(text):
    assert str(Trial.parse(text)) == text


@pytest.mark.parametrize("text", ["", "7", "kill:watch:pods:1", "hold:create:pods:1", "kill:create:pods:0"])
def test_text_that_names_no_trial_is_refused(text):
    with pytest.raises(ValueError, match="names no trial"):
        Trial.parse(text)
