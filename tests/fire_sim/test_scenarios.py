"""Tests that every scenario setting either changes an episode or is rejected."""

import numpy as np
import pytest

from esp_fire.control import Flank
from fire_sim import (
    FUELS,
    SCENARIOS,
    Crew,
    Embers,
    ForecastError,
    Fuel,
    InputError,
    Landscape,
    RandomLandscape,
    RandomWeather,
    Scenario,
    Villages,
    Weather,
    draw,
    record_episode,
)
from fire_sim.world.landscape import NO_DATA
from tests.scenario_factories import WATER, create_grass_fuel

SMALL_SCENARIO = Scenario(
    landscape=RandomLandscape(size=40, patch_cells=3), dispatch_cells=20, pace=0.1
)
LIGHT_WIND = Weather(start_min=1, wind_speed_kmh=5)
VILLAGES, EMBERS = Villages(cells=200, distance_cells=(4, 9)), Embers(chance=0.03)
LAKE_LANDSCAPE = Landscape(
    create_grass_fuel(40, 40) + WATER * (np.arange(40) == 3) + NO_DATA * (np.arange(40) == 5)
)

CHANGED_VALUES = {
    Scenario: {
        "landscape": RandomLandscape(size=44),
        "weather": (Weather(),),
        "wind_shift_deg": (90, 90),
        "ignition": "random",
        "many_ignitions": True,
        "crews": 2,
        "dispatch_cells": 30,
        "pace": 0.2,
        "pace_spread": 0.5,
        "noise": 0.1,
        "cutting_m_per_min": 30,
        "dispatch_min": 1,
        "team": (Crew(kind="hand"),),
        "villages": VILLAGES,
        "fires": 2,
        "embers": EMBERS,
        "breaches": True,
        "forecast_error": ForecastError(),
    },
    RandomLandscape: {
        "size": 44,
        "cell_size_m": 20,
        "trees": 0.2,
        "water": 0.2,
        "patch_cells": 5,
        "steep_slope": 0.3,
        "road": True,
        "river_width_cells": 2,
        "bare": 0.2,
        "litter": 0.3,
        "fuels": (("trees", Fuel()),),
    },
    RandomWeather: {
        "min_wind_speed_kmh": 15,
        "max_wind_speed_kmh": 5,
        "min_humidity_percent": 0,
        "max_humidity_percent": 30,
        "wind_changes": 0,
        "wind_change_min": 0.2,
        "wind_change_deg": 120,
        "wind_change_kmh": 0,
    },
    Weather: {"start_min": 9, "wind_speed_kmh": 9, "wind_from_deg": 9, "humidity_percent": 9},
    Fuel: {
        "spread": 1,
        "threshold": 1,
        "burn_time": 1,
        "cutting": 1,
        "drivable": False,
        "road": True,
        "embers": 0,
        "ember_threshold_kw_per_m": 1e5,
    },
    Crew: {
        "kind": "hand",
        "cutting": 2,
        "driving": 2,
        "road_driving": 2,
        "line_width_m": 20,
        "max_slope": 0.1,
        "slope_effect": 0,
        "arrives_min": 2,
        "place": "fire",
    },
    Villages: {
        "clusters": (5, 5),
        "cells": 20,
        "worth": 5,
        "distance_cells": (15, 18),
        "scatter_deg": 180,
    },
    Embers: {"chance": 0.1, "distance_m": 50},
    ForecastError: {"rate_sigma": 1, "bearing_deg": 120},
}
EXCLUDED_FIELDS = {
    "name",
    "colour",
    "file_end",
    "rules",
    "burning",
    "ffmc",
    "bui",
    "fuel_type",
    "fire_spacing_cells",
}
"""`name`, `colour` and `file_end` are labels. The others are tested separately."""


def create_scenario(model, **changes):
    """Return a small scenario in which the settings of `model` have `changes` applied."""
    if model is Fuel:
        trees = ("trees", FUELS["trees"].replace(**changes))
        return create_scenario(RandomLandscape, fuels=(trees,)).replace(embers=EMBERS)
    if model is Crew:
        hilly_scenario = create_scenario(RandomLandscape, steep_slope=0.3, road=True)
        return hilly_scenario.replace(team=({"place": "road"} | changes,), breaches=True)
    if model is Villages:
        return SMALL_SCENARIO.replace(villages=VILLAGES.replace(**changes))
    if model is Embers:
        return SMALL_SCENARIO.replace(embers=EMBERS.replace(**changes))
    if model is ForecastError:
        return SMALL_SCENARIO.replace(forecast_error=ForecastError(**changes))
    if model is RandomLandscape:
        return SMALL_SCENARIO.replace(landscape=SMALL_SCENARIO.landscape.replace(**changes))
    if model is RandomWeather:
        # A fixed pace would cancel the effect of a constant humidity.
        return SMALL_SCENARIO.replace(
            weather=RandomWeather(wind_changes=3, wind_change_min=1).replace(**changes),
            pace=None,
            cutting_m_per_min=200,
        )
    if model is Weather:
        return SMALL_SCENARIO.replace(weather=(Weather(), LIGHT_WIND.replace(**changes)))
    spacing = {"fire_spacing_cells": (8, 12)} if "fires" in changes else {}
    return SMALL_SCENARIO.replace(**changes | spacing)


def run_episodes(scenario):
    """Return the results of three episodes, because a setting may not affect every episode."""
    recordings = (record_episode(draw(scenario, index), Flank()) for index in range(3))
    return [(recording.outcome, np.nansum(recording.burnt_out_min)) for recording in recordings]


@pytest.mark.slow
@pytest.mark.parametrize("model", CHANGED_VALUES)
def test_every_setting_changes_the_episode(model):
    assert CHANGED_VALUES[model].keys() == model.model_fields.keys() - EXCLUDED_FIELDS
    baseline = run_episodes(create_scenario(model))
    for name, value in CHANGED_VALUES[model].items():
        assert run_episodes(create_scenario(model, **{name: value})) != baseline, name


@pytest.mark.parametrize(
    "name",
    [
        *("wind_shift_deg", "pace", "noise", "cutting_m_per_min", "dispatch_min", "team"),
        *("villages", "fires", "embers", "breaches", "forecast_error"),
    ],
)
def test_thesis_rules_reject_changes_to_fixed_settings(name):
    with pytest.raises(InputError, match=f"rules fix {name}"):
        SCENARIOS["thesis-10"].replace(**{name: CHANGED_VALUES[Scenario][name]})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pace": None, "pace_spread": 0.5}, "pace_spread=0.5 has no effect unless pace is set"),
        ({"wind_shift_deg": (90, 45)}, r"minimum <= maximum <= 180, got \(90"),
        ({"ignition": (3, 40)}, "off the 40 x 40 map"),
        ({"burning": ((3, 4), (-1, 4))}, r"burning cell \(-1, 4\) is off the 40 x 40 map"),
        ({"weather": (LIGHT_WIND,)}, "start at minute 0"),
        ({"fire_spacing_cells": (5, 9)}, "has no effect with fires=1"),
        ({"fires": 2, "fire_spacing_cells": (9, 5)}, "fire_spacing_cells.*minimum <= maximum"),
        ({"team": [{"place": (40, 3)}]}, r"place \(40, 3\) is off the 40 x 40 map"),
        (
            {"team": [{}, {"place": "road"}]},
            "crew 2 of the team arrives by road, and the map has none",
        ),
        (
            {"landscape": LAKE_LANDSCAPE, "team": [{"place": (2, 3)}]},
            r"crew 1 .* at \(2, 3\) in water",
        ),
        ({"landscape": LAKE_LANDSCAPE, "team": [{"place": (5, 5)}]}, "in a cell with no data"),
        ({"team": [{"kind": "helicopter"}]}, "kind"),
        ({"team": [{"kind": "hand", "cutting": 0}]}, "cutting"),
        ({"team": [{"arrives_min": -1}]}, "arrives_min"),
        ({"team": [{"line_width_m": 0}]}, "line_width_m"),
        ({"villages": {"worth": -1}}, "worth"),
        ({"villages": {"clusters": (3, 5), "cells": 4}}, "clusters must be .* and cells=4"),
        ({"embers": {"chance": 2}}, "chance"),
        ({"embers": {"distance_m": float("nan")}}, "distance_m"),
        ({"forecast_error": {"rate_sigma": -0.1}}, "rate_sigma"),
    ],
)
def test_inconsistent_settings_are_rejected(changes, message):
    with pytest.raises(InputError, match=message):
        SMALL_SCENARIO.replace(**changes)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_invalid_cell_value_is_rejected_with_its_position(value):
    values = np.ones((5, 6))
    values[2, 3] = value
    with pytest.raises(InputError, match=f"values has {value} at row 2, col 3"):
        Landscape(create_grass_fuel(5, 6), values=values)


def test_fire_count_exceeding_map_capacity_is_rejected():
    with pytest.raises(InputError, match="cannot place 9 fires on fuel 25 to 60 cells apart"):
        draw(SMALL_SCENARIO.replace(fires=9))
