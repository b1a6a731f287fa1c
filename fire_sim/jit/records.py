"""Records: C structs, declared as annotated classes, that kernels and Python modify in place.

This module does not import numba, so that settings can use records and `--help` stays fast.
"""

import inspect
import operator
from collections.abc import Iterator
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Self,
    cast,
    dataclass_transform,
    get_args,
    overload,
)

import numpy as np

Array = np.ndarray[Any, Any]

Int8 = Annotated[int, np.int8]
UInt8 = Annotated[int, np.uint8]
UInt16 = Annotated[int, np.uint16]
Int32 = Annotated[int, np.int32]
Float32 = Annotated[float, np.float32]

if TYPE_CHECKING:
    # numpy's stubs accept any string as a field name, so mypy must not see them.

    class _Scalar:
        def copy(self) -> Self: ...
        def item(self) -> tuple[Any, ...]: ...

else:
    _Scalar = np.void


@dataclass_transform(kw_only_default=True)
class Record(_Scalar):
    """The base class of a numpy structured scalar whose dtype is derived from its annotations.

    A field is an `int`, `float` or `bool` (64, 64 and 8 bits), one of the sized aliases of this
    module, or a fixed-size array declared as `Annotated[Array, element_type, shape]`.
    """

    DTYPE: ClassVar[np.dtype[Any]]
    _DEFAULTS: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        annotations = inspect.get_annotations(cls)
        fields = [(name, *_get_field_format(hint)) for name, hint in annotations.items()]
        cls.DTYPE = np.dtype((cls, np.dtype(fields, align=True)))
        cls._DEFAULTS = {name: vars(cls)[name] for name in annotations if name in vars(cls)}
        for name in annotations:
            if hasattr(Record, name):
                raise TypeError(f"the field {cls.__name__}.{name} hides an attribute of np.void")
            setattr(cls, name, _create_field_property(name))

    def __new__(cls, **values: Any) -> Self:
        record = cls.create_zeroed()
        for name, value in (cls._DEFAULTS | values).items():
            cast(Any, record)[name] = value
        return record

    def __reduce__(self) -> tuple[Any, ...]:
        # A scalar that numpy unpickles returns copies of its array fields, and would lose writes.
        return operator.getitem, (self.convert_to_array([self]), 0)

    @classmethod
    def create_zeroed(cls) -> Self:
        """Return a record whose fields are all zero."""
        return cls.create_array(1)[0]

    @classmethod
    def create_array(cls, length: int) -> RecordArray[Self]:
        """Return an array of `length` zeroed records."""
        return cast("RecordArray[Self]", np.zeros(length, cls.DTYPE))

    @classmethod
    def convert_to_array(cls, rows: Any) -> RecordArray[Self]:
        """Return an array with a copy of each of `rows`, which are records or tuples of fields."""
        return cast("RecordArray[Self]", np.array(rows, cls.DTYPE).view(cls.DTYPE))

    @classmethod
    def create_matrix(cls, row_count: int, column_count: int) -> RecordMatrix[Self]:
        """Return a two-dimensional array of zeroed records."""
        return cast("RecordMatrix[Self]", np.zeros((row_count, column_count), cls.DTYPE))


def _get_field_format(hint: Any) -> tuple[Any, ...]:
    """Return the numpy type of an annotated field, followed by its shape if it is an array."""
    element_type, *shape = get_args(hint)[1:] or (hint,)
    return getattr(element_type, "DTYPE", element_type), *shape


def _create_field_property(name: str) -> property:
    return property(lambda record: record[name], lambda record, new: record.__setitem__(name, new))


class RecordArray[R: Record](np.ndarray[Any, Any]):
    """The static type of a one-dimensional array of records. At run time it is a plain ndarray."""

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __getitem__(self, key: int) -> R: ...
        @overload
        def __getitem__(self, key: str) -> Array: ...
        @overload
        def __getitem__(self, key: slice | Array) -> Self: ...
        def __getitem__(self, key: Any) -> Any: ...
        def __iter__(self) -> Iterator[R]: ...  # type: ignore[override]


class RecordMatrix[R: Record](np.ndarray[Any, Any]):
    """The static type of a two-dimensional array of records. At run time it is a plain ndarray."""

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __getitem__(self, key: tuple[int, int]) -> R: ...
        @overload
        def __getitem__(self, key: int) -> RecordArray[R]: ...
        @overload
        def __getitem__(self, key: str | tuple[slice, Any]) -> Array: ...
        def __getitem__(self, key: Any) -> Any: ...
        def __iter__(self) -> Iterator[RecordArray[R]]: ...  # type: ignore[override]


def copy_fields[R: Record](target: R, source: R) -> None:
    """Copy every field of `source` into `target`. Kernels can call this."""
    for name in target.DTYPE.names or ():
        setattr(target, name, getattr(source, name))


def clear_fields(record: Record) -> None:
    """Set every field of `record` to zero. Kernels can call this."""
    copy_fields(record, record.create_zeroed())
