"""Reading of elevation rasters, aligned with the fuel raster."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError
from fire_sim.gis.optional_imports import rasterio
from fire_sim.gis.raster.coordinates import reproject_points, transform_to_cells, transform_to_xy
from fire_sim.gis.raster.datasets import (
    METRES_PER_FOOT,
    Dataset,
    compute_bounds,
    compute_overlap_window,
    crop_grid,
    open_raster,
    read_band,
    read_layer_grid,
    warp_values,
)
from fire_sim.gis.settings import Crop, RasterLandscape
from fire_sim.world.landscape import Georeference

MIN_ELEVATION_M, MAX_ELEVATION_M = -500, 9000
"""No land lies outside this range, so other values are treated as no data."""
MAX_OFFSET_CELLS = 0.1
MAX_GAP_CELLS = 50


def read_elevation(
    source: RasterLandscape,
    file: Path,
    fuel_grid: Georeference,
    target_grid: Georeference,
    land_mask: NDArray[np.bool_],
    notes: list[str],
) -> NDArray[np.float32]:
    """Return the elevation in metres on `target_grid`, and append any assumptions to `notes`.

    `file` must be aligned with `fuel_grid`, the full grid of the fuel raster, unless
    `source.align_elevation` is set. Each cell in `land_mask` must be near a cell with data.
    """
    with open_raster(file) as dataset:
        grid = read_layer_grid(dataset, fuel_grid)
        misalignment = describe_misalignment(grid, fuel_grid)
        if misalignment and not source.align_elevation:
            raise InputError(
                f"{file}: is not aligned with {source.fuel.name}: {misalignment}. Correct its "
                "header, resample it with --align-elevation (align_elevation = true in a "
                "scenario file), or omit elevation with --flat"
            )
        if misalignment:
            notes.append(f"{file.name} was resampled onto the fuel's grid: {misalignment}.")
        else:
            grid = fuel_grid
        needs_resampling = bool(misalignment) or not _is_subgrid(target_grid, grid)
        window = compute_overlap_window(grid, target_grid, margin=2 if needs_resampling else 0)
        if not all(window[2:]):
            raise InputError(f"{file}: does not overlap {source.fuel.name}; check its header")
        heights = _read_heights_m(dataset, source, window, notes)
    if needs_resampling:
        heights = warp_values(heights, crop_grid(grid, window), target_grid, "bilinear", np.nan)
    return _fill_gaps(heights, land_mask, file, notes)


def _is_subgrid(candidate: Georeference, grid: Georeference) -> bool:
    """Return whether `candidate` is a crop of `grid`."""
    top, left = transform_to_cells(grid, *transform_to_xy(candidate, 0, 0))
    return candidate == crop_grid(grid, (round(top), round(left), *candidate.shape))


def describe_misalignment(grid: Georeference, fuel_grid: Georeference) -> str | None:
    """Describe how `grid` differs from `fuel_grid`, or return None if they are aligned."""
    if grid.shape != fuel_grid.shape:
        return "it has {} x {} cells and the fuel {} x {}".format(*grid.shape, *fuel_grid.shape)
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * np.array(grid.shape)[:, None]
    xs, ys = reproject_points(grid.crs, fuel_grid.crs or grid.crs, *transform_to_xy(grid, *corners))
    offset = np.hypot(*(transform_to_cells(fuel_grid, np.array(xs), np.array(ys)) - corners)).max()
    if offset <= MAX_OFFSET_CELLS:
        return None
    if fuel_grid.crs and rasterio.CRS.from_wkt(grid.crs) != rasterio.CRS.from_wkt(fuel_grid.crs):
        return "it is in another coordinate system"
    actual, expected = (
        "corner at x {:.10g}, y {:.10g}".format(*compute_bounds(each)[:2])
        + f" and cells of {each.transform[0]:g}"
        for each in (grid, fuel_grid)
    )
    return f"it is {offset:,.1f} cells off, with its lower left {actual}, and the fuel's {expected}"


def _read_heights_m(
    dataset: Dataset, source: RasterLandscape, window: Crop, notes: list[str]
) -> NDArray[np.float32]:
    """Return the heights in `window` in metres, with NaN for no data."""
    band = source.elevation_band
    values, missing = read_band(dataset, band, window)
    declared_unit = dataset.tags(band).get("ELEVATION_UNIT_NAME") or dataset.units[band - 1] or ""
    in_feet = any(word in declared_unit.lower() for word in ("ft", "feet", "foot"))
    unit = source.elevation_unit or ("ft" if in_feet else "m")
    notes.append(
        f"Slope is computed from the elevation in band {band} of {Path(dataset.name).name}, in "
        f"{'feet' if unit == 'ft' else 'metres'} (--elevation-unit)."
    )
    heights = np.where(missing, np.nan, values).astype(np.float32)
    metres_per_unit = METRES_PER_FOOT if unit == "ft" else 1
    heights *= dataset.scales[band - 1] * metres_per_unit
    heights += dataset.offsets[band - 1] * metres_per_unit
    heights[(heights < MIN_ELEVATION_M) | (heights > MAX_ELEVATION_M)] = np.nan
    return heights


def _fill_gaps(
    heights: NDArray[np.float32], land_mask: NDArray[np.bool_], file: Path, notes: list[str]
) -> NDArray[np.float32]:
    """Interpolate missing heights, because a constant would create steep slopes around a gap."""
    missing = np.isnan(heights)
    if not missing.any():
        return heights
    gap_count = np.count_nonzero(missing & land_mask)
    heights = rasterio.fill.fillnodata(heights, ~missing, MAX_GAP_CELLS if gap_count else 2)
    missing = np.isnan(heights)
    if (missing & land_mask).any() or missing.all():
        raise InputError(
            f"{file}: has no elevation for {gap_count:,} land cells, some more than "
            f"{MAX_GAP_CELLS} cells from any data; crop the map to the area that it covers, or "
            "omit elevation with --flat"
        )
    if gap_count:
        notes.append(f"{file.name} has no height for {gap_count:,} cells; they were interpolated.")
    heights[missing] = heights[~missing].min()
    return heights
