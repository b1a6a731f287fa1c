"""Parsing of ignitions given by cell, by Cell2Fire cell number, by coordinates or in a file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from fire_sim.core.validation import InputError, Settings
from fire_sim.gis.csv_tables import read_rows
from fire_sim.gis.settings import VECTOR_SUFFIXES, split_layer
from fire_sim.scenarios.model import MAX_BURNING_CELLS
from fire_sim.world.landscape import MAX_SIDE, NO_DATA, Georeference, Landscape, RandomLandscape

LOCATION_FORMS = ("ncell",), ("row", "col"), ("x", "y"), ("lon", "lat")
IGNITION_SUFFIXES = ".csv", *VECTOR_SUFFIXES
SEARCH_RADIUS_CELLS = 200
_COORDINATE_LIMITS = {"ncell": 10**12, "row": MAX_SIDE, "col": MAX_SIDE, "lon": 180, "lat": 90}
_COLUMN_ALIASES = {
    "ncell": (),
    "row": (),
    "col": ("column",),
    "x": ("easting",),
    "y": ("northing",),
    "lon": ("long", "longitude"),
    "lat": ("latitude",),
}


class LocationSpec(Settings):
    """A location on a map, given by exactly one of the key sets in `LOCATION_FORMS`."""

    ncell: int | None = Field(None, ge=1)
    """Cell2Fire's 1-based cell number, in row-major order over the uncropped fuel raster."""
    row: int | None = None
    """The 0-based row on the simulated map, after any cropping and resampling."""
    col: int | None = None
    x: float | None = None
    """The easting in the fuel raster's CRS."""
    y: float | None = None
    lon: float | None = Field(None, ge=-180, le=180)
    """The longitude in WGS 84 degrees."""
    lat: float | None = Field(None, ge=-90, le=90)

    @model_validator(mode="after")
    def _check_single_form(self) -> Self:
        if tuple(self.coordinates) not in LOCATION_FORMS:
            raise ValueError(
                f"expected ncell, or row and col, or x and y, or lon and lat, "
                f"got {self.coordinates}"
            )
        return self

    @property
    def coordinates(self) -> dict[str, float]:
        """The coordinates that are set, by key."""
        return self.model_dump(exclude_none=True)

    def resolve_cell(
        self,
        landscape: Landscape | RandomLandscape,
        stored_grid: Georeference | None,
        label: str = "the ignition",
    ) -> tuple[int, int]:
        """Return the location's (row, col) on `landscape`, or raise `InputError` if it is outside.

        `stored_grid` is the grid of the fuel raster file, and `label` names the location in errors.
        """
        if self.row is not None and self.col is not None:
            row, col = self.row, self.col
        elif stored_grid and isinstance(landscape, Landscape) and landscape.georeference:
            row, col = _project_to_cells([self], landscape.georeference, stored_grid)[0].tolist()
        else:
            raise InputError(
                f"expected {label} as [row, col] on a generated landscape, got {self.coordinates}"
            )
        rows, cols = landscape.shape
        if not (0 <= row < rows and 0 <= col < cols):
            description = ", ".join(f"{key} {value}" for key, value in self.coordinates.items())
            raise InputError(
                f"{label} at {description} is off the {rows} x {cols} map; "
                "move it, or check the order of its coordinates and any crop"
            )
        return row, col


def _project_to_cells(
    locations: list[LocationSpec], grid: Georeference, stored_grid: Georeference
) -> NDArray[np.int64]:
    """Return the (row, col) on `grid` of `locations`, which all have the same form.

    Coordinates that cannot be projected give (-1, -1).
    """
    from fire_sim.gis.raster.coordinates import (
        WGS84,
        reproject_points,
        transform_to_cells,
        transform_to_xy,
    )

    points = np.array([list(location.coordinates.values()) for location in locations])
    crs, first = stored_grid.crs, locations[0]
    if first.row is not None:
        return points
    if first.ncell is not None:
        rows, cols = np.divmod(points[:, 0] - 1, stored_grid.shape[1])
        points = np.transpose(transform_to_xy(stored_grid, rows + 0.5, cols + 0.5))
    elif first.lon is not None:
        if stored_grid.crs is None:
            raise InputError(
                "the fuel raster has no CRS, so lon and lat cannot be placed on it; "
                "give x and y, or state the raster's crs"
            )
        crs = WGS84
    try:
        xs, ys = reproject_points(crs, grid.crs, *points.T.tolist())
    except InputError:
        if len(locations) == 1:
            raise
        # One point outside the domain of the projection fails the whole batch.
        cells = np.full((len(locations), 2), -1)
        for index, location in enumerate(locations):
            with suppress(InputError):
                cells[index] = _project_to_cells([location], grid, stored_grid)[0]
        return cells
    with np.errstate(invalid="ignore"):
        positions = np.transpose(transform_to_cells(grid, np.array(xs), np.array(ys)))
    return np.asarray(np.floor(np.nan_to_num(positions, nan=-1).clip(-1, MAX_SIDE)), np.int64)


class Ignition(NamedTuple):
    """An ignition resolved to cells of the map."""

    cell: tuple[int, int]
    burning: tuple[tuple[int, int], ...] = ()
    """The other cells that are burning at the start."""
    location: LocationSpec | None = None
    """The location that the user specified, or None for polygons and lines."""
    point_count: int = 1
    """The number of points in the source file. The first that is on fuel is used."""
    off_map_count: int = 0
    """The number of those points that lie outside the map."""


def is_ignition_file(value: object) -> bool:
    """Return whether `value` is a path with the suffix of an ignition file."""
    return (
        isinstance(value, str | Path)
        and split_layer(Path(value))[0].suffix.lower() in IGNITION_SUFFIXES
    )


def read_ignition_file(
    file: Path, landscape: Landscape | RandomLandscape, stored_grid: Georeference | None
) -> Ignition:
    """Return the ignition of all polygons and lines of `file`, or else its first point on fuel."""
    if not (stored_grid and isinstance(landscape, Landscape) and landscape.georeference):
        raise InputError(
            f"expected the ignition as [row, col] on a generated landscape, got {file}"
        )
    if file.suffix.lower() == ".csv":
        locations = read_ignitions(file)
    else:
        from fire_sim.gis.vector.shapes import compute_coverage_mask, read_shapes

        shapes, _ = read_shapes(file, stored_grid)
        if areas := [shape for shape in shapes if shape.geom_type != "Point"]:
            return _create_area_ignition(
                file, compute_coverage_mask(areas, stored_grid, landscape.georeference), landscape
            )
        locations = [LocationSpec.parse({"x": point.x, "y": point.y}, file) for point in shapes]
    try:
        cells = _project_to_cells(locations, landscape.georeference, stored_grid)
        on_map = ((cells >= 0) & (cells < landscape.shape)).all(axis=1)
        on_fuel = on_map.copy()
        on_fuel[on_map] = landscape.compute_burnable_mask()[*cells[on_map].T]
        location = locations[int((on_fuel if on_fuel.any() else on_map).argmax())]
        cell = location.resolve_cell(landscape, stored_grid)
        check_ignition(landscape, cell)
    except InputError as error:
        count_note = f"none of its {len(locations):,} points is on fuel: " * (len(locations) > 1)
        raise InputError(f"{file}: {count_note}{error}") from None
    return Ignition(cell, (), location, len(locations), int(np.count_nonzero(~on_map)))


def _create_area_ignition(file: Path, area: NDArray[np.bool_], landscape: Landscape) -> Ignition:
    """Return an ignition of all burnable cells in the mask `area`."""
    if not area.any():
        raise InputError(f"{file}: covers no cell of the map; check its CRS, and any crop")
    fuel = area & landscape.compute_burnable_mask()
    if not 1 <= (count := np.count_nonzero(fuel)) <= MAX_BURNING_CELLS:
        raise InputError(
            f"{file}: covers {count:,} cells of fuel, expected 1 to {MAX_BURNING_CELLS:,}; "
            + ("make the cells larger" if count else "move it onto fuel")
        )
    centre = find_central_cell(fuel)
    fuel[centre] = False
    return Ignition(centre, tuple((row, col) for row, col in np.argwhere(fuel).tolist()))


def find_central_cell(mask: NDArray[np.bool_]) -> tuple[int, int]:
    """Return the (row, col) of the true cell of `mask` that is nearest to its centroid."""
    row_offsets, col_offsets = (
        np.arange(len(counts), dtype=np.float32)
        - int(counts @ np.arange(len(counts)) / counts.sum())
        for counts in (mask.sum(axis=1), mask.sum(axis=0))
    )
    nearest = np.where(mask, np.add.outer(row_offsets**2, col_offsets**2), np.inf).argmin()
    return divmod(int(nearest), len(col_offsets))


def parse_location(text: str) -> LocationSpec:
    """Parse `text` as `ROW,COL` or as `key=value` pairs, such as `x=1,y=2`."""
    parts = re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", text.strip("[]() ")))
    if len(parts) == 2 and "=" not in text:
        parts = [f"row={parts[0]}", f"col={parts[1]}"]
    if not all("=" in part for part in parts):
        raise InputError(
            f"expected ignition to be ROW,COL or x=X,y=Y or lon=LON,lat=LAT or ncell=N, "
            f"a file ({' '.join(IGNITION_SUFFIXES)}), or random, got {text!r}"
        )
    return LocationSpec.parse(dict(part.split("=", 1) for part in parts), "ignition")


def read_ignitions(file: Path) -> list[LocationSpec]:
    """Return the location in each row of the CSV table `file`."""
    rows = read_rows(
        file,
        _COLUMN_ALIASES,
        lambda names: any(set(form) <= set(names) for form in LOCATION_FORMS),
        "the column Ncell, or row and col, or x and y, or lon and lat",
    )
    form = next(form for form in LOCATION_FORMS if set(form) <= rows[0].cells.keys())
    locations = []
    for row in rows:
        values = {}
        for key in form:
            is_integer, limit = key in ("ncell", "row", "col"), _COORDINATE_LIMITS.get(key, 10**9)
            values[key] = row.parse_number(
                key, int(key == "ncell") if is_integer else -limit, limit, is_integer
            )
        locations.append(LocationSpec.parse(values))
    return locations


def check_ignition(landscape: Landscape, cell: tuple[int, int]) -> None:
    """Raise `InputError`, naming the nearest burnable cell, if `cell` is not burnable."""
    burnable = landscape.compute_burnable_mask()
    if burnable[cell]:
        return
    fuel_index = landscape.fuel[cell]
    fuel_name = (
        "a cell with no data" if fuel_index == NO_DATA else list(landscape.fuels)[fuel_index]
    )
    top, left = np.maximum(np.subtract(cell, SEARCH_RADIUS_CELLS), 0)
    candidates = np.argwhere(
        burnable[top : cell[0] + SEARCH_RADIUS_CELLS, left : cell[1] + SEARCH_RADIUS_CELLS]
    )
    hint = ""
    if len(candidates):
        candidates += (top, left)
        row, col = candidates[np.square(candidates - cell).sum(axis=1).argmin()]
        hint = f" (the nearest is at row {row}, col {col})"
    raise InputError(
        f"the ignition at row {cell[0]}, col {cell[1]} is on {fuel_name}, which does not burn; "
        f"move it onto fuel{hint}, or make it random"
    )
