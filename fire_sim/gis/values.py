"""Reading of per-cell values at risk from a raster or a vector file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError
from fire_sim.gis.raster import datasets
from fire_sim.gis.settings import RasterLandscape, is_vector_source
from fire_sim.scenarios.incident_settings import Villages
from fire_sim.world.landscape import Georeference

MAX_CELL_VALUE = 1e9


def read_values(
    source: RasterLandscape,
    file: Path,
    stored_grid: Georeference,
    target_grid: Georeference,
    notes: list[str],
) -> NDArray[np.float32]:
    """Return the value of each cell of `target_grid`. Ordinary ground has the minimum, 1."""
    read_file = _read_vector_values if is_vector_source(file) else _read_raster_values
    values = read_file(source, file, stored_grid, target_grid)
    values_at_risk = values[values > 1]
    if not len(values_at_risk):
        raise InputError(
            f"{file}: makes no cell of the map worth more than ordinary ground, which is worth 1; "
            "check its CRS and any crop, or multiply its numbers by --worth (worth in a scenario "
            "file)"
        )
    notes.append(
        f"{file.name}: {len(values_at_risk):,} cells have values at risk, with a mean of "
        f"{values_at_risk.mean():,.4g} times that of an ordinary cell (--worth)."
    )
    return values


def _read_vector_values(
    source: RasterLandscape, file: Path, stored_grid: Georeference, target_grid: Georeference
) -> NDArray[np.float32]:
    from fire_sim.gis.vector.shapes import rasterise_shapes, read_shapes

    shapes, numbers = read_shapes(file, stored_grid, source.values_field)
    multiplier = source.worth or (1 if source.values_field else Villages().worth)
    return rasterise_shapes(
        shapes, _scale_values(numbers, multiplier, file), stored_grid, target_grid
    ).clip(1)


def _read_raster_values(
    source: RasterLandscape, file: Path, stored_grid: Georeference, target_grid: Georeference
) -> NDArray[np.float32]:
    if source.values_field:
        raise InputError(
            f"{file}: a raster has no fields, got values_field={source.values_field!r}; remove it"
        )
    with datasets.open_raster(file) as dataset:
        if dataset.count > 1:
            raise InputError(
                f"{file}: expected values to be a raster with 1 band, got {dataset.count} bands"
            )
        grid = datasets.read_layer_grid(dataset, stored_grid)
        window = datasets.compute_overlap_window(grid, target_grid, margin=1)
        if not all(window[2:]):
            return np.ones(target_grid.shape, np.float32)
        numbers, missing = datasets.read_band(dataset, 1, window)
    values = _scale_values(np.where(missing, 0, numbers), source.worth or 1, file)
    # Nearest-neighbour resampling to a coarser grid could drop isolated values; averaging cannot.
    return datasets.warp_values(values, datasets.crop_grid(grid, window), target_grid, "average", 1)


def _scale_values(
    numbers: NDArray[np.number], multiplier: float, file: Path
) -> NDArray[np.float32]:
    """Return `numbers * multiplier`, raised to at least 1, after checking its range."""
    values = np.nan_to_num(numbers.astype(float)) * multiplier
    if len(invalid := values[(values < 0) | (values > MAX_CELL_VALUE)]):
        raise InputError(f"{file}: expected values from 0 to 1e9, got a value of {invalid[0]:g}")
    return np.asarray(values.clip(1), np.float32)
