"""Time every feature through every interface. Run it on an idle machine."""

import json
from pathlib import Path
from typing import get_args

import cyclopts

from experiments.bench import Part, run_benchmark
from experiments.bench.costs import run_in_new_process


def main(
    *parts: Part,
    pyretechnics: Path | None = None,
    stable_baselines: Path | None = None,
    older: Path | None = None,
) -> None:
    """Print the metrics of the benchmarks in `parts` as JSON, or of all if none is given.

    Parameters
    ----------
    pyretechnics
        A Python interpreter that has pyretechnics, for comparison in `fires`.
    stable_baselines
        A Python interpreter that has stable-baselines3, for comparison in `learners`.
    older
        The directory of another checkout of this project, for comparison in `evolve`.
    """
    peers = {"fires": pyretechnics, "learners": stable_baselines, "evolve": older}
    for part in parts or get_args(Part):
        metrics = run_in_new_process(run_benchmark, part, peers.get(part))
        print(json.dumps({part: metrics}, indent=2), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
