"""Tests of the optional features of generated landscapes and random weather."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from fire_sim import SCENARIOS, RandomLandscape, RandomWeather, Scenario, draw
from fire_sim.scenarios.arrays import from_arrays, to_arrays

seeds = st.integers(0, 2**32)


def sample_fuel_names(seed, **settings):
    """Return the fuel name of each cell of a generated landscape."""
    landscape = RandomLandscape(**settings).sample_landscape(np.random.default_rng(seed))
    return np.array(list(landscape.fuels))[landscape.fuel]


@given(seeds, st.integers(1, 6))
def test_river_separates_map_and_spares_centre(seed, width_cells):
    is_land = sample_fuel_names(seed, size=96, water=0, river_width_cells=width_cells) != "water"
    patches, _ = ndimage.label(is_land)
    assert is_land[48, 48]
    assert (is_land & (patches != patches[48, 48])).mean() > 0.03
    max_bank_distance = ndimage.distance_transform_edt(~is_land)[8:-8, 8:-8].max()
    assert 2 * max_bank_distance == pytest.approx(width_cells + 1, abs=1.7)


@given(seeds, st.sampled_from(["bare", "litter", "river_width_cells"]))
def test_option_changes_only_its_own_cells_and_never_road(seed, option):
    value, expected_name = (3, "water") if option == "river_width_cells" else (0.3, option)
    base = {"size": 64, "road": True, "steep_slope": 0.3}
    before, after = (
        sample_fuel_names(seed, **base),
        sample_fuel_names(seed, **base, **{option: value}),
    )
    assert set(after[before != after]) == {expected_name}
    assert set(before[before != after]) <= {"grass", "trees"}


@pytest.mark.parametrize("name", ["bare", "litter"])
def test_patches_cover_requested_fraction_of_vegetation(name):
    names = sample_fuel_names(0, size=256, **{name: 0.25})
    assert np.mean(names[names != "water"] == name) == pytest.approx(0.25, abs=0.02)


def test_wind_changes_follow_their_distributions():
    weather = RandomWeather(
        max_wind_speed_kmh=300,
        wind_changes=1000,
        wind_change_min=8,
        wind_change_deg=20,
        wind_change_kmh=0.5,
    )
    rows = weather.sample_weather_rows(np.random.default_rng(0))
    intervals_min, speed_changes, bearing_changes = np.diff(
        [(row.start_min, row.wind_speed_kmh, row.wind_from_deg) for row in rows], axis=0
    ).T
    assert stats.kstest(intervals_min, stats.uniform(4, 8).cdf).pvalue > 0.01
    assert stats.kstest(speed_changes, stats.norm(0, 0.5).cdf).pvalue > 0.01
    assert stats.kstest((bearing_changes + 180) % 360 - 180, stats.norm(0, 20).cdf).pvalue > 0.01


@given(seeds, st.integers(0, 20))
def test_changing_wind_starts_as_steady_wind_and_stays_in_range(seed, change_count):
    steady = RandomWeather(min_wind_speed_kmh=10, max_wind_speed_kmh=15)
    rows = steady.replace(wind_changes=change_count).sample_weather_rows(
        np.random.default_rng(seed)
    )
    assert len(rows) == change_count + 1
    assert rows[0] == steady.sample_weather(np.random.default_rng(seed))
    assert all(10 <= row.wind_speed_kmh <= 15 for row in rows)


def test_incident_has_one_weather_period_for_each_wind():
    incident = draw(SCENARIOS["pair"].replace(weather=RandomWeather(wind_changes=4)), 0)
    assert len(set(incident.physics.periods["east"])) == 5


def test_options_are_stored_only_if_set():
    """A stored default would change the digests by which studies find their results."""
    scenario = Scenario(
        landscape=RandomLandscape(river_width_cells=2, bare=0.1, litter=0.2),
        weather=RandomWeather(
            wind_changes=3, wind_change_min=1, wind_change_deg=2, wind_change_kmh=0
        ),
    )
    assert from_arrays(to_arrays(scenario)) == scenario
    default_json = Scenario().model_dump_json()
    assert [key for key in ("river", "bare", "litter", "wind_change") if key in default_json] == []
