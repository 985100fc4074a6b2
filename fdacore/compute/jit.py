"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit`, free of the interpreter's lock, and cached on disk where that can be."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # A read-only install, and no home to write in.
            return njit(nogil=True, **options)(function)

    return compiled
