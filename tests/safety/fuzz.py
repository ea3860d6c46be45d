"""Forges model files, or makes up awkward data, and reports each way in which priory misbehaves.

    cd tests
    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=/tmp/checked python -m safety.fuzz [SPECIMEN... | --data]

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
from safety.awkward import try_case
from safety.mutations import copied, faults, is_serious, mutate_anything, mutate_json, pick
from safety.specimens import SPECIMENS, fitted, probes

from priory.model.storage.binding import as_record, import_stored_classes, records_in
from priory.model.storage.codec import encode
from priory.model.storage.files import packed
from priory.model.storage.migrations import format_version

MOST_BYTES = 4 * 2**30
MOST_SECONDS_A_FILE = 10


def too_slow(*_):
    raise TimeoutError(f"over {MOST_SECONDS_A_FILE} s of processor time")


def where(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frames[-1], *(frame for frame in frames if "priory" in frame.filename)][-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def forged_files(names, seed, path, strict):
    """Yields the faults of one file after another, or None where it was refused."""
    roots = {name: as_record(fitted(name).model_) for name in names}
    rows = {name: probes(name) for name in roots}
    donors = [record for root in roots.values() for record in records_in(root)]
    for name in roots:  # this also compiles the kernels
        fitted(name).save(path)
        assert not (found := faults(path, *rows[name])), (name, found)
    for trial in count(1):
        rng = np.random.default_rng([seed, trial])
        root = copied(roots[name := pick(rng, names)])
        if rng.random() < 0.1:
            arrays = mutate_json(encode(root), rng)
        else:
            for _ in range(pick(rng, [1, 1, 1, 2, 3])):
                mutate_anything(root, rng, donors)
            arrays = encode(root)
        path.write_bytes(packed(arrays, format_version()))
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS_A_FILE)
        found = faults(path, *rows[name])
        yield found and [fault for fault in found if strict or is_serious(*fault)]


def awkward_data(seed, path):
    for trial in count(1):
        try:
            yield [] if try_case([seed, trial], path) else None
        except Exception as error:
            yield [(f"try_case([{seed}, {trial}])", error)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("specimens", nargs="*", default=list(SPECIMENS))
    parser.add_argument("--seconds", type=float, default=60, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--strict", action="store_true", help="report every unclear error")
    parser.add_argument("--data", action="store_true", help="fit on awkward data instead")
    options = parser.parse_args()
    if not numba.config.BOUNDSCHECK:
        parser.error("set NUMBA_BOUNDSCHECK=1, and NUMBA_CACHE_DIR to a directory of its own")
    faulthandler.enable()
    import_stored_classes()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    path = Path(tempfile.mkdtemp(prefix="priory-fuzz-"), "last.priory")
    path.touch()
    trials = (
        awkward_data(options.seed, path)
        if options.data
        else forged_files(options.specimens, options.seed, path, options.strict)
    )
    seen, taken, stop = Counter(), 0, None
    for trial, found in enumerate(trials, 1):
        taken += found is not None
        for use, error in found or []:
            seen[place := where(error)] += 1
            if seen[place] == 1:
                kept = shutil.copy(path, path.with_stem(str(trial)))
                print(f"{use}: {place}: {error!s:.90}\n    {kept}", flush=True)
        if time.process_time() > (stop := stop or time.process_time() + options.seconds):
            break
    print(f"{trial:,} tries, of which {taken:,} were not refused; {seen.total():,} faults")
    sys.exit(bool(seen))


if __name__ == "__main__":
    main()
