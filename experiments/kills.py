"""Kill small runs and studies at random times, resume them, and compare with uninterrupted ones.

python -m experiments.kills --kills 50

Runs are forked from a process that has loaded its kernels, and save after every step, so that kills
interrupt training and writing rather than start-up or plotting. The platform must support `fork`.
"""

import csv
import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cyclopts
import numpy as np

from esp_fire.runs import jobs
from esp_fire.runs import run_directory as files
from esp_fire.runs.archive import read_archive
from esp_fire.study import Study
from esp_fire.study.runner import run_study

CUSTOM_TASK_FILE = Path(__file__).parents[1] / "docs/examples/own_task.py"
EVOLVE_SETTINGS: dict[str, Any] = {
    "controllers": 48,
    "fires": 1,
    "validation_fires": 2,
    "validate_every": 1,
    "esp": {"population": 4, "patience": 1, "bursts_before_resizing": 1},  # so that it resizes
}
TRAIN_SETTINGS: dict[str, Any] = {
    "episodes": 24,
    "hidden": 7,
    "report_every": 4,
    "validation_fires": 2,
}
STUDY_SETTINGS: dict[str, Any] = {
    "seeds": 2,
    "fires": 2,
    "grid": {"scenario": "village"},
    "settings": {"validation_fires": 2},
    "methods": {
        "ESP": {"controllers": 16, "fires": 1, "esp": {"population": 4}},
        "own learner": {
            "learner": f"{CUSTOM_TASK_FILE.with_name('own_learner.py')}:learn",
            "episodes": 16,
            "population": 4,
        },
        "flank": {},
    },
}
RECURRENT_SETTINGS = {"networks": {"recurrent": True, "shared": True}}
MIXTURE_SETTINGS = {
    "scenario": ["pair", {"scenario": "lightning", "weight": 2}],
    "curriculum": {"adaptive": True},
}
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "evolve, guided, on lightning": (
        "evolve",
        EVOLVE_SETTINGS | {"scenario": "lightning", "task": "guided"},
    ),
    "evolve, direct and recurrent, on embers": (
        "evolve",
        EVOLVE_SETTINGS | RECURRENT_SETTINGS | {"scenario": "embers"},
    ),
    "evolve, an own task, on gale": (
        "evolve",
        EVOLVE_SETTINGS | {"scenario": "gale", "task": CUSTOM_TASK_FILE},
    ),
    "evolve, paired and from a controller, on a mixture": (
        "evolve",
        EVOLVE_SETTINGS
        | MIXTURE_SETTINGS
        | {"esp": {"population": 8, "pairs_per_group": 1}, "init_from": "pair"},
    ),
    "train, direct, on a mixture": (
        "train",
        TRAIN_SETTINGS | MIXTURE_SETTINGS | {"episodes_per_fire": 2},
    ),
    "train, on the thesis's task": ("train", TRAIN_SETTINGS | {"demos": 3}),
    "train, direct, on mixed": ("train", TRAIN_SETTINGS | {"scenario": "mixed"}),
    "study, with an own learner, on village": ("study", STUDY_SETTINGS),
}
"""The command and the settings of each case, by name."""


def run_to_completion(case: str, directory: Path) -> None:
    """Resume the run of `case` in `directory` if it exists, and otherwise start it."""
    jobs.MIN_SAVE_INTERVAL_SECONDS = jobs.SAVE_INTERVAL_FACTOR = 0
    command, settings = CASES[case]
    if command == "study":
        plot_stubs: dict[str, Any] = {
            "plot_figures": lambda _: {},
            "plot_example_fires": lambda _: [],
        }
        with patch.multiple("esp_fire.study.reporting.report", **plot_stubs):
            run_study(Study.parse(settings), directory, jobs=1)
    elif files.is_run_directory(directory):
        jobs.resume(directory, task=settings.get("task"), threads=1, pictures=False)
    elif command == "evolve":
        jobs.evolve(out=directory, threads=1, pictures=False, **settings)
    else:
        jobs.train(out=directory, pictures=False, **settings)


def read_outputs(case: str, directory: Path) -> list[Any]:
    """Return the outputs of the run in `directory`, excluding timings."""
    if CASES[case][0] == "study":
        table = csv.reader((directory / "results.csv").read_text().splitlines())
        return [column for column in zip(*table, strict=True) if "seconds" not in column[0]]
    _, state = read_archive(directory / files.CHECKPOINT_FILE, "checkpoint")
    outputs = [
        (directory / name).read_bytes() for name in (files.METRICS_FILE, files.CONTROLLER_FILE)
    ]
    return outputs + [array.tobytes() for array in state.values()]


def get_interrupted_phase(directory: Path) -> str:
    """Return a label for the phase in which the run in `directory` was killed."""
    if any(directory.rglob(".*.partial")):
        return "while writing"
    return "while working" if any(directory.glob("*.toml")) else "before it had begun"


def run_and_kill(case: str, directory: Path, delay_seconds: float | None) -> bool:
    """Run `case` in a child process, and return whether it was killed before it finished.

    The process is killed after `delay_seconds`, or runs to completion if that is None.
    """
    process = multiprocessing.get_context("fork").Process(
        target=run_to_completion, args=(case, directory)
    )
    process.start()
    process.join(delay_seconds)
    process.kill()
    process.join()
    if (status := process.exitcode or 0) > 0:
        raise RuntimeError(f"case {case!r} in {directory}: expected exit status 0, got {status}")
    return status < 0


def main(kills: int = 50, seed: int = 0, match: str = "") -> None:
    """Exit with status 1 unless every resumed run equals the uninterrupted one.

    Args:
        kills: The number of kills per case.
        seed: The seed of the kill times, which are fractions of an uninterrupted run's duration.
        match: A substring that selects the cases by name.
    """
    rng, mismatch_count = np.random.default_rng(seed), 0
    for case in [name for name in CASES if match in name]:
        with tempfile.TemporaryDirectory() as root:
            run_to_completion(case, Path(root, "uninterrupted"))
            expected, start_time = (
                read_outputs(case, Path(root, "uninterrupted")),
                time.perf_counter(),
            )
            run_and_kill(case, Path(root, "timed"), None)
            seconds, match_count = time.perf_counter() - start_time, 0
            phase_counts: Counter[str] = Counter()
            while phase_counts.total() < kills:
                directory = Path(tempfile.mkdtemp(dir=root), "run")
                if run_and_kill(case, directory, rng.uniform(0, seconds)):
                    phase_counts[get_interrupted_phase(directory)] += 1
                    run_to_completion(case, directory)
                    match_count += read_outputs(case, directory) == expected
        phase_summary = ", ".join(f"{count} {name}" for name, count in phase_counts.most_common())
        print(
            f"{case}: {match_count} of {kills} resumed runs equal the uninterrupted one "
            f"(killed {phase_summary})"
        )
        mismatch_count += kills - match_count
    sys.exit(1 if mismatch_count else 0)


if __name__ == "__main__":
    cyclopts.run(main)
