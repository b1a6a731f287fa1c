"""Intervals of measures that are zero in most fires, such as crews lost."""

import numpy as np
import pytest
from scipy import stats

from esp_fire.study.reporting import statistics


def create_table(event_count, fire_count, value=1):
    table = np.zeros((1, fire_count), type(value))
    table[0, :event_count] = value
    return table


@pytest.mark.parametrize("fire_count", [100, 200, 1000])
@pytest.mark.parametrize("event_size", [1, 2, 75.0])
def test_mean_of_rare_events_has_95_percent_coverage(fire_count, event_size):
    intervals = [
        statistics.estimate_mean(create_table(count, fire_count, event_size), None, event_size)
        for count in range(40)
    ]
    for rate in 0.002, 0.006, 0.015:
        is_covered = [low <= rate * event_size <= high for _, low, high in intervals]
        assert stats.binom.pmf(range(40), fire_count, rate) @ is_covered >= 0.95


def test_proportion_near_one_has_95_percent_coverage():
    intervals = [
        statistics.estimate_proportion(~create_table(count, 500, True)) for count in range(40)
    ]
    for rate in np.linspace(0.001, 0.04, 40):
        is_covered = [low <= 1 - rate <= high for _, low, high in intervals]
        assert stats.binom.pmf(range(40), 500, rate) @ is_covered >= 0.95


def test_difference_of_rare_events_has_95_percent_coverage():
    counts = range(10)
    intervals = {
        (count, baseline_count): statistics.estimate_mean(
            create_table(count, 200), create_table(baseline_count, 200)[:, ::-1]
        )
        for count in counts
        for baseline_count in counts
    }
    for rate, baseline_rate in (0.006, 0.006), (0.012, 0.001), (0, 0.015):
        coverage = sum(
            stats.binom.pmf(key, 200, [rate, baseline_rate]).prod()
            for key, (_, low, high) in intervals.items()
            if low <= rate - baseline_rate <= high
        )
        assert coverage >= 0.95


def test_one_lost_crew_in_three_runs_is_not_significant():
    table = np.vstack([create_table(count, 100) for count in (1, 0, 0)])
    estimate, low, high = statistics.estimate_mean(table, create_table(0, 100))
    assert estimate == pytest.approx(1 / 300)
    assert low < 0 < high


def test_interval_of_frequent_events_is_close_to_t_interval():
    table = np.random.default_rng(0).poisson(3, (1, 1000))
    _, low, high = statistics.estimate_mean(table)
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(table[0]), rel=0.1)
