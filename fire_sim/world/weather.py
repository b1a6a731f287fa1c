"""Weather, and its effect on spread rates.

The responses to wind, humidity and slope are those of the Canadian Forest Fire Behavior
Prediction System (FBP) and its Initial Spread Index. See docs/fire-model.md.
"""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fire_sim.core.validation import Settings
from fire_sim.world import fbp_equations
from fire_sim.world.optional_fields import create_optional_field
from fire_sim.world.response import SLOPES, SpreadResponse

CALM_GRASS_M_PER_MIN = 13.0
"""Speed of a fire in grass, in calm air at the reference humidity."""
REFERENCE_HUMIDITY_PERCENT = 30.0
EXTINCTION_HUMIDITY_PERCENT = 93.0
"""Above this humidity, fuel moisture exceeds 25% and the fuel classes do not spread fire."""


class Weather(Settings):
    """The weather from some minute after ignition until the next change."""

    start_min: float = Field(0.0, ge=0)
    wind_speed_kmh: float = Field(0.0, ge=0, le=300)
    wind_from_deg: float = Field(270.0, ge=0, le=360)
    """Where the wind blows from, clockwise from north."""
    humidity_percent: float = Field(REFERENCE_HUMIDITY_PERCENT, ge=0, le=100)
    ffmc: float | None = Field(None, ge=0, le=101)
    """The Canadian system's Fine Fuel Moisture Code, for its fuel types."""
    bui: float | None = Field(None, ge=0, le=1000)
    """The Canadian system's Buildup Index, for its fuel types."""
    file_end: tuple[str, float] | None = None
    """On the last row of a weather file: the file's name, and the minute at which it ends."""

    def rotate_wind(self, degrees: float) -> Weather:
        """Return a copy with the wind direction rotated clockwise by `degrees`."""
        return self.model_copy(update={"wind_from_deg": (self.wind_from_deg + degrees) % 360})

    @property
    def downwind(self) -> float:
        """The bearing towards which the wind blows, in radians."""
        return math.radians(self.wind_from_deg + 180)

    @property
    def head_m_per_min(self) -> float:
        """The speed of a fire's head on flat ground, in the class `grass`."""
        wind_factor = float(fbp_equations.compute_head_wind_factor(self.wind_speed_kmh))
        return _compute_calm_rate(self.humidity_percent) * wind_factor


class RandomWeather(Settings):
    """Weather sampled for each incident, with a uniformly distributed wind direction."""

    min_wind_speed_kmh: float = Field(0.0, ge=0, le=300)
    max_wind_speed_kmh: float = Field(19.3, ge=0, le=300)
    """At the default the head is seven times as fast as the back."""
    min_humidity_percent: float = Field(20.0, ge=0, le=100)
    max_humidity_percent: float = Field(50.0, ge=0, le=100)
    wind_changes: int = create_optional_field(0, ge=0, le=1000)
    """The number of times that the wind changes in speed and bearing during a fire."""
    wind_change_min: float = create_optional_field(5.0, ge=0.1, le=10_000)
    """The mean interval between changes. Each is uniform from 0.5 to 1.5 times the mean."""
    wind_change_deg: float = create_optional_field(30.0, ge=0, le=180)
    """The standard deviation of each change in bearing."""
    wind_change_kmh: float = create_optional_field(5.0, ge=0, le=300)
    """The standard deviation of each change in speed. The speed is clipped to its range."""

    @model_validator(mode="after")
    def _validate_wind_range(self) -> Self:
        if self.min_wind_speed_kmh > self.max_wind_speed_kmh:
            raise ValueError(
                f"min_wind_speed_kmh ({self.min_wind_speed_kmh:g}) must not exceed "
                f"max_wind_speed_kmh ({self.max_wind_speed_kmh:g})"
            )
        return self

    def sample_weather(self, rng: np.random.Generator) -> Weather:
        """Return the weather at ignition, sampled with `rng`."""
        wind, bearing, humidity = rng.random(3).tolist()
        min_wind = self.min_wind_speed_kmh
        min_humidity, max_humidity = self.min_humidity_percent, self.max_humidity_percent
        return Weather(
            wind_speed_kmh=min_wind + wind * (self.max_wind_speed_kmh - min_wind),
            wind_from_deg=bearing * 360,
            humidity_percent=min_humidity + humidity * (max_humidity - min_humidity),
        )

    def sample_weather_rows(self, rng: np.random.Generator) -> tuple[Weather, ...]:
        """Return the weather at ignition, then one row for each of `wind_changes`."""
        rows = [self.sample_weather(rng)]
        for _ in range(self.wind_changes):
            row = rows[-1]
            speed_kmh = rng.normal(row.wind_speed_kmh, self.wind_change_kmh)
            rows.append(
                Weather(
                    start_min=row.start_min + self.wind_change_min * rng.uniform(0.5, 1.5),
                    wind_speed_kmh=min(
                        max(speed_kmh, self.min_wind_speed_kmh), self.max_wind_speed_kmh
                    ),
                    wind_from_deg=rng.normal(row.wind_from_deg, self.wind_change_deg) % 360,
                    humidity_percent=row.humidity_percent,
                )
            )
        return tuple(rows)


def compute_class_response(
    spread: float, load_kg_per_m2: float, weather: Weather
) -> SpreadResponse:
    """Return the fire behaviour of a fuel class. Its forcing is a wind speed in km/h.

    Args:
        spread: Its spread rate relative to grass.
        load_kg_per_m2: The fuel that its fire consumes.
        weather: The wind and humidity.
    """
    calm_rate = spread * _compute_calm_rate(weather.humidity_percent)
    head = calm_rate * _HEAD_FACTORS
    return SpreadResponse(
        wind_forcing=weather.wind_speed_kmh,
        slope_forcing=_SLOPE_WINDS_KMH,
        forcings=_WINDS_KMH,
        head_m_per_min=head,
        back_m_per_min=calm_rate * _BACK_FACTORS,
        length_to_breadth=_LENGTHS_TO_BREADTH,
        intensity_kw_per_m=300 * load_kg_per_m2 * head,  # Byram's, at 18 MJ/kg
    )


def compute_slope_factor(rise_over_run: float) -> float:
    """Return the ratio of the upslope spread rate to the rate on flat ground."""
    return min(math.exp(3.533 * max(rise_over_run, 0) ** 1.2), 10)


def _compute_calm_rate(humidity_percent: float) -> float:
    """Return the spread rate of grass at zero wind, in m/min."""
    if humidity_percent > EXTINCTION_HUMIDITY_PERCENT:
        return 0.0
    index, reference_index = (
        fbp_equations.compute_calm_spread_index(fbp_equations.compute_ffmc(humidity))
        for humidity in (humidity_percent, REFERENCE_HUMIDITY_PERCENT)
    )
    return CALM_GRASS_M_PER_MIN * index / reference_index


_WINDS_KMH = np.arange(151.0)
_HEAD_FACTORS = fbp_equations.compute_head_wind_factor(_WINDS_KMH)
_BACK_FACTORS = fbp_equations.compute_back_wind_factor(_WINDS_KMH)
_LENGTHS_TO_BREADTH = fbp_equations.compute_forest_length_to_breadth(_WINDS_KMH)
_SLOPE_WINDS_KMH = np.interp(
    [compute_slope_factor(slope) for slope in SLOPES], _HEAD_FACTORS, _WINDS_KMH
)
"""The equivalent wind speed of each of `SLOPES`, which gives the same head spread rate."""
