import numpy as np
import pyogrio
import pytest
import shapely

from fire_sim import InputError, load_scenario
from fire_sim.gis import import_landscape
from fire_sim.gis.raster.coordinates import WGS84, reproject_points

UTM = "EPSG:32630"


def to_xy(row, col):
    return 500_000 + 30 * col, 4_400_000 - 30 * row


def create_box(top, left, bottom, right):
    return shapely.box(*to_xy(bottom, left), *to_xy(top, right))


@pytest.fixture
def write_vector(tmp_path):
    """Return a function that writes UTM shapes to a vector file in another CRS."""

    def write(name, *shapes, crs=WGS84, **options):
        projected = shapely.transform(
            shapes, lambda xy: np.transpose(reproject_points(UTM, crs, *xy.T))
        )
        options |= {"driver": "KML"} if name.endswith(".kml") else {}
        geometry_type = shapes[0].geom_type
        wkb = shapely.to_wkb(projected)
        pyogrio.raw.write(
            tmp_path / name, wkb, [], [], geometry_type=geometry_type, crs=crs, **options
        )
        return tmp_path / name

    return write


@pytest.fixture
def import_ignition(tmp_path, write_raster, no_preview):
    def import_cells(ignition, crs=UTM, **options):
        codes = np.full((20, 24), 31, np.int16)
        codes[:, 8] = 102
        fuel = write_raster("f.tif", codes, crs=crs)
        result = import_landscape(
            fuel, tmp_path / "s.toml", fuel_system="fbp", ignition=ignition, **options
        )
        scenario = load_scenario(result.file)
        assert (scenario.ignition, scenario.burning) == (
            result.scenario.ignition,
            result.scenario.burning,
        )
        return {scenario.ignition, *scenario.burning}

    return import_cells


@pytest.mark.parametrize(
    ("name", "crs"),
    [("A.geojson", WGS84), ("A.shp", UTM), ("A.gpkg", "EPSG:3857"), ("A.kml", WGS84)],
)
def test_point_ignites_one_cell_and_polygon_ignites_covered_fuel(
    import_ignition, write_vector, name, crs
):
    assert import_ignition(write_vector(name, shapely.Point(to_xy(6.5, 15.5)), crs=crs)) == {
        (6, 15)
    }
    expected_cells = {(row, col) for row in (4, 5, 6) for col in (6, 7, 9)}
    assert (
        import_ignition(write_vector(f"Area{name}", create_box(4, 6, 7, 10), crs=crs))
        == expected_cells
    )


def test_lines_slivers_holes_and_layers_are_rasterised(import_ignition, write_vector):
    line = shapely.LineString([to_xy(3.5, 2.5), to_xy(3.5, 4.5)])
    assert import_ignition(write_vector("a.geojson", line)) == {(3, 2), (3, 3), (3, 4)}
    assert import_ignition(write_vector("b.geojson", create_box(2.1, 2.1, 2.3, 2.3))) == {(2, 2)}
    assert (
        len(
            import_ignition(
                write_vector("c.geojson", create_box(2, 2, 5, 5) - create_box(3, 3, 4, 4))
            )
        )
        == 8
    )
    write_vector("d.gpkg", shapely.Point(to_xy(15.5, 15.5)), layer="label")
    parts = shapely.MultiPolygon([create_box(2, 2, 3, 4), create_box(9, 2, 10, 4)])
    file = write_vector("d.gpkg", parts, layer="fire")
    assert import_ignition(f"{file}:fire") == {
        (2, 2),
        (2, 3),
        (9, 2),
        (9, 3),
    }


def test_projected_polygon_works_with_crop_and_without_raster_crs(import_ignition, write_vector):
    file = write_vector("a.shp", create_box(4, 10, 5, 12), crs=UTM)
    assert import_ignition(file, crop=(2, 3, 15, 15)) == {(2, 7), (2, 8)}
    assert import_ignition(file, crs=None) == {(4, 10), (4, 11)}


def test_invalid_ignition_files_are_rejected(import_ignition, write_vector, tmp_path):
    (tmp_path / "empty.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    (tmp_path / "broken.gpkg").write_text("no database")
    for file, message in {
        write_vector("far.geojson", create_box(40, 6, 47, 10)): "covers no cell of the map",
        write_vector("wet.geojson", create_box(4, 8, 7, 9)): "covers 0 cells of fuel",
        write_vector("lake.geojson", shapely.Point(to_xy(4.5, 8.5))): "is on water",
        tmp_path / "empty.geojson": "holds no point",
        tmp_path / "broken.gpkg": "cannot be read as a vector file",
        tmp_path / "absent.shp": "no such file",
    }.items():
        with pytest.raises(InputError, match=f"{file.name}: .*{message}"):
            import_ignition(file)
    with pytest.raises(InputError, match="raster has no CRS"):
        import_ignition(tmp_path / "wet.geojson", crs=None)
