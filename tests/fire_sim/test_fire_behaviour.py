"""Tests that simulated fires have the nominal spread rates and shapes of their fuels."""

import numpy as np
import pytest

from experiments.validation import shapes
from fire_sim import FUELS, Weather, simulate
from fire_sim.fire.responses import compute_fuel_response
from fire_sim.gis.fuels.real_types import get_known_types, real_fuel
from fire_sim.scenarios.built_in import create_open_scenario


@pytest.mark.parametrize("length_to_breadth", [1.5, 2.5, 4])
@pytest.mark.parametrize("count", [16, 64])
def test_fire_shape_matches_exact_ellipse(length_to_breadth, count):
    overlaps = shapes.measure_ellipse_overlaps(length_to_breadth, count)
    assert np.mean(overlaps) >= 0.88
    assert min(overlaps) >= 0.80


def test_fire_without_wind_is_circular():
    assert shapes.measure_anisotropy() < 0.05


@pytest.mark.parametrize("wind_kmh", [0, 10, 19.3, 40, 70])
def test_head_spreads_downwind_at_nominal_rate(wind_kmh):
    assert shapes.measure_grass_head_ratios(wind_kmh) == pytest.approx([1] * 16, rel=0.1)


@pytest.mark.parametrize("name", ["shrub", "trees", *get_known_types()])
def test_each_fuel_spreads_at_nominal_rate(name):
    fuel = FUELS.get(name) or real_fuel(name)
    assert shapes.measure_head_ratios_by_wind(fuel) == pytest.approx([1] * 3, rel=0.1)


@pytest.mark.parametrize(("name", "wind_kmh", "humidity"), shapes.FLANK_CASES)
def test_flanks_and_back_spread_at_nominal_rates(name, wind_kmh, humidity):
    fuel = FUELS.get(name) or real_fuel(name)
    ratios = shapes.measure_back_and_breadth_ratios(fuel, wind_kmh, humidity)
    assert ratios == pytest.approx([1, 1], rel=0.15)


def test_fuel_classes_have_documented_rates_and_intensities():
    calm = [compute_fuel_response(FUELS[name], Weather()) for name in ("grass", "shrub", "trees")]
    assert [response.head_m_per_min[0] for response in calm] == pytest.approx([13, 9.75, 6.5])
    assert [response.intensity_kw_per_m[0] for response in calm] == pytest.approx(
        [1365, 2457, 3412.5]
    )
    head, back, length_to_breadth = shapes.compute_nominal_spread(
        FUELS["grass"], Weather(wind_speed_kmh=19.3)
    )
    assert (head / back, length_to_breadth) == pytest.approx((7, 2.49), rel=0.01)


def test_humidity_slows_spread_until_extinction():
    fires = [
        simulate(create_open_scenario(21).replace(weather=(Weather(humidity_percent=humidity),)))
        for humidity in (10, 30, 50, 100)
    ]
    dry, nominal, damp = (fire.arrival_min[10, 0] for fire in fires[:3])
    assert dry < nominal < damp
    assert fires[3].burnt_cells == 1


@pytest.mark.parametrize(("damp_days", "survives"), [(0.5, True), (10, False)])
def test_fire_survives_only_short_humid_period(damp_days, survives):
    day, night = Weather(wind_speed_kmh=10), Weather(start_min=3, humidity_percent=100)
    weather = day, night, day.replace(start_min=damp_days * 1440)
    fire = simulate(create_open_scenario(41).replace(weather=weather))
    assert (fire.burnt_cells == 41**2) == fire.escaped == survives
