"""Reading and rasterisation of points, lines and polygons from vector files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError, format_unknown_name, require_known
from fire_sim.gis.optional_imports import import_optional, rasterio
from fire_sim.gis.raster.coordinates import has_earth_crs, reproject_points, transform_to_cells
from fire_sim.gis.settings import split_layer
from fire_sim.world.landscape import Georeference

with import_optional("vector files are read with shapely and pyogrio"):
    import pyogrio
    import shapely
    from rasterio.features import rasterize


class NoShapesError(InputError):
    """A vector source has no shape that applies."""


class VectorLayer(NamedTuple):
    """The single-part, non-empty shapes of a layer, with the attributes of each shape."""

    shapes: NDArray[np.object_]
    fields: dict[str, NDArray[Any]]
    crs: str | None

    def select_shapes(self, mask: NDArray[np.bool_]) -> VectorLayer:
        """Return a layer with only the shapes for which `mask` is true."""
        fields = {name: column[mask] for name, column in self.fields.items()}
        return VectorLayer(self.shapes[mask], fields, self.crs)


def read_shapes(
    source: Path,
    stored_grid: Georeference,
    field: str | None = None,
    where: str | None = None,
    filter_layer: Callable[[VectorLayer], VectorLayer] = lambda layer: layer,
) -> tuple[list[Any], NDArray[np.float64]]:
    """Return the shapes of a vector file in the CRS of `stored_grid`, and their values.

    Args:
        source: `FILE`, which must have only one layer with shapes, or `FILE:LAYER[,LAYER...]`.
        stored_grid: The grid of the fuel raster file.
        field: The attribute that holds a shape's value. If it is None, every value is 1.
        where: An SQL condition on the features to read.
        filter_layer: Removes the shapes of a layer that do not apply.
    """
    file, requested = split_layer(source)
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    shapes: list[Any] = []
    values: list[float] = []
    try:
        names = [name for name, geometry_type in pyogrio.list_layers(file) if geometry_type]
        if requested:
            requested_names = [requested] if requested in names else requested.split(",")
            for name in requested_names:
                require_known("layer", name, names)
            names = requested_names
        layers = {name: filter_layer(_read_layer(file, name, where)) for name in names}
        layers = {name: layer for name, layer in layers.items() if len(layer.shapes)}
        if len(layers) > 1 and not requested:
            raise InputError(
                f"has {len(layers)} layers ({', '.join(layers)}); choose one as in "
                f"'{file.name}:{next(iter(layers))}', or list several with commas"
            )
        for layer in layers.values():
            shapes += _reproject_shapes(layer.shapes, layer.crs, stored_grid)
            count = len(layer.shapes)
            values += _get_numeric_field(layer.fields, field).tolist() if field else [1.0] * count
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{file}: cannot be read as a vector file ({error})") from None
    if not shapes:
        raise NoShapesError(f"{source}: holds no point, line or polygon")
    return shapes, np.array(values)


def _read_layer(file: Path, name: str, where: str | None) -> VectorLayer:
    metadata, _, wkb, columns = pyogrio.raw.read(file, name, force_2d=True, where=where)
    parts, feature_indices = shapely.from_wkb(wkb, "fix"), np.arange(len(wkb))
    for _ in range(2):  # A collection may contain multi-part geometries.
        parts, parent_indices = shapely.get_parts(parts, return_index=True)
        feature_indices = feature_indices[parent_indices]
    fields = {
        field: column[feature_indices]
        for field, column in zip(metadata["fields"], columns, strict=True)
    }
    return VectorLayer(parts, fields, metadata["crs"]).select_shapes(~shapely.is_empty(parts))


def compute_coverage_mask(
    shapes: list[Any], stored_grid: Georeference, grid: Georeference
) -> NDArray[np.bool_]:
    """Return a mask of the cells that a point or line touches, or whose centre is in a polygon."""
    return rasterise_shapes(shapes, np.ones(len(shapes), np.uint8), stored_grid, grid).view(bool)


def rasterise_shapes(
    shapes: list[Any], values: NDArray[Any], stored_grid: Georeference, grid: Georeference
) -> NDArray[Any]:
    """Return for each cell of `grid` the maximum of the `values` of the shapes on it, or 0."""

    def to_cell_coordinates(points: NDArray[np.float64]) -> NDArray[np.float64]:
        xs, ys = reproject_points(stored_grid.crs, grid.crs, *points.T)
        return np.column_stack(transform_to_cells(grid, np.array(xs), np.array(ys))[::-1])

    order = values.argsort()
    cell_shapes, values = shapely.transform(shapes, to_cell_coordinates)[order], values[order]
    cells = np.zeros(grid.shape, values.dtype)
    for all_touched in False, True:
        if (group := (shapely.area(cell_shapes) < 1) == all_touched).any():
            pairs = zip(cell_shapes[group], values[group].tolist(), strict=True)
            rasterised = rasterize(pairs, out=np.zeros_like(cells), all_touched=all_touched)
            cells = np.maximum(cells, rasterised)
    return cells


def _get_numeric_field(fields: dict[str, NDArray[Any]], name: str) -> NDArray[np.float64]:
    """Return the column `name` of `fields` as floats. The name is case-insensitive."""
    columns = {field.lower(): column for field, column in fields.items()}
    if name.lower() not in columns:
        raise InputError(
            format_unknown_name("field", name, fields)
            if fields
            else f"has no fields, expected {name!r}"
        )
    try:
        return columns[name.lower()].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"field {name!r} has values other than numbers ({error})") from None


def _reproject_shapes(shapes: Any, crs: str | None, stored_grid: Georeference) -> list[Any]:
    """Return `shapes` transformed from `crs` to the CRS of `stored_grid`, if both are known."""
    if crs and rasterio.CRS.from_user_input(crs).is_geographic:
        if abs(shapely.total_bounds(shapes)).max() > 360:
            crs = None  # GeoJSON is reported as geographic even if its coordinates are projected.
        elif not has_earth_crs(stored_grid):
            raise InputError(
                "is in longitude and latitude, and the fuel raster has no CRS to place those on; "
                "state the raster's crs"
            )
    if crs is None or not has_earth_crs(stored_grid):
        return list(shapes)
    return list(
        shapely.transform(
            shapes, lambda xy: np.transpose(reproject_points(crs, stored_grid.crs, *xy.T))
        )
    )
