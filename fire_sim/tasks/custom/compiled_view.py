"""The form of `View` that compiled functions receive. It shares the source of its properties."""

from functools import cache
from typing import Any

import numpy as np
from numba.extending import is_jitted, register_jitable

from fire_sim.core import grid
from fire_sim.episode.state import Episode
from fire_sim.jit.callbacks import compile_callback
from fire_sim.jit.proxies import ProxyType, register_proxy
from fire_sim.tasks.view import View

_ATTRIBUTE_NAMES = "_episode", "inputs", "first_subgoal", "_tick_min", "cell_size_m"
"""The fields of a compiled view, in the order in which `hooks._call_function` passes them."""
_PYTHON_ONLY_MEMBERS = "fuels", "team", "weather"


class _ViewType(ProxyType):
    """The numba type of a view, which differs between tasks in the record type of `inputs`."""


@cache
def _get_view_type(input_names: tuple[str, ...]) -> _ViewType:
    return _ViewType(Episode, [(name, np.float32) for name in input_names], bool, float, float)


def compile_view_function(function: Any, input_names: tuple[str, ...]) -> int:
    """Return the address of `function` compiled for a view, or 0 if it is not a numba function."""
    return compile_callback(function, _get_view_type(input_names)) if is_jitted(function) else 0


register_jitable(grid.view_as_map)
register_proxy(
    _ViewType,
    _ATTRIBUTE_NAMES,
    {
        name: member
        for name, member in vars(View).items()
        if not name.startswith("__") and name not in _PYTHON_ONLY_MEMBERS
    },
)
