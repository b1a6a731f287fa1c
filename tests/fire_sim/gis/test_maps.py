import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fire_sim import InputError
from fire_sim.gis.raster.resampling import compute_square_grid, resample_fuel
from fire_sim.world.landscape import MAX_SIDE, NO_DATA, Georeference
from tests.scenario_factories import GRASS, TREES, WATER


def create_fuel_codes(rows=20, cols=30):
    """Return the FBP codes of grass, with trees in the top left quarter."""
    codes = np.full((rows, cols), 31, np.int16)
    codes[: rows // 2, : cols // 2] = 2
    return codes


def create_ramp(rows=20, cols=30):
    return np.tile(100 + 3 * np.arange(cols, dtype=np.float32), (rows, 1))


def test_crop_preserves_fuel_elevation_and_ignition(write_raster, load_toml_scenario):
    fuel, landscape = (
        write_raster("f.tif", create_fuel_codes()),
        {"elevation": str(write_raster("e.tif", create_ramp()))},
    )
    uncropped = load_toml_scenario(fuel, landscape).landscape
    for window in {"crop": [4, 6, 10, 15]}, {"bounds": [500_180, 4_399_580, 500_630, 4_399_880]}:
        scenario = load_toml_scenario(fuel, landscape | window, ignition={"ncell": 5 * 30 + 9})
        np.testing.assert_array_equal(scenario.landscape.fuel, uncropped.fuel[4:14, 6:21])
        np.testing.assert_array_equal(scenario.landscape.elevation_m, create_ramp()[4:14, 6:21])
        assert scenario.ignition == (1, 2)
        assert scenario.landscape.georeference.transform == (30, 0, 500_180, 0, -30, 4_399_880)


def test_resampling_preserves_slope(write_raster, load_toml_scenario):
    settings = {"elevation": str(write_raster("e.tif", create_ramp())), "cell_size_m": 60}
    landscape = load_toml_scenario(
        write_raster("f.tif", create_fuel_codes(20, 30)), settings
    ).landscape
    assert (landscape.shape, landscape.cell_size_m) == ((10, 15), 60)
    np.testing.assert_allclose(np.diff(landscape.elevation_m)[:, 1:-1], 6, atol=1e-3)


@given(
    st.lists(st.integers(-1, 1), min_size=60, max_size=60),
    st.sampled_from([7, 10.3, 13, 20, 25, 30, 47, 60]),
    st.booleans(),
)
def test_resampled_river_stays_connected_and_narrow(col_steps, cell_size_m, transposed):
    fuel = np.full((60, 160), GRASS, np.uint8)
    fuel[np.arange(60), 80 + np.cumsum(col_steps)] = WATER
    fuel = np.ascontiguousarray(fuel.T) if transposed else fuel
    grid = Georeference(shape=fuel.shape, transform=(10, 0, 0, 0, -10, 0))
    coarse = resample_fuel(fuel, grid, compute_square_grid(grid, cell_size_m)[0], [WATER])
    banks, _ = ndimage.label(coarse != WATER)
    assert banks[0, 0] != banks[-1, -1]
    assert np.count_nonzero(coarse == WATER) <= 2.5 * min(coarse.shape)


def test_downsampling_drops_ponds_and_preserves_lake_area():
    rows, cols = np.indices((120, 150))
    fuel = np.where(np.hypot(rows - 60, cols - 70) < 30, WATER, GRASS).astype(np.uint8)
    water_fraction = (fuel == WATER).mean()
    fuel[5::7, 5:30:7] = WATER
    grid = Georeference(shape=fuel.shape, transform=(10, 0, 0, 0, -10, 0))
    coarse = resample_fuel(fuel, grid, compute_square_grid(grid, 50)[0], [WATER])
    assert (coarse == WATER).mean() == pytest.approx(water_fraction, rel=0.05)


@pytest.mark.parametrize(
    ("crs", "transform", "height_m", "width_m"),
    [
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60.02), 4456, 3348),
        ("EPSG:3857", Affine(100, 0, 0, 0, -100, 8_401_738), 2000, 3005),  # twice too large at 60 N
        ("EPSG:2227", Affine(100, 0, 6_561_666, 0, -100, 2_000_000), 1219, 1829),  # feet
        ("EPSG:32630", Affine(20, 0, 500_000, 0, -30, 4_400_000), 1200, 1200),
    ],
)
def test_cells_are_resampled_to_squares_in_metres(
    write_raster, load_toml_scenario, crs, transform, height_m, width_m
):
    heights = write_raster("e.tif", create_ramp(40, 60), transform, crs)
    x, y = transform @ (7.5, 30.5)
    fuel = write_raster("f.tif", create_fuel_codes(40, 60), transform, crs)
    scenario = load_toml_scenario(fuel, {"elevation": str(heights)}, ignition={"x": x, "y": y})
    landscape, (rows, cols) = scenario.landscape, scenario.landscape.shape
    size_m = np.multiply(landscape.shape, landscape.cell_size_m)
    np.testing.assert_allclose(size_m, (height_m, width_m), rtol=0.02)
    assert (landscape.fuel == TREES).mean() == pytest.approx(0.25, abs=0.02)
    assert (landscape.fuel[2, 2], landscape.fuel[-2, 2]) == (TREES, GRASS)
    np.testing.assert_allclose(scenario.ignition, (rows * 30.5 / 40, cols / 8), atol=1)
    assert np.ptp(landscape.elevation_m[rows // 2]) == pytest.approx(177, abs=6)


def test_south_up_raster_is_flipped(write_raster, load_toml_scenario):
    flipped = write_raster(
        "f.tif", create_fuel_codes()[::-1], Affine(30, 0, 500_000, 0, 30, 4_399_400)
    )
    upright = load_toml_scenario(write_raster("g.tif", create_fuel_codes())).landscape
    np.testing.assert_array_equal(load_toml_scenario(flipped).landscape.fuel, upright.fuel)


def test_true_north_is_computed_from_crs(write_raster, load_toml_scenario):
    def load_north_deg(x):
        albers = write_raster(
            "f.tif", create_fuel_codes(), Affine(30, 0, x, 0, -30, 2_600_000), "EPSG:5070"
        )
        return load_toml_scenario(albers).landscape.north_deg

    # In a northern conic projection, meridians converge towards the central meridian.
    assert load_north_deg(1_840_000) == pytest.approx(-14, abs=0.5)
    assert load_north_deg(-1_840_000) == pytest.approx(14, abs=0.5)
    assert load_north_deg(0) == 0


def test_ignition_by_longitude_requires_crs(write_raster, load_toml_scenario):
    ignition = {"lon": -2.995, "lat": 39.748}
    assert load_toml_scenario(
        write_raster("f.tif", create_fuel_codes()), ignition=ignition
    ).ignition == (7, 14)
    with pytest.raises(InputError, match="no CRS, so lon and lat cannot be placed"):
        load_toml_scenario(write_raster("f.tif", create_fuel_codes(), crs=None), ignition=ignition)


def test_crs_that_contradicts_raster_is_rejected(write_raster, load_toml_scenario):
    with pytest.raises(InputError, match="declares a CRS that differs from crs='EPSG:5070'"):
        load_toml_scenario(write_raster("f.tif", create_fuel_codes()), {"crs": "EPSG:5070"})


def test_ascii_grid_accepts_nan_and_cell_centres(tmp_path, load_toml_scenario):
    header = (
        "NCOLS 3\r\nNROWS 2\r\nxllcenter 5\r\nyllcenter 5\r\ncellsize 10\r\nNODATA_value nan\r\n"
    )
    (tmp_path / "f.asc").write_text(header + "31.0 nan 2.0\r\n31.0\t-9999 102.0\r\n")
    landscape = load_toml_scenario(tmp_path / "f.asc").landscape
    assert landscape.fuel.tolist() == [[GRASS, NO_DATA, TREES], [GRASS, NO_DATA, WATER]]
    assert landscape.georeference == Georeference(shape=(2, 3), transform=(10, 0, 0, 0, -10, 20))


@pytest.mark.parametrize("declared", [True, False])
def test_elevation_gaps_are_interpolated_smoothly(write_raster, load_toml_scenario, declared):
    heights = create_ramp()
    heights[5:9, 10:14] = -32768
    file = write_raster("e.tif", heights, nodata=-32768 if declared else None)
    landscape = load_toml_scenario(
        write_raster("f.tif", create_fuel_codes()), {"elevation": str(file)}
    ).landscape
    assert np.hypot(*np.gradient(landscape.elevation_m, 30)).max() < 0.2  # the ramp's slope is 0.1


def test_elevation_in_feet_is_converted(write_raster, load_toml_scenario):
    settings = {"elevation": str(write_raster("e.tif", create_ramp())), "elevation_unit": "ft"}
    heights = load_toml_scenario(
        write_raster("f.tif", create_fuel_codes()), settings
    ).landscape.elevation_m
    np.testing.assert_allclose(heights, create_ramp() * 0.3048, rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "left", "crs", "cause"),
    [
        ((20, 31), 500_000, "EPSG:32630", "it has 20 x 31 cells and the fuel 20 x 30"),
        ((20, 30), 500_060, "EPSG:32630", "it is 2.0 cells off.*x 500060.*x 500000"),
        ((20, 30), 500_000, "EPSG:32631", "it is in another coordinate system"),
    ],
)
def test_misaligned_elevation_is_rejected(
    write_raster, load_toml_scenario, shape, left, crs, cause
):
    heights = write_raster(
        "e.tif", create_ramp(*shape), Affine(30, 0, left, 0, -30, 4_400_000), crs
    )
    message = rf"e\.tif: is not aligned with f\.tif: {cause}.*--align-elevation"
    with pytest.raises(InputError, match=message):
        load_toml_scenario(write_raster("f.tif", create_fuel_codes()), {"elevation": str(heights)})


def test_align_elevation_resamples_to_fuel_grid(write_raster, load_toml_scenario):
    wider = write_raster("e.tif", create_ramp(30, 40), Affine(30, 0, 499_865, 0, -30, 4_400_100))
    settings = {"elevation": str(wider), "align_elevation": True}
    heights = load_toml_scenario(
        write_raster("f.tif", create_fuel_codes()), settings
    ).landscape.elevation_m
    np.testing.assert_allclose(heights, create_ramp() + 3 * 4.5, atol=1e-3)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (create_ramp() / 7, {}, "expected at most 1,000 distinct integer fuel codes"),
        (np.ones((1, MAX_SIDE + 1), np.uint8), {}, "choose a part with --crop"),
        (np.ones((3, 4, 4), np.uint8), {}, "has 3 bands"),
        (np.ones((4, 4), np.uint8), {"nodata": 1}, "has no data in any cell"),
        (
            create_fuel_codes(),
            {"crs": None, "transform": Affine.scale(1e-4, -1e-4)},
            "--crs EPSG:4326",
        ),
    ],
)
def test_invalid_fuel_raster_is_rejected(write_raster, load_toml_scenario, values, options, cause):
    with pytest.raises(InputError, match=rf"f\.tif: .*{cause}"):
        load_toml_scenario(write_raster("f.tif", values, **options))
