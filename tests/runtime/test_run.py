import threading
import time
from functools import partial

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from geomlens.runtime.run import Run


@pytest.mark.parametrize("threads", [1, 4])
def test_values_come_back_in_order_also_from_nested_maps(threads):
    with Run(threads=threads) as run:
        sums = run.map(lambda count: sum(run.map(abs, range(count))), range(50))
    assert sums == [count * (count - 1) // 2 for count in range(50)]


def test_an_error_on_another_thread_reaches_the_caller():
    both_started = threading.Barrier(2)

    def work(_):
        both_started.wait(timeout=60)
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("from the other thread")

    with Run(threads=2) as run, pytest.raises(KeyError, match="other thread"):
        run.map(work, range(2))


def test_a_thread_that_waits_helps_with_the_parts_of_what_it_waits_for():
    both_started, both_parts = threading.Barrier(2), threading.Barrier(2)

    def stage(run):
        both_started.wait(timeout=60)
        if threading.current_thread() is not threading.main_thread():
            return sorted(run.map(lambda _: both_parts.wait(timeout=60), range(2)))
        return []

    with Run(threads=2) as run:
        assert sorted(run.together([(1.0, stage)] * 2, 0)) == [[], [0, 1]]


def test_nested_work_never_takes_more_than_its_threads():
    seen = set()

    def descend(run, depth):
        seen.add(threading.get_ident())
        time.sleep(1e-4)
        return sum(run.map(partial(descend, run), [depth - 1] * 3)) if depth else 1

    with Run(threads=3) as run:
        assert run.together([(1.0, partial(descend, depth=4))] * 4, 0) == [81] * 4
    assert len(seen) <= 3


@pytest.mark.parametrize(("time_limit", "size"), [(600, 0), (None, 1e18)])
def test_stages_take_turns_where_time_or_memory_is_limited(time_limit, size):
    def stage(run):
        time.sleep(0.02)
        return threading.current_thread()

    with Run(threads=2, time_limit=time_limit) as run:
        assert set(run.together([(0.5, stage)] * 3, size)) == {threading.current_thread()}


def test_a_failed_stage_ends_the_others():
    both_started = threading.Barrier(2)

    def stage(run):
        both_started.wait(timeout=60)
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("from the other stage")
        while not run.expired:
            time.sleep(1e-3)

    with pytest.raises(KeyError, match="other stage"), Run(threads=2) as run:
        run.together([(1.0, stage)] * 2, 0)


def test_blas_has_one_thread_during_a_run_and_its_own_afterwards():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = counts()
        with Run(), Run():
            assert counts() == {1}
        assert counts() == before


def test_an_error_waits_for_the_calls_under_way_and_starts_no_other():
    both_started, finished = threading.Barrier(2), []

    def work(item):
        both_started.wait(timeout=60)
        if threading.current_thread() is threading.main_thread():
            raise KeyError
        time.sleep(0.1)
        finished.append(item)

    with Run(threads=2) as run:
        with pytest.raises(KeyError):
            run.map(work, range(9))
        assert len(finished) == 1
