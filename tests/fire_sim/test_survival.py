"""Tests of the die-out prediction against a full simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_sim import SCENARIOS, Scenario, Weather
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.scenarios.survival import is_escape_guaranteed, would_die_out
from tests.fire_helpers import create_unstarted_fire

pytestmark = pytest.mark.slow


def create_marginal_fire(seed):
    """Create a fire that may die out from water, short burn times, noise, slope or humidity."""
    rng = np.random.default_rng(seed)
    weather = tuple(
        Weather(
            start_min=4 * period,
            wind_speed_kmh=rng.uniform(0, 30),
            wind_from_deg=rng.uniform(0, 360),
            humidity_percent=rng.uniform(20, 100),
        )
        for period in range(rng.integers(1, 4))
    )
    landscape = {
        "size": 24,
        "patch_cells": 3,
        "water": rng.uniform(0, 0.45),
        "steep_slope": rng.choice([0, 0.5]),
        "fuels": [(name, {"burn_time": rng.uniform(0.05, 0.8)}) for name in ("grass", "trees")],
    }
    return create_unstarted_fire(
        Scenario(landscape=landscape, weather=weather, noise=rng.uniform(0, 1)), seed
    )


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.integers(1, 1000))
def test_die_out_prediction_matches_simulation(seed, max_cells):
    conditions, fire = create_marginal_fire(seed)
    predicted = would_die_out(fire, conditions.ignition_cell, max_cells)
    spread.run_fire(fire, conditions.ignition_cell, NEVER, max_cells, False)
    assert predicted == (fire.counters.now >= fire.counters.burnt_out_at)


def test_escape_of_built_in_fires_is_proved_without_simulation():
    names = "solo", "gale", "mixed"
    fires = [create_unstarted_fire(SCENARIOS[name], seed) for name in names for seed in range(10)]
    assert all(
        is_escape_guaranteed(fire, conditions.ignition_cell, 1000) for conditions, fire in fires
    )
