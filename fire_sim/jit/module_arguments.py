"""Modules as arguments of kernels. A kernel is compiled once for each module argument."""

import sys
from typing import Any

from numba import types
from numba.extending import NativeValue, models, register_model, unbox


class _ModuleArgumentType(types.Module):  # type: ignore[misc]
    def __init__(self, module_name: str) -> None:
        self.pymod = sys.modules[module_name]
        # The base class puts the module's file path in the type's name, and so in the cache key.
        types.Dummy.__init__(self, module_name)


def register_module_argument(module_name: str) -> None:
    """Allow the imported module named `module_name` to be passed to kernels."""
    vars(sys.modules[module_name])["_numba_type_"] = _ModuleArgumentType(module_name)


@unbox(_ModuleArgumentType)  # type: ignore[untyped-decorator]
def _unbox_module(module_type: _ModuleArgumentType, module: Any, unbox_context: Any) -> Any:
    return NativeValue(unbox_context.context.get_dummy_value())


register_model(_ModuleArgumentType)(models.OpaqueModel)
