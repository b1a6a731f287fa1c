"""Wall time and peak memory of whole commands, start-up included, on small and large inputs."""

import os
import subprocess
import sys
import tempfile
import time
from operator import itemgetter
from pathlib import Path

from experiments.bench.costs import get_peak_memory_mb, run_in_new_process

PROJECT_ROOT = Path(__file__).parents[2]
COMMANDS = (
    "--help",
    "simulate --size 128",
    "simulate --size 2048",
    "evaluate pair",
    "evaluate large --fires 100",
    "evolve --scenario large --controllers 128 --out large",
    "train --algo dueling-sarsa --demos 1000 --out thesis",
    "train --scenario large --episodes 200 --out team",
    "replay solo --out solo.gif",
    "replay large --out large.gif",
    "import small-map --fuel-system fbp --pace 0.12",
    "import large-map --fuel-system fbp --pace 0.12",
    "export flank --scenario small-map.toml",
    "export flank --scenario large-map.toml",
    "study quick/cooperation.toml",
)


def measure_command(
    command: str, directory: str, cache_directory: str | None = None, checkout: Path = PROJECT_ROOT
) -> dict[str, float]:
    """Run `command` from `checkout` in `directory`, and return its wall time and peak memory.

    `cache_directory`, if given, overrides the location of the kernel cache.
    """
    environment = (
        os.environ
        | {"PYTHONPATH": str(checkout)}
        | ({"NUMBA_CACHE_DIR": cache_directory} if cache_directory else {})
    )
    arguments = [sys.executable, "-m", "esp_fire", *command.split()]
    start_time = time.perf_counter()
    with subprocess.Popen(arguments, cwd=directory, env=environment, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return {"seconds": time.perf_counter() - start_time, "peak MB": get_peak_memory_mb(usage)}


def measure_median_run(command: str, directory: str) -> dict[str, float]:
    """Return the median of five runs, or one run if `command` cannot overwrite its output."""
    repeat_count = 1 if command.startswith(("evolve", "train", "study")) else 5
    measurements = sorted(
        (measure_command(command, directory) for _ in range(repeat_count)),
        key=itemgetter("seconds"),
    )
    return measurements[repeat_count // 2]


def write_maps(directory: str) -> None:
    # Imported here, because a child process inherits the peak memory of its parent.
    """Write the rasters of a small and a large map into `directory`."""
    from experiments.bench.landscapes import LARGE_MAP_SIZE, SMALL_MAP_SIZE, write_rasters

    for name, map_size in ("small-map", SMALL_MAP_SIZE), ("large-map", LARGE_MAP_SIZE):
        write_rasters(Path(directory, name), map_size=map_size)


def run_benchmark() -> dict[str, dict[str, float]]:
    """Measure each of `COMMANDS`. The kernels must already be compiled."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "quick").symlink_to(PROJECT_ROOT / "experiments/quick")
        run_in_new_process(write_maps, directory)
        return {command: measure_median_run(command, directory) for command in COMMANDS}
