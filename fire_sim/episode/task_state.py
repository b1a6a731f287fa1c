"""State that an episode stores for its task and controller. The simulator never reads it.

It is all zeros at dispatch, and snapshots include it.
"""

from typing import Annotated

import numpy as np

from fire_sim.crews.rules import MAX_CREWS
from fire_sim.episode.planner_state import MAX_CANDIDATES, AnchorCandidate
from fire_sim.jit import Array, Record, RecordArray, inline
from fire_sim.jit.records import clear_fields

MAX_CLUSTERS = 64
MAX_ACTION_SIZE = 5
RECURRENT_STATE_SIZE = 32


class FireCluster(Record):
    """One connected fire. An entry whose `cell_count` is 0 is unused."""

    cell_count: int
    row_sum: int
    col_sum: int
    east_col: int
    west_col: int
    merged_into: int  # the index of the cluster that absorbed this one, or 0
    north: int  # this and the next three are its outermost cells
    east: int
    south: int
    west: int
    row: float  # the centroid
    col: float
    radius: float  # of a disc of equal area, in cells
    bounding_radius: float
    assignment_score: float  # added by the controller to this cluster's score for the active crew
    is_enclosed: bool
    ring_area: float  # these two are inputs of the last chosen candidate; planner task only
    fast_ring_area: float


class Assignment(Record):
    """The fire on which a crew works."""

    cluster_index: int
    rank: int  # among the crews of that cluster, from 0 in order of assignment
    is_new: bool  # until the task has handled the reassignment


class AssignmentWeights(Record):
    """The weights of `Priorities` in effect. The defaults apply until `is_set`."""

    area: float
    distance: float
    crowd: float
    lone_crew: float
    staying: float
    downwind: float
    is_set: bool


class CrewPlan(Record):
    """The fireline on which a crew works."""

    line_start: int  # the cell where the line starts, or 0 while there is none
    direction: int  # 1 for clockwise round the fire, -1 for anticlockwise
    action_count: int  # actions taken for this line
    is_cutting: bool
    spot_fire_count: int  # at the crew's last decision; planner task only
    log_spread_ratio: float  # of the observed spread to the forecast; planner task only


class ActionOffsets(Record):
    """What `lookahead` adds to one crew's actions. Zeros change nothing."""

    decision: int  # the value of `decision_count` at which `one_time_offset` applies
    one_time_offset: Annotated[Array, np.float64, MAX_ACTION_SIZE]
    persistent_offset: Annotated[Array, np.float64, MAX_ACTION_SIZE]  # not for first subgoals
    cluster_index: int  # the cluster to work on until it is enclosed, or 0


class TaskState(Record):
    """All state of the task and the controller. The per-crew arrays are indexed by crew."""

    task_id: int
    last_handled_decision: int
    cluster_count: int
    active_cluster: int  # the index of the active crew's cluster
    clustered_cell_count: int  # the ignited cells that `clusters` accounts for
    checked_closing_count: int  # `status.closing_count` when enclosure was last checked
    clusters: Annotated[RecordArray[FireCluster], FireCluster, 1 + MAX_CLUSTERS]  # 0 means none
    assignment_weights: AssignmentWeights
    assignments: Annotated[RecordArray[Assignment], Assignment, MAX_CREWS]
    crew_plans: Annotated[RecordArray[CrewPlan], CrewPlan, MAX_CREWS]
    action_offsets: Annotated[RecordArray[ActionOffsets], ActionOffsets, MAX_CREWS]
    has_hindcast: bool  # whether the planner task has estimated the forecast's error
    candidate_count: int  # 0 unless the planner task offers candidates to the active crew
    candidates: Annotated[RecordArray[AnchorCandidate], AnchorCandidate, MAX_CANDIDATES]
    recurrent_state: Annotated[Array, np.float32, (MAX_CREWS, RECURRENT_STATE_SIZE)]
    rng_state: Annotated[Array, np.int64, 4]


@inline
def get_cluster_indices(state: TaskState) -> range:
    """Return the indices of the allocated clusters, some of which may be unused."""
    return range(1, 1 + state.cluster_count)


@inline
def reset_if_task_changed(state: TaskState, task_id: int) -> None:
    """Make `state` belong to the task `task_id`, and clear it if it belonged to another."""
    if state.task_id != task_id:
        clear_fields(state)
        state.task_id = task_id


@inline
def consume_new_decision(state: TaskState, decision_count: int) -> bool:
    """Return True once for each decision, however often an episode is resumed at it."""
    is_new = state.last_handled_decision != decision_count
    state.last_handled_decision = decision_count
    return is_new
