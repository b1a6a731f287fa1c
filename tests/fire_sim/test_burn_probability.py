import numpy as np
import pytest
import rasterio

from fire_sim import SCENARIOS, InputError, Landscape, burn_probability, simulate
from fire_sim.gis.export.map_files import PROBABILITY_TITLE, save_map
from fire_sim.world.landscape import NO_DATA
from tests.scenario_factories import WATER, create_grass_fuel, create_map_scenario


def test_deterministic_scenario_matches_simulate():
    scenario = create_map_scenario(
        create_grass_fuel(30, 40), noise=0, pace=None, pace_spread=0, weather=[{}]
    )
    burnt = np.isfinite(simulate(scenario, minutes=20).arrival_min)
    result = burn_probability(scenario, 3, minutes=20)
    assert 1 < burnt.sum() < burnt.size
    assert np.array_equal(result.probability, burnt)


def test_runs_vary_on_one_map_independently_of_thread_count():
    progress_counts = []
    single_threaded = burn_probability(
        "solo", 40, 3, 60, threads=1, progress=progress_counts.append
    )
    multithreaded = burn_probability("solo", 40, 3, 60, threads=3)
    assert progress_counts == list(range(1, 41))
    assert np.array_equal(single_threaded.probability, multithreaded.probability)
    assert np.array_equal(
        single_threaded.landscape.fuel, simulate("solo", 3, 0).initial_conditions.landscape.fuel
    )
    assert len(np.unique(single_threaded.probability)) > 10
    assert single_threaded.probability[tuple(single_threaded.ignitions[0])] == 1
    assert not single_threaded.probability[~single_threaded.landscape.compute_burnable_mask()].any()
    assert single_threaded.probability.sum() == pytest.approx(single_threaded.burnt_cells.mean())


def test_random_ignitions_burn_each_patch_in_proportion_to_its_area(tmp_path):
    fuel = create_grass_fuel(10, 42)
    fuel[:, 10], fuel[:, 41] = WATER, NO_DATA
    scenario = SCENARIOS["open"].replace(landscape=Landscape(fuel), ignition=(5, 5))
    result = burn_probability(scenario, 400, random_ignitions=True)
    west_fraction = np.mean(result.ignitions[:, 1] < 10)
    assert west_fraction == pytest.approx(0.25, abs=0.07)
    expected = np.r_[[west_fraction] * 10, 0, [1 - west_fraction] * 30, np.nan]
    np.testing.assert_allclose(result.probability, np.tile(expected, (10, 1)), rtol=1e-6)

    for _ in "create", "overwrite":
        save_map(result.probability, result.landscape, tmp_path / "p.tif", PROBABILITY_TITLE)
    with rasterio.open(tmp_path / "p.tif") as raster:
        np.testing.assert_array_equal(raster.read(1), result.probability)


@pytest.mark.parametrize("arguments", [{"runs": 0}, {"runs": 10**6 + 1}, {"minutes": np.nan}])
def test_invalid_arguments_are_rejected(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        burn_probability(**arguments)
