"""The map layout that kernels use: flat cell indices, numbered directions and cell flags.

The map has one cell of padding on each side, so that every real cell has eight neighbours and cell
0 can mean none. `stride` is the padded row length. Bearings are radians clockwise from north.
"""

import math

import numpy as np

from fire_sim.jit import Array, inline, unsigned

NORTH, SOUTH, EAST, WEST = range(4)
ROW_STEP = np.array([-1, 1, 0, 0, -1, -1, 1, 1, -2, -2, -1, -1, 1, 1, 2, 2])
COL_STEP = np.array([0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 2, -2, 2, -2, 1, -1])
"""Offsets by direction: 4 orthogonal, 4 diagonal, and 8 long steps, which only heat uses."""
OPPOSITE = np.array([1, 0, 3, 2, 7, 6, 5, 4, 15, 14, 13, 12, 11, 10, 9, 8], np.uint8)
LENGTH = np.hypot(ROW_STEP, COL_STEP)
BEARING = np.arctan2(COL_STEP, -ROW_STEP)
ORTHOGONAL_MASK, NEIGHBOUR_MASK, LONG_STEP_MASK = 0x0F, 0xFF, 0xFF00
"""Direction masks, in which bit `d` is set for direction `d`."""

# Cell flags.

FUEL = 1  # can still ignite
BARRIER = 2  # fire cannot pass: water, bare ground, fireline, no data
IMPASSABLE = 4  # crews cannot enter
BORDER = 8  # adjacent to the map's edge or to exterior no-data cells; fire here has escaped
IGNITED = 16  # burning or burnt out
CUT = 32
PLANNED_LINE = 64  # on a fireline that a crew plans to cut
DIRTY = 128  # changed since the last reset
LINE = CUT | PLANNED_LINE


def _are_adjacent(a: int, b: int) -> bool:
    """Return whether the neighbours in directions `a` and `b` are adjacent to each other."""
    return a != b and abs(ROW_STEP[a] - ROW_STEP[b]) <= 1 and abs(COL_STEP[a] - COL_STEP[b]) <= 1


ADJACENT_NEIGHBOURS = np.array([sum(_are_adjacent(a, b) << b for b in range(8)) for a in range(8)])
"""For each neighbour, the direction mask of the other neighbours that are adjacent to it."""


def _is_connected(mask: int) -> bool:
    """Return whether the neighbours in `mask` form one connected component."""
    component = mask & -mask
    for _ in range(4):
        for direction in range(8):
            if component >> direction & 1:
                component |= int(ADJACENT_NEIGHBOURS[direction]) & mask
    return component == mask


def _compute_open_mask(barrier_mask: int) -> int:
    """Return the mask of the directions that do not pass between two orthogonal barriers."""
    corners = {4: (NORTH, EAST), 5: (NORTH, WEST), 6: (SOUTH, EAST), 7: (SOUTH, WEST)}
    blocked_mask = sum(
        (barrier_mask >> a & barrier_mask >> b & 1) << direction
        for direction, (a, b) in corners.items()
    )
    return NEIGHBOUR_MASK ^ blocked_mask


def _compute_crossed_mask(step: int) -> int:
    """Return the mask of the two neighbours that the long step `step` passes over."""
    return sum(
        1 << direction
        for direction in range(8)
        if math.cos(BEARING[direction] - BEARING[step]) > 0.8
    )


FIRST_DIRECTION = np.array(
    [max((mask & -mask).bit_length() - 1, 0) for mask in range(256)], np.uint8
)
DIRECTION_COUNT = np.array([mask.bit_count() for mask in range(256)], np.uint8)
"""For each 8-bit direction mask, its lowest direction and its number of directions."""
IS_CONNECTED = np.array([_is_connected(mask) for mask in range(256)])
"""For each 8-bit direction mask, whether its neighbours are connected without the centre cell."""
OPEN_DIRECTIONS = np.array([_compute_open_mask(barrier_mask) for barrier_mask in range(16)])
"""For each mask of orthogonal barriers, the directions that do not pass between two of them."""
UNBLOCKED_DIRECTIONS = OPEN_DIRECTIONS[np.arange(256) & ORTHOGONAL_MASK] | sum(
    (np.arange(256) & _compute_crossed_mask(step) == 0) << step for step in range(8, 16)
)
"""For each 8-bit mask of barriers, the open directions and the long steps that cross no barrier."""


def view_as_map(cells: Array, stride: int) -> Array:
    """Return an unpadded (row, col) view of the flat per-cell array `cells`."""
    return cells.reshape(-1, stride)[1:-1, 1:-1]


def get_map_shape(cells: Array, stride: int) -> tuple[int, int]:
    """Return the unpadded (row count, column count) of the flat per-cell array `cells`."""
    return len(cells) // stride - 2, stride - 2


@inline
def get_neighbour(cell: int, direction: int, stride: int) -> int:
    """Return the index of the cell that is one step from `cell` in `direction`."""
    return int(cell + ROW_STEP[direction] * stride + COL_STEP[direction])


@inline
def get_neighbour_mask(cell_flags: Array, cell: int, stride: int, flag: int, count: int = 8) -> int:
    """Return the mask of those of the first `count` directions whose neighbour has `flag`."""
    mask = 0
    for direction in range(count):
        mask |= (
            int(cell_flags[unsigned(get_neighbour(cell, direction, stride))] & flag != 0)
            << direction
        )
    return mask


@inline
def get_cell_index(row: int, col: int, stride: int) -> int:
    """Return the flat index of the unpadded position (`row`, `col`)."""
    return (row + 1) * stride + col + 1


@inline
def get_position(cell: int, stride: int) -> tuple[int, int]:
    """Return the unpadded (row, col) of the flat index `cell`."""
    row = int(np.int64(unsigned(cell) // unsigned(stride)))
    return row - 1, int(cell) - row * int(stride) - 1


@inline
def compute_distance(row_offset: float, col_offset: float) -> float:
    """Return the Euclidean length of an offset."""
    return math.sqrt(row_offset * row_offset + col_offset * col_offset)


@inline
def compute_bearing_difference(bearing: float, target_bearing: float) -> float:
    """Return the angle from `bearing` to `target_bearing`, in [-pi, pi) and positive clockwise."""
    difference = target_bearing - bearing
    return difference - math.tau * math.floor(difference / math.tau + 0.5)
