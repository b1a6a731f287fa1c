"""Reading, cropping and warping of raster datasets with rasterio."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError
from fire_sim.gis.optional_imports import Affine, is_rasterio_error, rasterio
from fire_sim.gis.raster.coordinates import has_earth_crs, transform_to_cells, transform_to_xy
from fire_sim.gis.settings import Bounds, Crop
from fire_sim.world.landscape import MAX_SIDE, Georeference

type Dataset = Any
"""An open rasterio dataset. The library has no type annotations."""
METRES_PER_FOOT = 0.3048
DEFAULT_NO_DATA = -9999
"""The default of ASCII grids, which .lcp files and LANDFIRE use without declaring it."""
_SITE_CRS_IN_FEET = f'LOCAL_CS["unknown",UNIT["foot",{METRES_PER_FOOT}]]'


@contextmanager
def open_raster(file: Path) -> Iterator[Dataset]:
    """Open `file` for reading, and convert rasterio's errors in the block to `InputError`."""
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    try:
        with rasterio.Env(), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(file) as dataset:
                yield dataset
    except Exception as error:
        if not is_rasterio_error(error):
            raise
        raise InputError(
            f"{file}: cannot be read as a raster ({error.__cause__ or error}); expected a "
            "complete GeoTIFF, .lcp or .asc file. An .asc file must start with its header, "
            "without a byte-order mark"
        ) from None


def read_grid(dataset: Dataset, custom_crs: str | None = None) -> Georeference:
    """Return the grid of `dataset`. `custom_crs` supplies a missing CRS, but cannot replace one."""
    if dataset.transform.is_identity or dataset.transform.is_degenerate:
        raise InputError(
            f"{dataset.name}: has no georeference, so its cell size is unknown; "
            "save it with one, or add a world file to its directory"
        )
    crs = dataset.crs
    if custom_crs:
        try:
            parsed_crs = rasterio.CRS.from_user_input(custom_crs)
        except ValueError:
            raise InputError(
                f"crs {custom_crs!r} is unknown; expected a code such as EPSG:32718"
            ) from None
        if crs and crs != parsed_crs:
            raise InputError(
                f"{dataset.name}: declares a CRS that differs from crs={custom_crs!r}; omit crs"
            )
        crs = parsed_crs
    if not crs and dataset.tags().get("LINEAR_UNIT") == "Feet":  # from the header of an .lcp
        crs = rasterio.CRS.from_wkt(_SITE_CRS_IN_FEET)
    values = {"shape": dataset.shape, "transform": dataset.transform[:6]}
    return Georeference.parse(values | {"crs": crs.to_wkt() if crs else None}, dataset.name)


def read_layer_grid(dataset: Dataset, fuel_grid: Georeference) -> Georeference:
    """Return the grid of another layer. Without an Earth CRS, it takes that of `fuel_grid`."""
    grid = read_grid(dataset)
    return grid if has_earth_crs(grid) else grid.replace(crs=fuel_grid.crs)


def compute_bounds_window(grid: Georeference, bounds: Bounds, margin: int = 0) -> Crop:
    """Return the window of the cells that intersect `bounds`, padded by `margin` cells.

    The window is clipped to `grid`, so it is empty if `bounds` lie outside.
    """
    west, south, east, north = bounds
    corners = transform_to_cells(
        grid, np.array([west, west, east, east]), np.array([south, north] * 2)
    )
    (top, bottom), (left, right) = (
        (
            int(np.clip(np.floor(axis.min() + 1e-6) - margin, 0, size)),
            int(np.clip(np.ceil(axis.max() - 1e-6) + margin, 0, size)),
        )
        for axis, size in zip(corners, grid.shape, strict=True)
    )
    return top, left, bottom - top, right - left


def compute_overlap_window(grid: Georeference, other_grid: Georeference, margin: int) -> Crop:
    """Return the window of `grid` that overlaps `other_grid`, whose CRS may differ."""
    bounds = compute_bounds(other_grid)
    if other_grid.crs and other_grid.crs != grid.crs:
        bounds = rasterio.warp.transform_bounds(other_grid.crs, grid.crs, *bounds)
    return compute_bounds_window(grid, bounds, margin)


def compute_bounds(grid: Georeference) -> Bounds:
    """Return the west, south, east and north edges of `grid` in its CRS."""
    row_count, col_count = grid.shape
    xs, ys = transform_to_xy(
        grid, np.array([0, 0, row_count, row_count]), np.array([0, col_count, 0, col_count])
    )
    return float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())


def crop_grid(grid: Georeference, window: Crop) -> Georeference:
    """Return the grid of the cells in `window`."""
    top, left, row_count, col_count = window
    a, b, _, d, e, _ = grid.transform
    x, y = transform_to_xy(grid, top, left)
    return grid.replace(shape=(row_count, col_count), transform=(a, b, x, d, e, y))


def read_band(dataset: Dataset, band: int, window: Crop) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the values of the 1-based `band` in `window`, and the mask of missing values."""
    top, left, row_count, col_count = window
    if band > dataset.count:
        raise InputError(f"{dataset.name}: expected a band from 1 to {dataset.count}, got {band}")
    if max(row_count, col_count) > MAX_SIDE:
        raise InputError(
            f"{dataset.name}: expected at most {MAX_SIDE:,} cells per side, got {row_count:,} x "
            f"{col_count:,}; choose a part with --crop or --bounds"
        )
    region = rasterio.windows.Window(left, top, col_count, row_count)
    values = dataset.read(band, window=region, masked=True)
    undeclared_no_data = ~np.isfinite(values.data) | (values.data == DEFAULT_NO_DATA)
    return values.data, np.ma.getmaskarray(values) | undeclared_no_data


def warp_values(
    values: NDArray[Any],
    source_grid: Georeference,
    target_grid: Georeference,
    method: str,
    fill_value: float,
) -> NDArray[Any]:
    """Resample `values` to `target_grid` by GDAL's `method`, with `fill_value` for no data."""
    source_crs, target_crs = source_grid.crs, target_grid.crs
    if source_crs == target_crs or None in (source_crs, target_crs):
        # GDAL requires a CRS even without reprojection, and then the choice has no effect.
        source_crs = target_crs = "EPSG:3857"
    no_data = fill_value if math.isnan(fill_value) else None
    result = np.full(target_grid.shape, fill_value, values.dtype)
    rasterio.warp.reproject(
        values,
        result,
        src_transform=Affine(*source_grid.transform),
        src_crs=source_crs,
        src_nodata=no_data,
        dst_transform=Affine(*target_grid.transform),
        dst_crs=target_crs,
        init_dest_nodata=False,
        dst_nodata=no_data,
        resampling=rasterio.enums.Resampling[method],
    )
    return result
