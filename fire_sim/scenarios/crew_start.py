"""The initial state and start cells of crews."""

import math
from functools import cache, lru_cache

import numpy as np

from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.crews.records import CrewState
from fire_sim.crews.rules import RULES
from fire_sim.crews.state import EN_ROUTE, READY
from fire_sim.episode.incident import Incident
from fire_sim.fire.behaviour import NEVER
from fire_sim.fire.spread import Fire
from fire_sim.jit import Array, RecordArray
from fire_sim.scenarios.initial_conditions import InitialConditions
from fire_sim.scenarios.model import Scenario
from fire_sim.world.landscape import Landscape

START_GAP_CELLS = 3
ROAD_START_DISTANCE_CELLS = 40
"""The target distance from the ignition to the start cell of crews that arrive by road."""
THESIS_RING_OFFSETS = ((0, 1), (1, 1)), ((0, 2), (1, 2)), ((0, 3), (1, 3), (2, 2))


def initialise_crews(
    scenario: Scenario, conditions: InitialConditions, dispatch_tick: int, rng: np.random.Generator
) -> RecordArray[CrewState]:
    """Return each crew's state at `dispatch_tick`.

    A crew whose `cell` is 0 arrives at the default start cell in the incident's parameters.
    """
    clock, team = conditions.clock, scenario.list_crews()
    road_positions = _find_road_positions(conditions.landscape)
    min_cut_cost = float(conditions.traversal_costs.cut_costs.min())
    road_start_cell = (
        _sample_road_cell(conditions, road_positions, rng)
        if any(crew.place == "road" for crew in team)
        else 0
    )
    crews = CrewState.create_array(len(team))
    for record, crew in zip(crews, team, strict=True):
        record.state = READY if RULES[scenario.rules].has_fixed_fire else EN_ROUTE
        record.busy_until = min(dispatch_tick + clock.convert_to_tick(crew.arrives_min), NEVER - 1)
        if isinstance(crew.place, tuple):
            record.cell = grid.get_cell_index(*crew.place, conditions.terrain.stride)
        elif crew.place == "road":
            record.cell = road_start_cell
        cut_ticks, drive_ticks, road_ticks = (
            max(clock.cut_ticks / speed, 1)
            for speed in (crew.cutting, crew.driving, crew.road_driving)
        )
        record.cut_ticks, record.drive_ticks = cut_ticks, drive_ticks
        record.road_ticks = road_ticks if len(road_positions) else 0
        record.min_cut_ticks = int(max(cut_ticks * min_cut_cost, drive_ticks) + 0.5)
        record.max_slope, record.slope_effect = round(100 * crew.max_slope), crew.slope_effect
        record.line_width_m = crew.line_width_m
    return crews


@lru_cache(2)
def _find_road_positions(landscape: Landscape) -> Array:
    """Return the (row, col) of each road cell, as an array of shape (n, 2)."""
    road_fuels = [index for index, fuel in enumerate(landscape.fuels.values()) if fuel.road]
    indices = [np.flatnonzero(landscape.fuel.ravel() == fuel_index) for fuel_index in road_fuels]
    return np.transpose(np.divmod(np.concatenate([np.zeros(0, int), *indices]), landscape.shape[1]))


def _sample_road_cell(
    conditions: InitialConditions, road_positions: Array, rng: np.random.Generator
) -> int:
    """Sample a road cell whose distance from the ignition is near `ROAD_START_DISTANCE_CELLS`."""
    if not len(road_positions):
        raise InputError(
            f"a crew has place='road', but the map of shape {conditions.landscape.shape} has no "
            "road cells; use a larger map"
        )
    distance_errors = abs(
        np.hypot(*(road_positions - conditions.ignition).T) - ROAD_START_DISTANCE_CELLS
    )
    row, col = rng.choice(road_positions[distance_errors <= distance_errors.min() + 1])
    return int(grid.get_cell_index(row, col, conditions.terrain.stride))


def sample_start_cell(fire: Fire, rng: np.random.Generator) -> int:
    """Sample a start cell `START_GAP_CELLS` outside the fire's edge, at a random bearing.

    If 32 bearings all give an impassable or ignited cell, return the passable, unburnt cell
    nearest to the last target.
    """
    stride = fire.terrain.stride
    cell_flags = fire.cell_flags.reshape(-1, stride)
    burnt_positions = np.array(
        np.divmod(fire.ignited_cells[: fire.counters.ignited_count], stride)
    ).T
    centre = burnt_positions.sum(axis=0) / len(burnt_positions)
    for bearing in rng.uniform(0, math.tau, 32).tolist():
        south, east = -math.cos(bearing), math.sin(bearing)
        along, across = ((burnt_positions - centre) @ [[south, east], [east, -south]]).T
        edge_distance = along.max(initial=0, where=abs(across) < 0.75)
        target = [
            round(coordinate + (edge_distance + START_GAP_CELLS) * component)
            for coordinate, component in zip(centre, (south, east), strict=True)
        ]
        row, col = (
            min(max(coordinate, 1), length - 2)
            for coordinate, length in zip(target, cell_flags.shape, strict=True)
        )
        if not cell_flags[row, col] & (grid.IMPASSABLE | grid.IGNITED):
            return int(row * stride + col)
    passable_positions = np.argwhere(cell_flags & (grid.IMPASSABLE | grid.IGNITED) == 0)
    if not len(passable_positions):
        raise InputError("the map has no passable, unburnt cell at which crews could arrive")
    row, col = passable_positions[np.square(passable_positions - target).sum(axis=1).argmin()]
    return int(row * stride + col)


def get_thesis_rings() -> list[list[tuple[int, int]]]:
    """Return the thesis task's three rings of start cells, as (row, col) offsets from the fire."""
    signs = (1, 1), (1, -1), (-1, 1), (-1, -1)
    return [
        sorted({(a * s, b * t) for pair in ring for a, b in (pair, pair[::-1]) for s, t in signs})
        for ring in THESIS_RING_OFFSETS
    ]


def sample_thesis_start_cell(conditions: InitialConditions, rng: np.random.Generator) -> int:
    """Sample one of the thesis task's three rings, then one of that ring's cells."""
    ring = get_thesis_rings()[rng.integers(3)]
    row_offset, col_offset = ring[rng.integers(len(ring))]
    return conditions.ignition_cell + row_offset * conditions.terrain.stride + col_offset


def sample_thesis_start_cells(incident: Incident, rng: np.random.Generator, count: int) -> Array:
    """Sample `count` start cells. Incidents of the thesis task differ only in their start cell."""
    offsets = _build_start_offset_table(incident.terrain.stride)
    return offsets.take(rng.integers(len(offsets), size=count)) + int(
        incident.parameters.ignition_cell
    )


@cache
def _build_start_offset_table(stride: int) -> Array:
    """Return the rings' cell offsets, repeated so that a uniform sample weights rings equally."""
    rings = get_thesis_rings()
    entries_per_ring = np.lcm.reduce([len(ring) for ring in rings])
    offsets = [
        row * stride + col for ring in rings for row, col in ring * (entries_per_ring // len(ring))
    ]
    return np.array(offsets)
