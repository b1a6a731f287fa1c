"""Calls from a kernel to functions that are chosen at run time, without recompiling the kernel."""

import ctypes
import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

_COMPILE_LOCK = threading.Lock()


def compile_callback(function: Callable[[Any], float], argument_type: Any) -> int:
    """Compile a numba `function` for `argument_type`, and return its `call_compiled` address."""
    with _COMPILE_LOCK:
        return _compile_entry_point(function, argument_type)[0]


@cache
def _compile_entry_point(function: Any, argument_type: Any) -> tuple[int, object]:
    """Return the address of the machine code, and the dispatcher that keeps the address valid."""
    dispatcher = numba.njit(types.float64(argument_type))(lambda argument: function(argument))
    (result,) = dispatcher.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), dispatcher


def call_compiled(address: int, fields: tuple[Any, ...]) -> float:
    """Call the callback at `address` on the `ProxyType` value that consists of `fields`.

    An array is passed as a pointer to its data, which the callback receives as a record. The
    result is NaN if the callback raises an exception, or if the JIT is disabled.
    """
    return math.nan


def call_python(function_id: int, argument: int) -> float:
    """Call the Python function whose `id` is `function_id`. Its exceptions propagate."""
    return float(ctypes.cast(function_id, ctypes.py_object).value(argument))


def _lower_call_compiled(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    field_types, fields = list(signature.args[1]), cgutils.unpack_tuple(builder, values[1])
    for index, field_type in enumerate(field_types):
        if isinstance(field_type, types.Array):
            fields[index] = context.make_array(field_type)(context, builder, fields[index]).data
            field_types[index] = types.CPointer(field_type.dtype)
    convention = context.call_conv
    function_type = convention.get_function_type(types.float64, field_types)
    callee = builder.inttoptr(values[0], function_type.as_pointer())
    status, result = convention.call_function(builder, callee, types.float64, field_types, fields)
    return builder.select(status.is_error, result.type(math.nan), result)


def _lower_call_python(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    api = context.get_python_api(builder)
    gil_state = api.gil_ensure()
    argument = api.long_from_longlong(values[1])
    result_object = api.call_function_objargs(builder.inttoptr(values[0], api.pyobj), [argument])
    api.decref(argument)
    with builder.if_then(cgutils.is_null(builder, result_object)):
        api.gil_release(gil_state)
        context.call_conv.return_exc(builder)
    result = api.float_as_double(result_object)
    api.decref(result_object)
    api.gil_release(gil_state)
    return result


type_callable(call_compiled)(lambda context: lambda address, fields: types.float64)
type_callable(call_python)(lambda context: lambda function_id, argument: types.float64)
lower_builtin(call_compiled, types.int64, types.BaseTuple)(_lower_call_compiled)
lower_builtin(call_python, types.int64, types.int64)(_lower_call_python)
