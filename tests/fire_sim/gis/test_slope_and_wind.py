"""Fire spread and crew movement on non-square maps, for all slope and wind directions."""

import math

import numpy as np
import pytest
from affine import Affine

from esp_fire.control.flank import Flank
from fire_sim import Landscape, Scenario, Weather, draw, load_scenario, record_episode, simulate
from fire_sim.gis import import_landscape
from fire_sim.gis.raster.coordinates import WGS84, reproject_points, transform_to_xy
from fire_sim.world.fbp_equations import WIND_RESPONSE_PER_KMH
from fire_sim.world.terrain import build_terrain
from fire_sim.world.weather import compute_slope_factor
from tests.scenario_factories import create_grass_fuel

SHAPE, CENTRE = (81, 101), (40, 50)
BEARINGS = range(0, 360, 45)


def create_inclined_plane(slope, uphill_deg, cell_size_m=10.0):
    rows, cols = np.indices(SHAPE) * cell_size_m
    uphill = math.radians(uphill_deg)
    heights = slope * (cols * math.sin(uphill) - rows * math.cos(uphill))
    return Landscape(create_grass_fuel(*SHAPE), cell_size_m=cell_size_m, elevation_m=heights)


def create_calm_scenario(landscape, **overrides):
    return Scenario(landscape=landscape, weather=(Weather(),), noise=0).replace(**overrides)


def find_first_burnt_cells(scenario):
    """Return the rows and columns of the first 400 cells to burn."""
    arrival = simulate(scenario, minutes=math.inf).arrival_min
    return np.nonzero(arrival <= np.sort(arrival, axis=None)[400])


def compute_bearing_error(bearing_deg, east, north):
    return abs(math.remainder(math.degrees(math.atan2(east, north)) - bearing_deg, 360))


@pytest.mark.parametrize("uphill_deg", BEARINGS)
def test_fire_spreads_uphill(uphill_deg):
    rows, cols = find_first_burnt_cells(
        create_calm_scenario(create_inclined_plane(0.3, uphill_deg))
    )
    assert compute_bearing_error(uphill_deg, cols.mean() - CENTRE[1], CENTRE[0] - rows.mean()) < 2


@pytest.mark.parametrize("slope", [0.15, 0.3, 0.5])
@pytest.mark.parametrize("cell_size_m", [5.0, 100.0])
def test_slope_factor_is_independent_of_cell_size(slope, cell_size_m):
    def measure_travel_minutes(landscape):
        centre_row = simulate(create_calm_scenario(landscape)).arrival_min[CENTRE[0]]
        return np.array([centre_row[95] - centre_row[75], centre_row[5] - centre_row[25]])

    up, down = measure_travel_minutes(
        create_inclined_plane(0, 90, cell_size_m)
    ) / measure_travel_minutes(create_inclined_plane(slope, 90, cell_size_m))
    assert up == pytest.approx(compute_slope_factor(slope), rel=0.1)
    assert down == pytest.approx(1 / compute_slope_factor(slope), rel=0.15)


def test_slope_and_wind_add_as_vectors():
    equivalent_wind_kmh = math.log(compute_slope_factor(0.3)) / WIND_RESPONSE_PER_KMH

    def find_burnt_cells(wind_from_deg):
        wind = Weather(wind_speed_kmh=equivalent_wind_kmh, wind_from_deg=wind_from_deg)
        return find_first_burnt_cells(
            create_calm_scenario(create_inclined_plane(0.3, 90), weather=(wind,))
        )

    rows, cols = find_burnt_cells(180)
    assert compute_bearing_error(45, cols.mean() - CENTRE[1], CENTRE[0] - rows.mean()) < 2
    rows, cols = find_burnt_cells(90)
    assert (rows.mean(), cols.mean()) == pytest.approx(CENTRE, abs=0.5)
    assert rows.std() == pytest.approx(cols.std(), rel=0.03)


def test_rotating_inputs_rotates_fire():
    rng = np.random.default_rng(0)
    fuel = rng.choice(5, (31, 45), p=[0.5, 0.2, 0.2, 0.05, 0.05]).astype(np.uint8)
    fuel[15, 22] = 0
    heights = rng.normal(0, 1, fuel.shape).cumsum(axis=1).round()

    def simulate_rotated(quarter_turns):
        landscape = Landscape(
            np.rot90(fuel, quarter_turns), elevation_m=np.rot90(heights, quarter_turns)
        )
        wind = Weather(wind_speed_kmh=10, wind_from_deg=300 - 90 * quarter_turns)
        return np.rot90(
            simulate(create_calm_scenario(landscape, weather=(wind,))).arrival_min, -quarter_turns
        )

    assert np.isfinite(simulate_rotated(0)).mean() > 0.5
    for quarter_turns in 1, 2, 3:
        np.testing.assert_allclose(simulate_rotated(quarter_turns), simulate_rotated(0), rtol=1e-3)


def test_constant_elevation_gives_empty_height_array():
    assert len(build_terrain(create_inclined_plane(0, 0)).heights) == 0


def test_crews_never_enter_cliff_cells():
    heights = np.zeros(SHAPE)
    heights[:, 58:] = 30
    scenario = create_calm_scenario(
        Landscape(create_grass_fuel(*SHAPE), elevation_m=heights), pace=0.1
    )
    for fire in range(6):
        recording = record_episode(draw(scenario, fire), Flank())
        cols = recording.events["col"][np.isin(recording.events["kind"], ("moved", "cut"))]
        assert len(cols)
        assert (cols < 57).all() or (cols > 58).all()


GRIDS = {
    "no CRS": {"crs": None},
    "Albers, 14 degrees off north": {
        "crs": "EPSG:5070",
        "transform": Affine(30, 0, 1_840_000, 0, -30, 2_600_000),
    },
    "degrees": {"crs": "EPSG:4326", "transform": Affine(4e-4, 0, 10, 0, -3e-4, -40)},
}


@pytest.mark.parametrize("wind_from", BEARINGS)
@pytest.mark.parametrize("wind_source", ["table", "reversed table", "flags", "file", "timeline"])
@pytest.mark.parametrize("grid_name", GRIDS)
@pytest.mark.usefixtures("no_preview")
def test_fire_spreads_downwind_in_any_crs(
    tmp_path, write_raster, load_toml_scenario, grid_name, wind_source, wind_from
):
    fuel = write_raster("f.tif", np.full(SHAPE, 31, np.uint8), **GRIDS[grid_name])
    wind = {"wind_speed_kmh": 12, "wind_from_deg": wind_from}
    if wind_source in ("file", "timeline"):
        scenario = load_toml_scenario(
            fuel, weather=wind if wind_source == "file" else [wind], ignition="centre"
        )
    else:
        is_reversed = wind_source == "reversed table"
        (tmp_path / "w.csv").write_text(f"WD,WS\n{(wind_from + 180 * is_reversed) % 360},12")
        options = {"weather": tmp_path / "w.csv", "wind_direction": "to" if is_reversed else "from"}
        if wind_source == "flags":
            options = {"wind_speed": 12, "wind_from": wind_from}
        file = import_landscape(fuel, tmp_path / "s.toml", fuel_system="fbp", **options).file
        scenario = load_scenario(file)

    grid = scenario.landscape.georeference
    rows, cols = find_first_burnt_cells(scenario.replace(noise=0))
    start = np.array(grid.shape) // 2
    xs, ys = transform_to_xy(
        grid, np.array([start[0], rows.mean()]), np.array([start[1], cols.mean()])
    )
    if grid.crs:
        lons, ys = reproject_points(grid.crs, WGS84, xs, ys)
        xs = np.multiply(lons, math.cos(math.radians(ys[0])))
    assert compute_bearing_error(wind_from + 180, xs[1] - xs[0], ys[1] - ys[0]) < 5
