"""The hooks through which kernels call the functions of a custom task.

The calls go through function pointers, so one compiled kernel serves every custom task, whether
its functions are plain Python or compiled.
"""

import math
from typing import NamedTuple

import numpy as np

from fire_sim.episode.state import Episode
from fire_sim.jit import Array, inline, jitable, kernel
from fire_sim.jit.callbacks import call_compiled, call_python
from fire_sim.tasks.common.feature_utils import FEATURE_LIMIT
from fire_sim.tasks.interface import Task

FIRST_SUBGOAL_INDEX = 1
"""The index, in both built-in tasks, of the input that marks a crew's first subgoal."""


class Hooks(NamedTuple):
    """A custom task bound to one episode. Function 0 is the reward, and the others are inputs."""

    base_inputs: Array  # a buffer for all inputs of the built-in task
    input_sources: Array  # for each input, its index in `base_inputs` or its negated function index
    addresses: Array  # of each function's machine code, or 0 for plain Python
    python_callback_id: int  # the `id` of a Python function that takes a function index
    has_reward: bool
    tick_min: float
    cell_size_m: float


NO_HOOKS = Hooks(
    np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64), 0, False, 0.0, 0.0
)


@inline
def fill_custom_observation(
    task: Task, hooks: Hooks, episode: Episode, crew: int, inputs: Array
) -> None:
    """Write the observation of `crew` into `inputs`, with the custom task's changes applied."""
    if len(hooks.input_sources):
        task.fill_observation(episode, crew, hooks.base_inputs)
        apply_custom_features(hooks, episode, inputs)
    else:
        task.fill_observation(episode, crew, inputs)


@jitable
def apply_custom_features(hooks: Hooks, episode: Episode, inputs: Array) -> None:
    """Write the custom task's inputs into `inputs`. `hooks.base_inputs` must be up to date."""
    for index in range(len(hooks.input_sources)):
        source = hooks.input_sources[index]
        value = (
            hooks.base_inputs[source] if source >= 0 else _call_function(hooks, episode, -source)
        )
        inputs[index] = min(max(value, -FEATURE_LIMIT), FEATURE_LIMIT)


@jitable
def apply_custom_reward(hooks: Hooks, episode: Episode) -> None:
    """Replace the total reward of a finished `episode` with the custom reward, if there is one."""
    if hooks.has_reward:
        for index in range(len(hooks.base_inputs)):
            hooks.base_inputs[index] = 0
        episode.status.total_reward = _call_function(hooks, episode, 0)


apply_custom_features_kernel = kernel(apply_custom_features)
apply_custom_reward_kernel = kernel(apply_custom_reward)


@jitable
def _call_function(hooks: Hooks, episode: Episode, function_index: int) -> float:
    """Return the value of the custom function `function_index` for the current state.

    A compiled call that fails is repeated in Python, because only Python gives a traceback.
    """
    value, first_subgoal = math.nan, hooks.base_inputs[FIRST_SUBGOAL_INDEX] > 0
    address = hooks.addresses[function_index]
    if address:
        view_fields = episode, hooks.base_inputs, first_subgoal, hooks.tick_min, hooks.cell_size_m
        value = call_compiled(address, view_fields)
    return value if math.isfinite(value) else call_python(hooks.python_callback_id, function_index)
