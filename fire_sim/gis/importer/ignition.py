"""Selection of the fixed ignition of an imported scenario."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError
from fire_sim.gis.ignition_points import (
    Ignition,
    LocationSpec,
    check_ignition,
    find_central_cell,
    is_ignition_file,
    parse_location,
    read_ignition_file,
)
from fire_sim.gis.importer.cell2fire import CaseFiles
from fire_sim.gis.maps import FuelRaster
from fire_sim.gis.raster.coordinates import reproject_points, transform_to_xy
from fire_sim.gis.settings import ImportSettings
from fire_sim.scenarios.ignitions import compute_edge_mask, label_fuel_patches
from fire_sim.world.landscape import Georeference, Landscape


def resolve_ignition(
    landscape: Landscape,
    raster: FuelRaster,
    case: CaseFiles,
    settings: ImportSettings,
    notes: list[str],
    warnings: list[str],
) -> tuple[dict[str, float] | Path | str, Ignition | None]:
    """Return the value of the scenario file's `ignition` key, and the ignition on the map.

    The second item is None for a random ignition. Appends to `notes` and `warnings`.
    """
    patches, reaches_edge = label_fuel_patches(landscape)
    if not patches.any():
        raise InputError(
            f"{raster.file}: expected at least 1 burnable cell, got 0; check the fuel system and "
            "any crop"
        )
    if not reaches_edge.any():
        warnings.append(
            f"{raster.file.name}: no fuel reaches the map's edge, so fires cannot escape across "
            "it, and training may find no usable fire; crop the map inside the fuel"
        )
    notes.append(
        "Training and test fires ignite at random burnable cells, in separate regions of the map."
    )
    source = settings.ignition or case.ignitions
    if str(source).lower() == "random":
        return "random", None
    if source is None:
        cell = _find_default_ignition(patches, reaches_edge)
        notes.append(
            "No ignition was given, so the fixed ignition is the centre of the largest fuel patch, "
            f"at row {cell[0]}, col {cell[1]} (--ignition)."
        )
        return _to_coordinates(cell, landscape, raster.full_grid).coordinates, Ignition(cell)

    if is_ignition_file(source):
        source_name = Path(source).name
        try:
            ignition = read_ignition_file(Path(source), landscape, raster.full_grid)
        except InputError as error:
            raise InputError(f"{error} (--ignition)") from None
    else:
        source_name, location = "--ignition", parse_location(str(source))
        try:
            ignition = Ignition(
                location.resolve_cell(landscape, raster.full_grid), location=location
            )
            check_ignition(landscape, ignition.cell)
        except InputError as error:
            raise InputError(f"{raster.file}: {error} (--ignition)") from None
    row, col = ignition.cell
    if ignition.location:
        origin = f"from {source_name}"
        if ignition.point_count > 1:
            origin = (
                f"the first of {ignition.point_count:,} points in {source_name} that is on fuel"
            )
        if ignition.off_map_count:
            origin += f"; {ignition.off_map_count:,} lie outside the map"
        notes.append(f"The fixed ignition is at row {row}, col {col}, {origin}.")
    else:
        notes.append(
            f"The fixed ignition is the {len(ignition.burning) + 1:,} burnable cells under the "
            f"polygons and lines of {source_name}, centred at row {row}, col {col}."
        )
    ignited = tuple(np.transpose([ignition.cell, *ignition.burning]))
    if not reaches_edge[patches[ignited]].any():
        warnings.append(
            f"{source_name}: the ignition is enclosed by unburnable cells, so its fire "
            f"dies out without crews within {np.isin(patches, patches[ignited]).sum():,} cells; "
            "move it with --ignition, or use --fire N. Training and testing use other ignitions"
        )
    elif compute_edge_mask(landscape)[ignited].any():
        warnings.append(
            f"{source_name}: the ignition is on the map's edge, so its fire has escaped before any "
            "crew arrives; move it with --ignition, or use --fire N"
        )
    return ignition.location.coordinates if ignition.location else Path(source), ignition


def _find_default_ignition(
    patches: NDArray[np.int32], reaches_edge: NDArray[np.bool_]
) -> tuple[int, int]:
    """Return the central cell of the largest fuel patch, preferring those that reach the edge."""
    sizes = np.bincount(patches.ravel())
    sizes[0] = 0
    return find_central_cell(
        patches == (sizes * reaches_edge if reaches_edge.any() else sizes).argmax()
    )


def _to_coordinates(
    cell: tuple[int, int], landscape: Landscape, stored_grid: Georeference
) -> LocationSpec:
    """Return `cell` as x and y coordinates, which stay valid if the map is cropped later."""
    grid = landscape.georeference
    assert grid
    x, y = transform_to_xy(grid, cell[0] + 0.5, cell[1] + 0.5)
    (x,), (y,) = reproject_points(grid.crs, stored_grid.crs, [x], [y])
    return LocationSpec(x=round(x, 8), y=round(y, 8))
