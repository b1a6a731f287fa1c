"""Assignment of crews to fires.

At each decision, the active crew is assigned to the unenclosed cluster with the highest weighted
sum of features. A controller may change the weights, or set each cluster's `assignment_score`. The
crews of a cluster are ranked from 0 in order of assignment.
"""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.crews.state import LOST
from fire_sim.episode import loop
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import (
    Assignment,
    CrewPlan,
    get_cluster_indices,
    reset_if_task_changed,
)
from fire_sim.jit import inline, jitable
from fire_sim.tasks.common import fire_clusters
from fire_sim.tasks.common.feature_utils import format_feature_names

DISTANCE_SCALE_CELLS = 40


class Priorities(NamedTuple):
    """The weights of the features in a cluster's assignment score."""

    area: float = 0.3
    """The weight of the logarithm of the cluster's cell count."""
    distance: float = -1.0
    """The weight of the distance to its edge, in units of `DISTANCE_SCALE_CELLS`."""
    crowd: float = -1.0
    """The weight of the number of other crews that are assigned to it."""
    lone_crew: float = 1.5
    """The bonus if exactly one other crew is assigned to it."""
    staying: float = 1.5
    """The bonus if the crew is already assigned to it."""
    downwind: float = 0.0
    """The weight of its distance downwind of the crew, in units of `DISTANCE_SCALE_CELLS`."""


class FireInputs(NamedTuple):
    """The features of a cluster for one crew. Controller files store the field names.

    The first six correspond to the fields of `Priorities`.
    """

    area: float
    distance: float
    crowd: float
    lone_crew: float
    staying: float
    downwind: float
    cutting_there: float
    cutting_speed: float
    bias: float


FIRE_INPUTS = format_feature_names(FireInputs._fields)
_DEFAULT_PRIORITIES = Priorities()


@inline
def get_assignment(episode: Episode, crew_index: int) -> Assignment:
    return episode.task_state.assignments[crew_index]


@inline
def get_crew_plan(episode: Episode, crew_index: int) -> CrewPlan:
    return episode.task_state.crew_plans[crew_index]


@inline
def set_priorities(episode: Episode, priorities: Priorities) -> None:
    """Set the assignment weights. Call this after `reset_if_task_changed`, which may clear them."""
    weights = episode.task_state.assignment_weights
    (
        weights.area,
        weights.distance,
        weights.crowd,
        weights.lone_crew,
        weights.staying,
        weights.downwind,
    ) = priorities
    weights.is_set = True


@inline
def have_same_fire(episode: Episode, crew_index: int, other_index: int) -> bool:
    """Return whether two crews are assigned to the same cluster."""
    return bool(
        get_assignment(episode, crew_index).cluster_index
        == get_assignment(episode, other_index).cluster_index
    )


@jitable
def find_crew_by_rank(episode: Episode, crew_index: int, rank: int) -> int:
    """Return the index of the crew with `rank` in this crew's cluster, or else `crew_index`."""
    for other_index in range(episode.parameters.crew_count):
        if (
            have_same_fire(episode, crew_index, other_index)
            and get_assignment(episode, other_index).rank == rank
        ):
            return other_index
    return crew_index


@jitable
def count_ranks(episode: Episode, crew_index: int) -> int:
    """Return one more than the highest rank in this crew's cluster."""
    count = 0
    for other_index in range(episode.parameters.crew_count):
        if have_same_fire(episode, crew_index, other_index):
            count = max(count, get_assignment(episode, other_index).rank + 1)
    return count


@jitable
def advance_to_decision(episode: Episode, task_id: int) -> bool:
    """Simulate until a crew needs an action, then update the clusters and follow their merges.

    Return False if the episode has ended. The function is idempotent.
    """
    reset_if_task_changed(episode.task_state, task_id)
    if not loop.advance(episode):
        return False
    fire_clusters.update_clusters(episode)
    for other_index in range(episode.parameters.crew_count):
        crew_assignment = get_assignment(episode, other_index)
        cluster_index = crew_assignment.cluster_index
        while cluster_index and not fire_clusters.get_cluster(episode, cluster_index).cell_count:
            cluster_index = fire_clusters.get_cluster(episode, cluster_index).merged_into
        if cluster_index != crew_assignment.cluster_index:
            _join_cluster(episode, other_index, cluster_index)
    return True


@jitable
def assign_crew(episode: Episode, crew_index: int) -> bool:
    """Assign a crew to its best cluster and make that active. Call `advance_to_decision` first.

    Crews without a cluster are assigned too. Return True if the crew must start a new fireline.
    """
    for other_index in range(episode.parameters.crew_count):
        crew_assignment = get_assignment(episode, other_index)
        if not crew_assignment.cluster_index or (
            other_index == crew_index and episode.parameters.has_multiple_fires
        ):
            best_index = _find_best_cluster(episode, other_index)
            if best_index != crew_assignment.cluster_index:
                _join_cluster(episode, other_index, best_index)
                crew_assignment.is_new = True
    crew_assignment, crew = get_assignment(episode, crew_index), episode.crews[crew_index]
    episode.task_state.active_cluster = crew_assignment.cluster_index
    needs_new_line, crew_assignment.is_new = crew_assignment.is_new or crew.has_fled, False
    return bool(needs_new_line)


@jitable
def _join_cluster(episode: Episode, crew_index: int, cluster_index: int) -> None:
    """Assign a crew to a cluster, with the lowest unused rank."""
    crew_assignment, rank = get_assignment(episode, crew_index), 0
    crew_assignment.cluster_index, crew_assignment.rank = cluster_index, -1
    while find_crew_by_rank(episode, crew_index, rank) != crew_index:
        rank += 1
    crew_assignment.rank = rank


@inline
def _find_best_cluster(episode: Episode, crew_index: int) -> int:
    """Return the index of the cluster with the highest assignment score for a crew."""
    weights = episode.task_state.assignment_weights
    if not weights.is_set:
        set_priorities(episode, _DEFAULT_PRIORITIES)
    best_index, best_score = 0, -math.inf
    for cluster_index in get_cluster_indices(episode.task_state):
        cluster = fire_clusters.get_cluster(episode, cluster_index)
        if cluster.cell_count:
            features = compute_fire_features(episode, crew_index, cluster_index)
            score = weights.area * features.area + weights.distance * features.distance
            score += weights.crowd * features.crowd + weights.lone_crew * features.lone_crew
            score += weights.staying * features.staying + weights.downwind * features.downwind
            # A cluster that `lookahead` selects outranks all others, unless it is enclosed.
            score += cluster.assignment_score + 1e6 * (
                episode.task_state.action_offsets[crew_index].cluster_index == cluster_index
            )
            score -= 1e9 * cluster.is_enclosed
            if score > best_score:
                best_index, best_score = cluster_index, score
    return best_index


@jitable
def compute_fire_features(episode: Episode, crew_index: int, cluster_index: int) -> FireInputs:
    """Return the features of a cluster for one crew, without modifying the episode."""
    crew = episode.crews[crew_index]
    cluster = fire_clusters.get_cluster(episode, cluster_index)
    other_crew_count = 0
    row, col = grid.get_position(crew.cell, episode.fire.terrain.stride)
    for other_index in range(
        episode.parameters.crew_count if episode.status.observes_teammates else 0
    ):
        is_assigned = (
            other_index != crew_index
            and get_assignment(episode, other_index).cluster_index == cluster_index
        )
        other_crew_count += is_assigned and episode.crews[other_index].state != LOST
    south = -math.cos(episode.forecast_summary.downwind)
    east = math.sin(episode.forecast_summary.downwind)
    is_current = get_assignment(episode, crew_index).cluster_index == cluster_index
    return FireInputs(
        area=math.log(cluster.cell_count / episode.parameters.dispatch_cells),
        distance=max(
            grid.compute_distance(row - cluster.row, col - cluster.col) - cluster.bounding_radius,
            0.0,
        )
        / DISTANCE_SCALE_CELLS,
        crowd=1.0 * other_crew_count,
        lone_crew=1.0 * (other_crew_count == 1),
        staying=1.0 * is_current,
        downwind=((cluster.row - row) * south + (cluster.col - col) * east) / DISTANCE_SCALE_CELLS,
        cutting_there=1.0 * (is_current and crew.is_cutting_route),
        cutting_speed=math.log(episode.parameters.cut_ticks / crew.cut_ticks),
        bias=1.0,
    )
