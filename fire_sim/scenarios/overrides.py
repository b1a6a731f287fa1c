"""Overrides of a scenario's map size and weather."""

from collections.abc import Mapping

import numpy as np

from fire_sim.core.validation import InputError
from fire_sim.scenarios.model import Scenario
from fire_sim.world.fuel_types import UsModel
from fire_sim.world.landscape import Landscape, RandomLandscape


def override_map_size(scenario: Scenario, size: int | None) -> Scenario:
    """Return `scenario` with a generated map of `size` x `size` cells, or unchanged for None."""
    if size is None:
        return scenario
    if not isinstance(scenario.landscape, RandomLandscape):
        raise InputError(
            f"size={size} requires a generated map, but {scenario.name} has a fixed map"
        )
    return scenario.replace(landscape=scenario.landscape.replace(size=size))


def override_weather(scenario: Scenario, changes: Mapping[str, float], seed: int) -> Scenario:
    """Return `scenario` with `changes` in every weather period. `seed` samples random weather."""
    if not changes:
        return scenario
    weather = scenario.weather
    if not isinstance(weather, tuple):
        weather = weather.sample_weather_rows(np.random.default_rng(abs(seed)))
    overrides: dict[str, float | None] = dict(changes)
    if "humidity_percent" in changes:
        _require_variable_fuel_moisture(scenario)
        overrides["ffmc"] = None  # so that it is derived from the humidity
    return scenario.replace(weather=tuple(period.replace(**overrides) for period in weather))


def _require_variable_fuel_moisture(scenario: Scenario) -> None:
    """Raise `InputError` if no fuel on the map responds to humidity."""
    if isinstance(landscape := scenario.landscape, Landscape):
        fuels = list(landscape.fuels.values())
        fuel_types = [
            fuels[index].fuel_type
            for index in np.unique(landscape.fuel[landscape.compute_burnable_mask()])
        ]
        if all(
            isinstance(fuel_type, UsModel) and not np.ptp(fuel_type.calm_m_per_min)
            for fuel_type in fuel_types
        ):
            raise InputError(
                f"humidity has no effect, because {scenario.name} has fixed fuel moisture; "
                "change fuel_moisture or fuel_moisture_file, or omit humidity"
            )
