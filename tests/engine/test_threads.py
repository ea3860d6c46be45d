import threading
import time

import pytest

from priory.parallel import in_order, jobs, run_all, thread_count


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_results_come_in_order_from_no_more_threads_than_asked_for(n_jobs):
    def work(item):
        time.sleep(0.001 * (item % 3))
        return item, threading.get_ident(), thread_count()

    with jobs(n_jobs):
        items, threads, inner = zip(*in_order(work, iter(range(60))), strict=True)
        assert thread_count() == n_jobs
    assert items == tuple(range(60))
    assert len(set(threads)) <= n_jobs and set(inner) == {1}


def test_the_first_error_is_raised_even_if_a_later_one_happens_sooner():
    def work(item):
        time.sleep(0.02 * (item == 0))
        raise ValueError(item)

    with jobs(2), pytest.raises(ValueError, match=r"^0$"):
        run_all(work, range(8))
