"""The time that a crew needs for a step, by fuel, slope and road, and the cells it cannot enter."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.core.grid import IMPASSABLE
from fire_sim.crews.records import CrewState
from fire_sim.jit import Array, Record, RecordArray, inline, kernel, unsigned
from fire_sim.jit.records import Int8, UInt8
from fire_sim.world import dozer
from fire_sim.world.fuels import Fuel
from fire_sim.world.landscape import Landscape
from fire_sim.world.terrain import Terrain, build_terrain, compute_slope_vector

MIN_SPEED_FRACTION = 0.1
"""The minimum cutting speed over that on flat ground. The published rates fall to 0 on slopes."""
_FLAT_COLUMN = 128
"""The column of `TraversalCosts.cut_costs` for a slope of 0 percent."""
_UNIT_EAST, _UNIT_NORTH = grid.COL_STEP / grid.LENGTH, -grid.ROW_STEP / grid.LENGTH


class Slope(Record):
    """The slope of one cell, in percent."""

    east: Int8  # the eastward component of the gradient
    north: Int8
    steepness: UInt8  # the magnitude of the gradient, or 0 on a road


class TraversalCosts(NamedTuple):
    """The lookup tables from which the cutting and driving times on one map are computed."""

    terrain: Terrain
    cut_costs: Array  # [fuel, 128 + slope in percent]: cutting time, relative to flat grass
    is_road: Array  # [fuel]
    slopes: RecordArray[Slope]  # [cell]; empty on a flat map


def compute_traversal_costs(landscape: Landscape) -> TraversalCosts:
    """Return the traversal costs of `landscape`."""
    terrain = build_terrain(landscape)
    cut_costs, is_road = _build_fuel_tables(tuple(landscape.fuels.values()))
    costs = TraversalCosts(terrain, cut_costs, is_road, Slope.create_array(len(terrain.heights)))
    if len(terrain.heights):
        _fill_slopes(costs)
    return costs


@lru_cache(4)
def _build_fuel_tables(fuels: tuple[Fuel, ...]) -> tuple[Array, Array]:
    """Return the `cut_costs` and `is_road` tables for `fuels`."""
    cut_costs, is_road = np.ones((256, 2 * _FLAT_COLUMN), np.float32), np.zeros(256, bool)
    for index, fuel in enumerate(fuels):
        speeds = dozer.compute_cutting_speed(fuel, np.arange(-_FLAT_COLUMN, _FLAT_COLUMN) / 100)
        cut_costs[index] = 1 / speeds.clip(MIN_SPEED_FRACTION * fuel.cutting)
        is_road[index] = fuel.road
    return cut_costs, is_road


@kernel
def _fill_slopes(costs: TraversalCosts) -> None:
    terrain = costs.terrain
    for cell in range(terrain.stride, len(costs.slopes) - terrain.stride):
        east, north = compute_slope_vector(terrain, cell)
        slope, steepness = costs.slopes[cell], 100 * grid.compute_distance(east, north)
        # The cap of 120 percent keeps the slope in every direction within `cut_costs`.
        scale = 100 * min(120 / (steepness + 1e-9), 1)
        slope.east, slope.north = round(scale * east), round(scale * north)
        slope.steepness = (
            0 if costs.is_road[terrain.cell_properties[cell].fuel] else min(round(steepness), 255)
        )


@inline
def get_cut_cost(costs: TraversalCosts, crew: CrewState, cell: int, direction: int) -> float:
    """Return the time to cut `cell` when entering it in `direction`, relative to flat grass."""
    slope_percent = 0.0
    if len(costs.slopes):
        slope = costs.slopes[unsigned(cell)]
        slope_percent = crew.slope_effect * (
            slope.east * _UNIT_EAST[direction] + slope.north * _UNIT_NORTH[direction]
        )
    column = unsigned(int(_FLAT_COLUMN + 0.5 + slope_percent))
    return float(costs.cut_costs[costs.terrain.cell_properties[cell].fuel, column])


@inline
def get_nominal_cut_cost(costs: TraversalCosts, crew: CrewState, cell: int) -> float:
    """Return `get_cut_cost` for an unknown direction, assuming a climb at half the slope."""
    slope_percent = (
        0.5 * crew.slope_effect * costs.slopes[cell].steepness if len(costs.slopes) else 0.0
    )
    column = unsigned(int(_FLAT_COLUMN + slope_percent))
    return float(costs.cut_costs[costs.terrain.cell_properties[cell].fuel, column])


@inline
def get_drive_ticks(costs: TraversalCosts, crew: CrewState, cell: int, direction: int) -> int:
    """Return the ticks that `crew` needs to drive into `cell` in `direction`."""
    on_road = crew.road_ticks and costs.is_road[costs.terrain.cell_properties[cell].fuel]
    return int((crew.road_ticks if on_road else crew.drive_ticks) * grid.LENGTH[direction] + 0.5)


@inline
def get_cut_ticks(costs: TraversalCosts, crew: CrewState, cell: int, direction: int) -> int:
    """Return the ticks that `crew` needs to cut into `cell` in `direction`."""
    ticks = max(get_cut_cost(costs, crew, cell, direction) * crew.cut_ticks, crew.drive_ticks)
    return int(ticks * grid.LENGTH[direction] + 0.5)


@inline
def is_too_steep(costs: TraversalCosts, crew: CrewState, cell: int) -> bool:
    """Return whether the steepness of `cell` exceeds `crew.max_slope`."""
    return len(costs.slopes) > 0 and costs.slopes[unsigned(cell)].steepness > crew.max_slope


@inline
def can_enter(costs: TraversalCosts, crew: CrewState, cell: int) -> bool:
    """Return whether the terrain allows `crew` to enter `cell`. Fire is ignored."""
    return not (costs.terrain.cell_flags[cell] & IMPASSABLE or is_too_steep(costs, crew, cell))
