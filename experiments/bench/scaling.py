"""Time and memory ratios for ten times the cells, crews, fires, spot fires or generations."""

import tracemalloc
from collections.abc import Callable
from functools import partial

from esp_fire import evaluate
from esp_fire.training.evolve import Evolution
from esp_fire.training.settings import CurriculumSettings, EvolveSettings
from experiments.bench.costs import measure_cpu_seconds
from fire_sim import SCENARIOS, Embers, simulate
from fire_sim.scenarios.built_in import create_open_scenario

REPEAT_COUNT, FIRE_COUNT = 3, 50


def scale_cells(base_value: int, factor: int) -> None:
    simulate(create_open_scenario(round((base_value * factor) ** 0.5)))


def scale_crews(scenario: str, factor: int) -> None:
    evaluate("flank", scenario, FIRE_COUNT, threads=1, agents=factor)


def scale_episodes(factor: int) -> None:
    evaluate("flank", "pair", 100 * factor, threads=1)


def scale_simultaneous_fires(factor: int) -> None:
    evaluate("flank", SCENARIOS["lightning"].replace(fires=factor), FIRE_COUNT, threads=1)


def scale_embers(base_probability: float, factor: int) -> int:
    """Evaluate with `factor` times the ember probability, and return the spot fire count.

    The count is reported because it need not be proportional to the probability.
    """
    scenario = SCENARIOS["embers"].replace(
        embers=Embers(chance=base_probability * factor), breaches=False
    )
    return sum(
        outcome.spot_fires
        for outcome in evaluate("flank", scenario, FIRE_COUNT, threads=1).outcomes
    )


def scale_generations(factor: int) -> None:
    no_curriculum = CurriculumSettings(enabled=False)
    settings = EvolveSettings(
        controllers=640 * factor, validation_fires=20, curriculum=no_curriculum
    )
    run = Evolution(SCENARIOS["solo"], settings, threads=1)
    while not run.done:
        run.step()


JOBS: dict[str, Callable[[int], int | None]] = {
    **{
        f"cells, from {base_value:,}": partial(scale_cells, base_value)
        for base_value in (9000, 90_000, 900_000)
    },
    **{f"crews on {name}": partial(scale_crews, name) for name in ("solo", "gale")},
    "fires": scale_episodes,
    "fires at once": scale_simultaneous_fires,
    **{
        f"embers, from {base_value}": partial(scale_embers, base_value)
        for base_value in (0.0012, 0.012)
    },
    "generations": scale_generations,
}


def measure_peak_bytes(job: Callable[[], object]) -> int:
    """Return the peak bytes that `job` allocates, excluding memory that was already in use."""
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def run_benchmark() -> dict[str, dict[str, float]]:
    metrics = {}
    for name, job in JOBS.items():
        base_job, scaled_job = partial(job, 1), partial(job, 10)
        metrics[name] = {
            "time": measure_cpu_seconds(scaled_job, REPEAT_COUNT)
            / measure_cpu_seconds(base_job, REPEAT_COUNT),
            "memory": measure_peak_bytes(scaled_job) / measure_peak_bytes(base_job),
        }
        if base_spot_fire_count := base_job():
            metrics[name]["spot fires"] = (scaled_job() or 0) / base_spot_fire_count
    return metrics
