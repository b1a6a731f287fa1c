"""Baseline controllers that ignore observations, and so measure what the task alone achieves."""

from dataclasses import dataclass

import numpy as np

from fire_sim.core.random_numbers import create_rng_state, initialise_rng_state, sample_uniform
from fire_sim.core.validation import InputError, require_known
from fire_sim.episode import commands
from fire_sim.episode.loop import advance, reset
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import reset_if_task_changed
from fire_sim.jit import Array, kernel
from fire_sim.tasks import TaskName
from fire_sim.tasks.interface import SubgoalTask
from fire_sim.tasks.registry import SUBGOAL_TASKS

type ActionValues = tuple[float, ...] | float


class NoCrews:
    """A controller that keeps all crews idle."""

    def play(self, episode: Episode) -> None:
        _run_without_crews(episode)


@dataclass(frozen=True)
class Constant:
    """A controller that takes the action `first` for first subgoals, and `later` for all others."""

    task: TaskName = "guided"
    first: ActionValues = 0.0
    later: ActionValues = 0.0

    def play(self, episode: Episode) -> None:
        _run_open_loop(self.task, episode, self.first, self.later, 0.0)


@dataclass(frozen=True)
class Random:
    """A controller that samples actions uniformly from [-1, 1], seeded by the incident."""

    task: TaskName = "guided"

    def play(self, episode: Episode) -> None:
        _run_open_loop(self.task, episode, 0.0, 0.0, 1.0)


def _run_open_loop(
    task_name: TaskName, episode: Episode, first: ActionValues, later: ActionValues, noise: float
) -> None:
    """Run `episode` with the actions `first` and `later`, plus uniform noise in ±`noise`."""
    require_known("task", task_name, SUBGOAL_TASKS)
    task = SUBGOAL_TASKS[task_name]
    means = np.zeros((2, task.ACTION_SIZE))
    if {np.shape(first), np.shape(later)} <= {(), means[0].shape}:
        means[0], means[1] = first, later
        if (abs(means) <= 1).all():
            initial_rng_state = create_rng_state(np.random.default_rng(episode.fire.physics.seed))
            return _run_episode(
                task, episode, means, noise, initial_rng_state, np.empty((2, 1, task.ACTION_SIZE))
            )
    raise InputError(
        f"first and later must each be a number or {task.ACTION_SIZE} numbers from -1 to 1 in the "
        f"{task_name} task, got first={first!r} and later={later!r}"
    )


@kernel
def _run_episode(
    task: SubgoalTask,
    episode: Episode,
    means: Array,
    noise: float,
    initial_rng_state: Array,
    action_table: Array,
) -> None:
    reset(episode, True, True)
    reset_if_task_changed(episode.task_state, task.TASK_ID)
    rng_state = episode.task_state.rng_state
    initialise_rng_state(rng_state, initial_rng_state)
    while task.advance(episode):
        for subgoal_kind in range(2):
            for component in range(task.ACTION_SIZE):
                offset = noise * (2 * sample_uniform(rng_state) - 1)
                action_table[subgoal_kind, 0, component] = means[subgoal_kind, component] + offset
        task.apply_discrete_action(episode, episode.status.active_crew, action_table, 0)


@kernel
def _run_without_crews(episode: Episode) -> None:
    reset(episode, False, False)
    while advance(episode):
        commands.wait_or_stand_down(episode, episode.status.active_crew, True)
