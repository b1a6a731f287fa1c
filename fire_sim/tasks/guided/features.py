"""The observation of a crew in the guided task."""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER, IGNITED
from fire_sim.crews import safety
from fire_sim.crews.records import CrewState
from fire_sim.crews.state import LOST
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, inline, jitable
from fire_sim.tasks.common import extra_features
from fire_sim.tasks.common.assignment import get_crew_plan, have_same_fire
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
from fire_sim.tasks.guided import subgoals


class CrewInputs(NamedTuple):
    """The features of a crew, which `fill_observation` computes.

    The planner task's inputs start with them. Controller files store the field names.
    """

    bias: float
    choosing_anchor: float
    drive_to_head: float
    facing_head: float
    head_ahead: float
    drift: float
    wind_from_behind: float
    wind_outward: float
    pace: float
    distance_to_centre: float
    distance_to_north: float
    distance_to_east: float
    distance_to_south: float
    distance_to_west: float
    fire_speed_far_behind: float
    fire_speed_behind: float
    fire_speed_ahead: float
    fire_speed_far_ahead: float
    cutting_effort_behind: float
    cutting_effort_ahead: float
    gap_to_teammate: float
    gap_to_subgoal_or_anchor: float


class _EdgeSample(NamedTuple):
    """The fire's edge on one ray."""

    speed: float  # the forecast rate of spread; 1 is half of a crew's cutting speed in grass
    cut_cost: float  # `estimate_cut_cost` minus 1.25, which centres it


CREW_INPUTS = format_feature_names(CrewInputs._fields)
NEAR_PROBE_ANGLE, FAR_PROBE_ANGLE = 0.6, 1.5
"""The angles ahead and behind, in radians, at which the fire's edge is sampled."""


@jitable
def fill_observation(episode: Episode, crew_index: int, inputs: Array) -> None:
    """Write a crew's `CREW_INPUTS` to `inputs`, followed by `EXTRA_INPUTS` if it is longer."""
    plan = get_crew_plan(episode, crew_index)
    crew, forecast_summary = episode.crews[crew_index], episode.forecast_summary
    bearing, direction = subgoals.get_reference_bearing(episode, crew_index), plan.direction
    crew_bearing, crew_distance = to_polar(episode, crew.cell)
    head_bearing, drift = get_fire_heading(episode)
    head_angle = direction * grid.compute_bearing_difference(bearing, head_bearing)
    downwind_angle = direction * grid.compute_bearing_difference(bearing, forecast_summary.downwind)
    north, east, south, west = get_extreme_point_distances(episode, crew.cell)
    far_behind = _sample_edge(episode, crew, bearing - direction * FAR_PROBE_ANGLE)
    behind = _sample_edge(episode, crew, bearing - direction * NEAR_PROBE_ANGLE)
    ahead = _sample_edge(episode, crew, bearing + direction * NEAR_PROBE_ANGLE)
    far_ahead = _sample_edge(episode, crew, bearing + direction * FAR_PROBE_ANGLE)
    teammate_angle, line_angle = _get_gap_angles(episode, crew_index, bearing)
    features = CrewInputs(
        bias=1.0,
        choosing_anchor=1.0 * (plan.line_start == 0),
        drive_to_head=direction * grid.compute_bearing_difference(crew_bearing, bearing) / math.pi,
        facing_head=2 * drift * math.cos(head_angle),
        head_ahead=2 * drift * math.sin(head_angle),
        drift=2 * drift - 0.5,
        wind_from_behind=forecast_summary.wind * math.sin(downwind_angle),
        wind_outward=forecast_summary.wind * math.cos(downwind_angle),
        pace=3 * forecast_summary.pace - 1,
        distance_to_centre=crew_distance / get_active_cluster(episode).radius - 1.3,
        distance_to_north=north,
        distance_to_east=east,
        distance_to_south=south,
        distance_to_west=west,
        fire_speed_far_behind=far_behind.speed,
        fire_speed_behind=behind.speed,
        fire_speed_ahead=ahead.speed,
        fire_speed_far_ahead=far_ahead.speed,
        cutting_effort_behind=(far_behind.cut_cost + behind.cut_cost) / 2,
        cutting_effort_ahead=(ahead.cut_cost + far_ahead.cut_cost) / 2,
        gap_to_teammate=teammate_angle / math.pi - 1,
        gap_to_subgoal_or_anchor=line_angle / math.pi - 1,
    )
    write_clipped(features, inputs)
    if len(inputs) > len(features):
        extra_features.fill_extra_features(
            episode, crew_index, bearing, direction, inputs[len(features) :]
        )


@jitable
def _sample_edge(episode: Episode, crew: CrewState, bearing: float) -> _EdgeSample:
    """Sample the fire's edge at `bearing`. The sample is zero if a fireline crosses the ray."""
    south, east = -math.cos(bearing), math.sin(bearing)
    edge_distance, line_cell = cast_ray(episode, south, east)
    outside_cell = get_ray_cell(episode, south, east, edge_distance + 1)
    if line_cell or outside_cell == 0:
        return _EdgeSample(0.0, 0.0)
    cut_cost = estimate_cut_cost(episode, crew, outside_cell) - 1.25
    radius = get_active_cluster(episode).radius
    if not episode.status.observes_forecast:
        return _EdgeSample(0.0, cut_cost)
    horizon_ticks, distance = 3 * radius * episode.parameters.cut_ticks, edge_distance
    while distance < edge_distance + 2 * radius:
        distance += 0.9
        cell = get_ray_cell(episode, south, east, distance)
        if cell == 0 or episode.fire.cell_flags[cell] & BARRIER:
            break
        time_margin = safety.get_time_margin(episode, cell, episode.status.now)
        if time_margin > horizon_ticks and not episode.fire.cell_flags[cell] & IGNITED:
            return _EdgeSample(
                2 * (distance - edge_distance) * episode.parameters.cut_ticks / time_margin,
                cut_cost,
            )
    return _EdgeSample(
        2 * (distance - edge_distance) * episode.parameters.cut_ticks / horizon_ticks, cut_cost
    )


@inline
def _get_gap_angles(episode: Episode, crew_index: int, bearing: float) -> tuple[float, float]:
    """Return the angles from `bearing` to the next teammate, and to the next subgoal or anchor."""
    direction = get_crew_plan(episode, crew_index).direction
    teammate_angle = math.tau
    line_angle = math.tau
    for other_index in range(episode.parameters.crew_count):
        teammate = episode.crews[other_index]
        if other_index != crew_index and not (
            episode.status.observes_teammates and have_same_fire(episode, crew_index, other_index)
        ):
            continue
        if other_index != crew_index and teammate.state != LOST:
            teammate_angle = min(
                teammate_angle, get_forward_angle(episode, bearing, direction, teammate.cell)
            )
            line_angle = min(
                line_angle, get_forward_angle(episode, bearing, direction, teammate.subgoal)
            )
        anchor = get_crew_plan(episode, other_index).line_start
        line_angle = min(line_angle, get_forward_angle(episode, bearing, direction, anchor))
    return teammate_angle, line_angle
