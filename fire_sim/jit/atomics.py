"""Atomic operations for kernels that run on several threads."""

import threading
from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable

from fire_sim.jit.records import Array

_PYTHON_LOCK = threading.Lock()


def fetch_and_increment(counter: Array) -> int:
    """Atomically add 1 to `counter[0]`, which is an int64, and return its previous value."""
    with _PYTHON_LOCK:
        counter[0] += 1
        return int(counter[0]) - 1


def _lower_fetch_and_increment(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.atomic_rmw("add", pointer, context.get_constant(types.int64, 1), "monotonic")


type_callable(fetch_and_increment)(lambda context: lambda counter: types.int64)
lower_builtin(fetch_and_increment, types.Array)(_lower_fetch_and_increment)
