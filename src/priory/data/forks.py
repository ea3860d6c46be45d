"""A fork does not copy polars' threads, and whatever then waits for them hangs."""

import multiprocessing
import os
import threading
from functools import cache

import polars as pl

_FIRST_PROCESS = os.getpid()
_PATIENCE = 1.5  # seconds, for what takes a ten-thousandth of that


def require_threads(task: str) -> None:
    """Raise in a forked child whose parent had started polars' threads."""
    is_child = os.getpid() != _FIRST_PROCESS or multiprocessing.parent_process() is not None
    if is_child and _is_stuck(os.getpid()):
        raise RuntimeError(
            f"{task} needs the threads of polars, which this forked process has lost; start "
            'workers with spawn or forkserver, as by multiprocessing.get_context("spawn")'
        )


@cache
def _is_stuck(process: int) -> bool:
    if multiprocessing.get_start_method(allow_none=True) == "spawn" and process == _FIRST_PROCESS:
        return False
    probe = threading.Thread(target=pl.Series(["a"]).str.strip_chars, daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return probe.is_alive()
