"""Selection of the files and bands that hold the layers of an imported landscape."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fire_sim.gis.fuels.tables import US_SYSTEMS, find_fuel_type
from fire_sim.gis.importer.cell2fire import CaseFiles
from fire_sim.gis.raster import datasets
from fire_sim.gis.raster.stacks import CANOPY_LAYERS, Layer, find_layer_bands, select_fuel_band
from fire_sim.gis.settings import ImportSettings, RasterLandscape, RasterOptions


def resolve_raster_settings(
    case: CaseFiles, settings: ImportSettings, notes: list[str]
) -> RasterLandscape:
    """Return the `[landscape]` settings, with the fuel and elevation files and bands resolved."""
    values = {name: getattr(settings, name) for name in RasterOptions.model_fields}
    values |= {"fuel": case.fuel, "cell_size_m": settings.cell_size}
    values["real_types"] = not settings.no_real_types
    with datasets.open_raster(case.fuel) as dataset:
        if dataset.count > 1:
            values["fuel_band"] = select_fuel_band(
                dataset, settings.fuel_band, settings.fuel_system
            )
            notes.append(
                f"Fuel codes are in band {values['fuel_band']} of {dataset.count} (--fuel-band)."
            )
    if not settings.flat:
        file = settings.elevation or case.elevation
        band = _find_layer_band(file or case.fuel, "elevation")
        if file or band not in (None, values["fuel_band"]):
            values |= {"elevation": file or case.fuel, "elevation_band": band or 1}
    return RasterLandscape.parse(values)


def add_us_fuel_inputs(
    source: RasterLandscape,
    case: CaseFiles,
    settings: ImportSettings,
    fuels: Iterable[str],
    notes: list[str],
) -> RasterLandscape:
    """Return `source` with the case's canopy and moisture files if any of `fuels` is a US model."""
    if not source.custom_fuel_file and not any(find_fuel_type(name, US_SYSTEMS) for name in fuels):
        return source
    overrides: dict[str, Any] = {}
    if not (settings.no_canopy or source.canopy_cover):
        if case.canopy_cover and case.canopy_height:
            overrides |= {layer: getattr(case, layer) for layer in CANOPY_LAYERS}
        elif all(_find_layer_band(case.fuel, layer) for layer in CANOPY_LAYERS):
            overrides |= dict.fromkeys(CANOPY_LAYERS, case.fuel)
        else:
            notes.append(
                "No canopy was given, so no fuel is sheltered from the wind (--canopy-cover and "
                "--canopy-height). US fuel models burn as surface fires only."
            )
    if source.fuel_moisture:
        notes.append("Fuel moisture is fixed by --fuel-moisture, and independent of humidity.")
    elif file := source.fuel_moisture_file or case.fuel_moisture_file:
        overrides["fuel_moisture_file"] = file
        notes.append(f"Fuel moisture comes from {file.name}, and is independent of humidity.")
    else:
        notes.append(
            "Dead fuel moisture is computed from humidity. At 30% humidity the five moistures are "
            "6 7 8 60 90 percent (--fuel-moisture)."
        )
    return source.replace(**overrides)


def _find_layer_band(file: Path, layer: Layer) -> int | None:
    """Return the band of `layer` in a multi-band `file`, or None unless exactly one matches."""
    with datasets.open_raster(file) as dataset:
        bands = find_layer_bands(dataset)[layer] if dataset.count > 1 else []
    return bands[0] if len(bands) == 1 else None
