"""The guided task's implementation of `fire_sim.tasks.interface.SubgoalTask`."""

from fire_sim.core.grid import LINE
from fire_sim.crews import safety
from fire_sim.episode import commands, loop, rewards
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import consume_new_decision
from fire_sim.jit import Array, inline, jitable
from fire_sim.jit.module_arguments import register_module_argument
from fire_sim.tasks.common import assignment, cell_features
from fire_sim.tasks.common.assignment import get_crew_plan
from fire_sim.tasks.guided import features, subgoals

NAME, TASK_ID = "guided", 1
CREW_INPUTS: tuple[str, ...] = features.CREW_INPUTS
CELL_INPUTS = tuple(
    name.replace("first subgoal", "choosing anchor") for name in cell_features.CELL_INPUTS
)
ACTION_NAMES: tuple[str, ...] = "turn", "margin", "stand-off"
OUTPUT_NAMES = (*ACTION_NAMES, *(f"anchor {name}" for name in ACTION_NAMES))
ACTION_SIZE = len(ACTION_NAMES)

fill_observation = features.fill_observation
is_subgoal_fixed = subgoals.joins_other_line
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
def is_first_subgoal(episode: Episode, crew_index: int) -> bool:
    return bool(get_crew_plan(episode, crew_index).line_start == 0)


@inline
def decode_action(episode: Episode, crew_index: int, action: Array) -> tuple[int, int]:
    return subgoals.decode_action(episode, crew_index, action[0], action[1], action[2])


@inline
def is_cell_allowed(episode: Episode, cell: int) -> bool:
    return not (
        episode.fire.cell_flags[cell] & LINE or safety.is_too_hot(episode, cell, episode.status.now)
    )


@inline
def fill_cell_features(
    episode: Episode, crew_index: int, proposed_cell: int, cell: int, inputs: Array
) -> None:
    is_anchor = is_first_subgoal(episode, crew_index)
    direction = get_crew_plan(episode, crew_index).direction
    cell_features.fill_cell_features(
        episode, crew_index, proposed_cell, cell, is_anchor, direction, inputs
    )


@jitable
def set_subgoal(episode: Episode, crew_index: int, cell: int, margin_ticks: int) -> None:
    """Make a crew drive to `cell` if it is its anchor, and cut to it otherwise."""
    plan = get_crew_plan(episode, crew_index)
    is_driving = not (plan.line_start or episode.rules.cuts_every_cell)
    plan.line_start, plan.is_cutting = plan.line_start or cell, not is_driving
    plan.action_count += 1
    if is_driving:
        commands.drive_to(episode, crew_index, cell, 0)
    else:
        commands.cut_to(episode, crew_index, cell, margin_ticks)


@inline
def apply_discrete_action(
    episode: Episode, crew_index: int, action_table: Array, action_index: int
) -> None:
    action = action_table[int(not is_first_subgoal(episode, crew_index)), action_index]
    cell, margin_ticks = decode_action(episode, crew_index, action)
    set_subgoal(episode, crew_index, cell, margin_ticks)


@inline
def get_demonstration_action(episode: Episode, rng_state: Array) -> int:
    return 0
