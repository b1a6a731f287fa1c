"""Proxy types: structs that represent a Python class in compiled code, and share its methods."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import (
    make_attribute_wrapper,
    models,
    overload_attribute,
    overload_method,
    register_model,
)


class ProxyType(types.Type):  # type: ignore[misc]
    """The numba type of a struct. Subclass it, and pass the subclass to `register_proxy`."""

    def __init__(self, *field_types: Any) -> None:
        """Each of `field_types` is a subclass of `PointerStruct`, or converts to a numpy dtype."""
        self.field_types = [_convert_to_numba_type(field_type) for field_type in field_types]
        codes = [str(field_type._code) for field_type in self.field_types]
        super().__init__("_".join([type(self).__name__, *codes]))


def register_proxy(
    proxy_class: type[ProxyType], attribute_names: Sequence[str], members: Mapping[str, Any]
) -> None:
    """Define the attributes that compiled code can read on values of `proxy_class`.

    Args:
        proxy_class: The type to register.
        attribute_names: The name of each field, in the order of `field_types`.
        members: The properties and methods to compile from their Python source, by name.
    """
    # numba's struct proxies reserve the names that start with an underscore.
    field_names = [name.lstrip("_") for name in attribute_names]
    register_model(proxy_class)(
        lambda manager, proxy_type: models.StructModel(
            manager, proxy_type, [*zip(field_names, proxy_type.field_types, strict=True)]
        )
    )
    for field_name, attribute_name in zip(field_names, attribute_names, strict=True):
        make_attribute_wrapper(proxy_class, field_name, attribute_name)
    for name, member in members.items():
        if isinstance(member, property):
            overload_attribute(proxy_class, name, strict=False)(_create_overload(member.fget))
        else:
            overload_method(proxy_class, name, strict=False)(_create_overload(member))


def _create_overload(function: Any) -> Callable[..., Any]:
    """Return a numba overload that selects `function` for all argument types."""
    return wraps(function)(lambda *argument_types: function)


def _convert_to_numba_type(field_type: Any) -> Any:
    if hasattr(field_type, "_numba_type_"):
        return field_type._numba_type_
    return numba.from_dtype(np.dtype(field_type))
