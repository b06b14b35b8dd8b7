import subprocess
import sys
from contextlib import contextmanager

import pytest

from minikube_py.cluster.processes.protocol import python_command
from minikube_py.cluster.processes.supervisor import LOG_BYTES, Child
from tests.support.processes import is_alive, wait_for


@contextmanager
def child(log, program):
    running = Child("toy", [sys.executable, "-u", "-c", program], log, lambda: None, echo=False)
    try:
        yield running
    finally:
        running.stop()


def delays(log):
    return [line.rpartition(" ")[2] for line in log.read_text().splitlines() if "starts again" in line]


def test_a_process_that_was_ready_starts_again_at_once(tmp_path):
    with child(tmp_path / "log", "print('toy is ready')") as toy:
        wait_for(lambda: toy.restarts >= 3)
    assert delays(tmp_path / "log")[:3] == ["0s", "0s", "0s"]


def test_a_process_that_never_gets_ready_is_backed_off_and_quoted(tmp_path):
    with child(tmp_path / "log", "raise SystemExit('no luck')") as toy:
        wait_for(lambda: toy.restarts >= 3)
        assert toy.failure == "toy could not start (exit code 1):\n  no luck"
    assert delays(tmp_path / "log")[:3] == ["0.25s", "0.5s", "1s"]


def test_the_log_is_bounded_even_without_line_breaks(tmp_path):
    program = f"print('é' * {3 * LOG_BYTES}); print('toy is ready'); input()"
    with child(tmp_path / "log", program) as toy:
        wait_for(lambda: toy.ready)
    sizes = [file.stat().st_size for file in tmp_path.iterdir()]
    assert len(sizes) == 2 and max(sizes) < 1.01 * LOG_BYTES
    assert (tmp_path / "log").read_text().endswith("toy is ready\n")


def test_a_process_that_will_not_stop_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr("minikube_py.cluster.processes.supervisor.STOP_SECONDS", 0.05)
    program = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); print('toy is ready'); input()"
    with child(tmp_path / "log", program) as toy:
        wait_for(lambda: toy.ready)
        pid = toy.pid
    assert not is_alive(pid)


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_what_the_forks_share_has_no_thread_and_no_random_state_of_its_own():
    program = """
import gc, os, random
from minikube_py.cluster.processes.forking import import_shared_modules
import_shared_modules()
gc.unfreeze()
copied = [each for each in gc.get_objects() if type(each) is random.Random and each is not random.random.__self__]
print(len(os.listdir("/proc/self/task")), len(copied))
"""
    assert output_of(program) == "1 0"


def test_a_supervisor_that_has_a_thread_does_not_fork():
    program = """
import threading
from minikube_py.cluster.processes.forking import fork_components
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(fork_components(["apiserver"], "/dev/null/nowhere"))
"""
    assert output_of(program) == "{}"


def test_a_supervisor_whose_starter_has_gone_starts_nothing(tmp_path):
    command = python_command("minikube_py.cluster.processes.supervisor", str(tmp_path))
    assert subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) == b""
    assert not list(tmp_path.iterdir())
