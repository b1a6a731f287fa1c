"""Import of the public landscapes in the directory ESP_FIRE_LANDSCAPES, if it is set."""

import numpy as np
import pytest
import rasterio

from esp_fire.training.evolve import Evolution
from esp_fire.training.settings import EvolveSettings
from fire_sim import draw, load_scenario, record_episode, simulate
from fire_sim.gis import export_episode, import_landscape
from fire_sim.gis.export.episode import FIRELINE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_preview")]

# Fuel system, shape, ignition, and the cell counts of grass, shrub, trees, water, bare and road.
EXPECTED = {
    "dogrib": (None, (223, 357), (187, 90), [14684, 0, 55275, 445, 8883, 0]),
    "dogrib/sub20": ("fbp", (20, 20), (10, 9), [67, 0, 240, 0, 93, 0]),
    "portezuelo": ("kitral", (80, 80), (39, 38), [4865, 277, 1230, 0, 28, 0]),
    "portezuelo/tif": (None, (80, 80), (39, 38), [4865, 277, 1230, 0, 28, 0]),
    "maasmechelen": (
        "scott-burgan",
        (601, 601),
        (300, 300),
        [76982, 28482, 180524, 0, 16210, 57802],
    ),
    "landfire_2022": ("anderson", (613, 549), None, [8588, 23427, 190356, 1154, 105, 4321]),
    "landfire_2022/LC22_F40_230.tif": (
        "scott-burgan",
        (613, 549),
        None,
        [9181, 23427, 189763, 1154, 105, 4321],
    ),
    "windninja_lcp/test.lcp": (
        "anderson",
        (380, 276),
        None,
        [66592, 14508, 17792, 1449, 3458, 1081],
    ),
    "worldcover_saotome": ("worldcover", (695, 900), None, [77472, 151, 161619, 368887, 21871, 0]),
}


@pytest.fixture
def import_scenario(landscapes, tmp_path):
    def import_and_load(name, **options):
        output_file, system = tmp_path / "real.toml", EXPECTED[name][0]
        import_landscape(landscapes / name, output_file, fuel_system=system, **options)
        return load_scenario(output_file)

    return import_and_load


@pytest.mark.parametrize("name", EXPECTED)
def test_landscape_imports_and_simulates(import_scenario, name):
    scenario, (system, shape, ignition, counts) = import_scenario(name), EXPECTED[name]
    assert scenario.landscape.shape == shape
    assert ignition in (None, scenario.ignition)
    tolerance = 0.01 if system == "worldcover" else 0
    np.testing.assert_allclose(
        list(scenario.landscape.count_cells_by_class().values()), counts, tolerance
    )
    has_types = not name.startswith(("portezuelo", "worldcover"))
    assert sum(scenario.landscape.count_cells_by_type().values()) == has_types * sum(counts[:3])
    fire = simulate(scenario, minutes=np.inf)
    assert fire.arrival_min[scenario.ignition] == 0
    assert fire.escaped == (name != "maasmechelen")


@pytest.mark.parametrize("name", EXPECTED)
def test_landscape_supports_evolution_and_export(import_scenario, tmp_path, name):
    scenario = import_scenario(name, pace=0.12)
    settings = EvolveSettings(controllers=1, fires=1, validation_fires=2)
    evolution = Evolution(scenario, settings, threads=1)
    evolution.step()
    recording = record_episode(draw(scenario), evolution.controller())
    with rasterio.open(export_episode(recording, tmp_path)[3]) as final:
        cut_cell_count = np.count_nonzero(final.read(1) == FIRELINE)
    assert cut_cell_count == pytest.approx(recording.outcome.cut_cells, rel=0.05)
    assert not recording.incident.parameters.dies_unaided


def test_portezuelo_gives_same_fire_from_ascii_and_geotiff(import_scenario):
    from_ascii, from_geotiff = (
        simulate(import_scenario(name)) for name in ("portezuelo", "portezuelo/tif")
    )
    np.testing.assert_array_equal(from_ascii.arrival_min, from_geotiff.arrival_min)
