"""`fire_sim/Thesis-v0`, in which a step moves a crew by one cell and the map is fully visible."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces

from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.core.work_queue import QUEUE_EMPTY, create_work_queue, pop_index, rewind_work_queue
from fire_sim.crews.records import IncidentParameters
from fire_sim.envs.base import BaseSingleEnv, BaseVectorEnv
from fire_sim.episode import commands
from fire_sim.episode.loop import advance, reset
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.jit import Array, Record, RecordArray, kernel
from fire_sim.jit.pointers import PointerArray
from fire_sim.scenarios.built_in import thesis
from fire_sim.scenarios.crew_start import sample_thesis_start_cells
from fire_sim.scenarios.sampling import draw
from fire_sim.tasks.thesis.layers import LAYERS, MOVES, fill_layers

_START_BUFFER_LENGTH = 64
"""The number of start cells sampled at once per episode, as sampling costs more than a step."""


class ThesisStepResult(Record):
    """The result of one episode's last step. The fields after `truncated` are `info` keys."""

    reward: float
    terminated: bool  # if true, the next step resets the episode and ignores its action
    truncated: bool
    contained: bool
    loss: float


class ThesisVectorEnv(BaseVectorEnv):
    """The vector form of `ThesisEnv`."""

    option_names = ("start",)
    results: RecordArray[ThesisStepResult]

    def __init__(
        self,
        num_envs: int = 1,
        *,
        size: int = 10,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        scenario = thesis(size)
        super().__init__(scenario, num_envs, render_mode, max_episode_steps, threads)
        self.results = ThesisStepResult.create_array(num_envs)
        self.single_observation_space = spaces.Box(0, 1, (len(LAYERS), size, size), np.uint8)
        self.single_action_space = spaces.Discrete(len(MOVES))
        self._size, self._layers = size, np.zeros((num_envs, len(LAYERS) * size**2), np.uint8)
        self._full_queue = create_work_queue(np.arange(num_envs))
        self._start_cells: list[Array] = []

    def get_episode(self, index: int) -> Episode:
        return self._episodes[index]

    def _parse_actions(self, actions: Array) -> Array:
        return self._validate_discrete_actions(actions, len(MOVES))

    def _advance_episodes(self, rng: np.random.Generator, actions: Array) -> Array:
        return self._step_queue(rng, actions, rewind_work_queue(self._full_queue))

    def _start_episodes(self, rng: np.random.Generator, indices: Array, start: Any = None) -> Array:
        if not hasattr(self, "_episodes"):
            # Episodes differ only in their start cell, so they share all but the parameters.
            self._template = template = draw(self.scenario)
            parameter_rows = IncidentParameters.convert_to_array(
                [template.parameters] * self.num_envs
            )
            incidents = [dataclasses.replace(template, parameters=row) for row in parameter_rows]
            self._episodes = PointerArray([Workspace().load(incident) for incident in incidents])
        self._start_cells = []
        if start is not None:
            self._start_cells.append(np.full(self.num_envs, self._parse_start(start)))
        return self._step_queue(rng, np.zeros(self.num_envs, np.int64), create_work_queue(indices))

    def _step_queue(self, rng: np.random.Generator, moves: Array, queue: Array) -> Array:
        """Reset or move the episodes of the work queue `queue`, and return all observations."""
        if not self._start_cells:
            cells = sample_thesis_start_cells(
                self._template, rng, _START_BUFFER_LENGTH * self.num_envs
            )
            self._start_cells = list(cells.reshape(_START_BUFFER_LENGTH, -1))
        arguments = self._episodes, queue, moves, self._start_cells[-1], self._layers, self.results
        if self._pool.count == 1:  # The pool's overhead exceeds the time of a single step.
            any_reset = _step_episodes(*arguments)
        else:
            threads = range(self._pool.count)
            any_reset = any(self._pool.map(lambda _: _step_episodes(*arguments), threads))
        if any_reset:
            self._start_cells.pop()
        return self._layers.reshape(self.num_envs, len(LAYERS), self._size, self._size).copy()

    def _parse_start(self, start: Any) -> int:
        """Validate the (row, col) option `start`, and return its flat cell index."""
        position, size, centre = np.asarray(start), self._size, self._size // 2
        if position.shape != (2,) or position.dtype.kind not in "iu":
            raise InputError(f"start must be a (row, col) of integers, got {start!r}")
        row, col = position.tolist()
        if not (0 <= row < size and 0 <= col < size) or row == col == centre:
            raise InputError(
                f"start must be on the {size} x {size} map and not on the fire at "
                f"{centre, centre}, got {row, col}"
            )
        return grid.get_cell_index(row, col, self._template.terrain.stride)


class ThesisEnv(BaseSingleEnv[ThesisVectorEnv]):
    """One crew cuts a cell at each move, to enclose a fire on a map of `size` by `size` cells.

    Observation: layers of the crew, of burning cells and of cells that are not cut.
    Action: 0 north, 1 south, 2 east, 3 west.
    Reward: 1000 on containment, -1000 on death, up to 1000 for the unburnt area, otherwise -1.
    Termination: the crew dies, or no cell burns.
    Options of `reset`: `start`, a (row, col).
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__(ThesisVectorEnv(1, **arguments))


@kernel
def _step_episodes(
    episodes: PointerArray[Episode],
    queue: Array,
    moves: Array,
    start_cells: Array,
    layers: Array,
    results: RecordArray[ThesisStepResult],
) -> bool:
    """Reset or move each episode of `queue`. Return whether any of `start_cells` was used."""
    any_reset = False
    while True:  # numba cannot type `:=` in a loop condition.
        index = pop_index(queue)
        if index == QUEUE_EMPTY:
            return any_reset
        episode, result = episodes[index], results[index]
        if result.terminated:
            episode.parameters.start_cell, any_reset = start_cells[index], True
            reset(episode, False, False)
        else:
            commands.move_one_cell(episode, 0, moves[index])
        result.terminated = not advance(episode)
        result.reward, result.contained = episode.status.reward, episode.status.is_enclosed
        result.loss = max(episode.status.burnt_cell_count + episode.status.cut_cell_count, 1)
        fill_layers(episode, layers[index])
