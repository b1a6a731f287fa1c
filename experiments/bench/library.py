"""Wall time and peak memory of each job from Python, on a small input and on a large one."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import esp_fire
import fire_sim
from experiments.bench.costs import get_peak_memory_mb, run_in_new_process
from fire_sim.scenarios.built_in import create_open_scenario


def run_simulation(is_large: bool, _: Path) -> None:
    fire_sim.simulate(create_open_scenario(2048 if is_large else 128))


def run_evaluation(is_large: bool, _: Path) -> None:
    esp_fire.evaluate("large" if is_large else "pair", fires=100)


def run_evolution(is_large: bool, directory: Path) -> None:
    scenario = "large" if is_large else "pair"
    esp_fire.evolve(scenario, controllers=64, validation_fires=8, out=directory, pictures=False)


def run_training(is_large: bool, directory: Path) -> None:
    scenario = "large" if is_large else "pair"
    esp_fire.train(scenario, episodes=100, validation_fires=8, out=directory, pictures=False)


def render_animation(is_large: bool, directory: Path) -> None:
    esp_fire.replay("large" if is_large else "pair", out=directory / "fire.gif")


def measure_job(job: Callable[[bool, Path], None], is_large: bool) -> dict[str, float]:
    """Return the wall time and peak memory of `job`, after a warm-up on the small input."""
    for use_large_input in False, is_large:
        with tempfile.TemporaryDirectory() as directory:
            start_time = time.perf_counter()
            job(use_large_input, Path(directory))
            seconds = time.perf_counter() - start_time
    return {"seconds": seconds, "peak MB": get_peak_memory_mb()}


def run_benchmark() -> dict[str, dict[str, float]]:
    jobs = {
        "simulate": run_simulation,
        "evaluate": run_evaluation,
        "evolve": run_evolution,
        "train": run_training,
        "animate": render_animation,
    }
    return {
        f"{name}, {'large' if is_large else 'small'}": run_in_new_process(
            measure_job, job, is_large
        )
        for name, job in jobs.items()
        for is_large in (False, True)
    }
