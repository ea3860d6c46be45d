"""Importing this restarts a benchmark without OpenBLAS overrides, which users do not have.

OpenBLAS reads them once, as NumPy loads; a restart does not depend on the order of imports.
"""

import os
import sys

if [name for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if os.environ.pop(name, None)]:
    os.execv(sys.executable, sys.orig_argv)
