"""Real fuel types, compared with their libraries and the public cases in ESP_FIRE_VALIDATION."""

import csv
import subprocess
import sys

import numpy as np
import pyrothermel
import pytest
from cffdrs import cffbps
from hypothesis import given
from hypothesis import strategies as st

from experiments.validation import rates
from fire_sim import FUELS, Fuel, InputError, Landscape, Scenario, Weather
from fire_sim.gis.fuels.real_types import get_known_types, real_fuel
from fire_sim.gis.fuels.us_models import compute_fuel_moisture
from fire_sim.scenarios.arrays import to_arrays
from fire_sim.world.dozer import compute_cutting_speed, get_flat_cutting_speed

FBP_TYPES = [
    name for name, (system, _) in get_known_types().items() if system == "fbp" and "/" not in name
]
US_MODEL_CODES = {
    name: code for name, (system, code) in get_known_types().items() if system != "fbp"
}
LOW_MOISTURE = (6, 7, 8, 60, 90)


def read_csv_rows(file, delimiter=","):
    return list(csv.DictReader(file.read_text().splitlines(), delimiter=delimiter))


def test_fbp_rates_match_public_cases(validation):
    actual, expected = rates.evaluate_fbp_cases(validation)
    assert len(actual) == 20
    assert actual == pytest.approx(expected, rel=0.01, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "midflame_kmh"),
    [("GR2", 6.30), ("GS2", 6.83), ("SH5", 9.51), ("TU5", 6.30), ("TL3", 5.10)],
)
@pytest.mark.parametrize("moisture", [LOW_MOISTURE, None])
def test_us_models_match_pyretechnics(name, midflame_kmh, moisture):
    model = real_fuel(name, moisture).fuel_type
    actual = rates.compute_fire_behaviour(model, wind_speed_kmh=20)
    assert [20 * model.midflame_share, actual[0], actual[2]] == pytest.approx(
        [midflame_kmh, *rates.PYRETECHNICS[name]], rel=0.005
    )


@pytest.mark.parametrize("type_name", FBP_TYPES)
def test_fbp_tables_match_cffdrs_in_random_weather(type_name):
    rng, count = np.random.default_rng(0), 40
    ffmc, bui, wind, slope, aspect = rng.uniform(
        (75, 10, 0, 0, 0), (97, 200, 60, 60, 360), (count, 5)
    ).T
    system = cffbps.FBP()
    system.initialize(
        np.full(count, cffbps.fbpFTCode_AlphaToNum_LUT[type_name.replace("-", "")]),
        *(20000701, 55.0, -110.0, 0, slope, aspect, wind, 0, ffmc, bui),
        fmc=100,
        out_request=["hros", "bros", "hfi"],
    )
    fuel_type = real_fuel(type_name).fuel_type
    actual = [
        rates.compute_fire_behaviour(
            fuel_type, slope[n] / 100, aspect[n], wind_speed_kmh=wind[n], ffmc=ffmc[n], bui=bui[n]
        )
        for n in range(count)
    ]
    expected = np.transpose(system.runFBP())
    errors = abs(np.delete(actual, 2, axis=1) - expected) / np.maximum(expected, 0.5)
    # For C-6 the library counts more of the crowns as burnt than the public cases do.
    errors = errors[:, :2] if type_name == "C-6" else errors
    assert np.quantile(errors, 0.9) < 0.01
    # A steep slope's equivalent wind has a pole in very dry fuel, which interpolates poorly.
    assert errors.max() < 0.15


@pytest.mark.parametrize("name", US_MODEL_CODES)
def test_us_model_tables_match_pyrothermel(name):
    fuel_type = real_fuel(name).fuel_type
    for humidity, wind, slope in (13, 7, 0), (30, 0, 0.45), (41, 25, 0.2), (55, 70, 0):
        run = pyrothermel.PyrothermelRun(
            pyrothermel.FuelModel.from_existing(US_MODEL_CODES[name]),
            pyrothermel.MoistureScenario(*np.divide(compute_fuel_moisture(humidity), 100)),
            wind * fuel_type.midflame_share,
            slope=np.degrees(np.arctan(slope)),
            aspect=90,
        )
        expected = run.run_surface_fire_in_direction_of_max_spread()
        expected_back = run.run_surface_fire_in_direction_of_interest(expected["direction"] + 180)
        head, back, _, intensity = rates.compute_fire_behaviour(
            fuel_type, slope, 90, wind_speed_kmh=wind, humidity_percent=humidity
        )
        assert [head * 0.06, back * 0.06, intensity] == pytest.approx(
            [expected["spread_rate"], expected_back["spread_rate"], expected["fireline_intensity"]],
            rel=0.04,
        )


def test_all_fbp_and_us_types_are_known():
    assert (len(FBP_TYPES), len(US_MODEL_CODES)) == (18, 13 + 40)


@given(
    st.sampled_from(list(get_known_types())),
    st.builds(
        Weather,
        wind_speed_kmh=st.floats(0, 300),
        humidity_percent=st.floats(0, 100),
        ffmc=st.none() | st.floats(0, 101),
        bui=st.none() | st.floats(0, 1000),
    ),
)
def test_response_is_valid_in_any_weather(name, weather):
    response = real_fuel(name).fuel_type.compute_response(weather)
    assert all(np.isfinite(values).all() and np.min(values) >= 0 for values in response)
    assert response.forcings[0] == 0
    assert (np.diff(response.forcings) > 0).all()
    assert (response.back_m_per_min <= response.head_m_per_min * 1.0001).all()
    assert response.length_to_breadth.min() == pytest.approx(1)


def test_humidity_applies_only_without_fixed_moisture():
    def compute_damp_to_dry_ratio(fuel, **weather):
        damp, dry = (
            rates.compute_fire_behaviour(fuel.fuel_type, humidity_percent=h, **weather)[0]
            for h in (80, 20)
        )
        return damp / dry

    assert compute_damp_to_dry_ratio(real_fuel("C-2")) < 0.25
    assert compute_damp_to_dry_ratio(real_fuel("GR2")) == 0
    assert (
        compute_damp_to_dry_ratio(real_fuel("C-2"), ffmc=90)
        == compute_damp_to_dry_ratio(real_fuel("GR2", LOW_MOISTURE))
        == 1
    )


def test_mixedwood_rate_is_linear_in_conifer_percentage():
    spruce, aspen, mixed = (
        rates.compute_fire_behaviour(real_fuel(name).fuel_type, wind_speed_kmh=20)[0]
        for name in ("M-1 (100%)", "M-1 (0%)", "M-1/M-2 (25%)")
    )
    assert spruce > 4 * aspen
    assert mixed == pytest.approx(0.25 * spruce + 0.75 * aspen, rel=1e-3)


@pytest.mark.parametrize("name", ["C-9", "M-1 (120%)", "NB1", ""])
def test_unknown_type_is_rejected(name):
    with pytest.raises(InputError, match="unknown fuel type"):
        real_fuel(name)


def test_stored_scenario_loads_without_fuel_libraries(tmp_path):
    fuels = {name: real_fuel(name) for name in ("C-6", "GR2")}
    for fuel in fuels.values():
        assert {Fuel.model_validate_json(fuel.model_dump_json())} == {fuel}
    scenario = Scenario(landscape=Landscape(np.eye(9, dtype=np.uint8), fuels))
    np.savez(tmp_path / "stored.npz", **to_arrays(scenario))
    program = """
import sys, numpy
sys.modules.update(cffdrs=None, pyrothermel=None, rasterio=None)
from fire_sim.scenarios.arrays import from_arrays
from fire_sim.world.weather import Weather
for fuel in from_arrays(numpy.load(sys.argv[1])).landscape.fuels.values():
    print(fuel.fuel_type.compute_response(Weather()).head_m_per_min[0])
"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "stored.npz"])
    assert list(map(float, output.split())) == [
        rates.compute_fire_behaviour(fuel.fuel_type)[0] for fuel in fuels.values()
    ]


def test_cutting_speed_is_within_published_ranges(validation):
    slope_by_class = {"0_25": 0.125, "26_40": 0.33, "41_55": 0.48, "56_74": 0.65}
    rows = [
        row
        for row in read_csv_rows(validation / "nwcg_dozer_rates.csv")
        if row["dozer_type"] == "3"
    ]
    assert len(rows) == 12
    for row in rows:
        for model in row["fuel_models"].split():
            for column, slope in slope_by_class.items():
                limits = list(map(float, row[f"slope_{column}"].split("-")))
                signed_slope = slope if row["direction"] == "up" else -slope
                assert (
                    limits[0]
                    <= 90 * compute_cutting_speed(real_fuel(f"FBFM{model}"), signed_slope)
                    <= limits[-1]
                )


def test_cutting_speed_depends_on_fuel_and_slope():
    slopes = [-0.8, -0.25, 0, 0.25, 0.8]
    assert 90 * compute_cutting_speed(FUELS["grass"], slopes) == pytest.approx([0, 110, 90, 55, 0])
    assert 90 * compute_cutting_speed(real_fuel("SH5"), slopes) == pytest.approx([0, 40, 35, 20, 0])
    assert real_fuel("FBFM10").cutting == get_flat_cutting_speed(13) == pytest.approx(15 / 90)
    for fuel in *FUELS.values(), Fuel(cutting=4), Fuel(cutting=0.02):
        assert compute_cutting_speed(fuel, 0) == fuel.cutting
        assert 0 < compute_cutting_speed(fuel, 0.3) < compute_cutting_speed(fuel, -0.3)
