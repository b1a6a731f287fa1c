"""Compiles each jitable function once, and optimises it only as part of the calling kernel.

By default numba optimises each function and generates its machine code together with all of its
callees. It repeats that for each integer width passed and for each caller's set of options.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import infer_global, make_overload_template

_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"
_DEFAULT_FLAGS = Flags()


def register_jitable(function: Callable[..., Any], **options: Any) -> None:
    """Make `function` callable from compiled code, with integer arguments widened to 64 bits."""
    options |= {"pipeline_class": _JitableCompiler, "no_cpython_wrapper": True}
    overload = make_overload_template(function, lambda *_, **__: function, options, False, "never")

    class Template(overload):  # type: ignore[misc, valid-type]
        def generic(self, args: Any, kwargs: Any) -> Any:
            kwargs = {name: _widen_integer(numba_type) for name, numba_type in kwargs.items()}
            # The function would otherwise inherit `forceinline`, and pass it on to its callees.
            with ConfigStack().enter(_DEFAULT_FLAGS):
                return super().generic(tuple(map(_widen_integer, args)), kwargs)

    infer_global(function, types.Function(Template))


def _widen_integer(numba_type: Any) -> Any:
    is_narrow = isinstance(numba_type, types.Integer) and numba_type.bitwidth < 64
    return types.int64 if is_narrow else numba_type


class _JitableCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "jitable")


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds LLVM IR for linking into kernels, without optimising it or generating machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Give the execution engine only the global variables that numba writes to."""
        module = self._final_module  # type: ignore[has-type]
        names = [variable.name for variable in module.global_variables]
        self._finalize_dynamic_globals()
        self._final_module = binding.parse_assembly(
            "\n".join(
                f'@"{name}" = common global ptr null'
                for name in names
                if name.startswith(_ENVIRONMENT_PREFIX)
            )
        )
        super()._finalize_final_module()
        self._variables, self._final_module = self._final_module, module
