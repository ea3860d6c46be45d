"""The cache of compiled code, in fresh processes on a copy of the kernels package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import priory

SAMPLE = """
from priory.constants import FACTOR
from priory.kernels.jit import kernel

@kernel
def inner(x):
    return FACTOR * x

@kernel
def outer(x):
    return inner(x) + 1
"""
SCRIPT = """
from numba.core import event
from priory.sample import outer
with event.install_recorder("numba:compile") as compiled:
    print(outer(10), "compiled" if compiled.buffer else "cached")
"""
FULL_DISK = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))
"""


def run(package, first=""):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_DISABLE_JIT": "0"}
    environment["NUMBA_CACHE_DIR"] = str(package.parent / "cache")
    command = [sys.executable, "-B", "-c", first + SCRIPT]
    return subprocess.check_output(command, env=environment, text=True).strip()


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "priory"
    (package / "kernels").mkdir(parents=True)
    shutil.copy(Path(priory.__file__).parent / "kernels/jit.py", package / "kernels")
    (package / "__init__.py").touch()
    (package / "sample.py").write_text(SAMPLE)
    (package / "constants.py").write_text("from priory.deeper import FACTOR")
    (package / "deeper.py").write_text("FACTOR = 2")
    assert run(package) == "21 compiled"
    return package


def test_only_an_edit_to_what_a_kernel_imports_compiles_it_again(package):
    (package / "unrelated.py").write_text("FACTOR = 5")
    assert run(package, "import priory.unrelated") == "21 cached"
    (package / "deeper.py").write_text("FACTOR = 3")
    assert run(package) == "31 compiled"
    with (package / "kernels/jit.py").open("a") as file:
        file.write("# edited")
    assert run(package) == "31 compiled"


def test_a_damaged_cache_is_rebuilt(package):
    for suffix, share in [("nbi", 0), ("nbc", 0.5)]:
        [path] = package.parent.rglob(f"*.{suffix}")
        os.truncate(path, int(share * path.stat().st_size))
        assert run(package) == "21 compiled"
        assert run(package) == "21 cached"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_costs_only_time(package):
    [index] = package.parent.rglob("*.nbi")
    os.truncate(index, 0)
    assert run(package, FULL_DISK.format(0)) == "21 compiled"
    (package / "deeper.py").write_text("FACTOR = 3")
    assert run(package, FULL_DISK.format(3000)) == "31 compiled"  # room for the index alone
    assert run(package) == "31 compiled"
