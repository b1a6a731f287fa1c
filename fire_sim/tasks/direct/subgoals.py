"""Decoding of direct actions, which are a bearing and a distance from the fire's centre."""

import math

from fire_sim.core import grid
from fire_sim.episode.state import Episode
from fire_sim.jit import inline
from fire_sim.tasks.common.action_offsets import get_action_offset
from fire_sim.tasks.common.assignment import assign_crew, get_assignment, get_crew_plan
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import to_polar

FIRST_RADII = 3.0
"""A first subgoal lies between 1 and `FIRST_RADII ** 2` fire radii from the centre."""
BASE_ANGLE, MAX_ANGLE_OFFSET = math.pi / 6, math.pi / 3
"""A later subgoal lies `BASE_ANGLE` ± `MAX_ANGLE_OFFSET` radians forward round the fire."""
MAX_DISTANCE_RATIO = 2.0
"""The maximum ratio between the distances of a later subgoal and of the crew from the centre."""


@inline
def is_first_subgoal(episode: Episode, crew_index: int) -> bool:
    """Return whether the crew has taken no action for its current fireline."""
    return bool(get_crew_plan(episode, crew_index).action_count == 0)


@inline
def get_direction(episode: Episode, crew_index: int) -> int:
    """Return 1 if the crew moves clockwise round the fire, and -1 otherwise.

    Crews of odd rank have mirrored observations and actions, so one network can control all.
    """
    return int(get_crew_plan(episode, crew_index).direction)


@inline
def update_crew_plan(episode: Episode, crew_index: int) -> None:
    """Assign a crew to a fire, and reset its plan if the fire is new to it or it has fled."""
    plan = get_crew_plan(episode, crew_index)
    if assign_crew(episode, crew_index):
        plan.action_count = plan.line_start = 0
        plan.direction = 1 - 2 * (get_assignment(episode, crew_index).rank % 2)


@inline
def get_action_origin(episode: Episode, crew_index: int) -> tuple[float, float]:
    """Return the bearing and the distance to which a crew's action is relative.

    They are downwind at `FIRST_RADII` for a first subgoal, and the crew's position otherwise.
    """
    if is_first_subgoal(episode, crew_index):
        downwind = episode.forecast_summary.downwind
        return downwind, FIRST_RADII * get_active_cluster(episode).radius
    bearing, distance = to_polar(episode, episode.crews[crew_index].cell)
    return bearing, max(distance, 1.0)


@inline
def decode_action(episode: Episode, crew_index: int, turn: float, distance: float) -> int:
    """Return the cell of the action (`turn`, `distance`), clamped to the map."""
    bearing, radius = get_action_origin(episode, crew_index)
    is_first_action = is_first_subgoal(episode, crew_index)
    turn += get_action_offset(episode, crew_index, is_first_action, 0)
    distance += get_action_offset(episode, crew_index, is_first_action, 1)
    bearing += get_direction(episode, crew_index) * (
        math.pi * turn if is_first_action else BASE_ANGLE + MAX_ANGLE_OFFSET * turn
    )
    radius *= (FIRST_RADII if is_first_action else MAX_DISTANCE_RATIO) ** distance
    cluster, stride = get_active_cluster(episode), episode.fire.terrain.stride
    last_row, last_col = len(episode.fire.cell_flags) // stride - 3, stride - 3
    row = min(max(cluster.row - radius * math.cos(bearing), 0.0), last_row)
    col = min(max(cluster.col + radius * math.sin(bearing), 0.0), last_col)
    return grid.get_cell_index(int(row + 0.5), int(col + 0.5), stride)
