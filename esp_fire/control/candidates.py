"""The candidate actions that `lookahead` evaluates."""

import numpy as np

from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import TaskState, get_cluster_indices
from fire_sim.tasks.common import assignment, fire_clusters
from fire_sim.tasks.registry import get_active_task

FIRST_SCALE, LATER_SCALE, PERSISTENT_SCALE = 0.4, 0.6, 0.3
"""The standard deviations of the offset to one component of an action."""
PERSISTENT_PROBABILITY = 0.5
"""The probability that the offset to a later subgoal also applies to all that follow it."""


def sample_candidates(episode: Episode, count: int) -> list[TaskState]:
    """Return copies of the task state: one unchanged, then one for each alternative action.

    `count` alternatives add an offset to the pending action. The others assign the active crew to
    each of the other unenclosed clusters.
    """
    task = get_active_task(episode)
    crew_index = episode.status.active_crew
    decision = episode.status.decision_count
    is_first, action_size = task.is_first_subgoal(episode, crew_index), task.ACTION_SIZE
    state, rng = episode.task_state, np.random.default_rng(decision)
    current_cluster = assignment.get_assignment(episode, crew_index).cluster_index
    cluster_indices = get_cluster_indices(state)
    other_clusters = [
        cluster_index
        for cluster_index in cluster_indices
        if fire_clusters.is_cluster_open(episode, cluster_index)
        and cluster_index != current_cluster
    ]
    candidates = [state.copy() for _ in range(1 + count + len(other_clusters))]
    candidate_offsets = [candidate.action_offsets[crew_index] for candidate in candidates]

    for offsets in candidate_offsets[1 : 1 + count]:
        component_mask = (rng.random(action_size) < 0.4) | (
            np.arange(action_size) == rng.integers(action_size)
        )
        noise = rng.normal(size=action_size) * component_mask
        if is_first or rng.random() > PERSISTENT_PROBABILITY:
            offsets.decision = decision
            offsets.one_time_offset[:action_size] = noise * (
                FIRST_SCALE if is_first else LATER_SCALE
            )
        else:
            offsets.persistent_offset[:action_size] += noise * PERSISTENT_SCALE
    for index, cluster_index in enumerate(other_clusters, 1 + count):
        candidate_offsets[index].cluster_index = cluster_index
        candidates[index].last_handled_decision = 0  # so that the task reassigns the crew
    return candidates
