"""Transforms between cell positions, map coordinates and distances on the ground."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fire_sim.core.validation import InputError
from fire_sim.gis.optional_imports import Affine, is_rasterio_error, rasterio
from fire_sim.world.landscape import Georeference

WGS84 = "EPSG:4326"


class CellFootprint(NamedTuple):
    """The size and orientation on the ground of the central cell of a grid."""

    width_m: float
    height_m: float
    north_deg: float
    """The direction of true north, clockwise from the top of the grid."""


def transform_to_xy(grid: Georeference, rows: Any, cols: Any) -> tuple[Any, Any]:
    """Return the map coordinates of positions. The first cell's centre is at row 0.5, col 0.5."""
    a, b, c, d, e, f = grid.transform
    return a * cols + b * rows + c, d * cols + e * rows + f


def transform_to_cells(grid: Georeference, xs: Any, ys: Any) -> tuple[Any, Any]:
    """Return the fractional rows and columns of map coordinates."""
    a, b, c, d, e, f = (~Affine(*grid.transform))[:6]
    return d * xs + e * ys + f, a * xs + b * ys + c


def reproject_points(
    source_crs: str | None, target_crs: str | None, xs: Sequence[float], ys: Sequence[float]
) -> tuple[list[float], list[float]]:
    """Reproject points from `source_crs` to `target_crs`."""
    if source_crs == target_crs or not len(xs):
        return list(xs), list(ys)
    try:
        with rasterio.Env():
            target_xs, target_ys = rasterio.warp.transform(source_crs, target_crs, xs, ys)
    except Exception as error:
        if not is_rasterio_error(error):
            raise
        raise InputError(
            f"x {xs[0]:.8g}, y {ys[0]:.8g} does not fit its coordinate system ({error}); "
            "check the coordinates and the crs"
        ) from None
    return target_xs, target_ys


def has_earth_crs(grid: Georeference) -> bool:
    """Return whether `grid` has a geographic or projected CRS, and not a site CRS or none."""
    crs = grid.crs and rasterio.CRS.from_user_input(grid.crs)
    return bool(crs and (crs.is_geographic or crs.is_projected))


def create_local_crs(grid: Georeference) -> str:
    """Return the WKT of a projection in metres with true scale and north at the grid's centre."""
    x, y = transform_to_xy(grid, grid.shape[0] / 2, grid.shape[1] / 2)
    (lon,), (lat,) = reproject_points(grid.crs, WGS84, [x], [y])
    if not abs(lat) <= 90:
        raise InputError(
            f"its CRS puts the map at latitude {lat:.0f}, expected -90 to 90; check the crs"
        )
    return str(rasterio.CRS(proj="tmerc", lat_0=lat, lon_0=lon, datum="WGS84", units="m").to_wkt())


def compute_cell_footprint(grid: Georeference) -> CellFootprint:
    """Measure the central cell. Without a CRS, coordinates are metres and y points north."""
    rows, cols = np.array([[0, 0, -1], [0, 1, 0]]) + np.array(grid.shape)[:, None] / 2
    points = transform_to_xy(grid, rows, cols)
    if has_earth_crs(grid):
        points = reproject_points(grid.crs, create_local_crs(grid), *points)
    centre, right, up = np.transpose(points)
    north_deg = -math.degrees(math.atan2(*(up - centre)))
    return CellFootprint(math.dist(centre, right), math.dist(centre, up), north_deg)
