"""Wall time of `esp-fire study` with one job and with two. It needs two idle cores."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w


def time_study(seed_count: int, controller_count: int, job_count: int) -> float:
    """Return the wall seconds of a study, including start-up, training, testing and the report."""
    methods = {"ESP": {"controllers": controller_count}, "flank": {}}
    study = {
        "seeds": seed_count,
        "baseline": "flank",
        "grid": {"scenario": "pair"},
        "methods": methods,
    }
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "study.toml").write_text(tomli_w.dumps(study))
        arguments = (
            "study",
            f"{directory}/study.toml",
            "--out",
            f"{directory}/out",
            "--jobs",
            str(job_count),
        )
        start_time = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "esp_fire", *arguments], check=True, stdout=sys.stderr
        )
        return time.perf_counter() - start_time


def run_benchmark(seed_count: int = 6, controller_count: int = 10_000) -> dict[str, float]:
    """Time a study of ESP on `pair`, after a short one that compiles the kernels."""
    time_study(1, 1, job_count=1)
    serial_seconds, parallel_seconds = (
        time_study(seed_count, controller_count, job_count) for job_count in (1, 2)
    )
    return {
        "one job, seconds": serial_seconds,
        "two jobs, seconds": parallel_seconds,
        "speed-up": serial_seconds / parallel_seconds,
    }
