"""Conversion of metres, minutes and weather to the automaton's ticks and integer heat."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.fire import ellipse
from fire_sim.fire.behaviour import (
    HEAD,
    NEVER,
    NOISE_LEVEL_COUNT,
    FuelResponse,
    HazardParameters,
    Physics,
    WeatherPeriod,
)
from fire_sim.fire.responses import SpreadTables
from fire_sim.jit import Array, RecordArray
from fire_sim.world.fuels import MAX_FUELS
from fire_sim.world.weather import Weather

MAX_CUT_TICKS = 2**17
MIN_STEP_TICKS = 5
"""The minimum ticks in which the fastest crew crosses a cell."""
MIN_CROSSING_TICKS = 24
"""The minimum ticks in which the fastest fire crosses a flat cell."""
MIN_CLIMBING_TICKS = 8
"""The minimum ticks in which the fastest fire crosses a cell of the steepest slope."""
DRIVING_SPEEDUP = 4
"""The ratio of a dozer's driving speed to its cutting speed. `cut_ticks` is a multiple of it."""
THESIS_THRESHOLD, THESIS_BURN_TICKS = 19, 20
NO_HAZARDS = HazardParameters.create_zeroed()


class Clock(NamedTuple):
    """The time units of one fire. Minutes are in crew time, which `speedup` does not affect."""

    tick_min: float
    cut_ticks: int  # to cut one cell of grass
    speedup: float  # of the fire and its weather, over their physical rates

    def convert_to_tick(self, minutes: float) -> int:
        """Return the tick nearest to `minutes`, at most `NEVER - 1`."""
        return min(round(minutes / self.tick_min), NEVER - 1)

    def get_weather_start_tick(self, weather: Weather) -> int:
        """Return the tick after which the row `weather` takes effect."""
        return self.convert_to_tick(weather.start_min / self.speedup)

    def scale_weather_times(self, weather: Sequence[Weather]) -> tuple[Weather, ...]:
        """Return the rows of `weather` with `start_min` converted to crew time."""
        return tuple(row.replace(start_min=row.start_min / self.speedup) for row in weather)


THESIS_CLOCK = Clock(tick_min=1.0, cut_ticks=1, speedup=1.0)


def create_clock(
    responses: SpreadTables,
    cell_size_m: float,
    cutting_m_per_min: float,
    speedup: float,
    max_speed: float,
) -> Clock:
    """Return the clock with the longest tick that resolves both the crews and the fastest fire.

    `max_speed` is the maximum speed of any crew, as a multiple of `cutting_m_per_min`.
    """
    flat_rate = MIN_CROSSING_TICKS * float(responses.table["flat_behaviour"][..., HEAD].max())
    uphill_rate = MIN_CLIMBING_TICKS * float(
        responses.table["behaviour_by_forcing"][..., HEAD, -1].max()
    )
    crew_ticks = MIN_STEP_TICKS * max(max_speed, DRIVING_SPEEDUP)
    ticks = max(crew_ticks, max(flat_rate, uphill_rate) * speedup / cutting_m_per_min)
    if ticks > MAX_CUT_TICKS:
        raise InputError(
            f"the fire's maximum spread rate is about {ticks / MIN_CROSSING_TICKS:,.0f} times the "
            "cutting speed, which is too fast to simulate (the limit is "
            f"{MAX_CUT_TICKS // MIN_CROSSING_TICKS:,}); lower its pace"
        )
    cut_ticks = DRIVING_SPEEDUP * math.ceil(ticks / DRIVING_SPEEDUP)
    return Clock(cell_size_m / cutting_m_per_min / cut_ticks, cut_ticks, speedup)


def build_weather_periods(
    weather: Sequence[Weather], responses: SpreadTables, clock: Clock
) -> RecordArray[WeatherPeriod]:
    """Return the periods of `weather`, which must match `responses` except in bearing."""
    # If several rows start on the same tick, only the last takes effect.
    rows_by_tick = {clock.get_weather_start_tick(row): row for row in weather}
    rows = responses.find_weather_row(
        np.array([row.start_min for row in rows_by_tick.values()])
    ).tolist()
    winds = [(math.sin(row.downwind), math.cos(row.downwind)) for row in rows_by_tick.values()]
    ends = [*rows_by_tick, NEVER][1:]
    speeds = [row.wind_speed_kmh / 3.6 for row in rows_by_tick.values()]
    return WeatherPeriod.convert_to_array(
        [
            (end, row, ellipse.compute_bearing_index(*wind), *wind, speed)
            for end, row, wind, speed in zip(ends, rows, winds, speeds, strict=True)
        ],
    )


@cache
def build_thesis_physics() -> Physics:
    """Return the thesis's physics: four neighbours, one unit of heat per tick, no noise or wind."""
    responses = FuelResponse.create_matrix(1, MAX_FUELS)
    responses["threshold"], responses["min_burn_duration"] = THESIS_THRESHOLD, THESIS_BURN_TICKS - 2
    responses["flat_behaviour"][..., HEAD] = 1 / THESIS_THRESHOLD
    return Physics(
        periods=WeatherPeriod.convert_to_array([(NEVER, 0, 0, 0, 0, 0)]),
        responses=responses,
        shapes=ellipse.SpreadShape.convert_to_array([(np.arange(16) < 4, 0, 0)]),
        noise=compute_noise_levels(0),
        extra_ignitions=np.zeros((0, 2), np.int32),
        hazards=NO_HAZARDS,
        cells_per_tick=1.0,
        seed=0,
        direction_mask=grid.ORTHOGONAL_MASK,
    )


@cache
def compute_noise_levels(sigma: float) -> Array:
    """Return evenly spaced quantiles of a log-normal distribution with log-scale `sigma`."""
    normal = [
        NormalDist().inv_cdf((level + 0.5) / NOISE_LEVEL_COUNT)
        for level in range(NOISE_LEVEL_COUNT)
    ]
    return np.array([math.exp(sigma * z) for z in normal], np.float32)
