"""Reduction of the wind by a tree canopy, for US fuel models."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError
from fire_sim.gis.raster.datasets import (
    METRES_PER_FOOT,
    Dataset,
    open_raster,
    read_band,
    read_layer_grid,
)
from fire_sim.gis.raster.elevation import describe_misalignment
from fire_sim.gis.raster.stacks import Layer, find_layer_bands, is_layer_name
from fire_sim.gis.settings import Crop, RasterLandscape
from fire_sim.gis.text_parsing import normalise_name
from fire_sim.world.fuel_types import UsModel
from fire_sim.world.fuels import Fuel
from fire_sim.world.landscape import Georeference

WIND_FRACTIONS = np.array([0.06, 0.08, 0.11, 0.15, 0.21])
"""The ratio of the midflame wind to the wind at 10 m, for each shelter class."""
UNSHELTERED = len(WIND_FRACTIONS)
"""The shelter class of a cell without a canopy."""

_MAX_HEIGHT_M = 80
_METRES_PER_UNIT = {
    **dict.fromkeys(["m", "metre", "metres", "meter", "meters"], 1),
    **dict.fromkeys(["dm", "meters10", "metersx10"], 0.1),
    **dict.fromkeys(["ft", "foot", "feet"], METRES_PER_FOOT),
    # The names in .lcp headers. FARSITE and FlamMap read tenths under all four.
    "Meters": 0.1,
    "Meters x 10": 0.1,
    "Feet": METRES_PER_FOOT / 10,
    "Feet x 10": METRES_PER_FOOT / 10,
}
_LCP_COVER_PERCENT = 10, 30, 60, 75
"""FARSITE's cover for the categories 1 to 4 of an .lcp file. Any other category has none."""


def compute_wind_fraction(
    cover_percent: NDArray[np.float32], height_m: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return the ratio of the wind under a canopy to the wind at 10 m, or 1 without shelter.

    This is Albini and Baughman's formula (1979) as BehavePlus applies it, with a crown ratio of 1:
    crowns fill a third of the covered volume, and shelter from 15% cover. FARSITE's rule differs,
    with a fill of cover * pi / 12 from 5% cover.
    """
    crown_fill, height_ft = cover_percent / 300, height_m / METRES_PER_FOOT
    sheltered = (crown_fill >= 0.05) & (height_ft >= 6)
    crown_fill, height_ft = crown_fill[sheltered], height_ft[sheltered]
    fraction = np.ones(sheltered.shape, np.float32)
    fraction_of_20_ft_wind = 0.555 / (
        np.sqrt(crown_fill * height_ft) * np.log((20 + 0.36 * height_ft) / (0.13 * height_ft))
    )
    fraction[sheltered] = fraction_of_20_ft_wind / 1.15
    return fraction


def read_shelter_classes(
    source: RasterLandscape,
    base_directory: Path,
    fuel_grid: Georeference,
    window: Crop,
    notes: list[str],
) -> NDArray[np.uint8]:
    """Return an index into `WIND_FRACTIONS`, or `UNSHELTERED`, for each cell in `window`."""
    assert source.canopy_cover
    assert source.canopy_height
    with open_raster(base_directory / source.canopy_cover) as dataset:
        cover, band = _read_layer(dataset, "canopy_cover", fuel_grid, window)
        if dataset.tags(band).get("CANOPY_COV_UNIT") == "0":
            cover[:] = np.interp(cover, range(1, 5), _LCP_COVER_PERCENT, left=0, right=0)
        elif cover.max() <= 1 and dataset.dtypes[band - 1].startswith("float"):
            cover *= 100
        if cover.max() > 100:
            raise InputError(
                f"{dataset.name}: expected canopy_cover of at most 100 percent, got {cover.max():g}"
            )
    with open_raster(base_directory / source.canopy_height) as dataset:
        height, band = _read_layer(dataset, "canopy_height", fuel_grid, window)
        unit_m = _infer_height_unit_m(dataset, band, source.canopy_height_unit, height.max())
    fraction = compute_wind_fraction(cover, height * unit_m)
    notes.append(
        f"The canopy, up to {height.max() * unit_m:.0f} m tall (--canopy-height-unit), shelters "
        f"{np.mean(fraction < 1):.0%} of the map from the wind (--no-canopy). "
        "Crown fire is not modelled."
    )
    bin_edges = [*np.sqrt(WIND_FRACTIONS[:-1] * WIND_FRACTIONS[1:]), 1]
    return np.digitize(fraction, bin_edges).astype(np.uint8)


def apply_shelter(
    fuel_map: NDArray[np.uint8], fuels: Mapping[str, Fuel], shelter_classes: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], dict[str, Fuel]]:
    """Return the map and fuels with a new fuel for each used pair of US model and shelter class."""
    class_count = UNSHELTERED + 1
    pairs = fuel_map.astype(np.uint16) * class_count + shelter_classes
    is_used = np.bincount(pairs.ravel(), minlength=256 * class_count).reshape(256, -1) > 0
    new_indices = np.repeat(np.arange(256)[:, None], class_count, axis=1)
    new_fuels = dict(fuels)
    for index, (name, fuel) in enumerate(fuels.items()):
        if isinstance(model := fuel.fuel_type, UsModel):
            for shelter_class in np.flatnonzero(is_used[index, :UNSHELTERED]):
                new_indices[index, shelter_class] = len(new_fuels)
                fraction = float(WIND_FRACTIONS[shelter_class])
                sheltered = fuel.replace(fuel_type=model.replace(midflame_share=fraction))
                new_fuels[f"{name} in {fraction:.0%} of the wind"] = sheltered
    return new_indices.astype(np.uint8).ravel()[pairs], new_fuels


def _read_layer(
    dataset: Dataset, layer: Layer, fuel_grid: Georeference, window: Crop
) -> tuple[NDArray[np.float32], int]:
    """Return the values of `layer` in `window`, with 0 for no data, and its band number."""
    bands = find_layer_bands(dataset)[layer] if dataset.count > 1 else [1]
    if len(bands) != 1:
        raise InputError(
            f"{dataset.name}: expected one band for {layer}, found {len(bands)}; "
            f"name exactly one band {layer}"
        )
    if misalignment := describe_misalignment(read_layer_grid(dataset, fuel_grid), fuel_grid):
        raise InputError(
            f"{dataset.name}: is not aligned with the fuel raster: {misalignment}. Resample it to "
            "the fuel's grid, or omit the canopy with --no-canopy"
        )
    values, missing = read_band(dataset, bands[0], window)
    missing |= (
        values == np.iinfo(np.int16).max
    )  # LANDFIRE's second, often undeclared, no-data value
    return np.where(missing, 0, values).astype(np.float32), bands[0]


def _infer_height_unit_m(
    dataset: Dataset, band: int, custom_unit: str | None, max_height: float | np.floating
) -> float:
    """Return the metres per unit of canopy height, from the settings, the metadata or the name."""
    lcp_unit = dataset.tags(band).get("CANOPY_HT_UNIT_NAME")
    unit = custom_unit or lcp_unit or normalise_name(dataset.units[band - 1] or "")
    if unit_m := _METRES_PER_UNIT.get(unit):
        return unit_m
    name = dataset.descriptions[band - 1] or Path(dataset.name).stem
    is_landfire = dataset.count > 1 or is_layer_name(name, "canopy_height")
    if (is_landfire and "height" not in name.lower()) or not 0 < max_height <= _MAX_HEIGHT_M:
        return _METRES_PER_UNIT["dm"]
    raise InputError(
        f"{dataset.name}: canopy_height has values up to {max_height:g} and no declared unit; set "
        "--canopy-height-unit to m, ft or dm (tenths of a metre, as in LANDFIRE)"
    )
