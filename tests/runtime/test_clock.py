import time

import pytest

from minikube_py.runtime.clock import Clock, JumpingClock, ShiftedClock


@pytest.fixture
def set_machine_clock(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


@pytest.mark.parametrize("kind", [Clock, ShiftedClock, JumpingClock])
def test_time_runs_on_when_the_machines_clock_is_set_back_and_follows_it_forward(kind, set_machine_clock):
    clock = kind()
    start = clock.now()
    for setting, expected in [(-3600, 0), (0, 0), (3600, 3600)]:
        set_machine_clock(setting)
        assert clock.now() - start == pytest.approx(expected, abs=60)


@pytest.mark.timeout(20)
@pytest.mark.parametrize("kind", [Clock, ShiftedClock, JumpingClock])
@pytest.mark.parametrize("step", [-3600, 3600])
async def test_a_timer_rings_though_the_machines_clock_is_set(kind, step, set_machine_clock):
    clock, rang = kind(), []
    clock.call_later(0, lambda: set_machine_clock(step))
    clock.call_later(0.02, lambda: rang.append(True))
    await clock.sleep(0.05)
    assert rang


def test_a_jump_lands_where_it_should_after_the_machines_clock_was_set_back(set_machine_clock):
    clock = JumpingClock()
    start = clock.now()
    set_machine_clock(-3600)
    clock.jump_to(start + 600)
    assert clock.now() - start == pytest.approx(600, abs=60)
