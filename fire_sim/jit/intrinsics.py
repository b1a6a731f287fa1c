"""Low-level operations that numba does not offer. Each has a plain Python equivalent."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import lower_builtin, overload, type_callable

from fire_sim.jit.records import Array, clear_fields, copy_fields

unsigned = cast(Callable[[int], int], np.uint32)
"""Marks an index as non-negative, so that numba omits its wraparound check on every use."""

_READ_ACCESS, _ALL_CACHE_LEVELS, _DATA_CACHE = 0, 3, 1


def find_lowest_bit(mask: int) -> int:
    """Return the index of the lowest set bit of `mask`, which must not be 0."""
    return (int(mask) & -int(mask)).bit_length() - 1


def prefetch(array: Array, index: int) -> None:
    """Start loading `array[index]` into the cache. Any index is safe, since nothing is read."""


def _lower_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    arguments = [
        builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t),
        *map(cgutils.int32_t, (_READ_ACCESS, _ALL_CACHE_LEVELS, _DATA_CACHE)),
    ]
    function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, arguments)
    return context.get_dummy_value()


def _lower_copy_fields(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cgutils.raw_memmove(builder, *values, cgutils.intp_t(signature.args[0].size), 1)
    return context.get_dummy_value()


def _lower_clear_fields(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cgutils.memset(builder, values[0], cgutils.intp_t(signature.args[0].size), 0)
    return context.get_dummy_value()


overload(find_lowest_bit, jit_options={"forceinline": True})(
    lambda mask: lambda mask: trailing_zeros(mask)
)
type_callable(prefetch)(lambda context: lambda array, index: types.none)
lower_builtin(prefetch, types.Array, types.Integer)(_lower_prefetch)
type_callable(copy_fields)(
    lambda context: lambda target, source: types.none if target == source else None
)
type_callable(clear_fields)(lambda context: lambda record: types.none)
lower_builtin(copy_fields, types.Record, types.Record)(_lower_copy_fields)
lower_builtin(clear_fields, types.Record)(_lower_clear_fields)
