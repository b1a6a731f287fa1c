"""Selection of the files, layers, features and points that an import uses."""

import numpy as np
import pyogrio
import pytest
import shapely

from fire_sim import InputError, load_scenario
from fire_sim.gis import import_landscape, real_fuel
from tests.fire_sim.gis.vectors import create_box, create_line, create_point, write_geojson

pytestmark = pytest.mark.usefixtures("no_preview")

ROAD, STREAM, AREA = (
    create_line((9, 0), (9, 11)),
    create_line((11, 1), (18, 1)),
    create_box(12, 3, 17, 9),
)


@pytest.fixture
def import_map(write_raster, tmp_path):
    """Return a function that imports 12 x 12 cells, in rows 8 to 19 of the grid of `vectors`."""
    codes = np.full((12, 12), 31, np.int16)
    codes[11, :2] = 102, 2
    fuel_file = write_raster("fuels.tif", codes)

    def run_import(path=fuel_file, **options):
        options = {"fuel_system": "fbp", "agents": 1, "dispatch_min": 10} | options
        imported = import_landscape(path, tmp_path / "out.toml", **options)
        return " ".join(imported.assumed), load_scenario(imported.file)

    return run_import


@pytest.fixture
def count_road_cells(import_map):
    def count_cells(roads, **options):
        _, scenario = import_map(roads=roads, road_width_m=20, **options)
        return scenario.landscape.count_cells_by_class()["road"]

    return count_cells


@pytest.fixture
def geopackage(tmp_path):
    for layer, geometry in {"roads": ROAD, "tracks": STREAM, "study area": AREA}.items():
        wkb = shapely.to_wkb([shapely.geometry.shape(geometry)])
        options = {"layer": layer, "geometry_type": geometry["type"], "crs": "EPSG:32630"}
        pyogrio.raw.write(tmp_path / "base.gpkg", wkb, [], [], **options)
    return tmp_path / "base.gpkg"


@pytest.mark.parametrize("option", ["roads", "values", "ignition"])
def test_file_with_several_layers_requires_a_choice(import_map, geopackage, option):
    with pytest.raises(InputError, match=r"\(roads, tracks, study area\).*'base\.gpkg:roads'"):
        import_map(**{option: geopackage})
    with pytest.raises(InputError, match="unknown layer 'raods'; did you mean 'roads'"):
        import_map(**{option: f"{geopackage}:raods"})


def test_only_named_layers_are_read(import_map, count_road_cells, geopackage):
    assert count_road_cells(f"{geopackage}:roads") == 12
    assert count_road_cells(f"{geopackage}:roads,tracks") == 20
    _, scenario = import_map(values=f"{geopackage}:roads", ignition=f"{geopackage}:tracks")
    assert (np.count_nonzero(scenario.landscape.values > 1), len(scenario.burning)) == (12, 7)


@pytest.mark.parametrize(
    ("road", "other_line"),
    [
        ({"highway": "secondary"}, {"waterway": "stream"}),
        ({"highway": "track"}, {"highway": "footway"}),
        ({"highway": "primary_link"}, {"highway": "proposed"}),
        ({"highway": "trunk"}, {"highway": "trunk", "tunnel": "yes"}),
        ({"fclass": "track_grade2"}, {"fclass": "path"}),
        ({"name": "A1"}, {"waterway": "stream"}),
    ],
)
def test_only_roads_of_openstreetmap_export_are_used(count_road_cells, tmp_path, road, other_line):
    features = (ROAD, road), (STREAM, other_line), (AREA, {"landuse": "forest"})
    assert count_road_cells(write_geojson(tmp_path / "export.geojson", *features)) == 12


def test_polygons_beside_lines_are_not_roads(count_road_cells, tmp_path):
    assert count_road_cells(write_geojson(tmp_path / "a.geojson", (ROAD, {}), (AREA, {}))) == 12


def test_roads_where_replaces_default_selection(count_road_cells, tmp_path):
    file = write_geojson(
        tmp_path / "a.geojson", (ROAD, {"highway": "steps"}), (STREAM, {"highway": "path"})
    )
    with pytest.raises(InputError, match=r"expected roads.*--roads-where"):
        count_road_cells(file)
    assert count_road_cells(file, roads_where="highway = 'path'") == 8
    with pytest.raises(InputError, match=r"a\.geojson.*surface"):
        count_road_cells(file, roads_where="surface = 1")


def test_first_point_on_fuel_is_the_ignition(import_map, write_table, tmp_path):
    # The second point is outside the domain of the map's projection.
    notes, scenario = import_map(
        ignition=write_table("latitude,longitude\n41,-3\n0,87\n39.7486,-2.9980\n")
    )
    assert scenario.ignition == (4, 5)
    assert "2 lie outside the map" in notes
    points = [(create_point(*cell), {}) for cell in [(0, 0), (19, 0), (10, 3)]]
    assert import_map(ignition=write_geojson(tmp_path / "a.geojson", *points))[1].ignition == (2, 3)
    with pytest.raises(InputError, match=r"none of its 2 points is on fuel.* is on water"):
        import_map(ignition=write_geojson(tmp_path / "a.geojson", *points[:2]))


def test_landfire_layers_are_found_in_subdirectories(import_map, write_raster, tmp_path):
    for name, value in {
        "LF2022_FBFM40_230_CONUS/LC22_F40_230": 122,
        "LF2022_FBFM13_230_CONUS/Tif/LC22_F13_230": 2,
        "LF2020_Elev_220_CONUS/LC20_Elev_220": 900,
        "results/elevation": 5,
    }.items():
        (tmp_path / "download" / name).parent.mkdir(parents=True)
        write_raster(f"download/{name}.tif", np.full((12, 12), value, np.int16))
    for system, expected in {"scott-burgan": "GS2", "anderson": "FBFM2"}.items():
        landscape = import_map(tmp_path / "download", fuel_system=system)[1].landscape
        assert landscape.count_cells_by_type() == {expected: 144}
        assert (landscape.elevation_m == 900).all()


def test_files_named_by_options_are_not_reported_as_unused(import_map, write_raster, tmp_path):
    elevation = write_raster("elevation.tif", np.zeros((12, 12), np.int16))
    assert "elevation.tif is not used" in import_map()[0]
    for options in {"elevation": elevation}, {"flat": True}:
        assert "not used" not in import_map(**options)[0]
    roads = write_geojson(tmp_path / "roads.geojson", (ROAD, {}))
    assert "Not used unless an option names them: roads.geojson" in import_map(tmp_path)[0]
    dem = write_raster("dem.tif", np.zeros((12, 12), np.int16))
    notes, _ = import_map(tmp_path, roads=roads, elevation=dem)
    assert "Not used" not in notes
    assert "instead of" not in notes


def test_curing_and_foliar_moisture_reach_fbp_types(import_map):
    options = {"cured_percent": 60, "foliar_moisture_percent": 120}
    notes, scenario = import_map(**options)
    assert "60% cured" in notes
    for name in "O-1a", "C-2":
        fuel_type = scenario.landscape.fuels[name].fuel_type
        assert fuel_type == real_fuel(name, **options).fuel_type != real_fuel(name).fuel_type
    with pytest.raises(InputError, match="foliar_moisture_percent=120 would have no effect"):
        import_map(crop=(0, 0, 11, 12), **options)
