"""CPU time per episode during evolution, relative to a trained controller on `pair`.

Real maps are also timed if `ESP_FIRE_LANDSCAPES` names the directory that contains them.
"""

import os
from functools import partial
from pathlib import Path

from esp_fire import EvolveSettings
from esp_fire.control.evolved import ControllerBatch
from esp_fire.study.reporting.scoreboard import SUITES
from esp_fire.training.evolve import Evolution
from experiments.bench.costs import measure_cpu_seconds
from experiments.bench.fires import time_episode
from experiments.landscapes import import_scenario
from fire_sim import SCENARIOS, Scenario, draw
from fire_sim.tasks.registry import SUBGOAL_TASKS

SHORT_RUN_SETTINGS = EvolveSettings(controllers=768, fires=3, validation_fires=1, validate_every=4)
CONTROLLER_COUNT, FIRE_COUNT = 10, 20


def time_learning_episode(scenario: Scenario, task: str) -> float:
    """Return the mean CPU seconds per episode over the generations of a short run.

    The timed episodes use neither early termination nor the curriculum's reduced pace.
    """
    run = Evolution(scenario, SHORT_RUN_SETTINGS.replace(task=task), threads=1)
    costs: list[float] = []
    while not run.done:
        run.step()
        controller_batch = ControllerBatch(
            run.optimiser.ask()[:CONTROLLER_COUNT], run.settings.networks
        )
        incidents = [
            draw(scenario, FIRE_COUNT * len(costs) + index, "validation")
            for index in range(FIRE_COUNT)
        ]
        costs.append(
            measure_cpu_seconds(
                partial(
                    run.evaluator.score_teams, controller_batch, incidents.__getitem__, FIRE_COUNT
                )
            )
        )
    return sum(costs) / (len(costs) * CONTROLLER_COUNT * FIRE_COUNT)


def run_benchmark() -> dict[str, float]:
    scenarios = {name: SCENARIOS[name] for name in SUITES["hard"]}
    if directory := os.environ.get("ESP_FIRE_LANDSCAPES"):
        scenarios |= {
            name: import_scenario(Path(directory), name)
            for name in ("portezuelo", "windninja", "sao-tome")
        }
    trained_seconds = time_episode(10)
    metrics = {"trained pair episode, microseconds": trained_seconds * 1e6}
    for task in SUBGOAL_TASKS:
        for name, scenario in scenarios.items():
            metrics[f"{name}, {task}, over that"] = (
                time_learning_episode(scenario, task) / trained_seconds
            )
    return metrics
