from unittest.mock import MagicMock

import numpy as np
import pytest
from affine import Affine
from PIL import Image

from esp_fire.control.flank import Flank
from esp_fire.training.evaluator import Evaluator, sample_validation_fires
from fire_sim import InputError, draw, load_scenario, record_episode, simulate
from fire_sim.gis import import_landscape
from fire_sim.gis.importer.preview import create_preview
from fire_sim.gis.settings import ImportSettings
from fire_sim.scenarios.arrays import to_arrays
from fire_sim.scenarios.initial_conditions import sample_initial_conditions
from fire_sim.scenarios.sampling import create_fire_rng
from tests.fire_sim.gis.vectors import create_line, write_geojson


@pytest.fixture
def run_import(tmp_path, no_preview):
    return lambda path, **options: import_landscape(path, tmp_path / "out.toml", **options)


def has_message(messages, *substrings):
    return any(all(substring in message for substring in substrings) for message in messages)


def test_import_writes_preview_and_reports_assumptions(case_directory):
    imported = import_landscape(case_directory, case_directory / "a $b$.toml")
    counts = {"grass": 53, "shrub": 4, "trees": 28, "water": 8, "bare": 2, "road": 0}
    assert (imported.landscape.count_cells_by_class(), imported.scenario.ignition) == (
        counts,
        (4, 4),
    )
    assert (imported.scenario.pace, imported.scenario.dispatch_cells) == (None, 1)
    for substring in (
        "no CRS",
        "where the wind blows from",
        "physical pace is 0.8",
        "2024-07-14T13:00",
    ):
        assert has_message(imported.assumed, substring)
    assert has_message(imported.warnings, "Weather.csv ends 3 h after ignition", "add rows")
    assert Image.open(imported.preview).width > 800
    texts = [
        text.get_text()
        for text in create_preview(imported.scenario).findobj(
            lambda artist: hasattr(artist, "get_text")
        )
    ]
    assert {"wind from SW\n12 km/h", "50 m", "ignition, row 4, col 4"} <= set(texts)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pace": 0.3, "agents": 3, "dispatch_cells": 5},
        {"crop": (1, 1, 6, 9), "ignition": "2,1", "flat": True},
        {"bounds": (500_030, 4_400_030, 500_300, 4_400_200), "ignition": "random"},
        {"cell_size": 15, "crs": "EPSG:32630", "elevation_unit": "ft"},
        {"wind_direction": "to", "row_min": 30},
        {"wind_speed": 0, "humidity": 60, "ignition": "x=500045,y=4400015"},
    ],
)
def test_scenario_file_round_trips_imported_scenario(case_directory, run_import, options):
    def serialise_scenario(scenario):
        return {name: array.tolist() for name, array in to_arrays(scenario).items()}

    imported = run_import(case_directory, **options)
    assert serialise_scenario(load_scenario(imported.file)) == serialise_scenario(imported.scenario)
    assert not options or serialise_scenario(imported.scenario) != serialise_scenario(
        run_import(case_directory).scenario
    )


def test_scenario_loads_after_case_directory_is_moved(case_directory, no_preview):
    import_landscape(case_directory, case_directory / "own.toml")
    assert load_scenario(
        case_directory.rename(case_directory.with_name("moved")) / "own.toml"
    ).ignition == (4, 4)


def test_case_file_names_are_case_insensitive(case_directory, run_import):
    for file in list(case_directory.iterdir()):
        file.rename(file.with_name(file.name.upper()))
    scenario = run_import(case_directory).scenario
    assert (scenario.ignition, len(scenario.weather)) == ((4, 4), 3)
    assert scenario.landscape.elevation_m is not None


def test_case_files_are_found_by_alternative_names(case_directory, run_import):
    names = {"Ignitions.csv": "IgnitionPoints.csv", "fbp_lookup_table.csv": "fuels.lut"}
    for old, new in (names | {"Weather.csv": "open-meteo-39.70N3.10W650m.csv"}).items():
        (case_directory / old).rename(case_directory / new)
    (case_directory / "start.kml").touch()
    imported = run_import(case_directory)
    assert (imported.scenario.ignition, len(imported.scenario.weather)) == ((4, 4), 3)
    assert has_message(imported.assumed, "unless an option names them: start.kml.")


def test_import_protects_inputs_and_writes_atomically(case_directory, monkeypatch):
    weather = (case_directory / "Weather.csv").rename(case_directory / "out-preview.png")
    with pytest.raises(InputError, match="is an input"):
        import_landscape(case_directory, case_directory / "out.toml", weather=weather, force=True)
    before = set(case_directory.iterdir())
    monkeypatch.setattr(
        "fire_sim.gis.importer.pipeline.create_preview", MagicMock(side_effect=OSError(28, "full"))
    )
    with pytest.raises(OSError, match="full"):
        import_landscape(case_directory, case_directory / "other.toml")
    assert set(case_directory.iterdir()) == before


def test_interior_no_data_cells_are_not_map_edge(write_raster, run_import):
    island = np.pad(np.full((20, 30), 31, np.int16), 3, constant_values=102)
    island[10, 10] = -9999
    imported = run_import(
        write_raster("f.tif", island, nodata=-9999), fuel_system="fbp", ignition="10,11"
    )
    assert has_message(imported.warnings, "no fuel reaches the map's edge")
    ragged = np.pad(np.full((20, 30), 31, np.int16), 3, constant_values=-9999)
    imported = run_import(
        write_raster("f.tif", ragged, nodata=-9999), fuel_system="fbp", ignition="3,11"
    )
    assert has_message(imported.warnings, "on the map's edge")


def test_edited_file_is_overwritten_only_with_force(case_directory, run_import):
    file = run_import(case_directory).file
    assert run_import(case_directory, pace=0.1).scenario.pace == 0.1
    file.write_text(edited := file.read_text().replace("crews = 1", "crews = 4"))
    with pytest.raises(InputError, match=r"changed by hand.*--force"):
        run_import(case_directory)
    assert file.read_text() == edited
    assert load_scenario(run_import(case_directory, force=True).file).crews == 2


def test_import_without_lookup_table_requires_fuel_system(case_directory, run_import):
    (case_directory / "fbp_lookup_table.csv").unlink()
    with pytest.raises(InputError, match=r"fuels\.asc: .*never guessed.*--fuel-system"):
        run_import(case_directory)
    with pytest.raises(
        InputError, match=r"fuels\.asc: .*code 21 \(4 cells\), 31 \(53 cells\).*--table"
    ):
        run_import(case_directory, fuel_system="anderson")
    assert (
        run_import(case_directory, fuel_system="fbp").landscape.count_cells_by_class()["water"] == 8
    )


def test_custom_table_overrides_lookup_table(case_directory, run_import):
    (case_directory / "own.csv").write_text("code,class\n2,shrub\n101,no_data")
    counts = run_import(
        case_directory, table=case_directory / "own.csv"
    ).landscape.count_cells_by_class()
    assert (counts["shrub"], counts["trees"], counts["bare"]) == (32, 0, 0)


def test_unknown_codes_are_reported_with_cell_counts(write_raster, run_import):
    codes = np.full((20, 30), 31, np.int16)
    codes[3, 4:7] = 34
    imported = run_import(write_raster("f.tif", codes), fuel_system="fbp")
    assert has_message(imported.warnings, "f.tif", "code 34 (3 cells)", "bare", "[codes]")
    assert imported.landscape.count_cells_by_class()["bare"] == 3


@pytest.mark.parametrize(
    ("ncell", "message"), [(7, "is on water.*nearest"), (97, "off the 8 x 12")]
)
def test_ignition_outside_fuel_is_rejected(case_directory, run_import, ncell, message):
    (case_directory / "Ignitions.csv").write_text(f"Year,Ncell\n1,{ncell}")
    with pytest.raises(InputError, match=rf"Ignitions\.csv: .*{message}.*--ignition"):
        run_import(case_directory)


def test_edge_ignition_can_be_simulated_but_not_sampled_as_incident(case_directory, run_import):
    imported = run_import(case_directory, ignition="7,2")
    scenario = imported.scenario
    assert has_message(imported.warnings, "on the map's edge")
    assert simulate(scenario).escaped
    with pytest.raises(InputError, match="is on the edge; move it"):
        draw(scenario.with_fixed_ignition())
    assert not draw(scenario).parameters.dies_unaided


@pytest.mark.parametrize("has_band_names", [True, False])
def test_fuel_and_elevation_are_read_from_stack(write_raster, run_import, has_band_names):
    stack = np.zeros((8, 20, 30), np.int16)
    stack[0], stack[3] = 900 + np.arange(30), 102
    names = ("US_ELEV2020", "SLPD", "ASP", "US_220FBFM40", "CC", "CH", "CBH", "CBD")
    file = write_raster("f.tif", stack, descriptions=names if has_band_names else None)
    landscape = run_import(file, fuel_system="scott-burgan").landscape
    assert landscape.count_cells_by_class()["grass"] == 600
    np.testing.assert_array_equal(landscape.elevation_m, stack[0])


@pytest.mark.parametrize(("shape", "axis"), [((60, 90), 1), ((90, 60), 0)])
def test_training_and_test_ignitions_are_in_disjoint_regions(write_raster, run_import, shape, axis):
    codes = np.where(np.random.default_rng(0).random(shape) < 0.2, 101, 31).astype(np.int16)
    scenario = run_import(write_raster("f.tif", codes), fuel_system="fbp").scenario
    training, test = (
        np.array(
            [
                sample_initial_conditions(
                    scenario, create_fire_rng(split, index, 0), split == "test"
                ).ignition
                for index in range(80)
            ]
        )
        for split in ("training", "test")
    )
    assert training[:, axis].max() + 2 < test[:, axis].min()
    assert len(np.unique(test, axis=0)) > 50
    assert (codes[tuple(np.vstack([training, test]).T)] == 31).all()
    assert simulate(scenario).arrival_min[scenario.ignition] == 0


def test_enclosed_ignition_dies_out_and_is_excluded_from_training(write_raster, run_import):
    codes = np.full((60, 90), 31, np.int16)
    codes[20:40, 20:40] = 101
    codes[22:38, 22:38] = 31
    imported = run_import(
        write_raster("f.tif", codes), fuel_system="fbp", ignition="30,30", pace=0.1
    )
    scenario = imported.scenario
    assert has_message(imported.warnings, "enclosed", "within 256 cells")
    assert (
        record_episode(draw(scenario.with_fixed_ignition()), Flank()).outcome.outcome == "died_out"
    )
    for fire in range(30):
        row, col = divmod(draw(scenario, fire, "training").parameters.ignition_cell, 92)
        assert not (21 <= row < 41 and 21 <= col < 41)


def test_map_without_escaping_fires_is_reported(write_raster, run_import):
    island = np.pad(np.full((20, 30), 31, np.int16), 3, constant_values=102)
    imported = run_import(write_raster("f.tif", island), fuel_system="fbp")
    assert has_message(imported.warnings, "no fuel reaches the map's edge")
    with pytest.raises(InputError, match="no fire of out would escape"):
        sample_validation_fires(Evaluator(1), imported.scenario, 0)


def test_every_option_changes_the_scenario(run_import, case_directory, write_raster):
    (case_directory / "own.csv").write_text("code,class\n2,shrub")
    (case_directory / "breeze.csv").write_text("WS,WD\n5,90")
    fuel = np.full((8, 12), 31, np.uint8)
    stack = write_raster("stack.tif", [fuel, np.where(np.indices(fuel.shape)[1] > 8, 2, fuel)])
    hills = write_raster(
        "hills.tif",
        np.arange(48 * 32.0).reshape(32, 48) / 9,
        Affine(9, 0, 499_990, 0, -9, 4_400_250),
        None,
    )
    (case_directory / "wide.csv").write_text(
        "Scenario,date,time,WS,WD,RH,a,b,c,d,e\n"
        "A,2024-07-01,1:00,5,90,20,6,91,21,2024-07-01,1:00\n"
        "A,2024-07-01,2:00,5,90,20,6,91,21,2024-07-02,3:00\n"
        "B,2024-07-01,1:00,9,90,20,6,91,21,2024-07-01,1:00"
    )
    wide = {"weather": case_directory / "wide.csv", "series": "A"}
    wind = {"wind_speed": 5, "wind_from": 90}
    bands = {"path": stack, "fuel_system": "fbp", "fuel_band": 1}
    (case_directory / "dry.fms").write_text("0 3 4 5 30 60")
    us = {"path": write_raster("us.tif", fuel + 71), "fuel_system": "scott-burgan"}
    thin, thick = write_raster("thin.tif", fuel), write_raster("thick.tif", 3 * fuel)
    shaded = us | {"canopy_cover": thin, "canopy_height": thin, "canopy_height_unit": "m"}
    forest = write_raster("forest.tif", [fuel, fuel, fuel, fuel + 71, fuel, fuel])
    shapes = write_geojson(
        case_directory / "shapes.geojson", (create_line((2, 0), (2, 11)), {"price": 7})
    )
    two_roads = write_geojson(
        case_directory / "two.geojson",
        *((create_line((row, 0), (row, 11)), {"price": row}) for row in (2, 7)),
    )
    (case_directory / "local.fmd").write_text("102 1 0 0 0 0 2000 1800 1500 1 15 8000 8000")
    (case_directory / "era5.csv").write_text("u10,v10,east,T (C),Td\n1,2,3,40,20")
    components = {"weather": case_directory / "era5.csv"}
    option_cases = {
        "dispatch_min": (3, {}),
        "values": (shapes, {}),
        "worth": (2, {"values": shapes}),
        "values_field": ("price", {"values": shapes}),
        "roads": (shapes, {}),
        "road_width_m": (20, {"roads": shapes}),
        "roads_where": ("price = 7", {"roads": two_roads}),
        "no_real_types": (True, {}),
        "cured_percent": (60, {}),
        "foliar_moisture_percent": (120, {}),
        "custom_fuel_file": (case_directory / "local.fmd", us),
        "fuel_moisture": ((3, 4, 5, 30, 60), us),
        "fuel_moisture_file": (case_directory / "dry.fms", us),
        "no_canopy": (True, us | {"path": forest}),
        "canopy_cover": (thick, shaded),
        "canopy_height": (thick, shaded),
        "canopy_height_unit": ("dm", shaded),
        "fuel_band": (2, bands),
        "fuel_system": ("kitral", bands | {"fuel_band": 2, "table": case_directory / "grass.csv"}),
        "table": (case_directory / "own.csv", {}),
        "elevation": (hills, {"align_elevation": True}),
        "elevation_unit": ("ft", {}),
        "flat": (True, {}),
        "crs": ("EPSG:32630", {}),
        "crop": ((1, 1, 6, 9), {}),
        "bounds": ((500_030, 4_400_030, 500_300, 4_400_210), {}),
        "cell_size": (15, {}),
        "weather": (case_directory / "breeze.csv", {}),
        "wind_direction": ("to", {}),
        "row_min": (30, {}),
        "start": ("14:00", {}),
        "series": ("B", wide),
        "wind_height": ("20ft", {}),
        "u_column": ("east (m/s)", components),
        "v_column": ("east (m/s)", components),
        "temperature_column": ("T (F)", components),
        "speed_column": ("a (km/h)", wide),
        "direction_column": ("b", wide),
        "humidity_column": ("c", wide),
        "date_column": ("d", wide),
        "time_column": ("e", wide),
        "wind_speed": (9, wind),
        "wind_from": (9, wind),
        "humidity": (9, wind),
        "ignition": ("3,2", {}),
        "pace": (0.1, {}),
        "agents": (3, {}),
        "dispatch_cells": (5, {}),
    }
    (case_directory / "grass.csv").write_text("code,class\n31,grass")

    def import_and_serialise(options):
        arrays = to_arrays(load_scenario(run_import(**{"path": case_directory} | options).file))
        return {name: array.tobytes() for name, array in arrays.items()}

    for name, (value, base_options) in option_cases.items():
        assert import_and_serialise(base_options | {name: value}) != import_and_serialise(
            base_options
        ), name
    with pytest.raises(InputError, match="--align-elevation"):
        run_import(case_directory, elevation=hills)
    assert {*option_cases, "align_elevation"} == ImportSettings.model_fields.keys()
