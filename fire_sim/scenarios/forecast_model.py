"""The weather reports that crews observe, and the physics that their forecasts use."""

import math

import numpy as np

from fire_sim.episode.incident import WeatherReport
from fire_sim.fire.behaviour import NEVER, Physics
from fire_sim.fire.physics import NO_HAZARDS, build_weather_periods, compute_noise_levels
from fire_sim.jit import RecordArray
from fire_sim.scenarios.initial_conditions import InitialConditions
from fire_sim.scenarios.model import Scenario

WIND_SCALE_KMH, MAX_REPORTED_WIND_KMH = 19.3, 30.0
"""The reported wind is clipped, then divided by the default maximum of random wind speeds."""


def build_forecast_model(
    scenario: Scenario, conditions: InitialConditions, rng: np.random.Generator
) -> tuple[Physics, RecordArray[WeatherReport]]:
    """Return the forecast physics and one report per weather period, with the same error."""
    physics, clock = conditions.physics, conditions.clock
    periods, rate_factor = physics.periods, 1.0
    if error := scenario.forecast_error:
        # Beyond three sigmas, the heat per tick could overflow its integer type.
        rate_factor = math.exp(error.rate_sigma * np.clip(rng.normal(), -3, 3))
        bearing_error_deg = rng.normal(0, error.bearing_deg)
        periods = build_weather_periods(
            [period.rotate_wind(bearing_error_deg) for period in conditions.weather],
            conditions.spread_tables,
            clock,
        )
    forecast_periods = periods.copy()
    forecast_periods["end"] = NEVER  # a forecast keeps the weather of the period it starts in
    reports = WeatherReport.create_array(len(forecast_periods))
    heads_m_per_min = conditions.spread_tables.heads_m_per_min[forecast_periods["row"]]
    reports["pace"] = heads_m_per_min * (rate_factor * clock.speedup / scenario.cutting_m_per_min)
    reports["downwind"] = np.arctan2(forecast_periods["east"], forecast_periods["north"])
    reports["wind"] = (
        np.minimum(3.6 * forecast_periods["wind_m_per_s"], MAX_REPORTED_WIND_KMH) / WIND_SCALE_KMH
    )
    forecast_physics = physics._replace(
        periods=forecast_periods,
        noise=compute_noise_levels(0),
        hazards=NO_HAZARDS,
        cells_per_tick=rate_factor * physics.cells_per_tick,
    )
    return forecast_physics, reports
