"""The definition of a custom task, and its loading from a name or a Python file."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from numba.extending import is_jitted

from fire_sim.core.python_files import preserve_user_traceback, run_file
from fire_sim.core.validation import InputError, require_known
from fire_sim.episode.outcomes import Controller
from fire_sim.episode.state import Episode
from fire_sim.tasks import TaskName
from fire_sim.tasks.custom.compiled_view import compile_view_function
from fire_sim.tasks.custom.hooks import (
    FIRST_SUBGOAL_INDEX,
    NO_HOOKS,
    Hooks,
    apply_custom_reward_kernel,
)
from fire_sim.tasks.interface import SubgoalTask
from fire_sim.tasks.registry import SUBGOAL_TASKS, get_crew_input_names
from fire_sim.tasks.task_setting import is_task_file, validate_task_name
from fire_sim.tasks.view import View

type ViewFunction = Callable[[View], float]


@dataclass(frozen=True, eq=False)
class OwnTask:
    """A built-in task with custom inputs or a custom reward.

    Each function takes a `View` and returns a finite number. A function that is decorated with
    `numba.njit` runs compiled.
    """

    base: TaskName = "direct"
    """The name of the built-in task, which defines the actions and the default inputs."""
    inputs: Mapping[str, ViewFunction] = field(default_factory=dict)
    """Additional inputs, clipped to [-4, 4]. One with the name of a built-in input replaces it."""
    without: Sequence[str] = ()
    """The names of the built-in inputs to omit."""
    reward: ViewFunction | None = None
    """The episode's total reward, as a function of a view of its final state."""
    file: Path | None = field(default=None, init=False)
    """The file that defined the task, if `load_task` ran one."""

    def __post_init__(self) -> None:
        require_known("task", str(self.base), SUBGOAL_TASKS)
        if not isinstance(self.inputs, Mapping) or not all(
            isinstance(name, str) and callable(function) for name, function in self.inputs.items()
        ):
            raise InputError(
                f"inputs maps each input name to a function of a View, got {self.inputs!r}"
            )
        if not (self.reward is None or callable(self.reward)):
            raise InputError(f"reward must be a function of a View, got {self.reward!r}")
        if isinstance(self.without, str):
            raise InputError(
                f"without must be a list of names, such as [{self.without!r}], got {self.without!r}"
            )
        for name in self.without:
            require_known("input", name, get_crew_input_names(self.base_task, True))
        if not self.get_input_names(False):
            raise InputError(
                f"a task needs at least one input, but without={self.without!r} omits them all"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a task file by path, since its functions belong to no importable module."""
        if self.file:
            return load_task, (self.file,)
        return OwnTask, (self.base, self.inputs, self.without, self.reward)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @property
    def base_task(self) -> SubgoalTask:
        """The module of the built-in task that `base` names."""
        return SUBGOAL_TASKS[self.base]

    @cached_property
    def without_custom_reward(self) -> OwnTask:
        """This task with the built-in reward, which suffices to run a controller."""
        return OwnTask(self.base, self.inputs, self.without)

    @property
    def changes_inputs(self) -> bool:
        """Whether the inputs differ from those of the built-in task."""
        return bool(self.inputs or self.without)

    @property
    def has_python_functions(self) -> bool:
        """Whether any function is plain Python, so that the GIL would serialise threads."""
        return any(function is not None and not is_jitted(function) for function in self._functions)

    def get_input_names(self, extra_inputs: bool | None) -> tuple[str, ...]:
        """Return a crew's input names, with the optional built-in ones if `extra_inputs`."""
        base_names = get_crew_input_names(self.base_task, extra_inputs)
        retained = [name for name in base_names if name not in self.without]
        return tuple(dict.fromkeys([*retained, *self.inputs]))

    @contextmanager
    def open_hooks(self, episode: Episode, extra_inputs: bool | None = None) -> Iterator[Hooks]:
        """Yield the hooks that run this task in `episode`. They are valid only inside the block."""
        if not (self.changes_inputs or self.reward):
            yield NO_HOOKS
            return
        base_names = get_crew_input_names(self.base_task, True)
        function_names = ["reward", *self.inputs]
        base_inputs, functions = np.zeros(len(base_names), np.float32), self._functions

        def call_in_python(function_index: int) -> float:
            inputs = dict(zip(base_names, base_inputs.tolist(), strict=True))
            function = getattr(functions[function_index], "py_func", functions[function_index])
            with preserve_user_traceback():
                value = function(View(episode, inputs, bool(base_inputs[FIRST_SUBGOAL_INDEX])))
            if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
                raise InputError(
                    f"{function_names[function_index]!r} of {self.file or 'the task'} "
                    f"must give a finite number, not {value!r}"
                )
            return float(value)

        input_sources = [
            -function_names.index(name, 1) if name in self.inputs else base_names.index(name)
            for name in (self.get_input_names(extra_inputs) if self.changes_inputs else ())
        ]
        addresses = [compile_view_function(function, base_names) for function in functions]
        yield Hooks(
            base_inputs,
            np.array(input_sources, np.int64),
            np.array(addresses, np.int64),
            id(call_in_python),
            self.reward is not None,
            float(episode.incident.clock.tick_min),
            float(episode.incident.landscape.cell_size_m),
        )

    def apply_reward(self, episode: Episode) -> None:
        """Replace the total reward of a finished `episode` with the custom reward, if any."""
        if self.reward:
            with self.open_hooks(episode) as hooks:
                apply_custom_reward_kernel(hooks, episode)

    @property
    def _functions(self) -> list[Any]:
        """The reward function, which can be None, followed by the input functions."""
        return [self.reward, *self.inputs.values()]


@dataclass(frozen=True)
class CustomRewardWrapper:
    """A controller whose episodes are scored by the reward of a custom task."""

    controller: Controller
    task: OwnTask

    def play(self, episode: Episode) -> None:
        """Run the controller on `episode`, and then apply the custom reward."""
        self.controller.play(episode)
        self.task.apply_reward(episode)


BUILT_IN_TASKS = {name: OwnTask(name) for name in get_args(TaskName)}
"""The built-in tasks by name, each as an `OwnTask` without changes."""
TaskSource = str | os.PathLike[str] | OwnTask
"""`direct`, `guided`, a Python file that sets `TASK` to an `OwnTask`, or an `OwnTask`."""


def load_task(source: TaskSource) -> OwnTask:
    """Return the task that `source` names. If `source` is a Python file, this executes it."""
    if isinstance(source, OwnTask):
        return source
    if not is_task_file(name := validate_task_name(str(source))):
        return BUILT_IN_TASKS[name]
    task = run_file(name).get("TASK")
    if not isinstance(task, OwnTask):
        raise InputError(f"{name} must set TASK = fire_sim.OwnTask(...), got {task!r}")
    vars(task)["file"] = Path(name).resolve()
    return task
