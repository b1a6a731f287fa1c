"""The controller that follows the greedy policy of a trained Q-network."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from esp_fire.rl.network import QNetwork, create_network
from esp_fire.rl.observations import (
    ObservationBuffers,
    compute_network_shape,
    create_observation_buffers,
    encode_observation,
    infer_task,
    select_greedy_action,
)
from esp_fire.rl.settings import MAX_HIDDEN
from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.episode.loop import reset
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, kernel
from fire_sim.tasks.custom.hooks import Hooks
from fire_sim.tasks.custom.task import BUILT_IN_TASKS, OwnTask
from fire_sim.tasks.interface import Task


class LearntController:
    """A controller that takes the action with the highest Q-value.

    With an empty `action_table` it moves the thesis task's single crew on maps of `map_shape`.
    Otherwise it selects subgoals from `action_table`, for any number of crews on any map.

    Args:
        weights: The network's weights, of shape (`shape.row_count`, `shape.lane_count`).
        hidden: The number of hidden neurons.
        dueling: Whether the network has a dueling architecture.
        map_shape: The (rows, cols) of the thesis task's map. Other tasks ignore it.
        action_table: The actions, as `[0 for a first subgoal or else 1, action, component]`.
        extra_inputs: Whether the observation includes `EXTRA_INPUTS`.
        custom_task: The task that provides the inputs, or None for the built-in one.
    """

    def __init__(
        self,
        weights: Array,
        hidden: int,
        dueling: bool,
        map_shape: tuple[int, int],
        action_table: Array,
        extra_inputs: bool = False,
        custom_task: OwnTask | None = None,
    ) -> None:
        action_table = np.array(action_table, np.float64, order="C")
        task = infer_task(action_table)
        if custom_task and custom_task.base_task is not task:
            raise InputError(
                f"custom_task is based on the {custom_task.base} task, "
                "but this controller was trained for a different one"
            )
        self.custom_task = custom_task
        self.task = custom_task or BUILT_IN_TASKS[task.NAME if action_table.size else "guided"]
        if not (abs(action_table) <= 1).all():
            raise InputError(
                "action_table (stored as orders) must have values from -1 to 1, "
                f"got {action_table.min()} to {action_table.max()}"
            )
        if not 1 <= hidden <= MAX_HIDDEN:
            raise InputError(f"hidden must be from 1 to {MAX_HIDDEN}, got {hidden}")
        self.map_shape = (0, 0) if action_table.size else map_shape
        self.action_table = action_table
        feature_count = len(self.task.get_input_names(extra_inputs))
        self.shape = shape = compute_network_shape(
            map_shape, action_table, hidden, dueling, feature_count
        )
        self.extra_inputs = extra_inputs
        self.weights = np.array(weights, np.float32)
        if self.weights.shape != (expected := (shape.row_count, shape.lane_count)):
            raise InputError(f"weights must have shape {expected}, got {self.weights.shape}")
        if (non_finite := self.weights[~np.isfinite(self.weights)]).size:
            raise InputError(f"weights must be finite, got {non_finite[0]}")
        self._network = create_network(shape, self.weights)

    def play(self, episode: Episode) -> None:
        """Reset `episode` and run it to its end."""
        map_shape = grid.get_map_shape(episode.fire.cell_flags, episode.fire.terrain.stride)
        if self.shape.binary and not (episode.rules.has_fixed_fire and map_shape == self.map_shape):
            expected = " x ".join(map(str, self.map_shape))
            actual = (
                " x ".join(map(str, map_shape)) if episode.rules.has_fixed_fire else "another task"
            )
            raise InputError(
                f"this controller supports only the thesis task on a map of {expected}, "
                f"got {actual}"
            )
        buffers = create_observation_buffers(self.shape, self.action_table)
        with self.task.open_hooks(episode, self.extra_inputs) as hooks:
            _run_episode(infer_task(self.action_table), hooks, episode, self._network, buffers)

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays that a controller file stores, by key."""
        layout = np.array(
            [self.shape.hidden, self.shape.dueling, *self.map_shape, self.extra_inputs]
        )
        return {"weights": self.weights, "layout": layout, "orders": self.action_table}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], custom_task: OwnTask | None = None) -> Self:
        """Return the controller whose `to_arrays` gave `arrays`, or raise InputError."""
        try:
            hidden, dueling, row_count, col_count, *extra_inputs = map(int, arrays["layout"])
            return cls(
                arrays["weights"],
                hidden,
                bool(dueling),
                (row_count, col_count),
                arrays["orders"],
                any(extra_inputs),
                custom_task,
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"not a learnt controller: {error}") from None


@kernel
def _run_episode(
    task: Task, hooks: Hooks, episode: Episode, network: QNetwork, buffers: ObservationBuffers
) -> None:
    reset(episode, True, True)
    while task.advance(episode):
        crew = episode.status.active_crew
        encode_observation(task, hooks, episode, crew, buffers)
        task.apply_discrete_action(
            episode, crew, buffers.action_table, select_greedy_action(network, buffers)
        )
