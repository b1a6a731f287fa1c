"""Measure the coverage of a study's confidence intervals: `python -m experiments.coverage`."""

import math
from collections import Counter

import cyclopts
import numpy as np
from scipy.special import ndtr

from esp_fire.study.reporting import statistics
from fire_sim.jit import Array

RESIDUAL_SD = 0.6
"""The standard deviation of one run's score on one fire. That of the fire effect is 1."""
METHOD_MEAN, BASELINE_MEAN = 1.5, 1.0
"""Mean scores. A fire is contained if its score is positive: 90% and 80% are."""


def estimate_coverage(seeds: int, seed_sd: float, fires: int, trials: int) -> dict[str, float]:
    """Return, by interval type, the fraction of `trials` whose interval contains the true value.

    Each trial simulates a study of `seeds` runs on `fires` fires. `seed_sd` is the standard
    deviation of the runs' mean scores.
    """
    rng = np.random.default_rng(0)

    def sample_scores(mean: float, run_count: int, sd: float) -> Array:
        return (
            mean
            + rng.normal(0, sd, (run_count, 1))
            + rng.normal(0, RESIDUAL_SD, (run_count, fires))
        )

    def sample_damage(score: Array) -> Array:
        """Return damage that falls with `score`, or NaN for a random 15% of uncontained fires."""
        return np.where(rng.random(score.shape) < 0.85, np.exp(-score), np.nan)

    true_containment = ndtr(METHOD_MEAN / math.hypot(1, RESIDUAL_SD, seed_sd))
    true_difference = true_containment - ndtr(BASELINE_MEAN / math.hypot(1, RESIDUAL_SD))
    covered_counts: Counter[str] = Counter()
    for _ in range(trials):
        fire_effects = rng.normal(0, 1, fires)
        method_scores, baseline_scores = (
            fire_effects + sample_scores(mean, seeds, seed_sd)
            for mean in (METHOD_MEAN, BASELINE_MEAN)
        )
        script_scores = fire_effects + sample_scores(BASELINE_MEAN, 1, 0)
        cases = {
            "mean": (statistics.estimate_mean(method_scores), METHOD_MEAN),
            "share": (statistics.estimate_proportion(method_scores > 0), true_containment),
            "mean against a learner": (
                statistics.estimate_mean(method_scores, baseline_scores),
                METHOD_MEAN - BASELINE_MEAN,
            ),
            "share against a script": (
                statistics.estimate_proportion(method_scores > 0, script_scores > 0),
                true_difference,
            ),
            "ratio": (
                statistics.estimate_ratio(
                    sample_damage(method_scores), sample_damage(script_scores)
                ),
                math.exp(BASELINE_MEAN - METHOD_MEAN),
            ),
        }
        for name, (interval, true_value) in cases.items():
            covered_counts[name] += int(interval.low <= true_value <= interval.high)
    return {name: count / trials for name, count in covered_counts.items()}


def main(fires: int = 200, trials: int = 1000) -> None:
    """Print the coverage for 3 and 10 seeds, with zero, low and high variance between seeds."""
    for seeds in 3, 10:
        for seed_sd in 0.0, 0.1, 0.4:
            coverages = estimate_coverage(seeds, seed_sd, fires, trials)
            summary = ", ".join(f"{name} {fraction:.1%}" for name, fraction in coverages.items())
            print(f"{seeds} seeds with SD {seed_sd}: {summary}")


if __name__ == "__main__":
    cyclopts.run(main)
