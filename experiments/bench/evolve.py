"""Wall time of the default `esp-fire evolve`, compared with an older checkout."""

import tempfile
from pathlib import Path

from experiments.bench.commands import PROJECT_ROOT, measure_command

ROUND_COUNT = 4


def run_benchmark(checkout: Path | None = None) -> dict[str, dict[str, float]]:
    """Return each checkout's time for a first run, which compiles, and its minimum after that."""
    roots = {"this": PROJECT_ROOT} | ({"older": checkout.resolve()} if checkout else {})
    seconds: dict[str, list[float]] = {name: [] for name in roots}
    with tempfile.TemporaryDirectory() as directory:
        for round_index in range(1 + ROUND_COUNT):
            for name, root in roots.items():
                measurement = measure_command(
                    f"evolve --out {name}-{round_index}", directory, f"{directory}/{name}", root
                )
                seconds[name].append(measurement["seconds"])
    metrics = {
        "first run": {name: timings[0] for name, timings in seconds.items()},
        "later runs": {name: min(timings[1:]) for name, timings in seconds.items()},
    }
    for timings in metrics.values() if checkout else ():
        timings["ratio"] = timings["this"] / timings["older"]
    return metrics
