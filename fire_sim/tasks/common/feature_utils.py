"""Functions that compute and store the features of the subgoal tasks.

All features are relative. Distances are in fire radii, times are in units of the time to cut one
radius, and angles are positive in the crew's direction of travel. One controller therefore works on
any map and in either direction.
"""

import math

from fire_sim.core import grid
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, inline
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import to_polar

FEATURE_LIMIT = 4.0
"""The maximum absolute value of any feature."""


def format_feature_names(field_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return `field_names` with spaces for underscores, as users and controller files name them."""
    return tuple(name.replace("_", " ") for name in field_names)


@inline
def get_forward_angle(episode: Episode, bearing: float, direction: int, cell: int) -> float:
    """Return the angle in radians from `bearing` to `cell`, round the fire in `direction`.

    The result is a full turn if `cell` is 0, and about a full turn if it lies at `bearing`.
    """
    if cell == 0:
        return math.tau
    angle = direction * grid.compute_bearing_difference(bearing, to_polar(episode, cell)[0])
    return angle if angle > 0.05 else angle + math.tau


@inline
def get_extreme_point_distances(episode: Episode, cell: int) -> tuple[float, float, float, float]:
    """Return the scaled distances from `cell` to the fire's north, east, south and west points."""
    cluster = get_active_cluster(episode)
    row, col = grid.get_position(cell, episode.fire.terrain.stride)

    def get_scaled_distance(point: int) -> float:
        return float(0.2 * (get_distance_to_cell(episode, row, col, point) / cluster.radius - 1.5))

    return (
        get_scaled_distance(cluster.north),
        get_scaled_distance(cluster.east),
        get_scaled_distance(cluster.south),
        get_scaled_distance(cluster.west),
    )


@inline
def get_distance_to_cell(episode: Episode, row: int, col: int, cell: int) -> float:
    """Return the distance in cells from (`row`, `col`) to `cell`."""
    other_row, other_col = grid.get_position(cell, episode.fire.terrain.stride)
    return grid.compute_distance(row - other_row, col - other_col)


@inline
def write_clipped(features: tuple[float, ...], inputs: Array) -> None:
    """Copy `features` to `inputs`, clipped to ±`FEATURE_LIMIT`."""
    for index in range(len(features)):
        inputs[index] = min(max(features[index], -FEATURE_LIMIT), FEATURE_LIMIT)
