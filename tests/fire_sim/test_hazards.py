"""Tests that embers and breaches follow their specified distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from fire_sim import FUELS, Embers, Landscape, Scenario, Weather, simulate
from fire_sim.core import grid
from fire_sim.fire import hazards, spread
from fire_sim.gis.fuels.real_types import real_fuel
from tests.fire_helpers import burn_with_cuts, create_unstarted_fire, get_ignition_ticks
from tests.scenario_factories import GRASS, TREES, WATER, create_map_scenario


def compute_head_intensity(fuel, weather):
    """Return Byram's head intensity in kW/m: 300 * load (kg/m2) * spread rate (m/min)."""
    load, relative_rate = {GRASS: (0.35, 1), TREES: (1.75, 0.5)}[fuel]
    return 300 * load * relative_rate * weather.head_m_per_min


def sample_ember_offsets(fuel, wind, probability, pace=None, distance_m=300):
    """Return the offsets in metres of the embers of 3,600 cells, as complex north + east * 1j."""
    embers = Embers(chance=probability, distance_m=distance_m)
    conditions, fire = create_unstarted_fire(
        create_map_scenario(np.full((800, 800), fuel), weather=(wind,), embers=embers, pace=pace)
    )
    fire_behaviour, offsets = spread.compute_cell_behaviour(fire, conditions.ignition_cell), []
    for row, col in np.argwhere(np.ones((60, 60))) + 370:
        cell = grid.get_cell_index(int(row), int(col), 802)
        if target := hazards.sample_ember_target(
            conditions.physics, conditions.terrain, 0, cell, fire_behaviour
        ):
            to_row, to_col = grid.get_position(target, 802)
            offsets.append(10 * complex(row - to_row, to_col - col))
    return np.array(offsets)


def select_downwind_offsets(offsets, wind):
    """Return the offsets that are within 45 degrees of downwind, rotated so that downwind is 0.

    Embers at wider angles often land in their own cell, and are then discarded.
    """
    rotated = offsets * np.exp(-1j * wind.downwind)
    return rotated[abs(np.angle(rotated)) < math.pi / 4]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fuel", "emission_factor", "wind_kmh", "pace"),
    [(TREES, 1, 12, None), (TREES, 1, 25, None), (TREES, 1, 25, 0.1), (GRASS, 0.1, 25, None)],
)
def test_ember_probability_is_proportional_to_intensity_at_any_pace(
    fuel, emission_factor, wind_kmh, pace
):
    wind = Weather(wind_speed_kmh=wind_kmh)
    expected = 0.06 * emission_factor * compute_head_intensity(fuel, wind) / 1000
    offsets = select_downwind_offsets(sample_ember_offsets(fuel, wind, 0.06, pace), wind)
    assert stats.binomtest(len(offsets), 3600, expected / 4).pvalue > 0.01


@pytest.mark.slow
def test_grass_emits_embers_only_above_threshold_intensity():
    winds = Weather(wind_speed_kmh=4), Weather(wind_speed_kmh=5)
    assert compute_head_intensity(GRASS, winds[0]) < 1730 < compute_head_intensity(GRASS, winds[1])
    assert [len(sample_ember_offsets(GRASS, wind, 1)) > 0 for wind in winds] == [False, True]


@pytest.mark.slow
def test_no_ember_leaves_its_cell_in_calm_air():
    assert len(sample_ember_offsets(TREES, Weather(), 1)) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fuel", "wind_kmh", "distance_m"), [(TREES, 12, 1500), (TREES, 60, 150), (GRASS, 40, 400)]
)
def test_ember_bearing_is_uniform_and_distance_is_log_normal(fuel, wind_kmh, distance_m):
    wind = Weather(wind_speed_kmh=wind_kmh, wind_from_deg=200)
    offsets = select_downwind_offsets(sample_ember_offsets(fuel, wind, 1, None, distance_m), wind)
    angles = np.angle(offsets)
    assert stats.kstest(angles, stats.uniform(-math.pi / 4, math.pi / 2).cdf).pvalue > 0.01
    median_m = distance_m * wind_kmh / 20 * math.cbrt(compute_head_intensity(fuel, wind) / 10_000)
    factors = abs(offsets) / (median_m * np.exp(5 * (np.cos(angles) - 1)))
    assert stats.kstest(factors, stats.lognorm(0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("name", ["SH5", "GR4"])
def test_embers_of_shrub_and_grass_cross_road(name):
    fuel = np.zeros((40, 60), np.uint8)
    fuel[:, 30:33] = 1
    scenario = Scenario(
        landscape=Landscape(fuel, {name: real_fuel(name), "road": FUELS["road"]}),
        weather=(Weather(wind_speed_kmh=50, humidity_percent=12),),
        ignition=(20, 10),
    )
    assert [
        np.isfinite(simulate(scenario.replace(embers=embers)).arrival_min[:, 33:]).any()
        for embers in (None, Embers(chance=0.05))
    ] == [False, True]


def measure_breach_fraction(fuel, wind, width_m, row_count, noise):
    """Return the fraction of isolated cells east of a line of `width_m` that breaches ignite."""
    fuels = np.full((row_count, 4), fuel)
    fuels[1::2, 3] = WATER
    burning = tuple((row, 0) for row in range(row_count))
    scenario = create_map_scenario(
        fuels, weather=(wind,), ignition=(0, 0), burning=burning, noise=noise
    )
    conditions, fire = create_unstarted_fire(scenario.replace(breaches=True))
    burn_with_cuts(
        fire, conditions.ignition_cell, 1, grid.get_cell_index(np.arange(row_count), 2, 6), width_m
    )
    burnt = grid.view_as_map(get_ignition_ticks(fire), 6) >= 0
    assert burnt[:, 1].all()
    return burnt[::2, 3].mean()


def compute_min_line_width(intensity_kw_per_m):
    return 1.5 * 0.0775 * intensity_kw_per_m**0.46


@pytest.mark.parametrize("fuel", [GRASS, TREES])
@pytest.mark.parametrize("wind_kmh", [0, 25])
def test_line_wider_than_one_and_a_half_flame_lengths_stops_head(fuel, wind_kmh):
    wind = Weather(wind_speed_kmh=wind_kmh)
    width_m = compute_min_line_width(compute_head_intensity(fuel, wind))
    assert [
        measure_breach_fraction(fuel, wind, width_factor * width_m, 9, 0)
        for width_factor in (0.98, 1.02)
    ] == [1, 0]


def compute_flame_lengths_m(name, weather):
    """Return the flame lengths at the head and back of a fire in the real type `name`."""
    landscape = Landscape(np.zeros((9, 9), np.uint8), {name: real_fuel(name)})
    conditions, fire = create_unstarted_fire(Scenario(landscape=landscape, weather=(weather,)))
    fire_behaviour = spread.compute_cell_behaviour(fire, conditions.ignition_cell)
    return [
        hazards.compute_flame_length_m(conditions.physics, fire_behaviour, 0.0, east)
        for east in (1.0, -1.0)
    ]


@pytest.mark.parametrize(
    ("name", "tree_height_m"),
    [("C-1", 10), ("C-2", 7), ("C-3", 18), ("M-1 (75%)", 13), ("M-3", 10)],
)
def test_crown_fire_has_flames_of_two_and_a_half_tree_heights_at_head_only(name, tree_height_m):
    head_m, back_m = compute_flame_lengths_m(name, Weather(wind_speed_kmh=40, ffmc=92, bui=80))
    assert head_m == 2.5 * tree_height_m
    assert back_m < 4


@pytest.mark.parametrize("name", ["D-1", "S-1", "O-1a", "TU5"])
def test_type_without_crown_fuel_has_byram_flames(name):
    weather = Weather(wind_speed_kmh=40, ffmc=95, bui=80)
    response = real_fuel(name).fuel_type.compute_response(weather)
    kw_per_m = np.interp(response.wind_forcing, response.forcings, response.intensity_kw_per_m)
    head_m, _ = compute_flame_lengths_m(name, weather)
    assert head_m == pytest.approx(0.0775 * kw_per_m**0.46, rel=0.01)


def test_narrower_line_stops_back_of_fire():
    wind = Weather(wind_speed_kmh=20, wind_from_deg=90)
    # The back rate is the calm rate divided by the head's wind factor.
    width_m = compute_min_line_width(
        compute_head_intensity(TREES, Weather()) ** 2 / compute_head_intensity(TREES, wind)
    )
    assert [
        measure_breach_fraction(TREES, wind, width_factor * width_m, 9, 0)
        for width_factor in (0.85, 1.15)
    ] == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("width_factor", [0.7, 1, 1.5])
def test_flame_length_noise_is_log_normal(width_factor):
    wind = Weather(wind_speed_kmh=25)
    breach_fraction = measure_breach_fraction(
        TREES,
        wind,
        width_factor * compute_min_line_width(compute_head_intensity(TREES, wind)),
        4000,
        0.3,
    )
    expected = stats.norm.sf(math.log(width_factor) / 0.3)
    assert stats.binomtest(round(2000 * breach_fraction), 2000, expected).pvalue > 0.01


def test_breach_onto_previously_heated_cell_counts_as_spot_fire():
    # The spot fire count triggers the recall of patrolling crews.
    fuel = np.array([[GRASS, GRASS], [GRASS, GRASS], [WATER, GRASS]])
    wind = Weather(wind_speed_kmh=40, wind_from_deg=333)
    conditions, fire = create_unstarted_fire(
        create_map_scenario(fuel, ignition=(0, 0), weather=(wind,), breaches=True)
    )
    far_side = grid.get_cell_index(2, 1, 4)
    spread.run_fire(fire, conditions.ignition_cell, 1, 2, True)
    assert spread.is_heated(fire, far_side)
    burn_with_cuts(fire, conditions.ignition_cell, 2, grid.get_cell_index(1, np.arange(2), 4), 0.1)
    assert (get_ignition_ticks(fire)[far_side] > 0, fire.counters.spot_fire_count) == (True, 1)
