"""How kernels are compiled and cached, through numba's documented interface alone."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# These two flags let sums vectorize. Full fastmath would also erase the checks for NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
# What numba raises for a file that is empty, cut short or unwritable. No kernel raises these.
_CACHE_FAULTS = (EOFError, UnpicklingError, OSError)
_IMPORT = re.compile(r"^from (priory\S*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> str:
    return Path(sys.modules[module].__file__ or "").read_text("utf-8")


@cache
def _fingerprint(module: str) -> str:
    """A hash of the module and of all that it imports from priory, directly or not."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    modules = [module]
    for name in modules:
        digest.update(_source(name).encode())
        for parent, members in _IMPORT.findall(_source(name)):
            found = [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
            modules += [each for each in found if each in sys.modules and each not in modules]
    return digest.hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible."""
    compiled: Callable[..., Any]

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*args, **kwargs)
        except _CACHE_FAULTS:
            # This empties the function's cache. Recompiling `compiled` itself would discard code
            # that another thread may be running.
            with suppress(OSError, RuntimeError):
                numba.njit(cache=True, **_OPTIONS)(function).recompile()
        try:
            return compiled(*args, **kwargs)
        except _CACHE_FAULTS:
            compiled = numba.njit(**_OPTIONS)(function)
        return compiled(*args, **kwargs)

    try:
        # Numba files code under the function's name, and notices edits only in its own file.
        function.__qualname__ += "_" + _fingerprint(function.__module__)
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except (OSError, RuntimeError, ValueError):  # no source, or nowhere to write
        compiled = numba.njit(**_OPTIONS)(function)
    overload(call, jit_options=_OPTIONS, strict=False)(lambda *args: function)  # for other kernels
    return cast(Function, call)


def inline(function: Function) -> Function:
    """A small helper that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True)(function))
