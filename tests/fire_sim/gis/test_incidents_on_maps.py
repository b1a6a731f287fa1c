"""Tests of values at risk, roads, teams and embers in scenario files and imports."""

import json

import numpy as np
import pytest
from affine import Affine

from esp_fire.control import Flank
from fire_sim import (
    SCENARIOS,
    Crew,
    Embers,
    Fuel,
    InputError,
    Landscape,
    Villages,
    draw,
    load_scenario,
    record_episode,
    simulate,
)
from fire_sim.gis import export_episode, import_landscape
from fire_sim.gis.fuels.tables import read_lookup_table
from fire_sim.scenarios.overrides import override_weather
from fire_sim.scenarios.workload import estimate_dispatch_minutes, estimate_required_dozers
from tests.fire_sim.gis.vectors import create_box, create_line, create_point, write_geojson

GRID = Affine(30, 0, 500_000, 0, -30, 4_400_240)
WIND = {"wind_speed_kmh": 10}
pytestmark = pytest.mark.usefixtures("no_preview")


@pytest.fixture
def grass_raster(write_raster):
    """Return a raster of grass with one water cell at (5, 5)."""
    codes = np.full((40, 60), 31, np.int16)
    codes[5, 5] = 102
    return write_raster("fuel.tif", codes, GRID)


def test_vector_values_use_maximum_where_shapes_overlap(tmp_path, grass_raster, load_toml_scenario):
    shapes = (
        create_box(1.5, 1.5, 3.5, 4.5),
        create_point(3, 4),
        create_box(8.1, 8.1, 8.2, 8.2),
        create_point(9, 9),
    )
    prices = ({"Price": price} for price in (20, 50, 30, None))
    file = str(write_geojson(tmp_path / "houses.geojson", *zip(shapes, prices, strict=True)))
    expected = np.ones((40, 60))
    expected[2:4, 2:5], expected[3, 4], expected[8, 8] = 40, 100, 60
    priced = load_toml_scenario(grass_raster, {"values": file, "values_field": "price", "worth": 2})
    np.testing.assert_array_equal(priced.landscape.values, expected)
    expected[9, 9] = 2
    unpriced = load_toml_scenario(grass_raster, {"values": file})
    np.testing.assert_array_equal(unpriced.landscape.values, np.where(expected > 1, 100, 1))


def test_raster_values_survive_cropping_and_resampling(
    write_raster, grass_raster, load_toml_scenario
):
    cell_values = np.zeros((40, 60), np.int16)
    cell_values[10, 21], cell_values[0] = 81, -1
    values = {"values": str(write_raster("values.tif", cell_values, GRID, nodata=-1))}
    cropped = load_toml_scenario(grass_raster, values | {"crop": [0, 20, 30, 30]}).landscape.values
    assert (cropped[10, 1], cropped.sum()) == (81, 900 + 80)
    coarse = load_toml_scenario(grass_raster, values | {"cell_size_m": 60}).landscape.values
    assert (coarse[5, 10], coarse.sum()) == (21, 600 + 20)


@pytest.mark.parametrize(
    ("value", "keys", "message"),
    [
        (-3, {}, "a value of -3"),
        (1, {}, "no cell .* worth more than ordinary ground.*--worth"),
        (5, {"values_field": "price"}, "has no fields"),
    ],
)
def test_invalid_values_are_rejected(
    write_raster, grass_raster, load_toml_scenario, value, keys, message
):
    file = write_raster("values.tif", np.full((40, 60), value, np.int16), GRID)
    with pytest.raises(InputError, match=rf"values\.tif: .*{message}"):
        load_toml_scenario(grass_raster, {"values": str(file)} | keys)


@pytest.mark.parametrize(
    ("field", "message"), [("prize", "mean 'price'"), ("name", "than numbers")]
)
def test_invalid_values_field_is_rejected(
    tmp_path, grass_raster, load_toml_scenario, field, message
):
    file = write_geojson(
        tmp_path / "houses.geojson", (create_point(3, 4), {"price": 3, "name": "barn"})
    )
    with pytest.raises(InputError, match=message):
        load_toml_scenario(grass_raster, {"values": str(file), "values_field": field})


@pytest.mark.parametrize(("width_m", "crosses"), [(6, True), (15, False)])
def test_only_wide_roads_stop_fire_and_crews_arrive_on_any_road(
    tmp_path, grass_raster, load_toml_scenario, width_m, crosses
):
    file = write_geojson(tmp_path / "roads.geojson", (create_line((-1, 36), (41, 50)), {}))
    keys = {"ignition": [20, 25], "many_ignitions": False, "dispatch_cells": 4, "weather": WIND}
    roads = {"roads": str(file), "road_width_m": width_m}
    scenario = load_toml_scenario(grass_raster, roads, team=[{"place": "road"}], **keys)
    assert np.isfinite(simulate(scenario).arrival_min[20, 58]) == crosses
    incident = draw(scenario)
    fuel = incident.terrain.cell_properties["fuel"][incident.start.crews[0]["cell"]]
    assert list(scenario.landscape.fuels.values())[fuel].road


def test_landscape_without_road_class_has_no_roads():
    assert not Landscape(np.zeros((3, 3), int), {"only": Fuel()}).has_roads


def test_lookup_table_recognises_roads(write_table):
    rows = "grid_value,descriptive_name,fuel_type\n2,Spruce,C-2\n7,Road,Non-fuel\n8,Broad rock,NF"
    entries = read_lookup_table(write_table(rows), "fbp")[1]
    assert [entries[code].fuel_class for code in (7, 8)] == ["road", "bare"]


def test_scenario_file_sets_all_incident_settings(grass_raster, load_toml_scenario):
    station = {"x": 500_000 + 30 * 12.5, "y": 4_400_240 - 30 * 3.5}
    team = [{"Kind": "Hand", "count": 2, "place": station}, {"arrives-min": 5, "place": [1, 2]}]
    keys = {"villages": {"cells": 9}, "fires": 2, "dispatch_min": 20, "forecast_error": False}
    scenario = load_toml_scenario(
        grass_raster, base="embers", team=team, embers={"chance": 0.1}, **keys
    )
    hand = Crew(kind="hand", place=(3, 12))
    assert scenario.list_crews() == [hand, hand, Crew(arrives_min=5, place=(1, 2))]
    assert (scenario.embers, scenario.villages) == (Embers(chance=0.1), Villages(cells=9))
    assert (scenario.breaches, scenario.forecast_error, scenario.fires) == (True, None, 2)
    assert load_toml_scenario(base="pair", embers=True).embers == Embers()


@pytest.mark.parametrize("name", SCENARIOS)
def test_file_with_only_base_equals_built_in_scenario(load_toml_scenario, name):
    assert vars(load_toml_scenario(base=name, name=name)) == vars(SCENARIOS[name])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"team": [{"place": {"row": 5, "col": 5}}]}, "arrives at .5, 5. in water"),
        ({"team": [{}, {"place": {"x": 0, "y": 0}}]}, "place of team 2 at x 0.0, y 0.0 is off"),
        ({"team": [{"place": "road"}]}, "by road, and the map has none"),
        ({"team": [{"cuont": 2}]}, "did you mean 'count'"),
        ({"team": [{"count": 9}] * 2}, "18 crews"),
        ({"team": {"kind": "hand"}}, r"write \[\[team\]\]"),
        ({"dispatch_min": 5, "dispatch_cells": 5}, "not both"),
    ],
)
def test_invalid_crew_settings_are_rejected(grass_raster, load_toml_scenario, keys, message):
    with pytest.raises(InputError, match=message):
        load_toml_scenario(grass_raster, **keys)


@pytest.mark.parametrize(
    ("code", "wind_kmh", "expects_spot_fires"), [(2, 10, True), (31, 20, True), (31, 5, False)]
)
def test_real_fuel_causes_spot_fires_unless_it_is_low_intensity_grass(
    tmp_path, write_raster, load_toml_scenario, code, wind_kmh, expects_spot_fires
):
    fuel = write_raster("fuel.tif", np.full((60, 60), code, np.int16))
    keys = {"format": 2, "ignition": "centre", "many_ignitions": False, "dispatch_cells": 9}
    scenario = load_toml_scenario(
        fuel,
        embers={"chance": 0.2, "distance_m": 200},
        weather={"wind_speed_kmh": wind_kmh},
        **keys,
    )
    recording = record_episode(draw(scenario), Flank())
    spots = json.loads(export_episode(recording, tmp_path)[-1].read_text())["features"]
    assert bool(recording.outcome.spot_fires) == bool(spots) == expects_spot_fires


def test_export_matches_lost_values_and_crew_kinds(tmp_path):
    scenario = SCENARIOS["village"].replace(team=(Crew(kind="hand"), Crew()))
    recording = record_episode(draw(scenario), Flank())
    lines, _, _, _, values, _ = export_episode(recording, tmp_path)
    lines, values = (
        [feature["properties"] for feature in json.loads(file.read_text())["features"]]
        for file in (lines, values)
    )
    assert {(feature["crew"], feature["kind"]) for feature in lines} == {(0, "hand"), (1, "dozer")}
    assert len(values) == scenario.villages.cells
    lost = sum(feature["worth"] - 1 for feature in values if feature["lost"])
    assert lost == recording.outcome.values_lost > 0


def test_workload_of_circular_fire_matches_analytic_values():
    calm = SCENARIOS["open"].replace(dispatch_cells=400)
    assert estimate_required_dozers(calm) == pytest.approx(2 * np.pi * 13 / 24, rel=0.1)
    doubling = estimate_dispatch_minutes(
        calm.replace(dispatch_cells=1600)
    ) - estimate_dispatch_minutes(calm)
    assert doubling == pytest.approx(np.sqrt(400 / np.pi) * 10 / 13, rel=0.1)


def test_default_team_depends_on_fuel_slope_and_pace(tmp_path, write_raster):
    def import_uniform_fuel(code, **options):
        fuel = write_raster("fuel.tif", np.full((130, 130), code, np.int16))
        keys = {"fuel_system": "scott-burgan", "wind_speed": 25, "wind_from": 0} | options
        return load_scenario(import_landscape(fuel, tmp_path / "s.toml", **keys).file)

    litter, shrub = import_uniform_fuel(183), import_uniform_fuel(145)
    assert (litter.crews, litter.team) == (2, ())
    assert shrub.crews > 4
    assert litter.dispatch_min > 20 * shrub.dispatch_min
    assert draw(shrub).parameters["dispatch_cells"] == pytest.approx(100, rel=0.2)
    cliff = write_raster("heights.tif", np.tile(30.0 * np.arange(130).clip(max=20), (130, 1)))
    kinds = [crew.kind for crew in import_uniform_fuel(183, elevation=cliff).list_crews()]
    assert kinds == ["dozer", "dozer", "hand", "hand"]
    paced = import_uniform_fuel(145, pace=0.12)
    assert (paced.crews, paced.dispatch_cells, paced.dispatch_min) == (1, 100, None)


def test_humidity_override_replaces_ffmc_and_conflicts_with_fixed_moisture(
    write_raster, grass_raster, load_toml_scenario
):
    scenario = load_toml_scenario(grass_raster, format=2, weather=WIND | {"ffmc": 95})
    dry, damp = (override_weather(scenario, {"humidity_percent": value}, 0) for value in (20, 70))
    assert simulate(dry, minutes=20).burnt_cells > 2 * simulate(damp, minutes=20).burnt_cells
    us = {"fuel_system": "scott-burgan", "fuel_moisture": [6, 7, 8, 60, 90]}
    fixed = load_toml_scenario(write_raster("us.tif", np.full((9, 9), 102, np.int16)), us, format=2)
    with pytest.raises(InputError, match="fuel_moisture"):
        override_weather(fixed, {"humidity_percent": 20}, 0)
