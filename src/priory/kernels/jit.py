"""How kernels are compiled.

Numba's cache notices edits only in a kernel's own file, so a kernel, its callees and its
constants share one.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# These two let sums vectorize. Full fastmath would also erase the checks for NaN.
_FAST_MATH = {"reassoc", "contract"}
# Kernels allocate nothing, so they can do without the runtime. It counts references to every array
# that is passed to a helper, which can double the time of a loop.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "fastmath": _FAST_MATH}


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own imports all that compiling needs, SciPy included: a third of a short run.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:  # a full disk costs time, not the result
            with suppress(OSError):
                self.flush()  # the index may now point at the code of an earlier version


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS, no_cfunc_wrapper=True)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # a read-only install has nowhere to keep a cache
            compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A small helper that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, inline="always")(function))
