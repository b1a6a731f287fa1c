"""Tune every method with the same random search: `python -m experiments.poles.tune`.

It prints the contents of `settings.toml`. Its seeds are disjoint from those of the reported runs.
"""

from typing import Any, get_args

import cyclopts
import numpy as np
import tomli_w

from esp_fire.evolution import Method
from experiments.poles.tasks import Task, solve_task

FIRST_SEED = 1_000_000
MAX_MEAN_EVALUATIONS = 10_000

_COMMON_CHOICES: dict[str, tuple[float, ...]] = {
    "population": (12, 16, 24, 32, 48),
    "initial_scale": (0.25, 0.5, 1.0, 2.0),
}
_SCALES = (0.1, 0.2, 0.4, 0.8)
CHOICES: dict[Method, dict[str, tuple[float, ...]]] = {
    "esp": {
        "trials_per_neuron": (1, 2),
        "mutation_scale": _SCALES[:3],
        "blend": (0.25, 0.5, 1.0),
        "jitter": (0.1, 0.2, 0.3),
        "patience": (10, 20),
        "burst_scale": _SCALES[:3],
    },
    "cosyne": {"mutation_rate": (0.1, 0.3, 0.6), "mutation_scale": (0.05, *_SCALES[:3])},
    "cmaes": {"min_step": (0.01, 0.03, 0.1, 0.2)},
    "ga": {"tournament": (2, 3, 5), "mutation_rate": (0.1, 0.3, 0.6), "mutation_scale": _SCALES},
    "pgpe": {"noise_scale": _SCALES, "max_speed": (0.05, *_SCALES[:3]), "momentum": (0.5, 0.9)},
}


def tune_settings(
    task: Task, method: Method, candidate_count: int, run_count: int
) -> dict[str, Any]:
    """Return the sampled settings that solve `run_count` runs in the fewest evaluations."""
    rng = np.random.default_rng(0)
    choices = _COMMON_CHOICES | CHOICES[method]
    if method != "esp":
        choices["restart_after"] = (1_000, 2_000, 4_000)
    best_settings, best_total = {}, MAX_MEAN_EVALUATIONS * run_count
    for _ in range(candidate_count):
        settings = {name: rng.choice(values).item() for name, values in choices.items()}
        total = 0
        for run_index in range(run_count):
            # Prune a candidate whose total exceeds the best one's average for two more runs.
            budget = best_total * min(run_index + 3, run_count) // run_count - total
            evaluations = solve_task(task, method, settings, FIRST_SEED + run_index, budget)
            if evaluations is None or evaluations >= budget:
                break
            total += evaluations
        else:
            best_settings, best_total = settings, total
    return best_settings


def main(*methods: Method, candidates: int = 24, runs: int = 12) -> None:
    """Tune each of `methods`, by default all, on each task."""
    for task in get_args(Task):
        for method in methods or get_args(Method):
            settings = tune_settings(task, method, candidates, runs)
            print(tomli_w.dumps({task: {method: settings}}), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
