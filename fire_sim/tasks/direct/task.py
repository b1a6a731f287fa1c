"""The direct task's implementation of `fire_sim.tasks.interface.SubgoalTask`."""

from fire_sim.episode import commands, loop, rewards
from fire_sim.episode.commands import IGNORE_FORECAST
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import consume_new_decision
from fire_sim.jit import Array, inline, jitable
from fire_sim.jit.module_arguments import register_module_argument
from fire_sim.tasks.common import assignment, cell_features
from fire_sim.tasks.direct import features, subgoals

NAME, TASK_ID = "direct", 2
CREW_INPUTS, CELL_INPUTS = features.CREW_INPUTS, cell_features.CELL_INPUTS
ACTION_NAMES: tuple[str, ...] = "turn", "distance"
OUTPUT_NAMES = (*ACTION_NAMES, *(f"first {name}" for name in ACTION_NAMES))
ACTION_SIZE = len(ACTION_NAMES)

fill_observation = features.fill_observation
is_first_subgoal = subgoals.is_first_subgoal
compute_potential = rewards.compute_damage_potential
register_module_argument(__name__)


@jitable
def advance(episode: Episode) -> bool:
    if assignment.advance_to_decision(episode, TASK_ID) and consume_new_decision(
        episode.task_state, episode.status.decision_count
    ):
        subgoals.update_crew_plan(episode, episode.status.active_crew)
    return loop.needs_action(episode)


@inline
def decode_action(episode: Episode, crew_index: int, action: Array) -> tuple[int, int]:
    return subgoals.decode_action(episode, crew_index, action[0], action[1]), IGNORE_FORECAST


@inline
def is_subgoal_fixed(episode: Episode, crew_index: int, cell: int) -> bool:
    return False


@inline
def is_cell_allowed(episode: Episode, cell: int) -> bool:
    return True


@inline
def fill_cell_features(
    episode: Episode, crew_index: int, proposed_cell: int, cell: int, inputs: Array
) -> None:
    is_first_action = is_first_subgoal(episode, crew_index)
    direction = subgoals.get_direction(episode, crew_index)
    cell_features.fill_cell_features(
        episode, crew_index, proposed_cell, cell, is_first_action, direction, inputs
    )


@jitable
def set_subgoal(episode: Episode, crew_index: int, cell: int, margin_ticks: int) -> None:
    """Make a crew drive to `cell` if it is a first subgoal, and cut to it otherwise."""
    plan = assignment.get_crew_plan(episode, crew_index)
    plan.action_count += 1
    if plan.action_count == 1:
        plan.line_start = cell
        commands.drive_to(episode, crew_index, cell, margin_ticks)
        return
    if plan.action_count == 2:
        plan.line_start = episode.crews[crew_index].cell
    commands.cut_to(episode, crew_index, cell, margin_ticks)


@inline
def apply_discrete_action(
    episode: Episode, crew_index: int, action_table: Array, action_index: int
) -> None:
    cell, margin_ticks = decode_action(
        episode,
        crew_index,
        action_table[int(not is_first_subgoal(episode, crew_index)), action_index],
    )
    set_subgoal(episode, crew_index, cell, margin_ticks)


@inline
def get_demonstration_action(episode: Episode, rng_state: Array) -> int:
    return 0
