import io
import pickle
import subprocess
import sys

import numpy as np
import pytest

from fire_sim import FUELS, SCENARIOS, InputError, RandomWeather, Weather, load_scenario
from fire_sim.scenarios.arrays import from_arrays, to_arrays
from fire_sim.scenarios.warnings import get_episode_warnings, get_scenario_warnings
from fire_sim.world.landscape import NO_DATA


def assert_scenarios_equal(scenario, expected):
    arrays, expected_arrays = to_arrays(scenario), to_arrays(expected)
    assert arrays.keys() == expected_arrays.keys()
    for name in arrays:
        np.testing.assert_array_equal(arrays[name], expected_arrays[name])


def test_format_1_sample_loads_with_expected_values(case_directory):
    scenario = load_scenario(case_directory / "valley.toml")
    landscape = scenario.landscape
    assert (scenario.name, scenario.crews, scenario.pace) == ("valley", 2, 0.2)
    assert (scenario.ignition, scenario.dispatch_cells, len(scenario.weather)) == ((4, 4), 3, 3)
    assert (landscape.shape, landscape.cell_size_m) == ((8, 12), 30)
    counts = {"grass": 53, "shrub": 0, "trees": 28, "water": 8, "bare": 2, "slash": 4}
    assert landscape.count_cells_by_class() == counts | {"road": 0}
    assert landscape.fuel[0, 0] == NO_DATA
    assert landscape.fuels["slash"] == FUELS["shrub"].replace(spread=0.9, cutting=0.25)
    assert landscape.elevation_m[7, 11] == 226
    assert landscape.georeference.transform == (30, 0, 500_000, 0, -30, 4_400_240)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("[landscape]", "[Landscape]").replace("pace", "PACE"),
        lambda text: text.replace('"slash"', '"Slash"').replace("fbp", "FBP"),
        lambda text: text.replace("fuel_system", "Fuel-System").replace('"from"', '"From"'),
        lambda text: text.replace("0.2\n", '"0.2"\n'),
    ],
)
def test_parsing_ignores_bom_line_endings_case_and_quoting(case_directory, transform):
    file = case_directory / "valley.toml"
    expected = load_scenario(file)
    file.write_bytes(transform(file.read_text()).encode())
    assert_scenarios_equal(load_scenario(file), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 3", "expected format 1 to 2, got format 3"),
        ("crews", "crows", "unknown setting 'crows'; did you mean 'crews'"),
        ("elevation =", "elevaton =", "landscape: unknown setting 'elevaton'; did you mean"),
        ("spread", "sperad", "fuels.slash: unknown setting 'sperad'"),
        ("wind_direction", "wind_dir", "weather: unknown setting 'wind_dir'"),
        ("0.2\n", "0,2\n", "not valid TOML.*line 3"),
        ('= "slash"', '= "slosh"', "code 21: unknown fuel class 'slosh'; did you mean 'slash'"),
        ('"fbp"', '"anderson"', r"fuels.asc: no fuel class for code 31 \(53 cells\); check"),
        ("fuels.asc", "fuel.asc", "fuel.asc: no such file"),
        ("fuels.asc", "Weather.csv", "Weather.csv: cannot be read as a raster"),
        ("EPSG:32630", "UTM", "crs 'UTM' is unknown"),
        ("x = 500135", "x = 500255", "is on water.*nearest is at row"),
        ("x = 500135", "x = 1", "off the 8 x 12 map"),
        ("{ x = 500135, y = 4400105 }", "[0, 0]", "is on a cell with no data"),
        ("{ x = 500135, y = 4400105 }", '"middle"', "ignition.*random"),
        ("[codes]", "crop = [0, 0, 9, 5]\n[codes]", "the crop reaches 9 x 5"),
    ],
)
def test_error_names_file_and_cause(case_directory, old, new, message):
    file = case_directory / "valley.toml"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"valley\.toml: .*{message}"):
        load_scenario(file)


def test_base_supplies_defaults_from_built_in_scenario(load_toml_scenario):
    assert load_toml_scenario(base="large", name="large") == SCENARIOS["large"]
    scenario = load_toml_scenario(base="pair", pace="physical", landscape={"size": 64})
    assert (scenario.crews, scenario.pace, scenario.landscape.size) == (2, None, 64)


def test_generated_landscape_accepts_fuel_overrides(load_toml_scenario):
    scenario = load_toml_scenario(fuels={"trees": {"cutting": 0.1}})
    trees = scenario.landscape.sample_landscape(np.random.default_rng(0)).fuels["trees"]
    assert trees == FUELS["trees"].replace(cutting=0.1)
    with pytest.raises(InputError, match=r"\[fuels.heath\] would change nothing"):
        load_toml_scenario(fuels={"heath": {}})


def test_weather_parses_as_constant_timeline_or_random(load_toml_scenario):
    assert load_toml_scenario(weather={"wind_speed_kmh": 5}).weather == (Weather(wind_speed_kmh=5),)
    assert load_toml_scenario(weather=[{}, {"start_min": 9}]).weather == (
        Weather(),
        Weather(start_min=9),
    )
    assert load_toml_scenario(weather={"max_wind_speed_kmh": 5}).weather == RandomWeather(
        max_wind_speed_kmh=5
    )


def test_many_ignitions_defaults_to_true_only_on_rasters(case_directory, load_toml_scenario):
    assert load_toml_scenario(case_directory / "fuels.asc", ignition=[4, 4]).many_ignitions
    assert not load_toml_scenario(
        case_directory / "fuels.asc", ignition=[4, 4], many_ignitions=False
    ).has_random_ignitions
    assert not load_toml_scenario(ignition=[4, 4]).has_random_ignitions


TIMESTAMPED_TABLE = "time,WS,WD\n13:00,5,90\n13:10,6,90"


@pytest.mark.parametrize(
    ("version", "text", "row_min", "expected_starts"),
    [
        (1, TIMESTAMPED_TABLE, 60, [0, 10]),
        (1, TIMESTAMPED_TABLE, 30, [0, 30]),
        (2, TIMESTAMPED_TABLE, 60, [0, 60]),
        (1, "Scenario,wind speed,WD (grados),Other\nA,5,90,1\nB,6,90,2", 60, [0, 60]),
    ],
)
def test_format_1_weather_keys_remain_supported(
    load_toml_scenario, write_table, version, text, row_min, expected_starts
):
    keys = {"file": str(write_table(text)), "wind_direction": "to", "row_min": row_min}
    first, second = load_toml_scenario(format=version, weather=keys).weather
    assert [first.start_min, second.start_min] == expected_starts
    assert (first.wind_speed_kmh, first.wind_from_deg) == (5, 270)


def test_weather_error_names_scenario_key_to_set(load_toml_scenario, write_table):
    keys = {"file": str(write_table("Viento,WD\n5,90"))}
    with pytest.raises(InputError, match=r"weather\.speed_column.*Viento"):
        load_toml_scenario(weather=keys)
    assert (
        load_toml_scenario(weather=keys | {"speed_column": "viento (m/s)"})
        .weather[0]
        .wind_speed_kmh
        == 18
    )


def test_invalid_scenario_source_is_rejected(case_directory):
    with pytest.raises(InputError, match="did you mean 'solo'"):
        load_scenario("sola")
    with pytest.raises(InputError, match="No such file"):
        load_scenario("absent.toml")
    with pytest.raises(InputError, match="esp-fire import"):
        load_scenario(case_directory)


def test_scenario_serialises_without_its_source_files(case_directory):
    scenario = load_scenario(case_directory / "valley.toml")
    case_directory.rename(case_directory.with_name("moved"))
    for original in scenario, *SCENARIOS.values():
        buffer = io.BytesIO()
        np.savez(buffer, **to_arrays(original))
        buffer.seek(0)
        assert_scenarios_equal(from_arrays(np.load(buffer)), original)
    assert_scenarios_equal(pickle.loads(pickle.dumps(scenario)), scenario)
    assert_scenarios_equal(
        load_scenario(case_directory.with_name("moved") / "valley.toml"), scenario
    )


@pytest.mark.parametrize(
    "corrupt_arrays",
    [
        {"fuel": np.full((8, 12), 9, np.uint8)},
        {"fuel": np.zeros((9, 12), np.uint8)},
        {"elevation": np.full((8, 12), np.nan)},
        {"elevation": np.full((8, 12), "a")},
        {"settings": np.array("[1]")},
        {"legend": np.array("{}")},
    ],
)
def test_corrupt_arrays_are_rejected(case_directory, corrupt_arrays):
    with pytest.raises(InputError, match="not a stored scenario"):
        from_arrays(to_arrays(load_scenario(case_directory / "valley.toml")) | corrupt_arrays)


def test_warnings_report_short_weather_and_excessive_pace(case_directory):
    scenario = load_scenario(case_directory / "valley.toml")
    physical = scenario.replace(pace=None)
    assert (
        get_episode_warnings(physical, 180) == get_episode_warnings(scenario, 240) == []
    )  # pace slows the clock
    (warning,) = get_episode_warnings(physical, 240)
    assert warning.startswith("Weather.csv ends after 3 hours and the fire lasted 4.0")
    assert "--pace" in get_scenario_warnings(physical.replace(cutting_m_per_min=2))[0]
    assert len(get_scenario_warnings(physical.replace(cutting_m_per_min=200))) == 1
    assert not any(map(get_scenario_warnings, SCENARIOS.values()))


def test_only_raster_scenarios_require_gis_extra(case_directory, request):
    (case_directory / "small.toml").write_text('base = "pair"\n[weather]\nfile = "Weather.csv"')
    program = (
        "import sys; sys.modules['rasterio'] = None; from fire_sim import load_scenario;"
        "print(load_scenario(sys.argv[1]).crews); load_scenario(sys.argv[2])"
    )
    command = [
        sys.executable,
        "-c",
        program,
        case_directory / "small.toml",
        case_directory / "valley.toml",
    ]
    result = subprocess.run(command, capture_output=True, text=True, cwd=request.config.rootpath)
    assert result.stdout == "2\n"
    assert "pip install 'esp-fire[gis]'" in result.stderr.splitlines()[-1]
