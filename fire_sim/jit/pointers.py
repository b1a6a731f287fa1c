"""Structs that are passed to kernels by pointer.

numba passes a tuple of arrays word by word on every call. For an episode that is hundreds of
words, which compile slowly, and take longer to pass from Python than a step takes to run. A
`PointerStruct` is written to memory once, and a kernel loads only the fields that it uses.
"""

import dataclasses
import hashlib
import operator
from collections.abc import Sequence
from typing import Any, ClassVar

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

from fire_sim.jit.decorators import kernel

PYTHON_ONLY = {"python only": True}
"""The metadata of a dataclass field that kernels cannot access."""


class PointerStruct:
    """The base class of a frozen dataclass whose fields are arrays, records and tuples of them.

    The fields of all instances of a subclass must have the same numba types.
    """

    _numba_type_: ClassVar[_StructType]
    address: int

    def __post_init__(self) -> None:
        attributes = vars(self)
        if "_numba_type_" not in vars(cls := type(self)):
            names = tuple(f.name for f in self._get_fields() if f.metadata != PYTHON_ONLY)
            cls._numba_type_ = _StructType(names, numba.typeof(tuple(map(attributes.get, names))))
        # The attributes keep alive the memory that the native copy points to.
        attributes["_native"] = native = np.zeros(cls._numba_type_.word_count, np.int64)
        attributes["address"] = native.ctypes.data
        _write_native_copy(self, tuple(map(attributes.get, cls._numba_type_.field_names)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in self._get_fields())

    def _get_fields(self) -> tuple[dataclasses.Field[Any], ...]:
        return dataclasses.fields(self)  # type: ignore[arg-type]


class PointerArray[T: PointerStruct]:
    """A fixed-length array of structs that both Python and kernels can index."""

    def __init__(self, structs: Sequence[T]) -> None:
        self._structs = list(structs)
        self._numba_type_ = _PointerArrayType(structs[0]._numba_type_)
        self._addresses = np.array([struct.address for struct in structs], np.uintp)
        self.address = self._addresses.ctypes.data

    def __getitem__(self, index: int) -> T:
        return self._structs[index]

    def __setitem__(self, index: int, struct: T) -> None:
        self._structs[index], self._addresses[index] = struct, struct.address

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._structs,)


@kernel
def _write_native_copy(struct: PointerStruct, values: tuple[Any, ...]) -> None:
    _store_fields(struct, values)


def _store_fields(struct: PointerStruct, values: tuple[Any, ...]) -> None:
    """Write `values` to the struct's address. Without the JIT no native copy is needed."""


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, field_names: tuple[str, ...], field_types: Any) -> None:
        self.field_names, self.field_types = field_names, field_types
        context = cpu_target.target_context
        self.word_count = context.get_abi_sizeof(context.get_value_type(field_types)) // 8 + 1
        digest = hashlib.sha256(f"{field_names}{field_types}".encode()).hexdigest()[:12]
        super().__init__(f"Struct_{digest}")


class _PointerArrayType(types.Type):  # type: ignore[misc]
    def __init__(self, element_type: _StructType) -> None:
        self.element_type = element_type
        super().__init__(f"PointerArray_{element_type}")


@infer_getattr
class _StructAttributes(AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:
        return dict(zip(struct_type.field_names, struct_type.field_types, strict=True)).get(name)


def _unbox_address(numba_type: Any, python_object: Any, unbox_context: Any) -> Any:
    address = unbox_context.pyapi.object_getattr_string(python_object, "address")
    pointer = unbox_context.pyapi.long_as_voidptr(address)
    unbox_context.pyapi.decref(address)
    return NativeValue(pointer)


def _get_fields_pointer(context: Any, builder: Any, struct_type: _StructType, address: Any) -> Any:
    return builder.bitcast(address, context.get_value_type(struct_type.field_types).as_pointer())


def _lower_getattr(
    context: Any, builder: Any, struct_type: _StructType, address: Any, name: str
) -> Any:
    field_index = struct_type.field_names.index(name)
    indices = [context.get_constant(types.int32, index) for index in (0, field_index)]
    fields = _get_fields_pointer(context, builder, struct_type, address)
    value = builder.load(builder.gep(fields, indices))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _lower_store_fields(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[1], _get_fields_pointer(context, builder, signature.args[0], values[0]))
    return context.get_dummy_value()


def _lower_getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    addresses = builder.bitcast(values[0], values[0].type.as_pointer())
    return builder.load(builder.gep(addresses, [index]))


def _infer_getitem(array_type: Any, index_type: Any) -> Any:
    return array_type.element_type if isinstance(array_type, _PointerArrayType) else None


def _infer_store_fields(struct_type: Any, field_types: Any) -> Any:
    return types.none if field_types == struct_type.field_types else None


for _numba_type in _StructType, _PointerArrayType:
    register_model(_numba_type)(models.OpaqueModel)
    unbox(_numba_type)(_unbox_address)
lower_getattr_generic(_StructType)(_lower_getattr)
type_callable(operator.getitem)(lambda context: _infer_getitem)
type_callable(_store_fields)(lambda context: _infer_store_fields)
lower_builtin(operator.getitem, _PointerArrayType, types.Integer)(_lower_getitem)
lower_builtin(_store_fields, _StructType, types.BaseTuple)(_lower_store_fields)
