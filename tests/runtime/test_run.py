import threading

import pytest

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
