"""Identification of the layers in a multi-band landscape raster."""

import re
from typing import Literal

import numpy as np

from fire_sim.core.validation import InputError
from fire_sim.gis.raster.datasets import DEFAULT_NO_DATA, Dataset
from fire_sim.gis.settings import FuelSystem

type Layer = Literal["elevation", "slope", "aspect", "fuel", "canopy_cover", "canopy_height"]
CANOPY_LAYERS: tuple[Layer, Layer] = "canopy_cover", "canopy_height"

_LAYER_PATTERNS: dict[Layer, str] = {
    "elevation": r"elev[a-z]*|dem|dtm|altitude",
    "slope": r"slope|slp[dp]?",
    "aspect": r"aspect|asp|azimuth",
    "fuel": r"[a-z]*fbfm|f(13|40)|fuels?(\W?(model|type|code)s?|$)|^forest$|fbp",
    "canopy_cover": r"canopy\W?cover|cc",
    "canopy_height": r"(canopy|stand)\W?height|ch",
}
"""The names of each layer, in the band order of FARSITE, which LANDFIRE also uses."""
_FARSITE_BAND_RANGES = {2: (-1, 1000), 3: (-1, 360), 5: (0, 100)}
"""The valid ranges of slope, aspect and canopy cover, by FARSITE band number."""
_FUEL_SYSTEM_PATTERNS = {"anderson": r"f(bfm)?\W?13", "scott-burgan": r"f(bfm)?\W?40"}
_SAMPLE_SIDE = 64


def is_layer_name(name: str, layer: Layer) -> bool:
    """Return whether the `name` of a band or file, such as `US_220CC_22`, denotes `layer`."""
    words = name.lower().replace("_", " ")
    return bool(re.search(rf"(?<![a-z])({_LAYER_PATTERNS[layer]})(?![a-z])", words))


def find_layer_bands(dataset: Dataset) -> dict[Layer, list[int]]:
    """Return the candidate bands of each layer, by band name or else by FARSITE's band order."""
    names = list(enumerate(dataset.descriptions, 1))
    candidates = {
        layer: [band for band, name in names if is_layer_name(name or "", layer)]
        for layer in _LAYER_PATTERNS
    }
    unnamed = {band for band, name in names if re.fullmatch(rf"(.*\D)?0*{band}|", name or "")}
    defaults = {layer: [band] for band, layer in enumerate(_LAYER_PATTERNS, 1)}
    in_default_order = all(candidates[layer] in ([], defaults[layer]) for layer in defaults)
    if unnamed and in_default_order and _matches_farsite_ranges(dataset):
        candidates |= {layer: bands for layer, bands in defaults.items() if bands[0] in unnamed}
    return candidates


def select_fuel_band(
    dataset: Dataset, requested_band: int | None, system: FuelSystem | None
) -> int:
    """Return `requested_band` if it is set, or else the only band with the fuel of `system`."""
    if requested_band or dataset.count == 1:
        return requested_band or 1
    bands = find_layer_bands(dataset)["fuel"]
    if len(bands) > 1 and system in _FUEL_SYSTEM_PATTERNS:
        pattern, names = _FUEL_SYSTEM_PATTERNS[system], dataset.descriptions
        bands = [band for band in bands if re.search(pattern, names[band - 1].lower())]
    if len(bands) != 1:
        names = ", ".join(filter(None, dataset.descriptions)) or "without names"
        raise InputError(
            f"{dataset.name}: has {dataset.count} bands ({names}), and the fuel band cannot be "
            "identified; choose one with --fuel-band (fuel_band in a scenario file)"
        )
    return bands[0]


def _matches_farsite_ranges(dataset: Dataset) -> bool:
    """Return whether a sample of each band in `_FARSITE_BAND_RANGES` lies within its range."""
    if dataset.count < max(_FARSITE_BAND_RANGES):
        return False
    shape = tuple(min(side, _SAMPLE_SIDE) for side in dataset.shape)
    for band, (minimum, maximum) in _FARSITE_BAND_RANGES.items():
        values = dataset.read(band, out_shape=shape, masked=True).compressed().astype(float)
        values = values[abs(values) < abs(DEFAULT_NO_DATA)]
        if np.any((values < minimum) | (values > maximum)):
            return False
    return True
