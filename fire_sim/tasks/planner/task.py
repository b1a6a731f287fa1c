"""The planner task. It implements the protocols of `fire_sim.tasks.interface`."""

from fire_sim.episode import loop, rewards
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import consume_new_decision
from fire_sim.jit import Array, inline, jitable
from fire_sim.jit.module_arguments import register_module_argument
from fire_sim.tasks.common import assignment
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.guided import task as guided
from fire_sim.tasks.planner import anchors, features, subgoals

NAME, TASK_ID = "planner", 3
CREW_INPUTS, CELL_INPUTS = features.CREW_INPUTS, anchors.CANDIDATE_INPUTS
ACTION_NAMES: tuple[str, ...] = "turn", "margin", "stand-off", "caution", "commitment"
OUTPUT_NAMES = (*ACTION_NAMES, *(f"anchor {name}" for name in ACTION_NAMES))
ACTION_SIZE = len(ACTION_NAMES)

fill_observation = features.fill_observation
decode_action = subgoals.decode_action
compute_potential = rewards.compute_damage_potential
is_first_subgoal = guided.is_first_subgoal
is_cell_allowed = guided.is_cell_allowed
get_demonstration_action = guided.get_demonstration_action
register_module_argument(__name__)


@jitable
def advance(episode: Episode) -> bool:
    if assignment.advance_to_decision(episode, TASK_ID) and consume_new_decision(
        episode.task_state, episode.status.decision_count
    ):
        subgoals.prepare_decision(episode, episode.status.active_crew)
    return loop.needs_action(episode)


@inline
def is_subgoal_fixed(episode: Episode, crew_index: int, cell: int) -> bool:
    """Return True: refinement chooses among candidate anchors, and never hill-climbs."""
    return True


@inline
def fill_cell_features(
    episode: Episode, crew_index: int, proposed_cell: int, cell: int, inputs: Array
) -> None:
    """Do nothing, since every subgoal is fixed. Each candidate anchor holds its own inputs."""


@jitable
def set_subgoal(episode: Episode, crew_index: int, cell: int, margin_ticks: int) -> None:
    """Send a crew as the guided task does, and store the ring areas of a chosen candidate."""
    state, cluster = episode.task_state, get_active_cluster(episode)
    for candidate in state.candidates[: state.candidate_count]:
        if candidate.cell == cell:
            cluster.ring_area = candidate.inputs[anchors.RING_AREA]
            cluster.fast_ring_area = candidate.inputs[anchors.FAST_RING_AREA]
    guided.set_subgoal(episode, crew_index, cell, margin_ticks)


@inline
def apply_discrete_action(
    episode: Episode, crew_index: int, action_table: Array, action_index: int
) -> None:
    action = action_table[int(not is_first_subgoal(episode, crew_index)), action_index]
    cell, margin_ticks = decode_action(episode, crew_index, action)
    set_subgoal(episode, crew_index, cell, margin_ticks)
