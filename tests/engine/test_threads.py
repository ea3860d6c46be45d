import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from priory.parallel import in_order, jobs, run_all, serial_blas, thread_count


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


def test_blas_gets_its_threads_back_when_the_last_to_leave_is_another_thread():
    def counts():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    np.ones((2, 2)) @ np.ones(2)
    before = counts()
    with ThreadPoolExecutor(1) as other:
        other.submit(serial_blas.__enter__).result()
        with serial_blas:
            other.submit(serial_blas.__exit__).result()
            assert 1 in counts()
        assert counts() == before
