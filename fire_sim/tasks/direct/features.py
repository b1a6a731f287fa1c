"""The observation of a crew in the direct task.

Features use the coordinates of the crew's action: angles are relative to its reference bearing, and
distances from the fire's centre are logarithms of their ratio to its reference distance.
"""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER
from fire_sim.crews import safety
from fire_sim.crews.state import LOST
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, inline, jitable
from fire_sim.tasks.common import extra_features
from fire_sim.tasks.common.assignment import (
    count_ranks,
    get_assignment,
    get_crew_plan,
    have_same_fire,
)
from fire_sim.tasks.common.feature_utils import (
    format_feature_names,
    get_extreme_point_distances,
    get_forward_angle,
    write_clipped,
)
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import (
    cast_ray,
    estimate_cut_cost,
    get_fire_heading,
    get_ray_cell,
    to_polar,
)
from fire_sim.tasks.direct import subgoals


class CrewInputs(NamedTuple):
    """The features of a crew, which `fill_observation` computes.

    Controller files store the field names.
    """

    bias: float
    first_subgoal: float
    stuck: float
    rank: float
    crew_ahead: float
    facing_head: float
    head_ahead: float
    drift: float
    pace: float
    distance_to_centre: float
    distance_to_north: float
    distance_to_east: float
    distance_to_south: float
    distance_to_west: float
    edge_here: float
    edge_ahead: float
    edge_far_ahead: float
    forecast_edge_here: float
    forecast_edge_ahead: float
    forecast_edge_far_ahead: float
    cutting_effort_ahead: float
    line_ahead: float
    end_of_line_near: float
    end_of_line_outward: float


class _EdgeSample(NamedTuple):
    """The fire's edge on one ray."""

    distance: float  # from the centre to the first cell outside the fire
    forecast_distance: float  # `distance` at the time when the crew could arrive
    cut_cost: float  # minus the nominal cost
    has_line: float  # 1 if a fireline crosses the ray outside the fire


CREW_INPUTS = format_feature_names(CrewInputs._fields)
NEAR_PROBE_ANGLE, FAR_PROBE_ANGLE = 0.5, 1.1
"""The angles ahead, in radians, at which the fire's edge is sampled."""
_MAX_IDLE_ACTIONS = 4.0
"""The upper bound of `stuck`, which counts consecutive actions that cut nothing."""
_NOMINAL_RADII, _NOMINAL_CUT_COST, _NOMINAL_PACE = 1.3, 1.25, 1 / 3
"""The values on which features are centred, since a network has few weights for offsets."""


@jitable
def fill_observation(episode: Episode, crew_index: int, inputs: Array) -> None:
    """Write a crew's `CREW_INPUTS` to `inputs`, followed by `EXTRA_INPUTS` if it is longer."""
    crew = episode.crews[crew_index]
    direction = subgoals.get_direction(episode, crew_index)
    is_first = subgoals.is_first_subgoal(episode, crew_index)
    bearing, reference_distance = subgoals.get_action_origin(episode, crew_index)
    crew_bearing, crew_distance = to_polar(episode, crew.cell)
    head_bearing, drift = get_fire_heading(episode)
    head_angle = direction * grid.compute_bearing_difference(bearing, head_bearing)
    north, east, south, west = get_extreme_point_distances(episode, crew.cell)
    here = _sample_edge(episode, crew_index, 0.0)
    ahead = _sample_edge(episode, crew_index, NEAR_PROBE_ANGLE)
    far_ahead = _sample_edge(episode, crew_index, FAR_PROBE_ANGLE)
    line_end_angle, line_end_distance = _find_next_line_end(episode, crew_index, bearing)
    line_end_proximity = max(1 - line_end_angle / (math.pi / 2), 0.0)
    features = CrewInputs(
        bias=1.0,
        first_subgoal=1.0 * is_first,
        stuck=min(1.0 * crew.idle_action_count, _MAX_IDLE_ACTIONS),
        rank=2.0
        * is_first
        * (get_assignment(episode, crew_index).rank // 2 * 2)
        / count_ranks(episode, crew_index),
        crew_ahead=direction * grid.compute_bearing_difference(bearing, crew_bearing) / math.pi,
        facing_head=2 * drift * math.cos(head_angle),
        head_ahead=2 * drift * math.sin(head_angle),
        drift=2 * drift - 0.5,
        pace=episode.forecast_summary.pace / _NOMINAL_PACE - 1,
        distance_to_centre=math.log(
            max(crew_distance, 1.0) / get_active_cluster(episode).radius / _NOMINAL_RADII
        ),
        distance_to_north=north,
        distance_to_east=east,
        distance_to_south=south,
        distance_to_west=west,
        edge_here=_compute_log_ratio(here.distance, reference_distance),
        edge_ahead=_compute_log_ratio(ahead.distance, reference_distance),
        edge_far_ahead=_compute_log_ratio(far_ahead.distance, reference_distance),
        forecast_edge_here=_compute_log_ratio(here.forecast_distance, reference_distance),
        forecast_edge_ahead=_compute_log_ratio(ahead.forecast_distance, reference_distance),
        forecast_edge_far_ahead=_compute_log_ratio(far_ahead.forecast_distance, reference_distance),
        cutting_effort_ahead=(ahead.cut_cost + far_ahead.cut_cost) / 2,
        line_ahead=(ahead.has_line + far_ahead.has_line) / 2,
        end_of_line_near=line_end_proximity,
        end_of_line_outward=min(2 * line_end_proximity, 1.0)
        * _compute_log_ratio(line_end_distance, reference_distance),
    )
    write_clipped(features, inputs)
    if len(inputs) > len(features):
        extra_features.fill_extra_features(
            episode, crew_index, bearing, direction, inputs[len(features) :]
        )


@inline
def _compute_log_ratio(distance: float, reference_distance: float) -> float:
    return 2 * math.log2(max(distance, 1.0) / reference_distance)


@jitable
def _sample_edge(episode: Episode, crew_index: int, angle: float) -> _EdgeSample:
    """Sample the fire's edge at `angle` radians ahead of the crew's reference bearing."""
    crew = episode.crews[crew_index]
    bearing, reference_distance = subgoals.get_action_origin(episode, crew_index)
    bearing += subgoals.get_direction(episode, crew_index) * angle
    south, east = -math.cos(bearing), math.sin(bearing)
    edge_distance, line_cell = cast_ray(episode, south, east)
    edge_distance += 1
    outside_cell = get_ray_cell(episode, south, east, edge_distance)
    if outside_cell == 0:
        return _EdgeSample(edge_distance, edge_distance, 0.0, 0.0)
    # The crew cuts along the arc. A drive to a first subgoal takes about as long as one radius.
    path_length = (
        get_active_cluster(episode).radius
        if subgoals.is_first_subgoal(episode, crew_index)
        else 2 + angle * reference_distance
    )
    arrival_tick = episode.status.now + int(path_length * _NOMINAL_CUT_COST * crew.cut_ticks)
    forecast_distance, cell = edge_distance, outside_cell
    while (
        cell
        and not episode.fire.cell_flags[cell] & BARRIER
        and safety.get_time_margin(episode, cell, arrival_tick) < 0
    ):
        forecast_distance += 0.9
        cell = get_ray_cell(episode, south, east, forecast_distance)
    return _EdgeSample(
        edge_distance,
        forecast_distance,
        estimate_cut_cost(episode, crew, outside_cell) - _NOMINAL_CUT_COST,
        1.0 * (line_cell != 0),
    )


@inline
def _find_next_line_end(episode: Episode, crew_index: int, bearing: float) -> tuple[float, float]:
    """Return the angle to the next end of any crew's fireline, and its distance from the centre."""
    min_angle, nearest_cell = math.tau, episode.crews[crew_index].cell
    for other_index in range(episode.parameters.crew_count):
        teammate = episode.crews[other_index]
        if other_index == crew_index or (
            episode.status.observes_teammates and have_same_fire(episode, crew_index, other_index)
        ):
            teammate_end = teammate.cell if teammate.state == LOST else teammate.subgoal
            for end_cell in (
                get_crew_plan(episode, other_index).line_start,
                teammate_end * (other_index != crew_index),
            ):
                angle = get_forward_angle(
                    episode, bearing, subgoals.get_direction(episode, crew_index), end_cell
                )
                if angle < min_angle:
                    min_angle, nearest_cell = angle, end_cell
    return min_angle, to_polar(episode, nearest_cell)[1]
