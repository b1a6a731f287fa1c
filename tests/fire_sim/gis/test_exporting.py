import json

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.features import rasterize
from rasterio.warp import transform_geom

from esp_fire.control.flank import Flank
from fire_sim import SCENARIOS, draw, record_episode
from fire_sim.gis import export_episode
from fire_sim.gis.export.episode import BURNING, BURNT, FIRELINE

GRIDS = {
    "none": (None, Affine(30, 0, 457_900, 0, -30, 5_739_100)),
    "Albers": ("EPSG:5070", Affine(30, 0, 1_840_000, 0, -30, 2_600_000)),
    "degrees": ("EPSG:4326", Affine(3e-4, 0, 10, 0, -3e-4, 50)),
}


def read_features(file):
    return json.loads(file.read_text())["features"]


def to_raster_crs(feature, dataset):
    geometry = feature["geometry"]
    return transform_geom("EPSG:4326", dataset.crs, geometry) if dataset.crs else geometry


@pytest.mark.parametrize("name", GRIDS)
def test_exports_align_with_source_raster_and_cut_cells(
    tmp_path, write_raster, load_toml_scenario, name
):
    crs, transform = GRIDS[name]
    codes = np.full((90, 150), 31, np.int16)
    codes[:5, :9] = -1
    fuel = write_raster("f.tif", codes, transform, crs, nodata=-1)
    scenario = load_toml_scenario(fuel, base="pair", pace=0.1, ignition="centre")
    recording = record_episode(draw(scenario), Flank())
    lines, subgoals, arrival, final, *_ = export_episode(recording, tmp_path / "out")
    assert recording.outcome.contained

    with (
        rasterio.open(fuel) as source,
        rasterio.open(final) as states,
        rasterio.open(arrival) as times,
    ):
        for dataset in states, times:
            assert (dataset.crs, dataset.shape) == (source.crs, source.shape)
            assert dataset.transform.almost_equals(transform)
        state, minutes = states.read(1, masked=True), times.read(1)
        assert state.mask[:4, :8].all()
        assert not state.mask[10:-2, 10:-2].any()
        np.testing.assert_array_equal(np.isfinite(minutes), state.data == BURNT)
        assert np.nanmax(minutes) == np.nanmax(recording.ignited_min)
        shapes = [to_raster_crs(line, states) for line in read_features(lines)]
        cells = {states.index(*point) for shape in shapes for point in shape["coordinates"]}
        assert len(cells) == recording.outcome.cut_cells
        assert all(state[cell] == FIRELINE for cell in cells)
        if name != "degrees":
            cuts = recording.events_of("cut")
            assert cells == set(zip(cuts["row"], cuts["col"], strict=True))
            assert rasterize(shapes, state.shape, transform=transform)[state.data == FIRELINE].all()
            for point in read_features(subgoals):
                cell = states.index(*to_raster_crs(point, states)["coordinates"])
                assert cell == (point["properties"]["row"], point["properties"]["col"])

    assert len(read_features(subgoals)) == np.count_nonzero(recording.events["kind"] == "refined")
    assert {line["properties"]["crew"] for line in read_features(lines)} == {0, 1}
    for line in read_features(lines):
        times = line["properties"]["minutes"]
        assert len(times) == len(line["geometry"]["coordinates"])
        assert recording.dispatch_min < times[0] <= times[-1] <= recording.end_min


def test_escaped_fire_on_generated_map_exports_burning_cells_without_crs(tmp_path):
    recording = record_episode(draw(SCENARIOS["solo"].replace(pace=5)), Flank())
    with rasterio.open(export_episode(recording, tmp_path)[3]) as final:
        assert (final.crs, tuple(final.bounds)) == (None, (0, 0, 1280, 1280))
        assert np.isin([BURNT, BURNING], final.read(1)).all()
