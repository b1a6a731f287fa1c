"""Candidate anchors, each described by estimates of the ring that could be closed from it."""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.crews.state import EN_ROUTE, LOST
from fire_sim.episode.planner_state import BEARING_COUNT, MAX_CANDIDATES, RADIUS_COUNT
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import Array, inline, jitable
from fire_sim.tasks.common import extra_features
from fire_sim.tasks.common.feature_utils import format_feature_names, write_clipped
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import get_fire_heading, to_polar
from fire_sim.tasks.planner.rings import (
    BEARING_STEP,
    MIN_FIRE_RADIUS,
    UNREACHABLE,
    PairModel,
    estimate_ring,
    fill_polar_grid,
)


class CandidateInputs(NamedTuple):
    """The refinement network's inputs for a candidate. Areas, times and distances are logs.

    Controller files store the field names. `planner_state.CANDIDATE_INPUT_COUNT` must equal the
    number of fields.
    """

    bias: float
    ring_area: float  # over the fire's area, at the nominal rate of spread
    fast_ring_area: float  # over the fire's area, at the fast rate of spread
    ring_fails: float
    fast_ring_fails: float
    closing_time: float
    time_margin: float  # the fire's arrival time over the crew's
    driving_time: float
    facing_head: float
    facing_head_by_drift: float
    forward_of_head: float
    distance: float
    facing_values: float
    cutting_effort: float
    forecast_errs: float
    line_fraction: float  # of the bearings round the fire
    several_fires: float
    team_size: float


CANDIDATE_INPUTS = format_feature_names(CandidateInputs._fields)
RING_AREA = CandidateInputs._fields.index("ring_area")
FAST_RING_AREA = CandidateInputs._fields.index("fast_ring_area")
TIME_MARGIN = CandidateInputs._fields.index("time_margin")
FACING_HEAD_BY_DRIFT = CandidateInputs._fields.index("facing_head_by_drift")
FORWARD_OF_HEAD = CandidateInputs._fields.index("forward_of_head")
DISTANCE = CandidateInputs._fields.index("distance")
BEARING_OFFSETS = 0, 1, -1, 2, -2, 3, -3, 5, -5, 8, -8, 12, -12
"""The bearings of the candidates, in steps of the polar grid from the head."""
NOMINAL_RATE_FACTOR, FAST_RATE_FACTOR = 1.05, 1.4
MAX_AREA_RATIO = 80.0
MIN_PARTNER_SPEED = 0.1


@jitable
def fill_candidates(episode: Episode, crew_index: int) -> None:
    """Fill the task state's candidates: on each bearing, the nearest cells reachable in time."""
    state, polar_grid, crew = episode.task_state, episode.polar_grid, episode.crews[crew_index]
    line_fraction = fill_polar_grid(episode, crew_index)
    crew_bearing, crew_radius = to_polar(episode, crew.cell)
    values_bearing, values_strength, _ = extra_features.compute_value_direction(episode)
    for offset in BEARING_OFFSETS:
        bearing_index = offset % BEARING_COUNT
        bearing = get_fire_heading(episode)[0] + offset * BEARING_STEP
        turn, reachable_count = grid.compute_bearing_difference(crew_bearing, bearing), 0
        for radius_index in range(RADIUS_COUNT):
            radius = polar_grid.radii[radius_index]
            length = grid.compute_distance(radius - crew_radius, turn * (radius + crew_radius) / 2)
            start_ticks = (
                1.2 * length * crew.drive_ticks + polar_grid.cut_ticks[bearing_index, radius_index]
            )
            arrival_ticks = polar_grid.arrival_ticks[bearing_index, radius_index]
            is_late = arrival_ticks <= NOMINAL_RATE_FACTOR * start_ticks
            if is_late or not polar_grid.cells[bearing_index, radius_index]:
                continue
            reachable_count += 1
            # Near the head, where the fire is fastest, some candidates lie further out.
            is_distant = abs(offset) <= 2 and reachable_count in (5, 7)
            if (reachable_count <= 3 or is_distant) and state.candidate_count < MAX_CANDIDATES:
                candidate = state.candidates[state.candidate_count]
                state.candidate_count += 1
                candidate.cell = polar_grid.cells[bearing_index, radius_index]
                facing_values = 2 * values_strength * math.cos(values_bearing - bearing)
                inputs = _compute_candidate_inputs(
                    episode,
                    crew_index,
                    offset,
                    radius_index,
                    start_ticks,
                    facing_values,
                    line_fraction,
                )
                write_clipped(inputs, candidate.inputs)


@jitable
def _create_pair_model(episode: Episode, crew_index: int) -> PairModel:
    """Return the model of a leader and the other crews that will work on its fire."""
    leader, parameters = episode.crews[crew_index], episode.parameters
    has_separate_fires = (
        parameters.has_multiple_fires and not episode.fire.physics.hazards.is_enabled
    )
    partner_speed, delay_ticks, total_speed = MIN_PARTNER_SPEED, 0.0, 1.0
    for index in range(parameters.crew_count):
        crew = episode.crews[index]
        if index == crew_index or (crew.state == LOST and episode.status.observes_teammates):
            continue
        speed = leader.cut_ticks / crew.cut_ticks
        total_speed += speed
        if speed > partner_speed:
            partner_speed, delay_ticks = speed, 0.0
            if crew.state == EN_ROUTE and crew.busy_until < NEVER:
                delay_ticks = max(crew.busy_until - episode.status.now, 0.0)
    speedup = 1.0 if has_separate_fires else max(total_speed / (1 + partner_speed), 1.0) ** 0.7
    direction = episode.task_state.crew_plans[crew_index].direction
    return PairModel(direction, partner_speed, delay_ticks, speedup)


@inline
def _compute_candidate_inputs(
    episode: Episode,
    crew_index: int,
    offset: int,
    radius_index: int,
    start_ticks: float,
    facing_values: float,
    line_fraction: float,
) -> CandidateInputs:
    """Return the inputs of the sample at `offset` bearings from the head and at `radius_index`."""
    polar_grid = episode.polar_grid
    cluster = get_active_cluster(episode)
    crew = episode.crews[crew_index]
    bearing_index = offset % BEARING_COUNT
    parameters = episode.parameters
    pair = _create_pair_model(episode, crew_index)
    time_ratio = polar_grid.arrival_ticks[bearing_index, radius_index] / start_ticks
    area, ticks = estimate_ring(
        polar_grid, pair, bearing_index, radius_index, start_ticks, NOMINAL_RATE_FACTOR
    )
    fast_area = UNREACHABLE
    if area < UNREACHABLE and time_ratio > FAST_RATE_FACTOR:
        fast_area, _ = estimate_ring(
            polar_grid, pair, bearing_index, radius_index, start_ticks, FAST_RATE_FACTOR
        )
    fire_area = max(cluster.cell_count, math.pi * MIN_FIRE_RADIUS**2)
    radius_ticks = max(cluster.radius, MIN_FIRE_RADIUS) * crew.cut_ticks
    facing_head = 2 * math.cos(offset * BEARING_STEP)
    return CandidateInputs(
        bias=1.0,
        ring_area=math.log(min(area / fire_area, MAX_AREA_RATIO)) - 2,
        fast_ring_area=math.log(min(fast_area / fire_area, MAX_AREA_RATIO)) - 2,
        ring_fails=1.0 * (area >= UNREACHABLE),
        fast_ring_fails=1.0 * (fast_area >= UNREACHABLE),
        closing_time=math.log(min(ticks / radius_ticks, 40.0)) - 2,
        time_margin=math.log(min(time_ratio, 8.0)) - 1,
        driving_time=min(start_ticks / radius_ticks, 3.0) - 1,
        facing_head=facing_head - 1,
        facing_head_by_drift=(facing_head - 1) * get_fire_heading(episode)[1],
        forward_of_head=pair.direction * offset * BEARING_STEP,
        distance=math.log(polar_grid.radii[radius_index] / cluster.radius) - 1,
        facing_values=facing_values,
        cutting_effort=polar_grid.cut_ticks[bearing_index, radius_index] / crew.cut_ticks - 1.5,
        forecast_errs=2.0 * parameters.has_forecast_error - 1,
        line_fraction=2 * line_fraction,
        several_fires=1.0 * parameters.has_multiple_fires,
        team_size=math.log(parameters.crew_count / 2),
    )


@jitable
def select_candidate(episode: Episode, turn: float, margin: float, stand_off: float) -> int:
    """Score each candidate under an action, and return the cell of the best."""
    state, best = episode.task_state, 0
    for index in range(state.candidate_count):
        candidate = state.candidates[index]
        candidate.score = _score_candidate(candidate.inputs, turn, margin, stand_off)
        if candidate.score > state.candidates[best].score:
            best = index
    return state.candidates[best].cell


@inline
def _score_candidate(inputs: Array, turn: float, margin: float, stand_off: float) -> float:
    """Prefer a small ring. `margin` shifts the weight to the ring against the fast fire."""
    score = -0.5 * (1 - margin) * inputs[RING_AREA] - 0.5 * (1 + margin) * inputs[FAST_RING_AREA]
    score += 0.2 * inputs[FACING_HEAD_BY_DRIFT] + (0.1 + 0.3 * margin) * inputs[TIME_MARGIN]
    return float(score + turn * inputs[FORWARD_OF_HEAD] + 2 * stand_off * inputs[DISTANCE])
