"""Forges model files for a while, and reports each way in which one misbehaves.

    cd tests
    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=/tmp/checked python -m safety.fuzz [SPECIMEN...]

The first file that shows each fault is kept, and so is the last one tried, in case of a crash.
"""

import argparse
import faulthandler
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

import numba
import numpy as np
from safety.mutations import copied, faults, is_serious, mutate_anything, mutate_json, pick
from safety.specimens import SPECIMENS, fitted, probes

from priory.model.binding import as_record, import_stored_classes, records_in
from priory.model.codec import encode
from priory.model.migrations import format_version
from priory.model.storage import packed

MOST_BYTES = 4 * 2**30
MOST_SECONDS_A_FILE = 10


def too_slow(*_):
    raise TimeoutError(f"over {MOST_SECONDS_A_FILE} s of processor time")


def where(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frames[-1], *(frame for frame in frames if "priory" in frame.filename)][-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("specimens", nargs="*", default=list(SPECIMENS))
    parser.add_argument("--seconds", type=float, default=60, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--strict", action="store_true", help="report every unclear error")
    arguments = parser.parse_args()
    if not numba.config.BOUNDSCHECK:
        parser.error("set NUMBA_BOUNDSCHECK=1, and NUMBA_CACHE_DIR to a directory of its own")
    faulthandler.enable()
    import_stored_classes()
    folder = Path(tempfile.mkdtemp(prefix="priory-fuzz-"))
    path = folder / "last.priory"
    roots = {name: as_record(fitted(name).model_) for name in arguments.specimens}
    rows = {name: probes(name) for name in roots}
    donors = [record for root in roots.values() for record in records_in(root)]
    for name in roots:  # this also compiles the kernels
        fitted(name).save(path)
        assert not (found := faults(path, *rows[name])), (name, found)

    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    seen, opened, stop = Counter(), 0, time.process_time() + arguments.seconds
    for trial in count(1):
        rng = np.random.default_rng([arguments.seed, trial])
        root = copied(roots[name := pick(rng, list(roots))])
        if rng.random() < 0.1:
            arrays = mutate_json(encode(root), rng)
        else:
            for _ in range(pick(rng, [1, 1, 1, 2, 3])):
                mutate_anything(root, rng, donors)
            arrays = encode(root)
        path.write_bytes(packed(arrays, format_version()))
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS_A_FILE)
        found = faults(path, *rows[name])
        opened += found is not None
        for use, error in found or []:
            if not (arguments.strict or is_serious(use, error)):
                continue
            seen[place := where(error)] += 1
            if seen[place] == 1:
                kept = shutil.copy(path, folder / f"{name}.{trial}.priory")
                print(f"{use}: {place}: {error!s:.90}\n    {kept}", flush=True)
        if time.process_time() > stop:
            break
    print(f"{trial:,} files, of which {opened:,} opened; {seen.total():,} faults")
    sys.exit(bool(seen))


if __name__ == "__main__":
    main()
