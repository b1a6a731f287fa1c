"""Measure what each network of `general` adds to the untrained planner, on the hard five.

python -m experiments.ablate_general
"""

import dataclasses

import cyclopts
import numpy as np

import esp_fire
from esp_fire.control import EvolvedController
from esp_fire.study.reporting.scoreboard import SUITES

NETWORKS = "placement", "refinement", "assigner"


def compute_log_losses(controller: EvolvedController, fire_count: int) -> np.ndarray:
    """Return the log loss of each test fire of the hard five."""
    results = [esp_fire.evaluate(controller, name, fire_count) for name in SUITES["hard"]]
    return np.log([outcome.loss for result in results for outcome in result.outcomes])


def main(*, fires: int = 400) -> None:
    """Print the loss with each network set to zero, as a ratio to that of the whole controller."""
    general = esp_fire.load_controller("general")
    assert isinstance(general, EvolvedController)
    baseline = compute_log_losses(general, fires)
    for index, name in enumerate(NETWORKS):
        weights = general.weights.copy()
        weights[index] = 0
        ablated = dataclasses.replace(general, weights=weights)
        differences = compute_log_losses(ablated, fires) - baseline
        margin = 1.96 * differences.std(ddof=1) / np.sqrt(len(differences))
        ratio, lower, upper = np.exp(differences.mean() + np.array([0, -margin, margin]))
        print(f"| No {name} | {ratio:.2f} ({lower:.2f}, {upper:.2f}) |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
