import time

import pytest

from geomlens.runtime import interruption
from geomlens.runtime.pacing import paced
from geomlens.runtime.run import Run


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def steps_taken(run, clock, seconds=lambda step: 0.01):
    taken = []
    for step in paced(1000, run):
        taken.append(step)
        clock[0] += seconds(step)
    return taken


def test_with_enough_time_no_step_is_left_out_even_after_a_slow_start(clock):
    run = Run(time_limit=14)
    assert steps_taken(run, clock, lambda step: 0.01 if step else 3) == list(range(1000))
    assert run.stopped_by is None


@pytest.mark.parametrize("limit", [0, 1, 7])
def test_a_schedule_reaches_its_end_in_any_time(limit, clock):
    run = Run(time_limit=limit)
    taken = steps_taken(run, clock)
    assert taken[-1] == 999 and run.stopped_by == "time"
    assert 0.9 * limit < clock[0] < limit + 0.7


def test_ctrl_c_leaves_a_short_grace(clock, monkeypatch):
    monkeypatch.setattr(interruption.pressed, "is_set", lambda: clock[0] > 2)
    run = Run()
    assert steps_taken(run, clock)[-1] == 999
    assert clock[0] < 2.7 and run.stopped_by == "interrupt"
