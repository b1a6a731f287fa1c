"""The stepping layer beneath `Stepper` and the subgoal environments."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fire_sim.core.work_queue import QUEUE_EMPTY, create_work_queue, pop_index, rewind_work_queue
from fire_sim.episode.commands import IGNORE_FORECAST
from fire_sim.episode.loop import reset
from fire_sim.episode.snapshots import snapshot
from fire_sim.episode.state import CONTAINED, Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.jit import Array, Record, RecordArray, kernel
from fire_sim.jit.pointers import PointerArray
from fire_sim.tasks.custom.hooks import FIRST_SUBGOAL_INDEX, apply_custom_features_kernel
from fire_sim.tasks.custom.task import OwnTask
from fire_sim.tasks.guided.action import GuidedView
from fire_sim.tasks.interface import SubgoalTask
from fire_sim.tasks.registry import get_crew_input_names
from fire_sim.tasks.view import View


class StepResult(Record):
    """The result of one episode's last step. The fields after `truncated` are `info` keys."""

    reward: float
    terminated: bool  # if true, the next step resets the episode and ignores its action
    truncated: bool  # set by the environment
    contained: bool
    crew: int  # the index of the active crew
    crews_lost: int
    minutes: float  # the simulated duration of the step
    component: int  # the index of the fire's scenario in the mixture, set by the environment
    loss: float  # set by the environment, if `terminated`


class EpisodeBatch:
    """Episodes of one task that one compiled call advances, each to its next decision or its end.

    Several threads can replace and step episodes concurrently, if no two use the same index.

    Args:
        task: The task of all episodes.
        episode_count: The number of episodes.
        extra_inputs: Whether the observations include the optional built-in inputs.
        forecast: Whether crews can observe the forecast.
        teammates: Whether crews can observe each other.
    """

    def __init__(
        self, task: OwnTask, episode_count: int, extra_inputs: bool, forecast: bool, teammates: bool
    ) -> None:
        self.task, self.input_names = task, task.get_input_names(extra_inputs)
        self.results = StepResult.create_array(episode_count)
        self.inputs = np.zeros((episode_count, len(self.input_names)), np.float32)
        """The observation of each episode's active crew. Each step overwrites it."""
        self._extra_inputs, self._visibility = extra_inputs, (bool(forecast), bool(teammates))
        self._actions = np.zeros((2, episode_count, task.base_task.ACTION_SIZE))
        self._subgoal_cells = np.zeros(episode_count, np.int64)
        self._full_queue = create_work_queue(np.arange(episode_count))
        self._tick_min, self._base_inputs = np.zeros(episode_count), self.inputs
        if task.changes_inputs:
            base_input_count = len(get_crew_input_names(task.base_task, True))
            self._base_inputs = np.zeros((episode_count, base_input_count), np.float32)

    def __getstate__(self) -> dict[str, Any]:
        """Replace the episodes with snapshots, whose size depends on the fire and not the map."""
        state = dict(vars(self))
        if "episodes" in state:
            state["episodes"] = [snapshot(self.episodes[i]) for i in range(len(self.results))]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Reset new episodes to the snapshots, without overwriting the stored `results`."""
        vars(self).update(state)
        if "episodes" in state:
            self.episodes = PointerArray([Workspace().load(saved) for saved in state["episodes"]])
            discarded_results = StepResult.create_array(len(self.results))
            discarded_results["terminated"] = True
            queue = rewind_work_queue(self._full_queue)
            while self._run_kernel(queue, False, discarded_results) != QUEUE_EMPTY:
                pass

    def replace_episode(self, index: int, episode: Episode) -> None:
        """Put `episode` at `index`. Its next step resets it, and ignores its action.

        The first call allocates `episodes`, so it must not be concurrent with another.
        """
        if not hasattr(self, "episodes"):
            self.episodes = PointerArray([episode] * len(self.results))
        self.episodes[index], self._tick_min[index] = episode, episode.incident.clock.tick_min
        self.results["terminated"][index] = True

    def set_actions(self, actions: Array | float = 0.0, subgoal_cells: Array | int = 0) -> None:
        """Store the action that the next step of each episode applies.

        Args:
            actions: Indexed by `[episode, component]`, or by `[phase, episode, component]`, where
                phase 0 applies to a first subgoal and phase 1 to a later one.
            subgoal_cells: A flat cell index for each episode. If not 0, it overrides the action.
        """
        self._actions[:] = np.maximum(np.minimum(actions, 1), -1.0)
        self._subgoal_cells[:] = subgoal_cells

    def step(self) -> None:
        """Step every episode on the calling thread, and update `results` and `inputs`."""
        for _ in self.step_queue(rewind_work_queue(self._full_queue)):
            pass

    def step_queue(self, queue: Array, yield_all: bool = False) -> Iterator[int]:
        """Step the episodes of a work queue, and update their `results` and `inputs`.

        The GIL is released until an episode needs Python, so threads can share `queue`.

        Yields:
            The index of each episode that terminates, or with `yield_all` of each that is stepped.
        """
        return_each = yield_all or self.task.changes_inputs or self.task.reward is not None
        while (index := self._run_kernel(queue, return_each, self.results)) != QUEUE_EMPTY:
            self._apply_custom_task(index)
            if yield_all or self.results[index].terminated:
                yield index

    def is_first_subgoal(self, index: int) -> bool:
        """Return whether the active crew of episode `index` is choosing its first subgoal."""
        return bool(self._base_inputs[index, FIRST_SUBGOAL_INDEX])

    def create_view(self, index: int) -> View:
        """Return the view of the active crew of episode `index`."""
        inputs = dict(zip(self.input_names, self.inputs[index].tolist(), strict=True))
        view_class = View if self.task.base == "direct" else GuidedView
        return view_class(self.episodes[index], inputs, self.is_first_subgoal(index))

    def _run_kernel(self, queue: Array, return_each: bool, results: RecordArray[StepResult]) -> int:
        return _step_episodes(
            self.task.base_task,
            self.episodes,
            queue,
            return_each,
            self._visibility,
            self._actions,
            self._subgoal_cells,
            IGNORE_FORECAST if self.task.base == "direct" else 0,
            self._tick_min,
            self._base_inputs,
            results,
        )

    def _apply_custom_task(self, index: int) -> None:
        """Replace the built-in observation and reward of episode `index` with the custom ones."""
        episode, result = self.episodes[index], self.results[index]
        if self.task.changes_inputs and not result.terminated:
            with self.task.open_hooks(episode, self._extra_inputs) as hooks:
                hooks.base_inputs[:] = self._base_inputs[index]
                apply_custom_features_kernel(hooks, episode, self.inputs[index])
        if self.task.reward:
            if result.terminated:
                self.task.apply_reward(episode)
            result.reward = episode.status.total_reward if result.terminated else 0


@kernel
def _step_episodes(
    task: SubgoalTask,
    episodes: PointerArray[Episode],
    queue: Array,
    return_each: bool,
    visibility: tuple[bool, bool],
    actions: Array,
    subgoal_cells: Array,
    margin_ticks: int,
    tick_min: Array,
    inputs: Array,
    results: RecordArray[StepResult],
) -> int:
    """Pop episodes from `queue`, reset each if terminated or else apply its action, and advance it.

    Return the index of the first that terminates, or of the first that is stepped if `return_each`.
    Return `QUEUE_EMPTY` if `queue` is exhausted before that.
    """
    while True:  # numba cannot type `:=` in a loop condition.
        index = pop_index(queue)
        if index == QUEUE_EMPTY:
            return QUEUE_EMPTY
        episode, result = episodes[index], results[index]
        status, needs_reset = episode.status, result.terminated
        if needs_reset:
            reset(episode, visibility[0], visibility[1])
        start_tick, previous_reward = status.now, status.total_reward
        if not needs_reset and subgoal_cells[index]:
            task.set_subgoal(episode, status.active_crew, subgoal_cells[index], margin_ticks)
        elif not needs_reset:
            task.apply_discrete_action(episode, status.active_crew, actions, index)
        result.terminated = not task.advance(episode)
        result.reward = status.total_reward - previous_reward
        result.contained = status.outcome == CONTAINED
        result.crew, result.crews_lost = status.active_crew, status.lost_crew_count
        result.minutes = (status.now - start_tick) * tick_min[index]
        task.fill_observation(episode, status.active_crew, inputs[index])
        if return_each or result.terminated:
            return index
