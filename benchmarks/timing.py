"""Side-by-side timing, and the Markdown tables that the docs quote."""

import gc
import time
import tracemalloc

import environment  # noqa: F401

_LONG = 8  # seconds; a run that takes this long varies little, and is not repeated


def best_seconds(work, budget=1.5, most=15):
    """The best of several runs, the first of which may compile."""
    times = []
    while not times or (len(times) < most and sum(times[1:]) < budget and times[0] < _LONG):
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work):
    """The most that Python and NumPy allocate at once."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(work, ours, peer, theirs, *more, budget=1.5):
    """Print the row: work, priory's time, the peer, its time and the ratio."""
    our_time, their_time = best_seconds(ours, budget), best_seconds(theirs, budget)
    ratio = f"{their_time / our_time:.1f}x"
    row(work, duration(our_time), peer, duration(their_time), ratio, *more)
