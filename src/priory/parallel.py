"""Blocks of work on a pool of threads, with results that do not depend on the pool's size."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from priory.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# A pool's own threads see 1, so that work which is already spread out starts no further pool.
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    return _threads.get() or _cores()


@contextmanager
def jobs(n_jobs: int | None) -> Iterator[None]:
    """Use this many threads inside the block: None or -1 for every core, -2 for all but one."""
    if n_jobs is None:
        yield
        return
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    token = _threads.set(int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs)))
    try:
        yield
    finally:
        _threads.reset(token)


class _SerialBlas:
    """Holds BLAS to one thread while any caller needs that; the setting is the whole process's."""

    def __init__(self) -> None:
        self._reset()
        self._controller: Any = None
        self._limit: Any = None
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._controller is None:
                from threadpoolctl import ThreadpoolController

                self._controller = ThreadpoolController().select(user_api="blas")
            if self._users == 0:
                with self._letting_go():
                    self._limit = self._controller.limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                with self._letting_go():
                    self._limit.restore_original_limits()

    def _letting_go(self) -> Any:
        """A limit on no library. threadpoolctl heeds only the thread that set a limit, until that
        thread leaves a `with` block, and the last caller to leave may be on another."""
        return self._controller.select(user_api=[]).limit()


serial_blas = _SerialBlas()


def spans(n_rows: int, step: int) -> list[tuple[int, int]]:
    """Cut rows into (start, stop) blocks. `step` may depend on the data's shape alone."""
    return [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], most_threads: int = 1024, ahead: int = 2
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, holding only `ahead` results for each thread."""
    threads = min(thread_count(), len(items) if isinstance(items, Sized) else most_threads)
    if threads <= 1:
        yield from map(work, items)
        return
    # Each call owns its pool: one that outlived the call would hang a forked child. The caller
    # counts as one of the threads, since starting one can take longer than a block.
    pool = ThreadPoolExecutor(threads - 1, initializer=_threads.set, initargs=(1,))
    pending: deque[tuple[Item, Future[Result]]] = deque()

    def first_result() -> Result:
        for at in range(len(pending)):
            if pending[0][1].done():
                break
            item, future = pending[at]
            if future.cancel():
                pending[at] = item, _done_here(work, item)
        return pending.popleft()[1].result()

    try:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > ahead * threads:
                yield first_result()
        while pending:
            yield first_result()
    finally:
        pool.shutdown(cancel_futures=True)


def _done_here(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    """An error waits for its turn too, so that the first bad row is the one reported."""
    future: Future[Result] = Future()
    token = _threads.set(1)
    try:
        future.set_result(work(item))
    except Exception as error:
        future.set_exception(error)
    finally:
        _threads.reset(token)
    return future


def run_all(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return list(in_order(work, items, ahead=len(items)))


def one_behind(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Work on each item in turn, on another thread, while this one makes the next item."""
    with ThreadPoolExecutor(1) as pool:
        last: Future[object] | None = None
        for item in items:
            if last is not None:
                last.result()
            last = pool.submit(work, item)
            if thread_count() == 1:
                last.result()
        if last is not None:
            last.result()
