"""Fires on public landscapes, loaded with `import_landscape`."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from experiments.validation.rates import MOISTURE
from fire_sim import Landscape, Scenario, Weather, simulate
from fire_sim.gis import import_landscape
from fire_sim.jit import Array
from fire_sim.scenario_io.loading import load_single_scenario

SEED_COUNT = 5
DOGRIB_DURATION_MIN = 480
"""The duration of the Dogrib weather data, in minutes."""
STATION_WIND_FROM_DEG = 225


class LandfireCase(NamedTuple):
    """The ignition cell, duration and wind of a fire on the LANDFIRE map."""

    ignition: tuple[int, int]
    minutes: float
    wind_kmh: float
    wind_from_deg: float
    """The bearing from grid north, because pyretechnics does not model true north."""


LANDFIRE_FIRES = {
    "ridge": LandfireCase((300, 130), 5000, 20, 225),
    "strong wind": LandfireCase((200, 330), 4000, 30, 315),
    "light wind": LandfireCase((420, 299), 6000, 10, 135),
}


def load_dogrib_scenario(landscapes: Path) -> Scenario:
    """Import the Dogrib scenario from the directory `landscapes`."""
    return _import_scenario(landscapes / "dogrib")


def with_station_wind(scenario: Scenario) -> Scenario:
    """Return `scenario` with the weather station's wind bearing in every weather row."""
    assert isinstance(scenario.weather, tuple)
    rows = (row.replace(wind_from_deg=STATION_WIND_FROM_DEG) for row in scenario.weather)
    return scenario.replace(weather=tuple(rows))


def load_dogrib_burn(validation: Path, name: str) -> Array:
    """Return the burnt mask of the reference `name`: `observed`, `prometheus` or `cell2fire`."""
    return np.loadtxt(validation / "dogrib" / f"{name}.txt") > 0


def load_landfire_scenario(landscapes: Path, fire: LandfireCase) -> Scenario:
    """Import the LANDFIRE map from `landscapes`, with the ignition and wind of `fire`."""
    directory = landscapes / "landfire_2022"
    scenario = _import_scenario(directory, fuel_system="scott-burgan", fuel_moisture=MOISTURE)
    assert isinstance(scenario.landscape, Landscape)
    wind = Weather(wind_speed_kmh=fire.wind_kmh, wind_from_deg=fire.wind_from_deg)
    true_wind = wind.rotate_wind(-scenario.landscape.north_deg)
    return scenario.replace(weather=(true_wind,), ignition=fire.ignition)


def simulate_burns(scenario: Scenario, minutes: float) -> list[Array]:
    """Return the burnt mask of `scenario` after `minutes`, for each of `SEED_COUNT` seeds."""
    return [
        np.isfinite(simulate(scenario, seed, minutes).arrival_min) for seed in range(SEED_COUNT)
    ]


def compute_median_f1(simulated: list[Array], reference: Array) -> float:
    """Return the median F1 score of the `simulated` masks against `reference`.

    F1 is twice the area of the intersection, divided by the sum of the two areas.
    """
    scores = [2 * (burn & reference).sum() / (burn.sum() + reference.sum()) for burn in simulated]
    return float(np.median(scores))


@cache
def _import_scenario(source: Path, **options: Any) -> Scenario:
    with TemporaryDirectory() as directory:
        return load_single_scenario(
            import_landscape(source, Path(directory, "map.toml"), **options).file
        )
