"""Comparisons between rows: by pairs of runs, at equal CPU time, across test scenarios."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from esp_fire.study.execution.jobs import RunResult
from esp_fire.study.reporting import statistics
from esp_fire.study.reporting.statistics import Interval
from esp_fire.study.reporting.summary import Findings, GroupSummary, stack_outcomes
from esp_fire.study.settings import GridPoint
from fire_sim.jit import Array

CURVE_LOSS_METRIC = "champion_loss"


class Superiority(NamedTuple):
    """The probability that a run of `method` scores better than a run of `other_method`."""

    point: GridPoint
    method: str
    other_method: str
    probability: Interval


class EqualTimeScore(NamedTuple):
    """The validation score of a method's champions after `cpu_seconds` of training."""

    point: GridPoint
    method: str
    reference_method: str
    cpu_seconds: float
    run_count: int
    """The number of runs that had validated a champion by then. The scores are of these runs."""
    episodes: float
    contained: Interval
    loss: Interval
    loss_ratio: Interval
    """The ratio to the loss of `reference_method`, paired by seed."""


def compare_pairs(findings: Findings) -> Iterator[Superiority]:
    """Yield each ordered pair of methods in each condition, unless neither of them is trained.

    Runs are ranked by loss. Under the thesis's rules, or without loss, they are ranked by reward.
    """
    for point, rows in findings.list_conditions():
        uses_loss = all("loss" in row.measures and not row.group.thesis for row in rows)
        name, sign = ("loss", 1) if uses_loss else ("reward", -1)
        for pair in itertools.permutations(rows, 2):
            if any(row.is_trained for row in pair):
                costs = ([sign * value for value in row[name].by_seed] for row in pair)
                probability = statistics.estimate_superiority(*costs)
                if any(row.is_trained and len(row.results) == 1 for row in pair):
                    probability = Interval(probability.estimate)  # Its variance is unknown.
                yield Superiority(point, pair[0].group.method, pair[1].group.method, probability)


def compare_at_equal_time(findings: Findings) -> Iterator[EqualTimeScore]:
    """Yield the trained methods of each condition that has several, at its shortest run's time.

    The reference is the baseline if that is trained, and otherwise the first trained method.
    """
    for point, condition_rows in findings.list_training_conditions():
        rows = {row.group.method: row for row in condition_rows if row.is_trained}
        if len(rows) < 2:
            continue
        budget = min(min(row["cpu_seconds"].by_seed) for row in rows.values())
        metrics = {method: _get_metrics_at(row, budget) for method, row in rows.items()}
        reference = findings.study.baseline if findings.study.baseline in rows else next(iter(rows))
        reference_logs = _get_log_losses(metrics[reference])
        for method, by_seed in metrics.items():
            logs = _get_log_losses(by_seed)
            log_ratios = [
                logs[seed] - reference_logs[seed] for seed in logs if seed in reference_logs
            ]
            episodes = [
                row["episodes"] + row.get("validation_episodes", 0) for row in by_seed.values()
            ]
            contained = statistics.estimate_mean_over_seeds(
                [row["champion_contained"] for row in by_seed.values()]
            )
            yield EqualTimeScore(
                point,
                method,
                reference,
                budget,
                len(by_seed),
                float(np.mean(episodes)) if episodes else math.nan,
                Interval(*np.clip(contained, 0, 1).tolist()),
                _estimate_from_logs(list(logs.values())),
                _estimate_from_logs(log_ratios),
            )


def _get_metrics_at(row: GroupSummary, cpu_seconds: float) -> dict[int | None, dict[str, float]]:
    """Return each run's last row of metrics within `cpu_seconds`, by seed."""
    return {
        seed: metrics
        for seed, result in zip(row.seeds, row.results, strict=True)
        for metrics in result.metrics
        if metrics["cpu_seconds"] <= cpu_seconds
    }


def _get_log_losses(by_seed: dict[int | None, dict[str, float]]) -> dict[int | None, float]:
    return {
        seed: math.log(metrics[CURVE_LOSS_METRIC])
        for seed, metrics in by_seed.items()
        if CURVE_LOSS_METRIC in metrics
    }


def _estimate_from_logs(logs: Sequence[float]) -> Interval:
    return Interval(*map(math.exp, statistics.estimate_mean_over_seeds(logs)))


def pool_log_losses(results_by_scenario: Sequence[list[RunResult]]) -> Array:
    """Return the table of log loss that weights the scenarios equally. All have the same seeds."""
    return statistics.pool_scenarios(
        [np.log(stack_outcomes(results)["loss"]) for results in results_by_scenario]
    )


def find_non_dominated(costs: Array) -> Array:
    """Return whether each row of `costs` is non-dominated, where lower costs are better."""
    is_no_worse = (costs[:, None] <= costs).all(axis=2)
    return np.asarray(~(is_no_worse & ~is_no_worse.T).any(axis=0))
