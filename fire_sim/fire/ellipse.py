"""Directional heat weights that make the automaton's fires elliptical.

With weight `w[k]` along step `d[k]`, a flat front that faces `n` moves at the sum of
`w[k] * max(0, n . d[k])`. So a fire grows into the polygon whose sides are the vectors
`w[k] * d[k]`, each taken twice. The weights here are those of a polygon round the ellipse.

Weights are computed for a head rate of 1 and a back rate of 0. Any fire of the same elongation is
that shape times its head rate, plus the mirror image times its back rate.
"""

from functools import cache
from typing import Annotated

import numpy as np

from fire_sim.core import grid
from fire_sim.jit import Array, Record, RecordArray, inline
from fire_sim.jit.records import Int32

ELONGATIONS = np.geomspace(1, 10, 48)
"""The length-to-breadth ratios for which shapes are tabulated."""
BEARING_COUNT = 256
LONG_STEP_MIN_ELONGATION, LONG_STEP_MAX_ANGLE_DEG = 2.0, 30.0
"""Long steps are slow, so they apply only above this elongation and within this angle."""
# Corrections for numerical diffusion on the grid, measured against exact ellipses.
HEAD_LAG = 0.12
"""The fraction by which the narrowest head lags a straight front, over 100 cells."""
DIFFUSION_EXPONENT, LONG_STEP_ELONGATION_FACTOR = 0.17, 2.5
"""Flanks widen as this power of the elongation, which long steps first divide by this factor."""
_INDICES = np.arange(float(len(ELONGATIONS)))


class SpreadShape(Record):
    """The weight of each direction, per unit of head rate and of back rate."""

    head: Annotated[Array, np.float32, 16]
    back: Annotated[Array, np.float32, 16]
    long_steps: Int32  # the direction mask of the long steps in use


def compute_elongation_index(length_to_breadth: Array) -> Array:
    """Return the fractional indices of `length_to_breadth` in `ELONGATIONS`."""
    return np.asarray(np.interp(length_to_breadth, ELONGATIONS, _INDICES))


@inline
def compute_bearing_index(east: float, north: float) -> int:
    """Return the bearing index of a vector. Bearings are pseudo-angles, to avoid an arctangent."""
    across = east / (abs(east) + abs(north) + 1e-30)
    quarters = 4 + across if north >= 0 else 2 - across
    return int(quarters * (BEARING_COUNT // 4) + 0.5) % BEARING_COUNT


@cache
def build_shape_table() -> RecordArray[SpreadShape]:
    """Return the table of shapes, indexed by `elongation_index * BEARING_COUNT + bearing_index`."""
    quarters = np.arange(BEARING_COUNT) * 4 / BEARING_COUNT
    bearing = np.arctan2(quarters % 1, 1 - quarters % 1) + quarters // 1 * np.pi / 2
    elongation, angle = ELONGATIONS[:, None, None], grid.BEARING - bearing[:, None]
    long_steps = elongation > LONG_STEP_MIN_ELONGATION
    is_near_axis = abs(np.cos(angle)) > np.cos(np.radians(LONG_STEP_MAX_ANGLE_DEG))
    used = (np.arange(16) < 8) | long_steps & is_near_axis
    stretch = 1 + HEAD_LAG * (1 - elongation**-2)
    narrowing = (
        elongation / np.where(long_steps, LONG_STEP_ELONGATION_FACTOR, 1)
    ) ** DIFFUSION_EXPONENT
    weights = _compute_polygon_weights(elongation * stretch * narrowing, angle, used)

    weights, used = weights.reshape(-1, 16), used.reshape(-1, 16)
    table = SpreadShape.create_array(len(weights))
    table["head"] = weights * stretch.repeat(BEARING_COUNT)[:, None]
    table["back"] = weights[:, grid.OPPOSITE]
    table["long_steps"] = (used << np.arange(16)).sum(axis=-1) & grid.LONG_STEP_MASK
    return table


def _compute_polygon_weights(elongation: Array, angle: Array, used: Array) -> Array:
    """Return the weights of an ellipse of length 1, given each direction's `angle` from its axis.

    On one side of the ellipse, the arc whose tangent lies between two adjacent directions is
    decomposed into steps along those two. Each direction's weight is the sum of its components.
    """
    angle = (angle + np.pi) % (2 * np.pi) - np.pi
    weights = np.zeros(used.shape)
    for side in 1, -1:
        # Long and short steps alternate by bearing, and the short steps are always used.
        angle_differences = (side * (grid.BEARING - grid.BEARING[:, None])) % (2 * np.pi)
        adjacent = np.where(
            used[..., angle_differences.argsort()[:, 1]],
            np.sort(angle_differences)[:, 1],
            np.pi / 4,
        )
        adjacent_angle = angle + side * adjacent
        along, across = _compute_tangent_point(elongation, adjacent_angle) - _compute_tangent_point(
            elongation, angle
        )
        weights += (along * np.sin(adjacent_angle) - across * np.cos(adjacent_angle)) / np.sin(
            adjacent
        )
    return np.asarray(weights.clip(min=0) * used / grid.LENGTH)


def _compute_tangent_point(elongation: Array, direction: Array) -> Array:
    """Return the (along, across) point of an ellipse of length 1 whose tangent is `direction`."""
    direction = direction.clip(-np.pi / 2, np.pi / 2)
    along, across = np.sin(direction), -np.cos(direction) / elongation
    norm = 2 * np.hypot(along, across)
    return np.array([along / norm, across / elongation / norm])
