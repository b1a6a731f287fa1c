"""Estimates of the ring that two crews could close, by dynamic programming on a polar grid.

A ring is a closed fireline round the fire. The grid is indexed by [bearing, radius].
"""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER, IGNITED
from fire_sim.crews.traversal_costs import can_enter
from fire_sim.episode.planner_state import BEARING_COUNT, MAX_RADIUS_STEP, RADIUS_COUNT, PolarGrid
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable
from fire_sim.tasks.common.fire_clusters import get_active_cluster, is_in_active_cluster
from fire_sim.tasks.common.geometry import cast_ray, estimate_cut_cost, get_fire_heading
from fire_sim.tasks.planner.calibration import get_corrected_margin

UNREACHABLE = 1e12
"""The time or area of a sample or a ring that is never reached."""
BEARING_STEP = math.tau / BEARING_COUNT
MIN_FIRE_RADIUS, FIRST_RADIUS_FRACTION, RADIUS_GROWTH = 4.0, 0.55, 1.19
MEETING_BEARINGS = 4
"""The two lines meet within this many bearings of where the crews' speeds alone would put it."""
UNASSISTED_BEARINGS = 6
"""The rest of the team speeds the work up only beyond this many bearings from the anchor."""
BEYOND_FORECAST_FACTOR = 1.3
IMPASSABLE_CUT_FACTOR = 3.0


@jitable
def fill_polar_grid(episode: Episode, crew_index: int) -> float:
    """Sample the map round a crew's fire. Return the fraction of bearings that a line crosses."""
    polar_grid, cluster = episode.polar_grid, get_active_cluster(episode)
    radii = polar_grid.radii
    first_radius = max(cluster.radius, MIN_FIRE_RADIUS) * FIRST_RADIUS_FRACTION
    for radius_index in range(RADIUS_COUNT):
        radii[radius_index] = first_radius * RADIUS_GROWTH**radius_index
    for radius_index in range(RADIUS_COUNT):
        for step in range(2 * MAX_RADIUS_STEP + 1):
            next_radius = radii[radius_index] * RADIUS_GROWTH ** float(step - MAX_RADIUS_STEP)
            polar_grid.step_lengths[radius_index, step] = grid.compute_distance(
                next_radius * math.cos(BEARING_STEP) - radii[radius_index],
                next_radius * math.sin(BEARING_STEP),
            )
    line_count = 0
    for bearing_index in range(BEARING_COUNT):
        bearing = get_fire_heading(episode)[0] + bearing_index * BEARING_STEP
        south, east = -math.cos(bearing), math.sin(bearing)
        _sample_bearing(episode, crew_index, bearing_index, south, east)
        line_cell = cast_ray(episode, south, east)[1] if episode.status.cut_cell_count else 0
        if line_cell:
            line_count += 1
            _mark_line(episode, crew_index, bearing_index, line_cell)
    return line_count / BEARING_COUNT


@inline
def _sample_bearing(
    episode: Episode, crew_index: int, bearing_index: int, south: float, east: float
) -> None:
    """Fill one bearing of the polar grid, along the unit vector (`south`, `east`).

    Arrival times past the forecast are extrapolated.
    """
    polar_grid = episode.polar_grid
    cluster = get_active_cluster(episode)
    crew = episode.crews[crew_index]
    cell_flags = episode.fire.cell_flags
    stride = episode.fire.terrain.stride
    now = episode.status.now
    time_scale = math.exp(-episode.task_state.crew_plans[crew_index].log_spread_ratio)
    arrivals = polar_grid.arrival_ticks[bearing_index]
    cut_ticks = polar_grid.cut_ticks[bearing_index]
    edge_radius = last_radius = last_arrival = 0.0
    for radius_index in range(RADIUS_COUNT):
        radius = polar_grid.radii[radius_index]
        row, col = cluster.row + south * radius, cluster.col + east * radius
        arrivals[radius_index], cut_ticks[radius_index] = -1.0, crew.cut_ticks
        polar_grid.cells[bearing_index, radius_index] = 0
        if not (1 <= row <= len(cell_flags) // stride - 4 and 1 <= col <= stride - 4):
            continue
        cell = grid.get_cell_index(int(row + 0.5), int(col + 0.5), stride)
        if cell_flags[cell] & IGNITED:
            if is_in_active_cluster(episode, cell):
                edge_radius, last_arrival = radius, 0.0
                for inner_index in range(radius_index):
                    arrivals[inner_index] = -1.0
            continue
        is_passable = can_enter(episode.traversal_costs, crew, cell)
        polar_grid.cells[bearing_index, radius_index] = cell * is_passable
        if cell_flags[cell] & BARRIER:
            arrivals[radius_index] = (
                BEYOND_FORECAST_FACTOR * last_arrival if last_arrival else UNREACHABLE
            )
            cut_ticks[radius_index] = 1.5 * crew.drive_ticks
            continue
        cost_factor = 1 if is_passable else IMPASSABLE_CUT_FACTOR
        cut_ticks[radius_index] *= estimate_cut_cost(episode, crew, cell) * cost_factor
        margin = get_corrected_margin(episode, cell, now, time_scale)
        if margin < NEVER:
            arrivals[radius_index] = last_arrival = max(margin, 1.0)
            last_radius = radius
        elif last_arrival:
            arrivals[radius_index] = max(
                last_arrival * (radius - edge_radius) / max(last_radius - edge_radius, 1.0),
                BEYOND_FORECAST_FACTOR * (episode.forecast_summary.expiry_tick - now),
            )
        else:
            arrivals[radius_index] = UNREACHABLE


@inline
def _mark_line(episode: Episode, crew_index: int, bearing_index: int, line_cell: int) -> None:
    """Make the sample nearest to a fireline cell quick to pass and safe from the fire."""
    polar_grid, cluster = episode.polar_grid, get_active_cluster(episode)
    row, col = grid.get_position(line_cell, episode.fire.terrain.stride)
    radius = max(grid.compute_distance(row - cluster.row, col - cluster.col), polar_grid.radii[0])
    radius_index = int(math.log(radius / polar_grid.radii[0]) / math.log(RADIUS_GROWTH) + 0.5)
    if radius_index < RADIUS_COUNT:
        polar_grid.arrival_ticks[bearing_index, radius_index] = UNREACHABLE
        polar_grid.cut_ticks[bearing_index, radius_index] = episode.crews[crew_index].drive_ticks
        polar_grid.cells[bearing_index, radius_index] = line_cell


class PairModel(NamedTuple):
    """How a pair of crews cuts a ring. The leader and its partner move in opposite directions."""

    direction: int  # the leader's, 1 for clockwise
    partner_speed: float  # as a fraction of the leader's
    partner_delay_ticks: float  # from now until the partner arrives
    team_speedup: float  # the factor on both speeds once other crews can help


@jitable
def estimate_ring(
    polar_grid: PolarGrid,
    pair: PairModel,
    bearing_index: int,
    radius_index: int,
    start_ticks: float,
    rate_factor: float,
) -> tuple[float, float]:
    """Return the area and the closing time of the earliest ring from one sample of the grid.

    The pair starts there after `start_ticks`, while the fire spreads `rate_factor` times as fast
    as forecast. Both results are UNREACHABLE if no ring closes.
    """
    even_count = int(BEARING_COUNT / (1 + pair.partner_speed))
    min_count = max(even_count - MEETING_BEARINGS, 1)
    max_count = min(even_count + MEETING_BEARINGS, BEARING_COUNT - 1)
    for side in range(2):
        ticks, areas = polar_grid.line_ticks[side], polar_grid.line_areas[side]
        for index in range(RADIUS_COUNT):
            ticks[0, index] = UNREACHABLE
        ticks[0, radius_index] = start_ticks + side * pair.partner_delay_ticks
        areas[0, radius_index] = 0.0
        direction = -pair.direction if side else pair.direction
        for count in range(1, 1 + (BEARING_COUNT - min_count if side else max_count)):
            speed = pair.partner_speed if side else 1.0
            speed *= pair.team_speedup if count > UNASSISTED_BEARINGS else 1.0
            end_index = bearing_index + direction * count
            _extend_line(polar_grid, side, end_index, direction, count, rate_factor, speed)
    best_area = best_ticks = UNREACHABLE
    for count in range(min_count, max_count + 1):
        for index in range(RADIUS_COUNT):
            leader, partner = (0, count, index), (1, BEARING_COUNT - count, index)
            closing_ticks = max(polar_grid.line_ticks[leader], polar_grid.line_ticks[partner])
            if closing_ticks < min(best_ticks, UNREACHABLE / 2):
                best_ticks = closing_ticks
                best_area = polar_grid.line_areas[leader] + polar_grid.line_areas[partner]
    return best_area, best_ticks


@inline
def _extend_line(
    polar_grid: PolarGrid,
    side: int,
    bearing_index: int,
    direction: int,
    count: int,
    rate_factor: float,
    speed: float,
) -> None:
    """Extend the lines of `count - 1` bearings by one step, to `bearing_index`.

    `side` is 0 for the leader and 1 for its partner.
    """
    ticks, areas, radii = polar_grid.line_ticks[side], polar_grid.line_areas[side], polar_grid.radii
    bearing_index = bearing_index % BEARING_COUNT
    previous_bearing_index = (bearing_index - direction) % BEARING_COUNT
    for radius_index in range(RADIUS_COUNT):
        ticks[count, radius_index] = UNREACHABLE
    for source in range(RADIUS_COUNT):
        if ticks[count - 1, source] > UNREACHABLE / 2:
            continue
        first_index = source - MAX_RADIUS_STEP
        stop_index = min(source + MAX_RADIUS_STEP + 1, RADIUS_COUNT)
        for radius_index in range(max(first_index, 0), stop_index):
            cell_ticks = (
                polar_grid.cut_ticks[previous_bearing_index, source]
                + polar_grid.cut_ticks[bearing_index, radius_index]
            )
            length = polar_grid.step_lengths[source, radius_index - first_index]
            tick = ticks[count - 1, source] + length * cell_ticks * (0.5 / speed)
            if (
                tick < ticks[count, radius_index]
                and tick * rate_factor < polar_grid.arrival_ticks[bearing_index, radius_index]
            ):
                triangle_area = radii[source] * radii[radius_index] * math.sin(BEARING_STEP) / 2
                ticks[count, radius_index] = tick
                areas[count, radius_index] = areas[count - 1, source] + triangle_area
