"""Warnings about a scenario or an episode, each with its remedy."""

import numpy as np

from fire_sim.scenarios.initial_conditions import sample_initial_conditions
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.workload import estimate_required_dozers
from fire_sim.world.weather import Weather

MAX_GROWTH_TO_CUTTING_RATIO = 1.75
"""Most fires escape if their perimeter grows this many times as fast as the team cuts line."""


def get_initial_weather(scenario: Scenario) -> Weather:
    """Return the weather at ignition, or the midpoint of the ranges if the weather is random."""
    weather = scenario.weather
    if isinstance(weather, tuple):
        return weather[0]
    return Weather(
        wind_speed_kmh=(weather.min_wind_speed_kmh + weather.max_wind_speed_kmh) / 2,
        humidity_percent=(weather.min_humidity_percent + weather.max_humidity_percent) / 2,
    )


def estimate_physical_pace(scenario: Scenario) -> float:
    """Return the scenario's median pace after dispatch, at physical spread rates."""
    weather = scenario.weather
    if not isinstance(weather, tuple):
        weather = (get_initial_weather(scenario),)
    physical_scenario = scenario.replace(weather=weather, pace=None, pace_spread=0)
    rng, sample_count = np.random.default_rng(0), 5 if len(weather) > 1 else 1
    return float(
        np.median(
            [
                sample_initial_conditions(physical_scenario, rng, False).pace
                for _ in range(sample_count)
            ]
        )
    )


def get_scenario_warnings(scenario: Scenario | Mixture) -> list[str]:
    """Return the warnings to show before training or evaluating on `scenario`."""
    if isinstance(scenario, Mixture):
        return [
            f"{component.name}: {warning}"
            for component in scenario.components
            for warning in get_scenario_warnings(component)
        ]
    warnings, crews = [], scenario.crews
    if scenario.pace is None and scenario.rules == "standard" and crews:
        required_dozers = estimate_required_dozers(scenario)
        team_dozers = sum(crew.cutting for crew in scenario.list_crews())
        if required_dozers > MAX_GROWTH_TO_CUTTING_RATIO * team_dozers:
            warnings.append(
                f"{scenario.name} burns at its physical pace of "
                f"{estimate_physical_pace(scenario):.2f}, and "
                f"its fires' perimeter grows as fast as {required_dozers:.1f} dozers cut line. "
                f"Its team equals {team_dozers:.3g} dozers, so most fires may escape; add crews, "
                "or slow the fire with --pace on import or `pace` in the scenario file"
            )
    if file_end := _get_weather_file_end(scenario):
        file_name, end_min = file_end
        warnings.append(
            f"{file_name} ends {end_min / 60:g} h after ignition, and longer fires keep the "
            "weather of its last row; add rows to it if their weather should change"
        )
    return warnings


def get_episode_warnings(
    scenario: Scenario | Mixture, minutes: float, died_out: bool = False
) -> list[str]:
    """Return the warnings about one fire that was simulated for `minutes` after ignition."""
    if isinstance(scenario, Mixture):
        return []  # Episodes of several components have no common weather or clock.
    warnings = []
    if file_end := _get_weather_file_end(scenario):
        file_name, end_min = file_end
        clock_note = ""
        if scenario.pace:
            minutes *= scenario.pace / estimate_physical_pace(scenario)
            clock_note = " (estimated on the file's clock)"
        if minutes > end_min:
            warnings.append(
                f"{file_name} ends after {end_min / 60:g} hours and the fire lasted "
                f"{minutes / 60:.1f}{clock_note}, so its last row was used for the remainder; "
                "add rows to it to cover the fire"
            )
    if died_out:
        warnings.append(
            f"this fire of {scenario.name} would have died out without crews, because it is "
            "enclosed by unburnable cells or its fuel is too moist; move the ignition, or select "
            "a test fire with --fire N in replay and export"
        )
    return warnings


def _get_weather_file_end(scenario: Scenario) -> tuple[str, float] | None:
    """Return the weather file's name and last minute, or None if no file limits the weather."""
    return scenario.weather[-1].file_end if isinstance(scenario.weather, tuple) else None
