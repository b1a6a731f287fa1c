"""Offsets that `lookahead` adds to the actions of its base controller.

They are stored in `TaskState`, so they apply to any controller that resumes from a snapshot.
"""

from fire_sim.episode.state import Episode
from fire_sim.jit import inline


@inline
def get_action_offset(episode: Episode, crew_index: int, is_first: bool, component: int) -> float:
    """Return the offset to add to element `component` of a crew's pending action."""
    offsets = episode.task_state.action_offsets[crew_index]
    one_time_offset = offsets.one_time_offset[component] * (
        offsets.decision == episode.status.decision_count
    )
    return float(one_time_offset + offsets.persistent_offset[component] * (not is_first))
