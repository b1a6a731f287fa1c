"""Tests of grass curing, foliar moisture, the crown fire threshold and custom fuel beds."""

import numpy as np
import pytest
from cffdrs import cffbps

from fire_sim import InputError, Weather
from fire_sim.gis.fuels.fbp_types import _run_fbp
from fire_sim.gis.fuels.fuel_bed import FuelBed
from fire_sim.gis.fuels.real_types import create_custom_fuel, get_known_types, real_fuel
from fire_sim.gis.fuels.us_models import create_us_model, get_standard_fuel_bed

WEATHER = Weather(wind_speed_kmh=20, ffmc=92, bui=80)
PASTURE = FuelBed(
    loads_kg_per_m2=(0.25, 0.04, 0, 0, 0),
    surface_area_ratios_per_m=(9200, 0, 0),
    depth_m=0.37,
    extinction_moisture_percent=14,
)


def compute_head_rate(fuel):
    response = fuel.fuel_type.compute_response(WEATHER)
    return np.interp(response.wind_forcing, response.forcings, response.head_m_per_min)


@pytest.mark.parametrize("name", ["O-1a", "O-1b"])
@pytest.mark.parametrize(
    ("cured_percent", "expected_factor"), [(0, 0), (30, 0.0262), (60, 0.2), (80, 0.6)]
)
def test_grass_rate_is_proportional_to_curing_factor(name, cured_percent, expected_factor):
    """The factors are those of equation 35 of GLC-X-10."""
    rate, fully_cured_rate = (
        compute_head_rate(real_fuel(name, cured_percent=percent))
        for percent in (cured_percent, 100)
    )
    assert rate / fully_cured_rate == pytest.approx(expected_factor, abs=1e-3)


@pytest.mark.parametrize("percent", [50, 85, 120, 200])
def test_foliar_moisture_sets_van_wagner_crowning_intensity(percent):
    fuel_type = real_fuel("C-2", foliar_moisture_percent=percent).fuel_type
    expected = 0.001 * 3**1.5 * (460 + 25.9 * percent) ** 1.5
    assert fuel_type.crowning_kw_per_m == pytest.approx(expected, rel=1e-3)


def test_foliar_moisture_scales_plantation_crown_rate():
    dry_rate, moist_rate = (
        real_fuel("C-6", foliar_moisture_percent=percent).fuel_type.crown_m_per_min[-1]
        for percent in (85, 120)
    )
    dry_effect, moist_effect = ((1.5 - 0.00275 * m) ** 4 / (460 + 25.9 * m) for m in (85, 120))
    assert dry_rate / moist_rate == pytest.approx(dry_effect / moist_effect, rel=1e-3)


@pytest.mark.parametrize("name", ["C-1", "C-2", "C-3", "C-4", "C-6", "C-7", "M-1", "M-3"])
def test_crown_fire_rate_is_where_library_burns_nine_tenths_of_crown(name):
    rates, crown_fractions, surface_rates, crowning_rates = _run_fbp(
        "hros cfb sros rso",
        cffbps.fbpFTCode_AlphaToNum_LUT[name.replace("-", "")],
        ffmc=94,
        bui=80,
        ws=np.arange(0, 60, 0.1),
        **{"fmc": 100, "pc": 50, "pdf": 35},
    )
    if name == "C-6":  # The library uses the final rate here, but ST-X-3 uses the surface rate.
        crown_fractions = 1 - np.exp(-0.23 * np.maximum(surface_rates - crowning_rates, 0))
    assert crown_fractions[0] < 0.9 < crown_fractions[-1]
    response = real_fuel(name).fuel_type.compute_response(WEATHER.replace(ffmc=94))
    expected = np.interp(0.9, crown_fractions, rates)
    assert response.crown_fire_m_per_min == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("options", [{"cured_percent": 101}, {"foliar_moisture_percent": 1.0}])
def test_option_out_of_range_is_rejected_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        real_fuel("C-2", **options)


@pytest.mark.parametrize("moisture", [None, (4, 5, 6, 45, 70)])
def test_fuel_bed_of_each_standard_model_burns_as_that_model(moisture):
    for name, (system, number) in get_known_types().items():
        if system != "fbp":
            custom = create_us_model(name, get_standard_fuel_bed(number), moisture)
            standard = real_fuel(name, moisture).fuel_type
            for field, expected in standard.model_dump(exclude={"name", "system"}).items():
                assert getattr(custom, field) == pytest.approx(expected, rel=1e-3), (name, field)


def test_standard_fuel_bed_is_in_si_units():
    """Anderson's model 1 has 0.74 tons/acre, 3,500 per foot, 1 foot, 12% and 8,000 Btu/lb."""
    bed = get_standard_fuel_bed(1)
    assert bed.loads_kg_per_m2 == pytest.approx((0.166, 0, 0, 0, 0), rel=0.01)
    assert bed.surface_area_ratios_per_m[0] == pytest.approx(11_483, rel=0.001)
    assert (bed.depth_m, bed.extinction_moisture_percent) == pytest.approx((0.3048, 12))
    assert bed.heat_contents_kj_per_kg[0] == pytest.approx(18_608, rel=0.001)


@pytest.mark.parametrize(
    ("bed", "expected_name"), [(PASTURE, "FBFM1"), (get_standard_fuel_bed(10), "FBFM10")]
)
def test_custom_fuel_has_class_of_nearest_anderson_model(bed, expected_name):
    fuel = create_custom_fuel("LG1", bed)
    assert fuel.fuel_type.name == "LG1"
    assert fuel.replace(fuel_type=None) == real_fuel(expected_name).replace(fuel_type=None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loads_kg_per_m2": (0, 0, 0, 0, 0)}, "LG1 does not spread fire"),
        ({"loads_kg_per_m2": (0.2, 0, 0, 0.1, 0)}, r"surface_area_ratios_per_m\[1\] must be"),
        ({"depth_m": 0}, "depth_m"),
    ],
)
def test_invalid_fuel_bed_is_rejected(changes, message):
    with pytest.raises(InputError, match=message):
        create_custom_fuel("LG1", PASTURE.replace(**changes))
