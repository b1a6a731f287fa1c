"""The decorators through which all code is compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

import fire_sim.jit.intrinsics  # noqa: F401  (registers the record operations with numba)
from fire_sim.jit.cache import enable_disk_cache
from fire_sim.jit.jitable_compiler import register_jitable

# Without reference counting (the private `_nrt`), passing tuples of arrays between functions is
# free. In exchange, compiled code can neither allocate nor return an array.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    enable_disk_cache(dispatcher, function)
    return cast(F, dispatcher)


def jitable[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Make a function callable from kernels. Called from Python, it runs as plain Python."""
    register_jitable(function, **_OPTIONS, **options)
    return function


def inline[F: Callable[..., Any]](function: F) -> F:
    """Make a function callable from kernels, and always compile it into its caller."""
    return jitable(function, forceinline=True)
