"""Compare optimisers through `evolve`, at an equal number of training episodes.

python -m experiments.optimisers mixture --variants esp classic pgpe --seeds 0 1 2
"""

import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import cyclopts

import esp_fire
from esp_fire.study.reporting.scoreboard import SUITES
from fire_sim.scenarios.sampling import Stream

CaseName = Literal["mixture", "default", "gale"]
Variant = Literal["esp", "classic", "pgpe", "cosyne", "cmaes", "ga"]
MULTIPLE_VALUES = cyclopts.Parameter(consume_multiple=True, negative=())


class Case(NamedTuple):
    """A training problem, and the scenarios on which its champion is scored."""

    settings: dict[str, Any]
    classic_settings: dict[str, Any]
    scored_scenarios: tuple[str, ...]


_HARD_SETTINGS = {
    "networks": {"shared": True, "placement_neurons": 4},
    "curriculum": {"stages": [0.7, 0.85, 1.0], "promote_at": 0.6, "last_stage_by": 0.25},
}
_TUNED_CLASSIC_SETTINGS = {
    "validate_every": 25,
    "esp": {
        "population": 64,
        "trials_per_neuron": 1,
        "jitter": 0.04,
        "mutation_scale": 0.03,
        "patience": 200,
    },
}
CASES: dict[CaseName, Case] = {
    "mixture": Case(
        _HARD_SETTINGS
        | {"scenario": ["pair", "fast", "shifting", *SUITES["hard"]], "task": "guided"},
        _TUNED_CLASSIC_SETTINGS,
        SUITES["hard"],
    ),
    "default": Case({}, {"esp": {"credit": "classic"}}, ("solo",)),
    "gale": Case(_HARD_SETTINGS | {"scenario": "gale"}, _TUNED_CLASSIC_SETTINGS, ("gale",)),
}


def measure_run(
    case: Case, variant: Variant, seed: int, episodes: int, fires: int, stream: Stream
) -> dict[str, float]:
    """Run `evolve` on one thread, and return its CPU time and the champion's scores.

    The loss is a geometric mean over `fires` fires of each scored scenario.
    """
    settings = case.classic_settings if variant == "classic" else {"method": variant}
    options = case.settings | settings | {"seed": seed, "threads": 1, "pictures": False}
    with tempfile.TemporaryDirectory() as directory:
        # A one-generation run compiles the kernels outside the measured time.
        esp_fire.evolve(out=Path(directory, "compile"), episodes=1, validation_fires=8, **options)
        start_time = time.process_time()
        run = esp_fire.evolve(out=Path(directory, "run"), episodes=episodes, **options)
        cpu_seconds = time.process_time() - start_time
        results = [
            esp_fire.evaluate(run.controller, name, fires=fires, threads=1, stream=stream)
            for name in case.scored_scenarios
        ]
    return {
        "loss": statistics.geometric_mean(result.loss for result in results),
        "contained": statistics.fmean(result.contained for result in results),
        "cpu_seconds": cpu_seconds,
    }


def main(
    case: CaseName,
    *,
    variants: Annotated[tuple[Variant, ...], MULTIPLE_VALUES] = ("esp", "classic"),
    seeds: Annotated[tuple[int, ...], MULTIPLE_VALUES] = (0, 1, 2),
    episodes: int = 60_000,
    fires: int = 400,
    stream: Stream = "test",
) -> None:
    """Print one line of JSON for each seed and variant."""
    for seed in seeds:
        for variant in variants:
            labels = {"case": case, "variant": variant, "seed": seed, "episodes": episodes}
            scores = measure_run(CASES[case], variant, seed, episodes, fires, stream)
            print(json.dumps(labels | scores), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
