"""The refinement network's features of a cell to which a subgoal might be moved."""

import math
from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER, IGNITED, PLANNED_LINE
from fire_sim.crews import safety
from fire_sim.crews.state import LOST
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import Array, inline, jitable
from fire_sim.tasks.common.assignment import have_same_fire
from fire_sim.tasks.common.feature_utils import (
    format_feature_names,
    get_distance_to_cell,
    get_extreme_point_distances,
    write_clipped,
)
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import estimate_cut_cost, estimate_travel_ticks


class CellInputs(NamedTuple):
    """The features of a candidate cell. Controller files store the field names."""

    bias: float
    first_subgoal: float
    moved: float
    moved_outward: float
    moved_forward: float
    distance_to_crew: float
    distance_to_north: float
    distance_to_east: float
    distance_to_south: float
    distance_to_west: float
    slack: float
    warmth: float
    fire_beside: float
    cutting_effort: float
    shore: float
    distance_to_teammate: float


CELL_INPUTS = format_feature_names(CellInputs._fields)


@jitable
def fill_cell_features(
    episode: Episode,
    crew_index: int,
    proposed_cell: int,
    cell: int,
    is_first: bool,
    direction: int,
    inputs: Array,
) -> None:
    """Write the `CELL_INPUTS` of `cell`, a candidate near `proposed_cell`, to `inputs`.

    `is_first` is True for a first subgoal, to which the crew drives. `direction` is 1 if the crew
    moves clockwise round the fire, and -1 otherwise.
    """
    crew, cluster, fire = episode.crews[crew_index], get_active_cluster(episode), episode.fire
    stride, inverse_radius = fire.terrain.stride, 1 / cluster.radius
    row, col = grid.get_position(cell, stride)
    proposed_row, proposed_col = grid.get_position(proposed_cell, stride)
    row_offset, col_offset = row - proposed_row, col - proposed_col
    radial_row, radial_col = proposed_row - cluster.row, proposed_col - cluster.col
    offset_scale = 1 / (
        max(grid.compute_distance(radial_row, radial_col), 0.5) * get_max_refinement_steps(episode)
    )
    crew_distance = get_distance_to_cell(episode, row, col, crew.cell)
    arrival_tick = episode.status.now + estimate_travel_ticks(
        episode, crew, cell, crew_distance, is_first
    )
    time_margin = (
        safety.get_time_margin(episode, cell, arrival_tick)
        * inverse_radius
        / episode.parameters.cut_ticks
    )
    north, east, south, west = get_extreme_point_distances(episode, cell)
    needs_no_cut = (
        fire.terrain.cell_properties[cell].natural_barrier_mask != 0
        or fire.cell_flags[cell] & (BARRIER | PLANNED_LINE) != 0
    )
    features = CellInputs(
        bias=1.0,
        first_subgoal=1.0 * is_first,
        moved=3 * grid.compute_distance(row_offset, col_offset) / get_max_refinement_steps(episode),
        moved_outward=(row_offset * radial_row + col_offset * radial_col) * offset_scale,
        moved_forward=(row_offset * radial_col - col_offset * radial_row)
        * offset_scale
        * direction,
        distance_to_crew=crew_distance * inverse_radius - 1,
        distance_to_north=north,
        distance_to_east=east,
        distance_to_south=south,
        distance_to_west=west,
        slack=time_margin / (1 + abs(time_margin)) * episode.status.observes_forecast,
        warmth=safety.get_heat_fraction(episode, cell, min(arrival_tick, NEVER)),
        fire_beside=grid.DIRECTION_COUNT[
            grid.get_neighbour_mask(fire.cell_flags, cell, stride, IGNITED)
        ]
        / 3,
        cutting_effort=estimate_cut_cost(episode, crew, cell) - 1.5,
        shore=1.0 * needs_no_cut,
        distance_to_teammate=_get_teammate_distance(episode, crew_index, row, col) * inverse_radius
        - 2,
    )
    write_clipped(features, inputs)


@inline
def get_max_refinement_steps(episode: Episode) -> int:
    """Return the maximum number of cells by which refinement may move a subgoal."""
    return int(2 * math.sqrt(get_active_cluster(episode).radius))


@inline
def _get_teammate_distance(episode: Episode, crew_index: int, row: int, col: int) -> float:
    """Return the distance in cells to the nearest teammate's subgoal, at most two fire radii."""
    min_distance: float = 2 * get_active_cluster(episode).radius
    if episode.status.observes_teammates:
        for other_index in range(episode.parameters.crew_count):
            teammate = episode.crews[other_index]
            if (
                other_index != crew_index
                and teammate.state != LOST
                and have_same_fire(episode, crew_index, other_index)
            ):
                min_distance = min(
                    min_distance,
                    get_distance_to_cell(episode, row, col, teammate.subgoal or teammate.cell),
                )
    return min_distance
