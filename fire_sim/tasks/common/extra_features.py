"""Optional features of the subgoal tasks: values at risk, other fires, crew kind and flames."""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.crews.traversal_costs import can_enter
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import get_cluster_indices
from fire_sim.fire import behaviour, hazards
from fire_sim.jit import Array, inline, jitable
from fire_sim.tasks.common import assignment, fire_clusters
from fire_sim.tasks.common.feature_utils import format_feature_names, write_clipped
from fire_sim.tasks.common.geometry import cast_ray, get_ray_cell


class ExtraInputs(NamedTuple):
    """The optional features of a crew. Controller files store the field names."""

    values_outward: float
    values_ahead: float
    values_near: float
    other_fire_outward: float
    other_fire_ahead: float
    fire_size: float
    crews_here: float
    cutting_speed: float
    too_steep_ahead: float
    flames_ahead: float


EXTRA_INPUTS = format_feature_names(ExtraInputs._fields)
HALF_PROXIMITY_RADII = 4
"""The distance from the fire's centre, in radii, at which proximity is 0.5."""
PROBE_ANGLE = 0.6
"""The angle ahead, in radians, at which the slope and the flame length are sampled."""


@jitable
def fill_extra_features(
    episode: Episode, crew_index: int, bearing: float, direction: int, inputs: Array
) -> None:
    """Write a crew's `EXTRA_INPUTS` to `inputs`.

    Angles are relative to `bearing`, the reference bearing of the crew's action. `direction` is 1
    if the crew moves clockwise round the fire, and -1 otherwise.
    """
    crew, cluster = episode.crews[crew_index], fire_clusters.get_active_cluster(episode)
    value_angle, value_strength, value_proximity = compute_value_direction(episode)
    fire_angle, fire_proximity = _compute_other_fire_direction(episode)
    value_angle = direction * (value_angle - bearing)
    fire_angle = direction * (fire_angle - bearing)
    south = -math.cos(bearing + direction * PROBE_ANGLE)
    east = math.sin(bearing + direction * PROBE_ANGLE)
    edge_distance = cast_ray(episode, south, east)[0]
    edge_cell = get_ray_cell(episode, south, east, edge_distance)
    outside_cell = get_ray_cell(episode, south, east, edge_distance + 1)
    fire, flame_length_m = episode.fire, 0.0
    if fire.physics.hazards.breaches and fire.cell_flags[edge_cell] & grid.IGNITED:
        # The true physics would leak the true wind direction.
        forecast_physics = episode.forecast_fire.physics
        fire_behaviour = behaviour.compute_behaviour(
            forecast_physics, fire.terrain, fire.counters.period, edge_cell
        )
        flame_length_m = hazards.compute_flame_length_m(
            forecast_physics, fire_behaviour, south, east
        )
    features = ExtraInputs(
        values_outward=2 * value_strength * math.cos(value_angle),
        values_ahead=2 * value_strength * math.sin(value_angle),
        values_near=2 * value_proximity,
        other_fire_outward=2 * fire_proximity * math.cos(fire_angle),
        other_fire_ahead=2 * fire_proximity * math.sin(fire_angle),
        fire_size=0.3 * math.log(cluster.cell_count / episode.parameters.dispatch_cells),
        crews_here=0.5
        * (assignment.count_ranks(episode, crew_index) - 2)
        * episode.status.observes_teammates,
        cutting_speed=math.log(episode.parameters.cut_ticks / crew.cut_ticks),
        too_steep_ahead=1.0
        * (outside_cell != 0 and not can_enter(episode.traversal_costs, crew, outside_cell)),
        flames_ahead=flame_length_m / crew.line_width_m,
    )
    write_clipped(features, inputs)


@jitable
def compute_value_direction(episode: Episode) -> tuple[float, float, float]:
    """Return the bearing, resultant length and proximity of the unburnt assets.

    Each asset is weighted by its value and its proximity to the active cluster. The last two
    results are in [0, 1], and decrease as assets burn.
    """
    cluster, stride = fire_clusters.get_active_cluster(episode), episode.fire.terrain.stride
    south = east = proximity_sum = total_value = 0.0
    for cell in episode.assets:
        value = episode.excess_value[cell]
        total_value += value
        if episode.fire.cell_flags[cell] & grid.FUEL:
            row, col = grid.get_position(cell, stride)
            distance = grid.compute_distance(row - cluster.row, col - cluster.col) + 1e-9
            weight = value * _compute_proximity(distance, cluster.radius)
            south = south + weight * (row - cluster.row) / distance
            east = east + weight * (col - cluster.col) / distance
            proximity_sum += weight
    total_value = max(total_value, 1e-9)
    return (
        math.atan2(east, -south),
        grid.compute_distance(south, east) / total_value,
        proximity_sum / total_value,
    )


@inline
def _compute_other_fire_direction(episode: Episode) -> tuple[float, float]:
    """Return the bearing and the proximity of the nearest other unenclosed fire."""
    active, bearing, max_proximity = fire_clusters.get_active_cluster(episode), 0.0, 0.0
    for cluster_index in get_cluster_indices(episode.task_state):
        other = fire_clusters.get_cluster(episode, cluster_index)
        if (
            fire_clusters.is_cluster_open(episode, cluster_index)
            and cluster_index != episode.task_state.active_cluster
        ):
            south, east = other.row - active.row, other.col - active.col
            proximity = _compute_proximity(
                max(grid.compute_distance(south, east) - other.radius, 0.0), active.radius
            )
            if proximity > max_proximity:
                bearing, max_proximity = math.atan2(east, -south), proximity
    return bearing, max_proximity


@inline
def _compute_proximity(distance: float, radius: float) -> float:
    """Return a weight that decreases from 1 to 0 with `distance` from a fire of `radius`."""
    return 1 / (1 + distance / (HALF_PROXIMITY_RADII * radius))
