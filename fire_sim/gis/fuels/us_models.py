"""Lookup tables for the US fuel models, computed with the BehavePlus code in pyrothermel."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fire_sim.core.validation import InputError
from fire_sim.gis.fuels.fuel_bed import FuelBed
from fire_sim.gis.optional_imports import import_optional
from fire_sim.world.fuel_types import HUMIDITIES, Moisture, UsModel, round_for_storage

with import_optional("the rates of US fuel models come from pyrothermel"):
    from pyrothermel import behave_core, modes, units

LIVE_MOISTURE_PERCENT = 60, 90
_CUSTOM_MODEL_NUMBER = 14
"""An unreserved entry of BehavePlus's table, which each custom model overwrites."""
_LOAD_UNIT = units.LoadingUnits.KilogramsPerSquareMeter
_SURFACE_AREA_UNIT = units.SurfaceAreaToVolumeUnits.SquareMetersOverCubicMeters
_HEAT_UNIT = units.HeatOfCombustionUnits.KilojoulesPerKilogram


class _HeadFire(NamedTuple):
    m_per_min: float
    kw_per_m: float
    midflame_kmh: float


def compute_fuel_moisture(humidity_percent: float) -> Moisture:
    """Return the 1-hour, 10-hour, 100-hour, herbaceous and woody fuel moistures in percent.

    The 1-hour fuel is in equilibrium with air of `humidity_percent` at 21 Celsius (Simard 1968).
    At 30% humidity the result is 6, 7, 8, 60 and 90, the "low" scenario of Scott and Burgan.
    """
    if humidity_percent < 10:
        fine_percent = 0.03229 + 0.240613 * humidity_percent
    elif humidity_percent < 50:
        fine_percent = 1.19261 + 0.160107 * humidity_percent
    else:
        fine_percent = 21.0606 + (0.005565 * humidity_percent - 0.507699) * humidity_percent
    return fine_percent, fine_percent + 1, fine_percent + 2, *LIVE_MOISTURE_PERCENT


def create_us_model(name: str, model: int | FuelBed, moisture: Moisture | None = None) -> UsModel:
    """Compute the tables of a fuel model, without a canopy.

    Args:
        name: The name of the result.
        model: The number of one of Anderson's or Scott and Burgan's models, or a custom fuel bed.
        moisture: The five fuel moistures. If None, dead fuel follows the weather's humidity.
    """
    number = _define_custom_model(model) if isinstance(model, FuelBed) else model
    # The wind and slope factors do not depend on dead moisture, but need a nonzero spread rate.
    dry_moisture: Moisture = (1, 1, 1, moisture[3] if moisture else LIVE_MOISTURE_PERCENT[0], 60)
    calm, at_1_kmh, at_2_kmh = (
        _compute_head_fire(number, dry_moisture, wind_kmh) for wind_kmh in (0, 1, 2)
    )
    if not 0 < calm.m_per_min < at_1_kmh.m_per_min < at_2_kmh.m_per_min:
        raise InputError(
            f"fuel model {name} does not spread fire at 1% dead fuel moisture; expected more fine "
            f"dead fuel, or a depth_m that suits its load, got {model}"
        )
    wind_factor_1_kmh, wind_factor_2_kmh = (
        head.m_per_min / calm.m_per_min - 1 for head in (at_1_kmh, at_2_kmh)
    )
    exponent = math.log2(wind_factor_2_kmh / wind_factor_1_kmh)
    on_slope = _compute_head_fire(number, dry_moisture, slope_percent=10)

    moistures = [moisture or compute_fuel_moisture(humidity) for humidity in HUMIDITIES]
    rates, intensities, _ = np.array([_compute_head_fire(number, each) for each in moistures]).T
    return UsModel(
        name=name,
        midflame_share=round_for_storage(at_1_kmh.midflame_kmh),
        push_at_1_kmh=round_for_storage(wind_factor_1_kmh / at_1_kmh.midflame_kmh**exponent),
        wind_exponent=round_for_storage(exponent),
        push_at_45_deg=round_for_storage((on_slope.m_per_min / calm.m_per_min - 1) / 0.1**2),
        calm_m_per_min=round_for_storage(rates),
        heat_kj_per_m2=round_for_storage(60 * intensities / np.where(rates > 0, rates, np.inf)),
    )


def get_standard_fuel_bed(number: int) -> FuelBed:
    """Return the parameters of Anderson's or Scott and Burgan's model `number`."""
    table = _get_behave_run()[1]

    def get_values(quantity: str, components: str, unit: Any) -> list[float]:
        return [getattr(table, f"get{quantity}{name}")(number, unit) for name in components.split()]

    return FuelBed(
        loads_kg_per_m2=get_values(
            "FuelLoad", "OneHour TenHour HundredHour LiveHerbaceous LiveWoody", _LOAD_UNIT
        ),
        surface_area_ratios_per_m=get_values(
            "Savr", "OneHour LiveHerbaceous LiveWoody", _SURFACE_AREA_UNIT
        ),
        depth_m=table.getFuelbedDepth(number, units.LengthUnits.Meters),
        extinction_moisture_percent=table.getMoistureOfExtinctionDead(
            number, units.FractionUnits.Percent
        ),
        heat_contents_kj_per_kg=get_values("HeatOfCombustion", "Dead Live", _HEAT_UNIT),
        is_dynamic=table.getIsDynamic(number),
    )


def _define_custom_model(bed: FuelBed) -> int:
    """Store `bed` in BehavePlus's table of fuel models, and return its model number."""
    _get_behave_run()[1].setCustomFuelModel(
        *(_CUSTOM_MODEL_NUMBER, "custom", "custom"),
        *(bed.depth_m, units.LengthUnits.Meters),
        *(bed.extinction_moisture_percent, units.FractionUnits.Percent),
        *(*bed.heat_contents_kj_per_kg, _HEAT_UNIT),
        *(*bed.loads_kg_per_m2, _LOAD_UNIT),
        *(*bed.surface_area_ratios_per_m, _SURFACE_AREA_UNIT),
        bed.is_dynamic,
    )
    return _CUSTOM_MODEL_NUMBER


@cache
def _get_behave_run() -> tuple[Any, ...]:
    """Return a shared `BehaveRun`, then the tables that it references but does not keep alive."""
    tables = behave_core.FuelModels(), behave_core.SpeciesMasterTable()
    return behave_core.BehaveRun(*tables), *tables


def _compute_head_fire(
    number: int, moisture: Moisture, wind_kmh: float = 0, slope_percent: float = 0
) -> _HeadFire:
    """Run BehavePlus for fuel model `number`, with `wind_kmh` measured at 10 m."""
    percent, kmh = units.FractionUnits.Percent, units.SpeedUnits.KilometersPerHour
    wind = wind_kmh, kmh, modes.WindHeightInputMode.TenMeter
    wind_direction = 0, modes.WindAndSpreadOrientationMode.RelativeToNorth
    slope = slope_percent, units.SlopeUnits.Percent, 0
    no_canopy = 0, percent, 0, units.LengthUnits.Meters, 0, percent
    surface = _get_behave_run()[0].surface
    surface.updateSurfaceInputs(
        number, *moisture, percent, *wind, *wind_direction, *slope, *no_canopy
    )
    surface.doSurfaceRunInDirectionOfMaxSpread()
    return _HeadFire(
        surface.getSpreadRate(units.SpeedUnits.MetersPerMinute),
        surface.getFirelineIntensity(units.FirelineIntensityUnits.KilowattsPerMeter),
        surface.getMidflameWindspeed(kmh),
    )
