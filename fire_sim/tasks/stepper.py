"""Runs one episode from Python, one decision at a time."""

from collections.abc import Sequence

import numpy as np

from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.episode.incident import Incident
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.jit import Array
from fire_sim.tasks.custom.task import TaskSource, load_task
from fire_sim.tasks.episode_batch import EpisodeBatch
from fire_sim.tasks.view import View


class Stepper:
    """Runs an episode, and pauses whenever a crew needs an action.

    Args:
        episode: An incident from `fire_sim.draw`, or an episode, which is reset.
        forecast: Whether crews can observe the forecast.
        teammates: Whether crews can observe each other.
        task: The task that defines the observations and actions.
    """

    def __init__(
        self,
        episode: Incident | Episode,
        forecast: bool = True,
        teammates: bool = True,
        task: TaskSource = "guided",
    ) -> None:
        if isinstance(episode, Incident):
            episode = Workspace().load(episode)
        if not isinstance(episode, Episode):
            raise InputError(f"episode must be an incident from fire_sim.draw, got {episode!r}")
        extra_inputs = bool(episode.parameters.needs_extra_inputs)
        self._batch = EpisodeBatch(load_task(task), 1, extra_inputs, forecast, teammates)
        self.input_names = self._batch.input_names
        self._batch.replace_episode(0, episode)
        self._batch.step()

    @property
    def episode(self) -> Episode:
        """The episode in its current state."""
        return self._batch.episodes[0]

    @property
    def crew(self) -> int | None:
        """The index of the active crew, which needs an action, or None if the episode has ended."""
        result = self._batch.results[0]
        return None if result.terminated else int(result.crew)

    @property
    def inputs(self) -> Array:
        """The observation of the active crew. Each step overwrites it."""
        return self._batch.inputs[0]  # type: ignore[no-any-return]

    @property
    def view(self) -> View:
        """All that the active crew can observe."""
        return self._batch.create_view(0)

    def order(self, order: Sequence[float]) -> None:
        """Apply `order`, an action of the task, and run to the next decision."""
        action, task = np.array(order, float), self._batch.task
        if action.shape != (task.base_task.ACTION_SIZE,) or np.isnan(action).any():
            names = ", ".join(task.base_task.ACTION_NAMES)
            raise InputError(
                f"an order of the {task.base} task must be made of numbers ({names}), got {order}"
            )
        self._step_episode(action, 0)

    def send_to(self, row: int, col: int) -> None:
        """Set the active crew's subgoal to (`row`, `col`), and run to the next decision."""
        stride = self.episode.fire.terrain.stride
        row_count, column_count = grid.get_map_shape(self.episode.fire.cell_flags, stride)
        if not (0 <= row < row_count and 0 <= col < column_count):
            raise InputError(f"subgoal ({row}, {col}) is off the {row_count} x {column_count} map")
        self._step_episode(0.0, grid.get_cell_index(int(row), int(col), stride))

    def _step_episode(self, action: Array | float, subgoal_cell: int) -> None:
        if self.crew is None:
            raise InputError(
                "the episode is over: Stepper.crew is None, so no crew needs an action"
            )
        self._batch.set_actions(action, subgoal_cell)
        self._batch.step()
