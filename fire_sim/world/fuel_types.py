"""Published fuel types, as lookup tables that give the `SpreadResponse` for any weather.

`fire_sim.gis` fills the tables, and runs store them. The constants here are their sample points,
and are therefore part of the stored format, as are the field names. See docs/fuels.md.
"""

import math
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat

from fire_sim.core.validation import Settings
from fire_sim.world import fbp_equations
from fire_sim.world.response import SLOPES, SpreadResponse
from fire_sim.world.weather import Weather

DEFAULT_BUI = 60.0
"""About the average of the fires to which the conifer types were fitted."""
CURED_PERCENT = 80
FOLIAR_MOISTURE_PERCENT = 100
CONIFER_PERCENT = 50
DEAD_FIR_PERCENT = 35

SPREAD_INDICES = np.geomspace(1e-3, 229, 96)
FFMCS = np.r_[0, 40:80:10, 74:83:2, 83, 83.5, 83.9, 84, 84.1, 84.5, 85:102]
BUIS = np.r_[1:10, 10:30:2.5, 30:70:5, 69.99, 70:150:10, 150:301:50, 500]
"""Includes 69.99 and 70, because the spread rate of green aspen is discontinuous at 70."""
FBP_SLOPES = SLOPES[:15]
"""FBP clamps slopes to 70%."""
HUMIDITIES = np.linspace(0, 100, 51)

_WINDS = np.r_[0, 0.8, 1:50, 50:100:2.5, 100:200:10, 200:451:50]
_HEAD_FACTORS = fbp_equations.compute_head_wind_factor(_WINDS)
_BACK_FACTORS = fbp_equations.compute_back_wind_factor(_WINDS)
_FOREST_SHAPES = fbp_equations.compute_forest_length_to_breadth(_WINDS)
_GRASS_SHAPES = fbp_equations.compute_grass_length_to_breadth(_WINDS)
_LOG_INDICES = np.log(SPREAD_INDICES)
_KJ_PER_KG = 18_000
_CROWNING_MIN_PER_M = 0.23
"""The decay rate of the unburnt crown fraction with the spread rate above the crowning rate."""
_CROWN_FIRE_FRACTION, _FLAME_LENGTH_IN_TREE_HEIGHTS = 0.9, 2.5
"""As in Prometheus, flames are this many tree heights above this crown fraction burned."""
_TREE_HEIGHTS_M = {
    **{"C-1": 10, "C-2": 7, "C-3": 18, "C-4": 10, "C-5": 25, "C-6": 14, "C-7": 20},
    **{"M-1": 13, "M-2": 13, "M-3": 10, "M-4": 10},
}
"""Prometheus's default tree height of each type that has crown fuel."""

_MIDFLAME_WINDS = np.r_[32 * np.linspace(0, 1, 48) ** 2, 500]
"""Densest at low speeds. Above 32 km/h the shape is constant and rates are linear in forcing."""
_MPH = _MIDFLAME_WINDS / 1.609344
_US_SHAPES = (0.936 * np.exp(0.1147 * _MPH) + 0.461 * np.exp(-0.0692 * _MPH) - 0.397).clip(1, 8)
"""Anderson's (1983) ellipse, which has the fire's origin at its rear focus."""
_ECCENTRICITIES = np.sqrt(1 - _US_SHAPES**-2)
_BACK_FRACTIONS = (1 - _ECCENTRICITIES) / (1 + _ECCENTRICITIES)

_DeadMoisture = Annotated[float, Field(ge=1, le=100)]
_LiveMoisture = Annotated[float, Field(ge=10, le=500)]
Moisture = tuple[_DeadMoisture, _DeadMoisture, _DeadMoisture, _LiveMoisture, _LiveMoisture]
"""Percent of water in 1, 10 and 100 hour dead fuel, and in live herbaceous and woody fuel."""
CuredPercent = Annotated[float, Field(ge=0, le=100)]
FoliarMoisturePercent = Annotated[float, Field(ge=50, le=200)]

Row = tuple[NonNegativeFloat, ...]


def round_for_storage(values: Any) -> Any:
    """Round `values` to five significant figures, so that tables are equal on all machines."""
    if np.ndim(values):
        return tuple(map(round_for_storage, np.asarray(values)))
    return float(f"{values:.5g}")


def _create_table_field(points: NDArray[Any]) -> Any:
    """Return a field that requires one value for each of `points`."""
    return Field(min_length=len(points), max_length=len(points))


class _FuelTypeBase(Settings):
    name: str

    def __repr_args__(self) -> list[tuple[str, str]]:
        return [("name", self.name)]


class FbpType(_FuelTypeBase):
    """A fuel type of the Canadian FBP system. Its forcing is a wind speed in km/h."""

    system: Literal["fbp"] = "fbp"
    is_grass: bool
    surface_m_per_min: tuple[PositiveFloat, ...] = _create_table_field(SPREAD_INDICES)
    """The rate of spread before the effect of buildup."""
    crown_m_per_min: Annotated[Row, _create_table_field(SPREAD_INDICES)] | None = None
    """Only plantations (C-6) have a rate of their own for the crowns."""
    buildup_effect: Row = _create_table_field(BUIS)
    burnt_kg_per_m2: Row = _create_table_field(BUIS)
    """The surface fuel consumption that is independent of litter moisture."""
    litter_kg_per_m2: Row = _create_table_field(FFMCS)
    """The additional consumption of litter, by FFMC."""
    crown_kg_per_m2: NonNegativeFloat
    crowning_kw_per_m: NonNegativeFloat
    """The intensity at which a surface fire reaches the crowns."""
    slope_wind_kmh: tuple[Annotated[Row, _create_table_field(FBP_SLOPES)], ...] = (
        _create_table_field(FFMCS)
    )
    """The equivalent wind speed of each slope, by FFMC."""

    def compute_response(self, weather: Weather) -> SpreadResponse:
        """Return the fire behaviour of this fuel type in `weather`."""
        ffmc = weather.ffmc
        if ffmc is None:
            ffmc = fbp_equations.compute_ffmc(weather.humidity_percent)
        bui = DEFAULT_BUI if weather.bui is None else weather.bui
        calm_index = fbp_equations.compute_calm_spread_index(ffmc)
        indices = np.log(calm_index * np.array([_HEAD_FACTORS, _BACK_FACTORS]))
        rates = np.exp(np.interp(indices, _LOG_INDICES, np.log(self.surface_m_per_min)))
        buildup_effect = float(np.interp(bui, BUIS, self.buildup_effect))
        head, back = rates * buildup_effect

        consumption = np.interp(bui, BUIS, self.burnt_kg_per_m2)
        consumption += np.interp(ffmc, FFMCS, self.litter_kg_per_m2)
        crowning_m_per_min = 60 * self.crowning_kw_per_m / (_KJ_PER_KG * max(consumption, 1e-9))
        crown_fraction = 1 - np.exp(-_CROWNING_MIN_PER_M * np.maximum(head - crowning_m_per_min, 0))
        if self.crown_m_per_min:
            head += crown_fraction * (
                np.interp(indices[0], _LOG_INDICES, self.crown_m_per_min) - head
            )
        intensity = _KJ_PER_KG * (consumption + crown_fraction * self.crown_kg_per_m2) * head / 60

        shapes = _GRASS_SHAPES if self.is_grass else _FOREST_SHAPES
        slope_forcing = np.interp(SLOPES, FBP_SLOPES, self._interpolate_slope_winds(ffmc))
        return SpreadResponse(
            weather.wind_speed_kmh,
            slope_forcing,
            _WINDS,
            head,
            back,
            shapes,
            intensity,
            self._compute_crown_fire_rate(float(crowning_m_per_min), buildup_effect),
            _FLAME_LENGTH_IN_TREE_HEIGHTS * _TREE_HEIGHTS_M.get(self.name.partition(" ")[0], 0),
        )

    def _compute_crown_fire_rate(self, crowning_m_per_min: float, buildup_effect: float) -> float:
        """Return the spread rate in m/min at which `_CROWN_FIRE_FRACTION` of the crown burns."""
        rate = crowning_m_per_min - math.log(1 - _CROWN_FIRE_FRACTION) / _CROWNING_MIN_PER_M
        if not self.crown_m_per_min:
            return rate
        # In C-6 the crown fraction depends on the surface rate, which the fire then exceeds.
        surface_rates = buildup_effect * np.array(self.surface_m_per_min)
        crown_rate = float(np.interp(rate, surface_rates, self.crown_m_per_min))
        return rate + _CROWN_FIRE_FRACTION * max(crown_rate - rate, 0)

    def _interpolate_slope_winds(self, ffmc: float) -> NDArray[np.float64]:
        """Return the equivalent wind speed of each of `FBP_SLOPES` at `ffmc`, in km/h."""
        row = max(int(np.searchsorted(FFMCS, ffmc)), 1)
        damper, drier = np.array(self.slope_wind_kmh[row - 1 : row + 1])
        fraction = (ffmc - FFMCS[row - 1]) / (FFMCS[row] - FFMCS[row - 1])
        return np.asarray(damper + fraction * (drier - damper))


class UsModel(_FuelTypeBase):
    """A fuel model for Rothermel's surface fire: rate = calm rate * (1 + forcing)."""

    system: Literal["us"] = "us"
    midflame_share: float = Field(gt=0, le=1)
    """The midflame wind speed as a fraction of the wind speed at 10 m."""
    push_at_1_kmh: PositiveFloat
    """Rothermel's wind factor at a midflame wind speed of 1 km/h."""
    wind_exponent: PositiveFloat
    push_at_45_deg: NonNegativeFloat
    """Rothermel's slope factor at 45 degrees."""
    calm_m_per_min: Row = _create_table_field(HUMIDITIES)
    heat_kj_per_m2: Row = _create_table_field(HUMIDITIES)

    def compute_response(self, weather: Weather) -> SpreadResponse:
        """Return the fire behaviour of this fuel model in `weather`."""
        calm_rate = np.interp(weather.humidity_percent, HUMIDITIES, self.calm_m_per_min)
        heat = np.interp(weather.humidity_percent, HUMIDITIES, self.heat_kj_per_m2)
        forcings = self._compute_wind_forcing(_MIDFLAME_WINDS)
        head = calm_rate * (1 + forcings)
        wind_forcing = self._compute_wind_forcing(weather.wind_speed_kmh * self.midflame_share)
        slope_forcing = self.push_at_45_deg * SLOPES**2
        back, intensity = head * _BACK_FRACTIONS, heat * head / 60
        return SpreadResponse(
            wind_forcing, slope_forcing, forcings, head, back, _US_SHAPES, intensity
        )

    def _compute_wind_forcing(self, midflame_kmh: Any) -> Any:
        return self.push_at_1_kmh * midflame_kmh**self.wind_exponent


FuelType = Annotated[FbpType | UsModel, Field(discriminator="system")]
