"""95% confidence intervals from a bootstrap over both seeds and fires.

A table is one measure of one method, indexed by [seed, fire]. All tables share their fires, so a
resample takes the same fires from each, which pairs them. Seeds are resampled independently.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaincinv, ndtri, stdtrit

from fire_sim.jit import Array

RESAMPLE_COUNT = 2000
TAIL_PROBABILITY = 0.025


class Interval(NamedTuple):
    """An estimate and its 95% confidence interval. A value is NaN if it cannot be estimated."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan


def estimate_mean(
    table: Array, baseline: Array | None = None, max_event_size: float = 1
) -> Interval:
    """Estimate the mean of `table`, or its paired difference from the mean of `baseline`.

    A table of integers, or one that is mostly zeros, is treated as counting rare events.
    If the sample has no event, its interval allows for events of `max_event_size`.
    """
    tables = [table] if baseline is None else [table, baseline]
    if any(term.dtype.kind in "biu" or np.mean(term == 0) > 0.5 for term in tables):
        return _estimate_event_rate(table, baseline, max_event_size)
    return _bootstrap_mean(table, baseline)


def estimate_proportion(table: Array, baseline: Array | None = None) -> Interval:
    """Estimate the true fraction of a boolean `table`, or its difference from `baseline`."""
    if baseline is None and table.mean() > 0.5:
        _, low, high = _estimate_event_rate(1 - table.astype(float), None)
        estimate, low, high = float(table.mean()), 1 - high, 1 - low
    else:
        estimate, low, high = _estimate_event_rate(table, baseline)
    return Interval(estimate, *np.clip([low, high], 0 if baseline is None else -1, 1).tolist())


def estimate_geometric_mean(logs: Array, baseline_logs: Array | None = None) -> Interval:
    """Estimate a geometric mean, or the paired ratio of two, from tables of logarithms."""
    return Interval(*map(math.exp, _bootstrap_mean(logs, baseline_logs)))


def estimate_superiority(costs: Sequence[float], other_costs: Sequence[float]) -> Interval:
    """Estimate the probability that a value from `costs` is below one from `other_costs`.

    A tie counts as half. A sample of one value is taken to be deterministic. The interval is a
    score interval: Wilson's against a constant, and otherwise with the variance of Hanley and
    McNeil, made symmetric in the two samples. It has a positive width even at 0 and 1.
    """
    estimate = float((1 + np.sign(np.subtract.outer(other_costs, costs)).mean()) / 2)
    sizes = len(costs), len(other_costs)
    if max(sizes) == 1:
        return Interval(estimate)
    extra_size = 0 if min(sizes) == 1 else sum(sizes) / 2 - 1

    def compute_excess(probability: float) -> float:
        """Return the squared error of `probability` minus the largest that the test accepts."""
        shape = (1 - probability) / (2 - probability) + probability / (1 + probability)
        variance = probability * (1 - probability) * (1 + extra_size * shape) / math.prod(sizes)
        return float((probability - estimate) ** 2 - ndtri(TAIL_PROBABILITY) ** 2 * variance)

    inner = min(max(estimate, 1e-9), 1 - 1e-9)
    low = brentq(compute_excess, 0, inner) if estimate > 0 else 0.0
    high = brentq(compute_excess, inner, 1) if estimate < 1 else 1.0
    return Interval(estimate, float(low), float(high))


def estimate_ratio(table: Array, baseline: Array) -> Interval:
    """Estimate the geometric mean of `table / baseline` over all pairs of runs and all fires.

    A fire is excluded from a pair if it is NaN in either run.
    """
    valid, baseline_valid = np.isfinite(table), np.isfinite(baseline)
    pair_fraction = valid.mean(axis=0) @ baseline_valid.mean(axis=0) / table.shape[1]
    if not pair_fraction:
        return Interval()
    logs = np.log(np.where(valid, table, 1))
    baseline_logs = np.log(np.where(baseline_valid, baseline, 1))

    def compute_residuals(log_ratio: float) -> tuple[Array, Array]:
        """Return both tables' log ratios minus `log_ratio`, averaged over the other's runs."""
        shifted_logs = logs - log_ratio * valid
        return (
            (shifted_logs * baseline_valid.mean(axis=0) - valid * baseline_logs.mean(axis=0))
            / pair_fraction,
            (baseline_valid * shifted_logs.mean(axis=0) - baseline_logs * valid.mean(axis=0))
            / pair_fraction,
        )

    estimate = float(compute_residuals(0)[0].mean())
    residuals, baseline_residuals = compute_residuals(estimate)
    # Both tables include each fire's effect, so remove it from one of them.
    tables = [residuals, baseline_residuals - baseline_residuals.mean(axis=0)]
    return Interval(*map(math.exp, _bootstrap_interval(estimate, tables)))


def pool_scenarios(samples: Sequence[Array]) -> Array:
    """Combine a table or one run's row from each scenario into a table that weights them equally.

    Fires with the same index may share a map, so they share a column and are resampled together.
    """
    tables = list(map(np.atleast_2d, samples))
    fire_count = max(table.shape[1] for table in tables)
    pooled = np.zeros((len(tables[0]), fire_count))
    for table in tables:
        pooled += (run_means := table.mean(axis=1, keepdims=True))
        pooled[:, : table.shape[1]] += (table - run_means) * (fire_count / table.shape[1])
    return pooled / len(tables)


def estimate_mean_over_seeds(values: Sequence[float]) -> Interval:
    """Return Student's t interval for a measure with one value per run, such as CPU time."""
    if len(values) < 2:
        return Interval(*values)
    estimate = float(np.mean(values))
    standard_error = np.std(values, ddof=1) / math.sqrt(len(values))
    half_width = _get_t_quantile(len(values) - 1) * float(standard_error)
    return Interval(estimate, estimate - half_width, estimate + half_width)


def _bootstrap_mean(table: Array, baseline: Array | None) -> Interval:
    tables = [table.astype(float)]
    if baseline is not None:
        tables.append(-baseline.astype(float))
    return _bootstrap_interval(sum(float(term.mean()) for term in tables), tables)


def _estimate_event_rate(
    table: Array, baseline: Array | None, max_event_size: float = 1
) -> Interval:
    """Return the union of the bootstrap interval and one that is valid for rare events.

    A bootstrap cannot produce an event that the sample lacks. A difference is split into the fires
    in which it is positive and negative, whose margins are added in quadrature.
    """
    estimate, low, high = _bootstrap_mean(table, baseline)
    amounts = table.mean(axis=0) - (0 if baseline is None else baseline.mean(axis=0))
    event_size = max(1.0, float(np.abs(amounts).max()) or max_event_size)
    below, above = _compute_gamma_margins(amounts.clip(min=0), event_size)
    if baseline is not None:
        negative_below, negative_above = _compute_gamma_margins((-amounts).clip(min=0), event_size)
        below, above = math.hypot(below, negative_above), math.hypot(above, negative_below)
    return Interval(
        estimate, float(np.fmin(low, estimate - below)), float(np.fmax(high, estimate + above))
    )


def _compute_gamma_margins(amounts: Array, event_size: float) -> tuple[float, float]:
    """Return the distances from the mean of nonnegative `amounts` to its lower and upper bounds.

    This is the gamma interval of Fay and Feuer, whose upper bound allows for one more event of
    `event_size`. For rare events of size 1, it is the exact Poisson interval.
    """
    total, variance = float(amounts.sum()), float(amounts.var()) * len(amounts)

    def get_quantile(mean: float, variance: float, probability: float) -> float:
        return float(gammaincinv(mean**2 / variance, probability)) * variance / mean

    low = get_quantile(total, variance, TAIL_PROBABILITY) if variance > 1e-12 else total
    high = get_quantile(total + event_size, variance + event_size**2, 1 - TAIL_PROBABILITY)
    return (total - low) / len(amounts), (high - total) / len(amounts)


def _bootstrap_interval(estimate: float, tables: Sequence[Array]) -> Interval:
    """Return the interval of an `estimate` whose error is that of the sum of the tables' means."""
    if tables[0].shape[1] < 2:
        return Interval(estimate)
    tables = [table - table.mean() for table in tables]
    fire_weights = _sample_bootstrap_weights(tables[0].shape[1], 0)
    errors = sum(
        (fire_weights @ table.T * _sample_bootstrap_weights(len(table), stream)).sum(axis=1)
        for stream, table in enumerate(tables, 1)
    )
    low, high = np.quantile(errors, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY])
    if high - low < 1e-12:
        return Interval(estimate, estimate, estimate)
    scale = _compute_interval_width(tables) / (high - low)
    return Interval(estimate, estimate + float(scale * low), estimate + float(scale * high))


def _compute_interval_width(tables: Sequence[Array]) -> float:
    """Return the width to which the bootstrap interval is scaled.

    Unscaled, it is too narrow when a few seeds differ, and too wide when they do not, because it
    counts the residual variance three times. A two-way analysis of variance splits the error
    between fires and seeds, and each part gets the t quantile for its own degrees of freedom.
    """
    fire_count = tables[0].shape[1]
    fire_variance = float(np.var(sum(table.mean(axis=0) for table in tables), ddof=1)) / fire_count
    seed_variance, residual_variance, satterthwaite_denominator = 0.0, 0.0, 0.0
    for table in tables:
        if (seed_count := len(table)) > 1:
            run_means = table.mean(axis=1, keepdims=True)
            mean_square_residual = (
                np.square(table - run_means - table.mean(axis=0)).sum()
                / (seed_count - 1)
                / (fire_count - 1)
            )
            residual_variance += mean_square_residual / table.size
            seed_variance += (variance := run_means.var(ddof=1) / seed_count)
            satterthwaite_denominator += variance**2 / (seed_count - 1)
    squared_half_width = _get_t_quantile(fire_count - 1) ** 2 * fire_variance
    if seed_variance > residual_variance:
        quantile = _get_t_quantile(seed_variance**2 / satterthwaite_denominator)
        squared_half_width += quantile**2 * (seed_variance - residual_variance)
    return 2 * math.sqrt(squared_half_width)


def _get_t_quantile(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, 1 - TAIL_PROBABILITY))


@lru_cache(8)
def _sample_bootstrap_weights(count: int, stream: int) -> Array:
    """Return the weights of `count` items, indexed by [resample, item].

    The generator is seeded with `count` and `stream`, so that reports are reproducible.
    """
    rng = np.random.default_rng([count, stream])
    return rng.multinomial(count, np.full(count, 1 / count), RESAMPLE_COUNT) / count
