"""Construction of a `Landscape` from rasters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError, format_unknown_name, normalise_key
from fire_sim.gis.fuels.canopy import UNSHELTERED, apply_shelter, read_shelter_classes
from fire_sim.gis.fuels.farsite_files import CustomModel, read_custom_models
from fire_sim.gis.fuels.moisture import apply_fbp_options, apply_fuel_moisture, get_us_models
from fire_sim.gis.fuels.real_types import create_custom_fuel, find_real_type, real_fuel
from fire_sim.gis.fuels.tables import MAX_CODE, load_code_table, read_fuel_table
from fire_sim.gis.raster.coordinates import compute_cell_footprint, has_earth_crs
from fire_sim.gis.raster.datasets import (
    compute_bounds,
    compute_bounds_window,
    crop_grid,
    open_raster,
    read_band,
    read_grid,
)
from fire_sim.gis.raster.elevation import read_elevation
from fire_sim.gis.raster.resampling import compute_square_grid, resample_fuel
from fire_sim.gis.raster.stacks import select_fuel_band
from fire_sim.gis.settings import Crop, RasterLandscape
from fire_sim.gis.values import read_values
from fire_sim.world.fuels import FUELS, MAX_FUELS, Fuel, group_by_class
from fire_sim.world.landscape import NO_DATA, Georeference, Landscape

MAX_DISTINCT_CODES = 1000
MIN_NORTH_DEG = 3.0
"""Deviations of true north up to this angle are ignored.

They occur within any UTM zone, and are below the resolution of a wind vane. Ignoring them gives
the same fire with and without the map's CRS.
"""


@dataclass(frozen=True, eq=False)
class FuelRaster:
    """The fuel codes in the selected window of a raster."""

    file: Path
    full_grid: Georeference
    """The grid of the whole raster."""
    grid: Georeference
    """The grid of the window."""
    codes: NDArray[Any]
    missing: NDArray[np.bool_]
    cell_counts: dict[int, int]
    """The number of cells with each code, in ascending order of code."""
    needs_conversion: bool
    """Whether an .lcp header declares that the codes are not fuel model numbers."""

    def check_conversion(self, has_table: bool) -> None:
        """Raise `InputError` if the codes need a conversion, and no table provides one."""
        if self.needs_conversion and not has_table:
            raise InputError(
                f"{self.file}: its header declares that the codes need a conversion to fuel model "
                "numbers; pass FARSITE's .cnv file as --table (table in a scenario file)"
            )

    def format_code_counts(self, codes: list[int]) -> str:
        """Format the first 12 of `codes` with their cell counts, for a message."""
        items = [f"{code} ({self.cell_counts[code]:,} cells)" for code in codes[:12]]
        return ", ".join(items) + (f" and {len(codes) - 12} more" if len(codes) > 12 else "")


def read_landscape(
    source: RasterLandscape,
    base_directory: Path,
    code_overrides: Mapping[int, str],
    fuels: Mapping[str, Fuel],
    notes: list[str],
) -> tuple[Landscape, Georeference]:
    """Return the landscape that `source` describes, and the full grid of its fuel raster.

    Paths are relative to `base_directory`. `code_overrides` maps codes to fuel names, and takes
    precedence over the tables of `source`. Assumptions are appended to `notes`.
    """
    custom_file = source.custom_fuel_file and base_directory / source.custom_fuel_file
    table = load_code_table(source.fuel_system, custom_file)
    if source.table:
        table |= read_fuel_table(base_directory / source.table, source.fuel_system, custom_file)
    fuel_names = {code: entry.get_fuel_name(source.real_types) for code, entry in table.items()}
    fuel_names.update(code_overrides)
    raster = read_fuel_raster(source, base_directory)
    raster.check_conversion(bool(source.table or code_overrides))
    return build_landscape(
        raster, source, base_directory, fuel_names, fuels, notes
    ), raster.full_grid


def read_fuel_raster(source: RasterLandscape, base_directory: Path) -> FuelRaster:
    """Read and validate the fuel codes within the crop or bounds of `source`."""
    file = base_directory / source.fuel
    with open_raster(file) as dataset:
        full_grid = read_grid(dataset, source.crs)
        window = _select_window(source, full_grid, file)
        band = select_fuel_band(dataset, source.fuel_band, source.fuel_system)
        codes, missing = read_band(dataset, band, window)
        needs_conversion = dataset.tags(band).get("FUEL_MODEL_OPTION") in ("2", "3")
    distinct, counts = np.unique(codes[~missing], return_counts=True)
    if not len(distinct):
        raise InputError(
            f"{file}: has no data in any cell that was read; check the raster and any crop"
        )
    if (
        len(distinct) > MAX_DISTINCT_CODES
        or (distinct % 1).any()
        or abs(distinct.astype(float)).max() > MAX_CODE
    ):
        raise InputError(
            f"{file}: expected at most {MAX_DISTINCT_CODES:,} distinct integer fuel codes in band "
            f"{band}, got {len(distinct):,} values from {distinct[0]:g} to {distinct[-1]:g}; use a "
            "fuel raster that was resampled only by nearest neighbour"
        )
    count_by_code = dict(zip(map(int, distinct), counts.tolist(), strict=True))
    grid = crop_grid(full_grid, window)
    return FuelRaster(file, full_grid, grid, codes, missing, count_by_code, needs_conversion)


def build_landscape(
    raster: FuelRaster,
    source: RasterLandscape,
    base_directory: Path,
    fuel_names: Mapping[int, str],
    fuels: Mapping[str, Fuel],
    notes: list[str],
) -> Landscape:
    """Combine `raster` with the other layers of `source` on a grid of square cells.

    `fuel_names` maps each code to a key of `fuels` or to the name of a real fuel type.
    Assumptions are appended to `notes`.
    """
    custom_models = _read_used_custom_models(raster, source, base_directory, fuel_names, fuels)
    custom_fuels = {
        name: create_custom_fuel(model.label, model.bed) for name, model in custom_models.items()
    }
    fuel_map, fuels = _classify_cells(raster, fuel_names, {**fuels, **custom_fuels})
    fuels = apply_fuel_moisture(fuels, source, base_directory, custom_models)
    fuels = apply_fbp_options(fuels, source)
    water_indices = [
        index for index, fuel in enumerate(fuels.values()) if not (fuel.spread or fuel.drivable)
    ]
    grid, cell_size_m = _select_simulation_grid(raster, source, notes)
    if grid != raster.grid:
        fuel_groups = group_by_class(fuels).values()
        fuel_map = resample_fuel(fuel_map, raster.grid, grid, water_indices, fuel_groups)
    if source.canopy_cover:
        if not get_us_models(fuels):
            raise InputError(
                f"{raster.file}: no code is a US fuel model, so a canopy would have no effect; "
                "omit canopy_cover and canopy_height"
            )
        window = _select_window(source, raster.full_grid, raster.file)
        shelter = read_shelter_classes(source, base_directory, raster.full_grid, window, notes)
        if grid != raster.grid:
            shelter = resample_fuel(shelter, raster.grid, grid, []).clip(max=UNSHELTERED)
        fuel_map, fuels = apply_shelter(fuel_map, fuels, shelter)
    heights = None
    if source.elevation:
        land_mask = ~np.isin(fuel_map, [*water_indices, NO_DATA], kind="table")
        file = base_directory / source.elevation
        heights = read_elevation(source, file, raster.full_grid, grid, land_mask, notes)
    else:
        notes.append("No elevation was given, so the map is flat (--elevation).")
    source_grid = raster.grid if grid.crs != raster.grid.crs else None
    values = None
    if source.values:
        values = read_values(source, base_directory / source.values, raster.full_grid, grid, notes)
    north_deg = _compute_north_deg(grid, notes)
    landscape = Landscape(
        fuel_map, fuels, cell_size_m, heights, north_deg, grid, source_grid, values
    )
    if source.roads:
        from fire_sim.gis.vector.roads import add_roads

        return add_roads(landscape, base_directory / source.roads, source, raster.full_grid, notes)
    return landscape


def _read_used_custom_models(
    raster: FuelRaster,
    source: RasterLandscape,
    base_directory: Path,
    fuel_names: Mapping[int, str],
    fuels: Mapping[str, Fuel],
) -> dict[str, CustomModel]:
    """Return the models of `source.custom_fuel_file` to which a code of `raster` maps."""
    if not source.custom_fuel_file:
        return {}
    models = read_custom_models(base_directory / source.custom_fuel_file)
    if duplicates := models.keys() & fuels.keys():
        raise InputError(
            f"[fuels.{min(duplicates)}] is already defined by {source.custom_fuel_file}; "
            "edit that file, or choose another name"
        )
    used_names = {normalise_key(fuel_names.get(code)) for code in raster.cell_counts}
    return {name: model for name, model in models.items() if name in used_names}


def _select_window(source: RasterLandscape, grid: Georeference, file: Path) -> Crop:
    """Return the window that `source.bounds` or `source.crop` selects, or else all of `grid`."""
    row_count, col_count = grid.shape
    if source.bounds:
        window = compute_bounds_window(grid, source.bounds)
        if not all(window[2:]):
            extent = ", ".join(f"{edge:.10g}" for edge in compute_bounds(grid))
            raise InputError(
                f"{file}: bounds {source.bounds} do not overlap the raster, whose west, south, "
                f"east and north edges are {extent}"
            )
        return window
    top, left, height, width = source.crop or (0, 0, row_count, col_count)
    if top + height > row_count or left + width > col_count:
        raise InputError(
            f"{file}: has {row_count} x {col_count} cells, but the crop reaches {top + height} x "
            f"{left + width}; crop is the top row, left column, row count and column count"
        )
    return top, left, height, width


def _classify_cells(
    raster: FuelRaster, fuel_names: Mapping[int, str], fuels: Mapping[str, Fuel]
) -> tuple[NDArray[np.uint8], dict[str, Fuel]]:
    """Return the fuel index of each cell, and `fuels` extended by the real types in use."""
    if unmapped := [code for code in raster.cell_counts if not fuel_names.get(code)]:
        raise InputError(
            f"{raster.file}: no fuel class for code {raster.format_code_counts(unmapped)}; check "
            "the "
            f'fuel_system, or add a line such as {unmapped[0]} = "bare" under [codes]'
        )
    valid_names = [*fuels, "no_data"]
    name_by_code = {code: normalise_key(fuel_names[code]) for code in raster.cell_counts}
    customised_types = {
        entry.fuel_type: name
        for name in fuels
        if (entry := find_real_type(name)) and fuels[name].fuel_type
    }
    fuels = dict(fuels)
    for code, name in name_by_code.items():
        if name not in valid_names:
            entry = find_real_type(fuel_names[code])
            if not entry:
                raise InputError(
                    f"code {code}: {format_unknown_name('fuel class', name, valid_names)} (or "
                    "name a real type "
                    f"such as C-2 or GR2; a scenario file can also define [fuels.{name}])"
                )
            name_by_code[code] = customised_types.get(entry.fuel_type, entry.fuel_type)
            fuels.setdefault(name_by_code[code], real_fuel(entry.fuel_type))
    if len(fuels) > MAX_FUELS:
        raise InputError(f"{raster.file}: expected at most {MAX_FUELS} fuels, got {len(fuels)}")
    _reject_unused_overrides(fuels, name_by_code.values())
    indices = {name: index for index, name in enumerate(fuels)} | {"no_data": NO_DATA}
    lookup = np.array([*(indices[name] for name in name_by_code.values()), NO_DATA], np.uint8)
    sorted_codes = np.array(list(name_by_code), raster.codes.dtype)
    fuel_map = lookup[np.searchsorted(sorted_codes, raster.codes)]
    fuel_map[raster.missing] = NO_DATA
    return fuel_map, fuels


def _reject_unused_overrides(fuels: Mapping[str, Fuel], used_names: Collection[str]) -> None:
    """Reject a change to a class that occurs only as real types, which do not inherit from it."""
    for name, members in group_by_class(fuels).items():
        if len(members) > 1 and name not in used_names and fuels[name] != FUELS[name]:
            example = list(fuels)[members[-1]]
            raise InputError(
                f"[fuels.{name}] would change nothing, as no code is {name}; change a real type, "
                f'as in [fuels."{example}"], or name the class under [codes]'
            )


def _select_simulation_grid(
    raster: FuelRaster, source: RasterLandscape, notes: list[str]
) -> tuple[Georeference, float]:
    """Return the grid to simulate on and its cell size in metres, noting any resampling."""
    name = raster.file.name
    if not has_earth_crs(raster.grid):
        if (width := compute_cell_footprint(raster.grid).width_m) < 0.1:
            raise InputError(
                f"{raster.file}: has no CRS, and its cell size of {width:g} is too small to be in "
                "metres; if it is in degrees, set --crs EPSG:4326 (crs in a scenario file)"
            )
        unit = "its declared unit" if raster.grid.crs else "metres"
        notes.append(
            f"{name} has no CRS, so its coordinates are read in {unit} with the y axis as north, "
            "and exports have no CRS (--crs)."
        )
    try:
        grid, cell_size_m = compute_square_grid(raster.grid, source.cell_size_m)
    except InputError as error:
        raise InputError(f"{raster.file}: {error}") from None
    if grid != raster.grid:
        operation = "resampled" if grid.crs == raster.grid.crs else "reprojected"
        notes.append(
            "{} was {} from {} x {} cells to {} x {} square cells of {:g} m. Rivers stay "
            "connected (--cell-size).".format(
                name, operation, *raster.grid.shape, *grid.shape, cell_size_m
            )
        )
    return grid, cell_size_m


def _compute_north_deg(grid: Georeference, notes: list[str]) -> float:
    """Return true north, clockwise from the top of `grid`, or 0 if within `MIN_NORTH_DEG`."""
    north_deg = round(compute_cell_footprint(grid).north_deg, 1)
    rotate_wind = abs(north_deg) > MIN_NORTH_DEG
    if north_deg:
        side = "right" if north_deg > 0 else "left"
        effect = "so wind directions are rotated" if rotate_wind else "which is ignored"
        notes.append(
            f"True north is {abs(north_deg):g} degrees {side} of the top of the map, {effect}."
        )
    return north_deg if rotate_wind else 0.0
