"""Sampling of ignition positions."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.scenarios.model import Scenario
from fire_sim.world.landscape import Landscape
from fire_sim.world.terrain import Terrain

TRAINING_FRACTION, TEST_FRACTION = 0.6, 0.3
"""The fractions of candidate cells in each region. The remainder is a buffer between them."""
EDGE_MARGIN_FIRE_WIDTHS = 4
"""The margin from random ignitions to the edge, in fire widths at dispatch, if the map allows."""


def sample_ignition(
    scenario: Scenario, landscape: Landscape, use_test_region: bool, rng: np.random.Generator
) -> tuple[int, int]:
    """Return the first ignition's (row, col), sampling it if `scenario` has random ignitions."""
    rows, cols = landscape.shape
    if scenario.has_random_ignitions:
        candidates = split_ignition_candidates(landscape, scenario.dispatch_cells)[use_test_region]
        return divmod(int(candidates[rng.integers(len(candidates))]), cols)
    return scenario.ignition if isinstance(scenario.ignition, tuple) else (rows // 2, cols // 2)


def sample_additional_ignitions(
    scenario: Scenario, terrain: Terrain, first: tuple[int, int], rng: np.random.Generator
) -> tuple[tuple[int, int], ...]:
    """Sample the (row, col) of each fire after `first`, on fuel and at `fire_spacing_cells`."""
    min_distance, max_distance = scenario.fire_spacing_cells
    positions = [first]
    cell_flags = grid.view_as_map(terrain.cell_flags, terrain.stride)
    for _ in range(1000):
        distance, bearing = rng.uniform(min_distance, max_distance), rng.uniform(0, math.tau)
        row = round(first[0] - distance * math.cos(bearing))
        col = round(first[1] + distance * math.sin(bearing))
        on_map = 0 <= row < cell_flags.shape[0] and 0 <= col < cell_flags.shape[1]
        is_separated = all(
            math.dist(position, (row, col)) >= min_distance for position in positions
        )
        if (
            on_map
            and is_separated
            and cell_flags[row, col] & (grid.FUEL | grid.BORDER) == grid.FUEL
        ):
            positions.append((row, col))
        if len(positions) == scenario.fires:
            return tuple(positions[1:])
    raise InputError(
        f"cannot place {scenario.fires} fires on fuel {min_distance:g} to {max_distance:g} "
        f"cells apart in {scenario.name}; lower fires, or change fire_spacing_cells"
    )


def compute_edge_mask(landscape: Landscape) -> NDArray[np.bool_]:
    """Return a mask of the cells that are outside the map's data or adjacent to the outside."""
    from scipy import ndimage

    return np.asarray(ndimage.binary_dilation(landscape.compute_exterior_mask(), border_value=1))


@lru_cache(1)
def label_fuel_patches(landscape: Landscape) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Return each cell's fuel patch label (0 for none) and whether each patch reaches the edge."""
    from scipy import ndimage

    # Fire cannot pass diagonally between two barriers, so patches are 4-connected.
    patches, patch_count = ndimage.label(landscape.compute_burnable_mask())
    reaches_edge = np.bincount(patches[compute_edge_mask(landscape)], minlength=patch_count + 1) > 0
    reaches_edge[0] = False
    return patches, reaches_edge


@lru_cache(2)
def split_ignition_candidates(
    landscape: Landscape, dispatch_cells: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the flat indices of the candidate ignition cells for training and for testing.

    Candidates are fuel cells far from the edge. Training uses the west and testing the east, or
    the north and south if the map has more rows than columns.
    """
    from scipy import ndimage

    edge_distances = ndimage.distance_transform_cdt(np.pad(~landscape.compute_exterior_mask(), 1))[
        1:-1, 1:-1
    ]
    patches, reaches_edge = label_fuel_patches(landscape)
    # Fires in enclosed patches would be resampled, so exclude them unless the patch dominates.
    patch_sizes = np.bincount(patches.ravel())
    patch_sizes[0] = 0
    is_eligible = reaches_edge | (patch_sizes > patch_sizes[reaches_edge].sum())
    edge_distances[~is_eligible[patches]] = 0
    allowed = edge_distances >= max(
        min(EDGE_MARGIN_FIRE_WIDTHS * math.sqrt(dispatch_cells), edge_distances.max() / 2), 1
    )
    rows, cols = landscape.shape
    cells = np.arange(rows * cols, dtype=np.int32).reshape(rows, cols)
    candidates = cells[allowed] if rows > cols else cells.T[allowed.T]
    if len(candidates) < 2:
        raise InputError(
            f"random ignitions need at least 2 fuel cells away from the edge, got {len(candidates)}"
        )
    training_count = int(len(candidates) * TRAINING_FRACTION)
    test_count = math.ceil(len(candidates) * TEST_FRACTION)
    return candidates[:training_count], candidates[-test_count:]
