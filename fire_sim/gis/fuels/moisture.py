"""Fixed moistures and grass curing for the real fuel types of a landscape."""

from collections.abc import Mapping
from pathlib import Path

from fire_sim.core.validation import InputError
from fire_sim.gis.fuels.farsite_files import CustomModel, read_moistures
from fire_sim.gis.fuels.real_types import create_custom_fuel, get_known_types, real_fuel
from fire_sim.gis.settings import RasterLandscape
from fire_sim.world.fuel_types import FbpType, UsModel
from fire_sim.world.fuels import Fuel

_DEFAULT_MODEL = 0
"""The model number whose row in a moisture file applies to all unlisted models."""
_FBP_OPTION_TYPES = {"cured_percent": ("O",), "foliar_moisture_percent": ("C", "M")}
"""The initials of the FBP types that each option affects."""


def get_us_models(fuels: Mapping[str, Fuel]) -> dict[str, UsModel]:
    """Return the US model of each of `fuels` that has one, by fuel name."""
    fuel_types = {name: fuel.fuel_type for name, fuel in fuels.items()}
    return {name: model for name, model in fuel_types.items() if isinstance(model, UsModel)}


def apply_fuel_moisture(
    fuels: Mapping[str, Fuel],
    source: RasterLandscape,
    base_directory: Path,
    custom_models: Mapping[str, CustomModel],
) -> dict[str, Fuel]:
    """Return a copy of `fuels` with each US model at the moisture that `source` sets, if any."""
    result = dict(fuels)
    if source.fuel_moisture_file:
        moistures = read_moistures(base_directory / source.fuel_moisture_file)
    elif source.fuel_moisture:
        moistures = {_DEFAULT_MODEL: source.fuel_moisture}
    else:
        return result
    if not (models := get_us_models(fuels)):
        raise InputError(
            f"{source.fuel}: no code is a US fuel model, so a fuel moisture would have no effect; "
            "FBP types depend on FFMC and BUI, and fuel classes on humidity"
        )
    for name, model in models.items():
        custom = custom_models.get(name)
        number = custom.number if custom else get_known_types()[model.name][1]
        moisture = moistures.get(number, moistures.get(_DEFAULT_MODEL))
        if not moisture:
            raise InputError(
                f"{source.fuel_moisture_file}: has no row for fuel model {number}; add one, or "
                f"add a row for model {_DEFAULT_MODEL}, which is the default for all models"
            )
        fuel = (
            create_custom_fuel(model.name, custom.bed, moisture)
            if custom
            else real_fuel(model.name, moisture)
        )
        result[name] = fuels[name].replace(fuel_type=fuel.fuel_type)
    return result


def apply_fbp_options(fuels: Mapping[str, Fuel], source: RasterLandscape) -> dict[str, Fuel]:
    """Return a copy of `fuels` with the grass curing and foliar moisture that `source` sets."""
    result = dict(fuels)
    options = source.model_dump(include=set(_FBP_OPTION_TYPES), exclude_none=True)
    types = {
        name: fuel.fuel_type for name, fuel in fuels.items() if isinstance(fuel.fuel_type, FbpType)
    }
    for key, value in options.items():
        if not any(
            fuel_type.name.startswith(_FBP_OPTION_TYPES[key]) for fuel_type in types.values()
        ):
            raise InputError(
                f"{source.fuel}: no code is an FBP type {' or '.join(_FBP_OPTION_TYPES[key])}, so "
                f"{key}={value:g} would have no effect; US fuel models depend on fuel_moisture"
            )
    for name, fuel_type in types.items() if options else ():
        result[name] = fuels[name].replace(fuel_type=real_fuel(fuel_type.name, **options).fuel_type)
    return result
