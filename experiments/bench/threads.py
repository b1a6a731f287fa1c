"""Wall time of the default evolution on one thread and on two. It needs two idle cores."""

import time

from esp_fire import EvolveSettings
from esp_fire.training.evolve import Evolution
from experiments.bench.costs import time_interleaved_runs
from fire_sim import SCENARIOS


def measure_speedup(scenario: str) -> float:
    """Return the wall time of evolution on `scenario` with one thread, divided by that with two."""
    runs = [Evolution(SCENARIOS[scenario], EvolveSettings(), threads=count) for count in (1, 2)]
    serial_seconds, parallel_seconds = time_interleaved_runs(runs, time.perf_counter)
    return serial_seconds / parallel_seconds


def run_benchmark() -> dict[str, float]:
    return {f"two threads over one, {name}": measure_speedup(name) for name in ("solo", "pair")}
