import math

import numpy as np
import pytest
from scipy import stats

from esp_fire.study.reporting import statistics
from experiments.coverage import estimate_coverage


@pytest.mark.parametrize(("seeds", "seed_sd"), [(3, 0.0), (3, 0.15), (5, 0.4)])
def test_intervals_have_95_percent_coverage(seeds, seed_sd):
    coverages = estimate_coverage(seeds, seed_sd, fires=100, trials=200)
    assert min(coverages.values()) >= 0.90
    assert 0.93 <= np.mean(list(coverages.values())) <= 0.975


def test_pairing_cancels_fire_effects():
    rng = np.random.default_rng(0)
    baseline = rng.normal(0, 10, (1, 200))
    table = baseline + 1 + rng.normal(0, 0.1, (3, 200))
    unpaired, paired = statistics.estimate_mean(table), statistics.estimate_mean(table, baseline)
    assert 0.95 < paired.low < 1 < paired.high < 1.05
    assert unpaired.high - unpaired.low > 2


def test_seed_variance_alone_gives_t_interval():
    table = np.repeat([[1.0], [2.0], [3.0]], 500, axis=1)
    expected = stats.t.interval(0.95, 2, 2, stats.sem([1, 2, 3]))
    assert statistics.estimate_mean(table)[1:] == pytest.approx(expected)
    assert statistics.estimate_mean_over_seeds([1, 2, 3])[1:] == pytest.approx(expected)


def test_proportion_interval_has_width_when_all_values_are_equal():
    all_true = np.ones((3, 100), bool)
    assert statistics.estimate_proportion(all_true) == pytest.approx((1, 0.9631, 1), abs=1e-4)
    assert statistics.estimate_proportion(~all_true).low == 0
    assert statistics.estimate_proportion(all_true, all_true).low < 0


def test_ratio_is_geometric_and_excludes_nan_fires():
    table = np.array([[2, 8, np.nan, 1000], [1, np.nan, 5, 1000]])
    baseline = np.array([[1, 2, 10, np.nan]])
    assert statistics.estimate_ratio(table, baseline).estimate == pytest.approx(
        (2 * 4 * 1 * 0.5) ** 0.25
    )
    assert math.isnan(statistics.estimate_ratio(table[:, 3:], baseline[:, 3:]).estimate)


def test_single_fire_gives_nan_bounds():
    estimate, low, high = statistics.estimate_mean(np.array([[3.0], [5.0]]))
    assert estimate == 4
    assert np.isnan([low, high]).all()
