"""A landscape converted to the padded, flat arrays that kernels use."""

from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER, BORDER, FUEL, IMPASSABLE
from fire_sim.jit import Array, Record, RecordArray, inline, kernel, unsigned
from fire_sim.jit.records import UInt8
from fire_sim.world.landscape import NO_DATA, Landscape

INTERIOR_NO_DATA = NO_DATA - 1
"""The fuel index of an interior no-data cell, which blocks fire and crews but is not a border."""


class CellProperties(Record):
    """The static properties of one cell."""

    fuel: UInt8
    natural_barrier_mask: (
        UInt8  # the directions of the adjacent natural barrier, if there is only one
    )


class Terrain(NamedTuple):
    """The static per-cell data of a map."""

    stride: int
    cell_flags: Array  # flags before any fire
    cell_properties: RecordArray[CellProperties]
    heights: Array  # in cell widths; empty on a flat map


def build_terrain(landscape: Landscape) -> Terrain:
    """Convert `landscape` to a `Terrain`."""
    rows, cols = landscape.shape
    fuel = np.full((rows + 2, cols + 2), NO_DATA, np.uint8)
    fuel[1:-1, 1:-1] = landscape.fuel
    if landscape.fuel.max() == NO_DATA:
        fuel[1:-1, 1:-1][(landscape.fuel == NO_DATA) & ~landscape.compute_exterior_mask()] = (
            INTERIOR_NO_DATA
        )
    flags_by_fuel = np.full(256, BARRIER | IMPASSABLE, np.uint8)
    for index, fuel_class in enumerate(landscape.fuels.values()):
        flags_by_fuel[index] = (FUEL if fuel_class.spread else BARRIER) | (
            0 if fuel_class.drivable else IMPASSABLE
        )

    heights = np.zeros(0, np.float32)
    if landscape.elevation_m is not None and np.ptp(landscape.elevation_m) > 0:
        scaled = (landscape.elevation_m / landscape.cell_size_m).astype(np.float32)
        heights = np.pad(scaled, 1, "reflect", reflect_type="odd").ravel()
    terrain = Terrain(
        cols + 2, np.zeros(fuel.size, np.uint8), CellProperties.create_array(fuel.size), heights
    )
    _fill_terrain(terrain, fuel.ravel(), flags_by_fuel, np.zeros(fuel.size, np.uint8))
    return terrain


@inline
def compute_slope_vector(terrain: Terrain, cell: int) -> tuple[float, float]:
    """Return the (east, north) elevation gradient at `cell`. The map must not be flat."""
    heights, stride = terrain.heights, terrain.stride
    east = heights[unsigned(cell + 1)] - heights[unsigned(cell - 1)]
    north = heights[unsigned(cell - stride)] - heights[unsigned(cell + stride)]
    return float(east) / 2, float(north) / 2


@kernel
def _fill_terrain(
    terrain: Terrain, fuel: Array, flags_by_fuel: Array, barrier_masks: Array
) -> None:
    """Fill the flags and properties of `terrain`. `barrier_masks` is a zeroed scratch buffer."""
    stride, cell_flags, properties, _ = terrain
    for cell in range(len(fuel)):
        cell_flags[cell] = flags_by_fuel[fuel[cell]]
        properties[cell].fuel = fuel[cell]
    inner = barrier_masks[stride + 1 : -stride - 1]
    for direction in range(8):  # outermost, so that the cell loop is vectorised
        neighbour_flags = cell_flags[grid.get_neighbour(stride + 1, direction, stride) :]
        bit = np.uint8(1 << direction)
        for index in range(len(inner)):
            inner[index] |= bit if neighbour_flags[index] & BARRIER else np.uint8(0)
    for cell in range(len(fuel)):
        barriers = int(barrier_masks[cell])
        if barriers and fuel[cell] != NO_DATA:
            for direction in range(8):
                if fuel[unsigned(grid.get_neighbour(cell, direction, stride))] == NO_DATA:
                    barriers ^= 1 << direction
                    cell_flags[cell] |= BORDER if direction < 4 else 0
            # A cell between two separate barriers is a gap that must be cut, so its mask is 0.
            properties[cell].natural_barrier_mask = barriers if grid.IS_CONNECTED[barriers] else 0
