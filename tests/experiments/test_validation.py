"""Tests against real fires, which need the environment variables in docs/validation.md."""

import numpy as np
import pytest

from experiments.validation import contain, real_fires
from experiments.validation.peer import run_pyretechnics

pytestmark = pytest.mark.slow


def test_f1_treats_burnt_cells_as_positive_class():
    burn, reference = np.arange(100) < 3, np.arange(100) < 1
    assert real_fires.compute_median_f1([burn], reference) == 0.5


@pytest.mark.parametrize(("reference", "min_f1"), [("observed", 0.50), ("prometheus", 0.78)])
def test_dogrib_burn_matches_references(landscapes, validation, reference, min_f1):
    expected = real_fires.load_dogrib_burn(validation, reference)
    actual = real_fires.simulate_burns(
        real_fires.load_dogrib_scenario(landscapes), real_fires.DOGRIB_DURATION_MIN
    )
    assert real_fires.compute_median_f1(actual, expected) >= min_f1


def test_landfire_burn_matches_stored_pyretechnics_run(landscapes, validation):
    expected = np.load(validation / "pyretechnics_ridge.npz")["arrival"]
    fire = real_fires.LANDFIRE_FIRES["ridge"]
    actual = real_fires.simulate_burns(
        real_fires.load_landfire_scenario(landscapes, fire), fire.minutes
    )
    assert real_fires.compute_median_f1(actual, np.isfinite(expected)) >= 0.88


@pytest.mark.parametrize("name", real_fires.LANDFIRE_FIRES)
def test_landfire_burn_matches_pyretechnics(landscapes, peer_python, name):
    fire = real_fires.LANDFIRE_FIRES[name]
    scenario = real_fires.load_landfire_scenario(landscapes, fire)
    expected, _ = run_pyretechnics(peer_python, scenario, fire.minutes)
    assert (
        real_fires.compute_median_f1(real_fires.simulate_burns(scenario, fire.minutes), expected)
        >= 0.88
    )


def test_containment_is_within_15_percent_of_behaveplus():
    contained_recordings = [
        recording
        for recording in contain.record_attacks(cell_size_m=2, fire_count=5)
        if recording.outcome.contained
    ]
    actual = np.median(
        [contain.measure_area_and_line(recording) for recording in contained_recordings], axis=0
    )
    assert actual == pytest.approx([contain.FINAL_ACRES, contain.LINE_CHAINS], rel=0.15)
