"""Resampling of rasters to square cells in metres, with rivers kept connected."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fire_sim.core.validation import InputError
from fire_sim.gis.optional_imports import rasterio
from fire_sim.gis.raster.coordinates import (
    compute_cell_footprint,
    create_local_crs,
    has_earth_crs,
    reproject_points,
    transform_to_xy,
)
from fire_sim.gis.raster.datasets import warp_values
from fire_sim.world.landscape import MAX_SIDE, NO_DATA, Georeference

MAX_DISTORTION = 0.03
"""The largest relative scale error at which a raster is used without reprojection."""

_NEIGHBOUR_OFFSETS = [offset for offset in product((-1, 0, 1), repeat=2) if offset != (0, 0)]


def compute_square_grid(
    grid: Georeference, cell_size_m: float | None
) -> tuple[Georeference, float]:
    """Return a north-up grid of square cells that covers `grid`, and its cell size in metres.

    `grid` itself is returned if it qualifies and has the requested `cell_size_m`, if any.
    """
    a, b, _, d, e, _ = grid.transform
    width_m, height_m, _ = compute_cell_footprint(grid)
    crs, unit_m = grid.crs, 1.0
    if has_earth_crs(grid):
        source_crs = rasterio.CRS.from_user_input(crs)
        unit_m = source_crs.linear_units_factor[1] if source_crs.is_projected else math.inf
        scales = width_m / (math.hypot(a, d) * unit_m), height_m / (math.hypot(b, e) * unit_m)
        if max(abs(scale - 1) for scale in scales) > MAX_DISTORTION:
            crs, unit_m = create_local_crs(grid), 1.0
    elif crs:
        unit_m = rasterio.CRS.from_user_input(crs).units_factor[1]
        width_m, height_m = width_m * unit_m, height_m * unit_m
    is_usable = crs == grid.crs and b == d == 0 and a > 0 and math.isclose(a, -e, rel_tol=1e-3)
    if is_usable and math.isclose(cell_size_m or a * unit_m, a * unit_m):
        return grid, a * unit_m

    # With cells at least as large as the source's, export to the source grid drops no fireline.
    cell_size_m = cell_size_m or math.ceil(max(width_m, height_m) * 100 - 1e-6) / 100
    sample_points = np.array(list(product(*(np.linspace(0, side, 9) for side in grid.shape))))
    xs, ys = reproject_points(grid.crs, crs, *transform_to_xy(grid, *sample_points.T))
    step = cell_size_m / unit_m
    row_count, col_count = (max(round(np.ptp(axis) / step), 1) for axis in (ys, xs))
    if max(row_count, col_count) > MAX_SIDE:
        raise InputError(
            f"a cell size of {cell_size_m:g} m gives {row_count:,} x {col_count:,} cells, expected "
            f"at most {MAX_SIDE:,} per side; increase the cell size, or crop the map"
        )
    transform = step, 0, min(xs), 0, -step, max(ys)
    return Georeference(shape=(row_count, col_count), transform=transform, crs=crs), cell_size_m


def resample_fuel(
    fuel: NDArray[np.uint8],
    source_grid: Georeference,
    target_grid: Georeference,
    water_indices: list[int],
    fuel_groups: Iterable[list[int]] = (),
) -> NDArray[np.uint8]:
    """Resample a map of fuel indices by majority, then add water to keep rivers connected.

    The fuels in each of `fuel_groups` are first counted as one, so that a cell that is mostly
    mixed forest stays forest even if each of its types covers less than a clearing does.
    """
    scale_factor = math.sqrt(fuel.size / math.prod(target_grid.shape))
    method = "mode" if scale_factor > 1.5 else "nearest"
    representatives = np.arange(256, dtype=np.uint8)
    fuel_groups = [group for group in fuel_groups if len(group) > 1]
    for group in fuel_groups:
        representatives[group] = group[0]
    result = warp_values(representatives[fuel], source_grid, target_grid, method, NO_DATA)
    for group in fuel_groups:
        members = np.where(representatives[fuel] == group[0], fuel, np.float32("nan"))
        majority = warp_values(members, source_grid, target_grid, method, np.nan)
        in_group = (result == group[0]) & np.isfinite(majority)
        result[in_group] = majority[in_group]
    for water in water_indices:
        labels, body_count = ndimage.label(fuel == water, np.ones((3, 3)))
        if body_count:
            # A body of water with too few cells to span two target cells is not a river.
            is_river = np.bincount(labels.ravel()) >= 2 * scale_factor - 1
            is_river[0] = False
            rivers = is_river[labels].view(np.uint8)
            overlaps_river = warp_values(rivers, source_grid, target_grid, "max", 0).view(bool)
            no_data = result == NO_DATA
            result[_thin_water(overlaps_river & ~no_data, result == water, no_data)] = water
    return result


def _thin_water(
    candidates: NDArray[np.bool_], required: NDArray[np.bool_], no_data: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return the mask of the `required` cells and of the `candidates` that keep water connected.

    Candidates next to the map's edge or to a `no_data` cell are always kept.
    """
    water = np.pad(candidates | required, 1)
    interior = ~ndimage.binary_dilation(no_data, np.ones((3, 3)), border_value=1)
    rows, cols = np.nonzero(water[1:-1, 1:-1] & ~required & interior)
    # Cells of equal parity are never adjacent, so they can be removed simultaneously.
    for row_parity, col_parity in 2 * list(product((0, 1), repeat=2)):
        selected = (rows % 2 == row_parity) & (cols % 2 == col_parity)
        row, col = rows[selected] + 1, cols[selected] + 1
        neighbour_mask = sum(
            water[row + i, col + j] << bit for bit, (i, j) in enumerate(_NEIGHBOUR_OFFSETS)
        )
        water[row, col] &= ~_build_removal_table()[neighbour_mask]
    return water[1:-1, 1:-1]


@cache
def _build_removal_table() -> NDArray[np.bool_]:
    """Return, for each bit mask of neighbouring water, whether the central cell is removable.

    It is removable if it has at least two such neighbours, and they are connected without it.
    """
    table = np.zeros(256, bool)
    for neighbour_mask in range(256):
        block = np.insert(neighbour_mask >> np.arange(8) & 1, 4, 0).reshape(3, 3)
        table[neighbour_mask] = block.sum() > 1 and ndimage.label(block, np.ones((3, 3)))[1] == 1
    return table
