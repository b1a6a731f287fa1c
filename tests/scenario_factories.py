"""Factories of small landscapes and scenarios for tests."""

import numpy as np

from fire_sim import (
    FUELS,
    Crew,
    Embers,
    ForecastError,
    Landscape,
    Scenario,
    Villages,
    Weather,
)

GRASS, SHRUB, TREES, WATER, BARE, ROAD = map(
    list(FUELS).index, ("grass", "shrub", "trees", "water", "bare", "road")
)


def create_random_fuel(rng, row_count, col_count, barriers=0.2):
    """Return a random fuel map with the fraction `barriers` unburnable, and grass at the centre."""
    probabilities = [0.6 * (1 - barriers), 0.4 * (1 - barriers), barriers / 2, barriers / 2]
    fuel = rng.choice([GRASS, TREES, WATER, BARE], (row_count, col_count), p=probabilities).astype(
        np.uint8
    )
    fuel[row_count // 2, col_count // 2] = GRASS
    return fuel


def create_grass_fuel(row_count, col_count):
    return np.full((row_count, col_count), GRASS, np.uint8)


def create_map_scenario(fuel, elevation_m=None, values=None, **changes):
    """Return a scenario with one crew and a slow fire in calm air, overridden by `changes`."""
    landscape = Landscape(fuel, elevation_m=elevation_m, values=values)
    defaults = {"weather": (Weather(),), "pace": 0.1, "pace_spread": 0, "dispatch_cells": 20}
    return Scenario(landscape=landscape, **defaults | changes)


def create_random_scenario(rng):
    """Return a small scenario with a weather change, and each optional feature with probability
    0.5.
    """
    fuel = create_random_fuel(rng, 41, 47, barriers=0.05)
    fuel[5], fuel[35, 8] = ROAD, GRASS
    weather = tuple(
        Weather(
            start_min=start, wind_speed_kmh=rng.uniform(0, 25), wind_from_deg=rng.uniform(0, 360)
        )
        for start in (0, rng.uniform(1, 10))
    )
    team = [
        Crew(
            kind=("dozer", "hand")[rng.integers(2)],
            place=("fire", "road", (35, 8))[rng.integers(3)],
            arrives_min=rng.choice([0, 3, 20]),
            max_slope=rng.uniform(0.1, 0.3),
        )
        for _ in range(3)
    ]
    options = [
        {"elevation_m": rng.uniform(0, 3, fuel.shape)},
        {"values": rng.choice([0, 1, 50], fuel.shape, p=[0.1, 0.88, 0.02])},
        {"villages": Villages(cells=12, distance_cells=(5, 30))},
        {"fires": int(rng.integers(2, 5)), "fire_spacing_cells": (5, 16)},
        {"embers": Embers(chance=rng.choice([0.003, 0.1]), distance_m=rng.uniform(30, 200))},
        {"breaches": True},
        {"team": team},
        {"forecast_error": ForecastError()},
    ]
    selected = {key: option[key] for option in options if rng.random() < 0.5 for key in option}
    crew_count, pace = int(rng.integers(1, 7)), rng.uniform(0.02, 0.4)
    return create_map_scenario(fuel, weather=weather, crews=crew_count, pace=pace, **selected)
