"""CPU time of spread and whole episodes, compared with pyretechnics on the same inputs.

The LANDFIRE fire is timed if `ESP_FIRE_LANDSCAPES` names a directory that has `landfire_2022`.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np

from esp_fire import load_controller
from esp_fire.control.evolved import ControllerBatch, EvolvedController
from esp_fire.training.evaluator import Evaluator
from experiments.bench.costs import measure_cpu_seconds
from experiments.validation.peer import run_pyretechnics
from experiments.validation.rates import MOISTURE
from experiments.validation.real_fires import LANDFIRE_FIRES, load_landfire_scenario
from fire_sim import SCENARIOS, Landscape, Scenario, Weather, draw, simulate
from fire_sim.gis.fuels.real_types import real_fuel

FIRE_COUNT, REPEAT_COUNT = 500, 3


def create_grass_case(map_size: int) -> tuple[Scenario, float]:
    """Return a windless grass scenario, and the minutes in which about half of it burns."""
    fuels = {"GR2": real_fuel("GR2", MOISTURE)}
    landscape = Landscape(np.zeros((map_size, map_size), np.uint8), fuels, cell_size_m=30)
    centre = map_size // 2, map_size // 2
    return Scenario(landscape=landscape, weather=(Weather(),), ignition=centre), 28.0 * map_size


def time_spread_per_cell(scenario: Scenario, minutes: float) -> float:
    """Return the seconds of spread per burnt cell, as `esp-fire simulate` reports them."""
    fires = (simulate(scenario, seed, minutes) for seed in range(5))
    return min(fire.seconds / fire.burnt_cells for fire in fires)


def create_spread_cases() -> dict[str, tuple[Scenario, float]]:
    """Return the scenario and the duration in minutes of each spread benchmark, by name."""
    cases = {f"grass at {map_size}": create_grass_case(map_size) for map_size in (128, 512)}
    if directory := os.environ.get("ESP_FIRE_LANDSCAPES"):
        ridge = LANDFIRE_FIRES["ridge"]
        cases["LANDFIRE"] = load_landfire_scenario(Path(directory), ridge), ridge.minutes
    return cases


def time_episode(controller_count: int) -> float:
    """Return the CPU seconds per episode on `pair`, with `controller_count` controllers per fire.

    The controllers are noisy copies of the shipped one, so that the branch predictor cannot learn a
    single episode.
    """
    shipped, evaluator = load_controller("pair"), Evaluator(1)
    assert isinstance(shipped, EvolvedController)
    noise = np.random.default_rng(0).normal(1, 0.02, (controller_count, *shipped.weights.shape))
    controller_batch = ControllerBatch(shipped.weights * noise, shipped.settings)
    incidents = [draw(SCENARIOS["pair"], index) for index in range(FIRE_COUNT)]
    run_episodes = partial(
        evaluator.score_teams, controller_batch, incidents.__getitem__, FIRE_COUNT
    )
    return measure_cpu_seconds(run_episodes, 2) / FIRE_COUNT / controller_count


def time_incident_sampling() -> float:
    """Return the CPU seconds to sample an incident: its map, growth until dispatch and forecast."""
    return (
        measure_cpu_seconds(
            lambda: [draw(SCENARIOS["pair"], index) for index in range(FIRE_COUNT)], 2
        )
        / FIRE_COUNT
    )


def time_round(
    cases: dict[str, tuple[Scenario, float]], peer_python: Path | None
) -> dict[str, float]:
    """Time each job once, and return the seconds by job name."""
    costs = {
        "pair episode": time_episode(10),
        "pair episode, alone on its fire": time_episode(1),
        "drawing a fire": time_incident_sampling(),
    }
    for name, case in cases.items():
        costs[f"cell of {name}"] = time_spread_per_cell(*case)
        if peer_python:
            burnt, seconds = run_pyretechnics(peer_python, *case)
            costs[f"pyretechnics' fire of {name}"] = seconds
            costs[f"pyretechnics' cell of {name}"] = seconds / burnt.sum()
    return costs


def run_benchmark(peer_python: Path | None = None) -> dict[str, float]:
    """Return minimum times over interleaved rounds, so that machine load affects all equally."""
    cases = create_spread_cases()
    rounds = [time_round(cases, peer_python) for _ in range(REPEAT_COUNT)]
    costs = {job: min(timings[job] for timings in rounds) for job in rounds[0]}
    metrics = {f"{job}, microseconds": seconds * 1e6 for job, seconds in costs.items()}
    if peer_python:
        peer_fire_seconds = costs["pyretechnics' fire of grass at 128"]
        metrics["pair episodes for that fire at 128"] = peer_fire_seconds / costs["pair episode"]
        for name in cases:
            ratio = costs[f"pyretechnics' cell of {name}"] / costs[f"cell of {name}"]
            metrics[f"spread of {name} over pyretechnics"] = ratio
    return metrics
