"""Construction of a `Fuel` from the name of a Canadian or US fuel type, or from a fuel bed."""

import math
from functools import cache, lru_cache

from fire_sim.core.validation import InputError, Settings, format_unknown_name
from fire_sim.gis.fuels.fuel_bed import FuelBed
from fire_sim.gis.fuels.tables import REAL_SYSTEMS, FuelEntry, find_fuel_type, load_system_table
from fire_sim.gis.settings import FuelSystem
from fire_sim.world.dozer import get_flat_cutting_speed
from fire_sim.world.fuel_types import (
    CURED_PERCENT,
    FOLIAR_MOISTURE_PERCENT,
    CuredPercent,
    FbpType,
    FoliarMoisturePercent,
    Moisture,
    UsModel,
)
from fire_sim.world.fuels import FUELS, Fuel

_TYPES_BY_CUTTING_MODEL = {
    1: "O-1a O-1b GR1 GR2 GR3 GR4 GS1 GS2",
    3: "GR5 GR6 GR7 GR8 GR9 GS3 GS4",
    4: "C-4 SH5 SH7 SH9",
    5: "SH1 SH2",
    6: "C-1 C-2 SH3 SH4 SH6 SH8",
    8: "D-1 D-2 TU1 TL1 TL3 TL4 TL5",
    9: "C-3 C-5 C-6 C-7 M-1 M-2 TU3 TL2 TL6 TL8 TL9",
    10: "M-3 M-4 TU2 TU4 TU5 TL7",
    12: "S-1 S-2 SB1 SB2",
    13: "S-3 SB3 SB4",
}
"""The types whose fuel beds resemble each Anderson model, for which dozer rates are published."""
_CUTTING_MODEL_BY_TYPE = {
    type_name: model
    for model, type_names in _TYPES_BY_CUTTING_MODEL.items()
    for type_name in type_names.split()
}


class _FbpOptions(Settings):
    cured_percent: CuredPercent
    foliar_moisture_percent: FoliarMoisturePercent


@lru_cache(1000)
def real_fuel(
    name: str,
    moisture: Moisture | None = None,
    *,
    cured_percent: float = CURED_PERCENT,
    foliar_moisture_percent: float = FOLIAR_MOISTURE_PERCENT,
) -> Fuel:
    """Return a `Fuel` with the spread and cutting rates of a real fuel type.

    Args:
        name: A type such as `C-2`, `M-1 (25%)`, `FBFM10` or `GR2`. A seasonal pair such as
            `M-1/M-2` selects its first, leafless type.
        moisture: The five fuel moistures of a US model, in percent. By default the dead fuel
            moisture depends on the weather's humidity.
        cured_percent: The percentage of the grass that is dead, in O-1a and O-1b.
        foliar_moisture_percent: The moisture of live needles, in the FBP types with crown fuel.
    """
    options = _FbpOptions(
        cured_percent=cured_percent, foliar_moisture_percent=foliar_moisture_percent
    )
    entry = find_real_type(name)
    if not entry:
        raise InputError(format_unknown_name("fuel type", name, get_known_types()))
    base_name, _, percent = entry.fuel_type.removesuffix("%)").partition(" (")
    system, code = get_known_types()[base_name]
    type_name = base_name.partition("/")[0]
    fuel_type: FbpType | UsModel
    if system == "fbp":
        from fire_sim.gis.fuels.fbp_types import create_fbp_type

        fuel_type = create_fbp_type(type_name, int(percent) if percent else None, **dict(options))
    else:
        from fire_sim.gis.fuels.us_models import create_us_model

        fuel_type = create_us_model(type_name, code, moisture)
    cutting = get_flat_cutting_speed(
        code if system == "anderson" else _CUTTING_MODEL_BY_TYPE[type_name]
    )
    return FUELS[entry.fuel_class].replace(fuel_type=fuel_type, cutting=cutting)


def create_custom_fuel(name: str, bed: FuelBed, moisture: Moisture | None = None) -> Fuel:
    """Return a `Fuel` whose type `name` burns as `bed` defines, at `moisture` as in `real_fuel`.

    Its class and cutting speed are those of the Anderson model with the nearest loads and depth.
    """
    from fire_sim.gis.fuels.us_models import create_us_model, get_standard_fuel_bed

    def compute_features(other: FuelBed) -> list[float]:
        # The offset of 0.1 keeps absent components finite.
        return [math.log(value + 0.1) for value in (*other.loads_kg_per_m2, other.depth_m)]

    def compute_distance(number: int) -> float:
        return math.dist(compute_features(bed), compute_features(get_standard_fuel_bed(number)))

    nearest_model = real_fuel(f"FBFM{min(range(1, 14), key=compute_distance)}")
    return nearest_model.replace(fuel_type=create_us_model(name, bed, moisture))


def find_real_type(name: str) -> FuelEntry | None:
    """Return the entry of the real fuel type `name`, or None if there is no such type."""
    entry = find_fuel_type(name)
    return entry if entry and entry.is_real else None


@cache
def get_known_types() -> dict[str, tuple[FuelSystem, int]]:
    """Return the system and code of each real type, omitting mixedwood percentage variants."""
    return {
        entry.fuel_type: (system, code)
        for system in REAL_SYSTEMS
        for code, entry in load_system_table(system).items()
        if entry.is_real and "%" not in entry.fuel_type
    }
