"""The protocols that a task implements.

A task is a module. A kernel that takes one as an argument is compiled separately for each task, so
the dispatch has no run-time cost. Every function except `advance` applies to the active crew.
"""

from typing import Protocol

from fire_sim.episode.state import Episode
from fire_sim.jit import Array


class Task(Protocol):
    """The functions that reinforcement learning requires."""

    def advance(self, episode: Episode) -> bool:
        """Simulate until a crew needs an action, and update the task state.

        Return False if the episode has ended.
        """

    def fill_observation(self, episode: Episode, crew_index: int, inputs: Array) -> None:
        """Write the crew's observation to `inputs`, without modifying the episode."""

    def apply_discrete_action(
        self, episode: Episode, crew_index: int, action_table: Array, action_index: int
    ) -> None:
        """Apply entry `action_index` of `action_table` to the crew.

        The table is indexed by `[0 for a first subgoal or else 1, action, component]`.
        """

    def get_demonstration_action(self, episode: Episode, rng_state: Array) -> int:
        """Return the index of the discrete action that a simple script would take."""

    def compute_potential(self, episode: Episode) -> float:
        """Return the state's potential for reward shaping (Ng, Harada and Russell)."""


class SubgoalTask(Task, Protocol):
    """A task with continuous actions, whose components are in [-1, 1], and subgoal refinement."""

    NAME: str
    TASK_ID: int
    """The value of `TaskState.task_id` while this task drives an episode."""
    CREW_INPUTS: tuple[str, ...]
    CELL_INPUTS: tuple[str, ...]
    ACTION_NAMES: tuple[str, ...]
    OUTPUT_NAMES: tuple[str, ...]
    """The placement network's outputs: the action for a later subgoal, then for a first one."""
    ACTION_SIZE: int

    def is_first_subgoal(self, episode: Episode, crew_index: int) -> bool:
        """Return whether the crew will drive to its next subgoal and start its fireline there."""

    def decode_action(self, episode: Episode, crew_index: int, action: Array) -> tuple[int, int]:
        """Return the subgoal cell of `action`, and the time margin in ticks for the route to it."""

    def is_subgoal_fixed(self, episode: Episode, crew_index: int, cell: int) -> bool:
        """Return whether refinement must not move a subgoal that lies at `cell`."""

    def is_cell_allowed(self, episode: Episode, cell: int) -> bool:
        """Return whether refinement may move a subgoal to the unignited, passable `cell`."""

    def fill_cell_features(
        self, episode: Episode, crew_index: int, proposed_cell: int, cell: int, inputs: Array
    ) -> None:
        """Write the features of `cell` to `inputs`, without modifying the episode."""

    def set_subgoal(self, episode: Episode, crew_index: int, cell: int, margin_ticks: int) -> None:
        """Send the crew to `cell`, on a route that stays `margin_ticks` ahead of the forecast."""
