"""The one way that per-pixel loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.np import linalg

# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}


def _import_array_maths() -> None:
    """Cached loops refer to this module, which would import much of SciPy just to see it there."""
    check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
    try:
        import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = check


class _QuickCache(FunctionCache):
    """numba's own imports its whole compiler before loading, a third of a command's time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        _import_array_maths()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None


def compiled[Function: Callable](function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads scale."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        dispatcher._cache = _QuickCache(function)
    return dispatcher
