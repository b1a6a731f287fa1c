"""Geometry relative to the active cluster: polar coordinates, ray casting and cost estimates.

Bearings are in radians clockwise from north. A ray starts at the cluster's centroid, and its
direction is the unit vector (`south`, `east`).
"""

import math

from fire_sim.core import grid
from fire_sim.core.grid import FUEL, LINE
from fire_sim.crews.records import CrewState
from fire_sim.crews.traversal_costs import get_nominal_cut_cost
from fire_sim.episode.state import Episode
from fire_sim.jit import inline, jitable
from fire_sim.tasks.common.fire_clusters import get_active_cluster, is_in_active_cluster
from fire_sim.world.landscape import NO_DATA


@inline
def to_polar(episode: Episode, cell: int) -> tuple[float, float]:
    """Return the bearing and the distance in cells from the active cluster's centroid to `cell`."""
    row, col = grid.get_position(cell, episode.fire.terrain.stride)
    south, east = row - get_active_cluster(episode).row, col - get_active_cluster(episode).col
    return math.atan2(east, -south), grid.compute_distance(south, east)


@jitable
def cast_ray(episode: Episode, south: float, east: float) -> tuple[float, int]:
    """Return the distance to the fire's edge on a ray, and the first line cell beyond, or 0.

    The ray starts at the active cluster's centroid, along the unit vector (`south`, `east`). The
    edge is the outermost cell of that cluster on the ray, and the distance is in cells.
    """
    cell_flags, stride = episode.fire.cell_flags, episode.fire.terrain.stride
    edge_distance, line_cell, distance, previous_cell = 0.0, 0, 0.0, 0
    while distance < get_active_cluster(episode).bounding_radius + (
        0 if line_cell else 2 + get_active_cluster(episode).radius
    ):
        cell = get_ray_cell(episode, south, east, distance)
        if cell == 0:
            break
        if is_in_active_cluster(episode, cell):
            edge_distance, line_cell = distance, 0
        elif not line_cell and cell_flags[cell] & LINE:
            line_cell = cell
        elif (
            not line_cell
            and previous_cell
            and abs(cell - previous_cell) in (stride - 1, stride + 1)
        ):
            # A diagonal step can pass between two cells of a diagonal fireline.
            corner = previous_cell + (stride if cell > previous_cell else -stride)
            if cell_flags[corner] & LINE and cell_flags[cell + previous_cell - corner] & LINE:
                line_cell = corner
        previous_cell = cell
        distance += 0.7
    return edge_distance, line_cell


@inline
def get_ray_cell(episode: Episode, south: float, east: float, distance: float) -> int:
    """Return the cell at `distance` along a ray, or 0 if it is outside the map.

    The ray starts at the active cluster's centroid, along the unit vector (`south`, `east`).
    There is no bounds check: increase `distance` by less than one cell per call, so that the ray
    reaches the map's padding before it leaves the array.
    """
    terrain = episode.fire.terrain
    row = int(get_active_cluster(episode).row + south * distance + 1.5)
    cell = row * terrain.stride + int(get_active_cluster(episode).col + east * distance + 1.5)
    return 0 if terrain.cell_properties[cell].fuel == NO_DATA else cell


@inline
def estimate_travel_ticks(
    episode: Episode, crew: CrewState, cell: int, length: float, is_driving: bool
) -> int:
    """Estimate the ticks that `crew` needs to drive or cut `length` cells to `cell`.

    The estimate for cutting samples the cut cost at both ends and at the midpoint.
    """
    if is_driving:
        return int(
            1.2 * length * crew.drive_ticks
            + estimate_cut_cost(episode, crew, cell) * crew.cut_ticks
        )
    stride = episode.fire.terrain.stride
    row, col = grid.get_position(crew.cell, stride)
    to_row, to_col = grid.get_position(cell, stride)
    midpoint = grid.get_cell_index((row + to_row) >> 1, (col + to_col) >> 1, stride)
    mean_cost = (
        estimate_cut_cost(episode, crew, crew.cell)
        + 2 * estimate_cut_cost(episode, crew, midpoint)
        + estimate_cut_cost(episode, crew, cell)
    ) / 4
    return int(1.05 * length * mean_cost * crew.cut_ticks)


@inline
def estimate_cut_cost(episode: Episode, crew: CrewState, cell: int) -> float:
    """Return the time to cut `cell`, as a multiple of the time to cut grass."""
    has_fuel = episode.fire.terrain.cell_flags[cell] & FUEL
    return get_nominal_cut_cost(episode.traversal_costs, crew, cell) if has_fuel else 0.5


@inline
def get_fire_heading(episode: Episode) -> tuple[float, float]:
    """Return the fire's bearing of spread and its drift, from the forecast or else the wind."""
    forecast_summary = episode.forecast_summary
    if episode.status.observes_forecast:
        return forecast_summary.heading, forecast_summary.drift
    return forecast_summary.downwind, 0.5 * forecast_summary.wind
