"""SIMD arithmetic on a row of float32 as one value, which compiled code keeps in registers.

numba vectorises a loop over a row, but stores every partial sum to memory. Here a row is a few LLVM
vectors, which compile to the processor's SIMD instructions. The width is part of the type, so each
width is compiled separately. With the JIT off, a row is a numpy array and the Python bodies run.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fire_sim.jit.decorators import inline
from fire_sim.jit.records import Array

VECTOR_LANES = 16
"""The number of lanes in one LLVM vector. The width of a row is a multiple of it."""

Lanes = Any
"""A row of float32. `+`, `-`, `*` and `/` are elementwise, and broadcast a scalar operand."""

_CACHE_LINE_BYTES = 64
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_SQRT_OFFSET = 0x1FBB4F2E  # Half the exponent bias, reduced slightly to centre the error.


def create_table(row_count: int, lane_count: int) -> Array:
    """Return `row_count` zeroed rows of `lane_count` lanes, aligned to a cache line."""
    row_dtype = np.dtype([("lanes", np.float32, lane_count)])
    buffer = np.zeros(row_count * row_dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(row_count, row_dtype, buffer, -buffer.ctypes.data % _CACHE_LINE_BYTES)


def pad_lane_count(unit_count: int) -> int:
    """Return `unit_count` rounded up to a multiple of VECTOR_LANES."""
    return math.ceil(unit_count / VECTOR_LANES) * VECTOR_LANES


def view_as_matrix(table: Array) -> Array:
    """Return a view of `table` as a float32 matrix [row, lane]."""
    return table["lanes"]


def load_row(table: Array, row: int) -> Lanes:
    """Return a copy of `table[row]`."""
    return view_as_matrix(table)[row].copy()


def store_row(table: Array, row: int, lanes: Lanes) -> None:
    """Write `lanes` to `table[row]`."""
    view_as_matrix(table)[row] = lanes


def broadcast_scalar(table: Array, value: float) -> Lanes:
    """Return a row of the width of `table`, with `value` in every lane."""
    return np.full_like(view_as_matrix(table)[0], value)


def sum_lanes(lanes: Lanes) -> Any:
    """Return the sum of `lanes` as a float32."""
    return lanes.sum()


def clamp_min(lanes: Lanes, minimum: float) -> Lanes:
    """Return the elementwise maximum of `lanes` and `minimum`."""
    return np.maximum(lanes, np.float32(minimum))


def clamp_max(lanes: Lanes, maximum: float) -> Lanes:
    """Return the elementwise minimum of `lanes` and `maximum`."""
    return np.minimum(lanes, np.float32(maximum))


def round_lanes(lanes: Lanes) -> Lanes:
    """Return `lanes` rounded to the nearest integers, with ties to even."""
    return np.rint(lanes)


def compute_power_of_two(integer: Lanes) -> Lanes:
    """Return 2 ** `integer`, whose lanes must be integers from -126 to 127."""
    return np.exp2(integer)


def approximate_sqrt(lanes: Lanes) -> Lanes:
    """Return the square root of `lanes` within 3.5%, by halving the exponent. It is never 0."""
    return ((lanes.view(np.int32) >> 1) + _SQRT_OFFSET).view(np.float32)


def count_trailing_zeros(word: Any) -> int:
    """Return the index of the lowest set bit of `word`, a nonzero uint64."""
    return (int(word) & -int(word)).bit_length() - 1


@inline
def apply_sigmoid(z: Lanes) -> Lanes:
    """Return the logistic function of `z` to float32 accuracy, and exactly 0 below -40.

    The cutoff prevents denormal gradients, which are slow.
    """
    exponent = clamp_max(clamp_min(z, -41.0), 41.0) * -1.4426950408889634
    integer = round_lanes(exponent)
    x = exponent - integer
    two_to_x = ((1.3276472e-3 * x + 9.6755410e-3) * x + 5.5507133e-2) * x + 0.24022120
    two_to_x = (two_to_x * x + 0.69314697) * x + 1.0
    return clamp_min(1.0 / (two_to_x * compute_power_of_two(integer) + 1.0) - 4.3e-18, 0.0)


_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_LANES)
_INT_VECTOR = ir.VectorType(ir.IntType(32), VECTOR_LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    """The numba type of a row of `vector_count` LLVM vectors."""

    def __init__(self, vector_count: int) -> None:
        self.vector_count = vector_count
        super().__init__(f"Lanes({vector_count * VECTOR_LANES})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, ir.ArrayType(_FLOAT_VECTOR, lanes_type.vector_count))


def _register_intrinsic(
    function: Any, type_classes: tuple[Any, ...], emit: Callable[..., Any]
) -> None:
    """Compile calls of `function` as `emit(builder, *operands)` for each vector of the row.

    The arguments must be instances of `type_classes`. `emit` receives a scalar as a broadcast
    vector, and a table and a row index as the address of the vector.
    """

    def get_lanes_type(argument_types: Any) -> _LanesType:
        first = next(each for each in argument_types if isinstance(each, _LanesType | types.Array))
        if isinstance(first, _LanesType):
            return first
        return _LanesType(first.dtype.size // (4 * VECTOR_LANES))

    def infer_type(*argument_types: Any) -> Any:
        if all(map(isinstance, argument_types, type_classes, strict=True)):
            return {store_row: types.none, sum_lanes: types.float32}.get(
                function, get_lanes_type(argument_types)
            )
        return None

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_count, operands = get_lanes_type(signature.args).vector_count, []
        for type_class, argument_type, value in zip(
            type_classes, signature.args, arguments, strict=True
        ):
            if type_class is _LanesType:
                operands.append(
                    [builder.extract_value(value, part) for part in range(vector_count)]
                )
            elif type_class is types.Number:
                scalar = context.cast(builder, value, argument_type, types.float32)
                first = builder.insert_element(_FLOAT_VECTOR(None), scalar, ir.IntType(32)(0))
                operands.append(
                    [builder.shuffle_vector(first, first, _INT_VECTOR(None))] * vector_count
                )
            elif type_class is types.Integer:
                table = context.make_array(signature.args[0])(context, builder, arguments[0])
                row = context.cast(builder, value, argument_type, types.intp)
                if context.enable_boundscheck:
                    cgutils.do_boundscheck(context, builder, row, table.nitems)
                start = builder.bitcast(builder.gep(table.data, [row]), _FLOAT_VECTOR.as_pointer())
                operands.append(
                    [builder.gep(start, [row.type(part)]) for part in range(vector_count)]
                )
        results = [emit(builder, *values) for values in zip(*operands, strict=True)]
        if function is store_row:
            return context.get_dummy_value()
        return (
            _emit_sum(builder, results)
            if function is sum_lanes
            else cgutils.pack_array(builder, results)
        )

    # numba reads the number of arguments from the typer's signature.
    typers_by_arity = [
        lambda a: infer_type(a),
        lambda a, b: infer_type(a, b),
        lambda a, b, c: infer_type(a, b, c),
    ]
    type_callable(function)(lambda context: typers_by_arity[len(type_classes) - 1])
    lower_builtin(function, *type_classes)(lower_call)


def _call_llvm_intrinsic(builder: Any, name: str, *values: Any, **options: Any) -> Any:
    function_type = ir.FunctionType(values[0].type, [value.type for value in values])
    function = cgutils.get_or_insert_function(
        builder.module, function_type, f"llvm.{name}.v{VECTOR_LANES}f32"
    )
    return builder.call(function, values, **options)


def _emit_sum(builder: Any, results: list[Any]) -> Any:
    vector_sum = functools.reduce(_get_fusable_instruction("fadd", builder), results)
    return _call_llvm_intrinsic(
        builder, "vector.reduce.fadd", ir.FloatType()(-0.0), vector_sum, fastmath=["reassoc"]
    )


def _get_fusable_instruction(instruction: str, builder: Any) -> Any:
    """Return the method of `builder` for `instruction`, with fused multiply-add allowed."""
    return functools.partial(getattr(builder, instruction), flags=["contract"])


def _register_operator(operation: Any, instruction: str) -> None:
    """Compile `operation` on two rows, or on a row and a scalar, as the LLVM `instruction`."""
    for type_classes in (
        (_LanesType, _LanesType),
        (_LanesType, types.Number),
        (types.Number, _LanesType),
    ):
        _register_intrinsic(
            operation,
            type_classes,
            lambda builder, a, b: _get_fusable_instruction(instruction, builder)(a, b),
        )


def _emit_clamp(comparison: str, builder: Any, vector: Any, bound: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, bound, vector), bound, vector)


def _emit_power_of_two(builder: Any, integer: Any) -> Any:
    biased = builder.add(builder.fptosi(integer, _INT_VECTOR), _INT_VECTOR(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, _INT_VECTOR(_MANTISSA_BITS)), _FLOAT_VECTOR)


def _emit_approximate_sqrt(builder: Any, vector: Any) -> Any:
    halved = builder.lshr(builder.bitcast(vector, _INT_VECTOR), _INT_VECTOR(1))
    return builder.bitcast(builder.add(halved, _INT_VECTOR(_SQRT_OFFSET)), _FLOAT_VECTOR)


_TABLE_AND_ROW = types.Array, types.Integer
_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")
_register_intrinsic(
    load_row, _TABLE_AND_ROW, lambda builder, address: builder.load(address, align=4)
)
_register_intrinsic(
    store_row,
    (*_TABLE_AND_ROW, _LanesType),
    lambda builder, address, vector: builder.store(vector, address, align=4),
)
_register_intrinsic(broadcast_scalar, (types.Array, types.Number), lambda builder, vector: vector)
_register_intrinsic(sum_lanes, (_LanesType,), lambda builder, vector: vector)
_register_intrinsic(clamp_min, (_LanesType, types.Number), functools.partial(_emit_clamp, ">"))
_register_intrinsic(clamp_max, (_LanesType, types.Number), functools.partial(_emit_clamp, "<"))
_register_intrinsic(
    round_lanes,
    (_LanesType,),
    lambda builder, vector: _call_llvm_intrinsic(builder, "rint", vector),
)
_register_intrinsic(compute_power_of_two, (_LanesType,), _emit_power_of_two)
_register_intrinsic(approximate_sqrt, (_LanesType,), _emit_approximate_sqrt)
type_callable(count_trailing_zeros)(lambda context: lambda word: types.int64)
lower_builtin(count_trailing_zeros, types.uint64)(
    lambda context, builder, signature, words: builder.cttz(words[0], cgutils.true_bit)
)
