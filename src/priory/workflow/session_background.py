"""The work that runs behind a labeling session, so that no answer waits for it."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextvars import copy_context
from threading import Condition, Thread

from priory.errors import InputError

_log = logging.getLogger(__name__)


class Follower:
    """Runs `work` on a thread after each `wake`. Wakes that come meanwhile share the next run.

    `rest` is how long it pauses after a run, as a multiple of the time that the run took.
    """

    def __init__(self, work: Callable[[], None], rest: float = 0) -> None:
        self.error: Exception | None = None  # of the last run
        self._work, self._rest = work, rest
        self._asked = self._done = self._n_waiting = 0
        self._is_stopped = False
        self._changed = Condition()
        self._thread = Thread(target=copy_context().run, args=(self._run,), daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        with self._changed:
            self._asked += 1
            self._changed.notify_all()

    @property
    def is_busy(self) -> bool:
        return self._done < self._asked

    def wait(self, timeout: float | None = None) -> None:
        """Until the work has caught up with the wakes so far. Its failure is raised here."""
        with self._changed:
            asked = self._asked
            self._n_waiting += 1
            self._changed.notify_all()
            try:
                is_done = self._changed.wait_for(lambda: self._done >= asked, timeout)
            finally:
                self._n_waiting -= 1
        if is_done and self.error is not None:
            raise self.error

    def stop(self, timeout: float | None = None) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
        self._thread.join(timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_stopped or self.is_busy)
                if self._is_stopped:
                    return
                asked, started = self._asked, time.monotonic()
            try:
                self._work()
                self.error = None
            except Exception as error:
                self.error = error
                if not isinstance(error, InputError | OSError) and not self._is_stopped:
                    _log.exception("Work behind the labeling failed")
            with self._changed:
                self._done = asked
                self._changed.notify_all()
                pause = self._rest * (time.monotonic() - started)
                self._changed.wait_for(
                    lambda: self._is_stopped or (self._n_waiting and self.is_busy), pause
                )
