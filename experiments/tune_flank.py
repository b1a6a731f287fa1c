"""Tune the parameters of the `flank` script with CMA-ES, to minimise the loss on training fires.

python -m experiments.tune_flank pair
"""

from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
import tomli_w

from esp_fire.control.flank import Flank, Tactics
from esp_fire.control.flank_parameters import TACTICS_FILE, load_flank_parameters
from esp_fire.evolution import make_optimiser
from esp_fire.network import Shape
from esp_fire.training.evaluator import Evaluator
from fire_sim import Scenario, draw
from fire_sim.core.files import write_text
from fire_sim.core.validation import read_toml
from fire_sim.jit import Array
from fire_sim.scenario_io.loading import load_single_scenario
from fire_sim.scenarios.sampling import Stream

POPULATION_SIZE = 16


def get_relevant_parameters(scenario: Scenario) -> list[str]:
    """Return the fields of `Tactics` that affect `scenario`. Others would only slow the search."""
    has_values = scenario.villages or getattr(scenario.landscape, "values", None) is not None
    is_unused = {
        "values": not has_values,
        "slow": all(crew.cutting == 1 for crew in scenario.list_crews()),
        "follower": scenario.crews == 1,
        "priority": not scenario.has_multiple_fires,
    }
    return [
        name
        for name in Tactics._fields
        if not any(is_unused[keyword] and keyword in name for keyword in is_unused)
    ]


def compute_log_losses(
    evaluator: Evaluator,
    scenario: Scenario,
    candidates: list[Tactics],
    stream: Stream,
    indices: range,
    seed: int,
) -> Array:
    """Return each candidate's mean log loss on the fires at `indices` in `stream`."""

    def compute_fire_losses(index: int) -> list[float]:
        incident = draw(scenario, index, stream, seed)
        return [evaluator.run_episode(Flank(tactics), incident).loss for tactics in candidates]

    return np.asarray(np.log(evaluator.threads.map(compute_fire_losses, indices)).mean(axis=0))


def select_initial_tactics(
    scenario: Scenario, fire_count: int, threads: int | None = None
) -> Tactics:
    """Return the built-in tactics with the lowest loss on `fire_count` fires of `scenario`.

    The starting point matters because the search has local optima.
    """
    default_tactics = load_flank_parameters(scenario)
    priorities = {
        name: getattr(default_tactics, name)
        for name in Tactics._fields
        if name.endswith("priority")
    }
    candidates = [
        default_tactics,
        *(Tactics(**table | priorities) for table in read_toml(TACTICS_FILE).values()),
    ]
    losses = compute_log_losses(
        Evaluator(threads), scenario, candidates, "training", range(fire_count), 0
    )
    return candidates[losses.argmin()]


def tune_flank(
    scenario: Scenario,
    initial_tactics: Tactics,
    generation_count: int,
    fire_count: int,
    threads: int | None = None,
    seed: int = 0,
) -> Tactics:
    """Return tactics optimised for `scenario`, starting from `initial_tactics`.

    Each generation uses `fire_count` new training fires. The result is the best, on validation
    fires, of `initial_tactics` and three averages of the search distribution's mean.
    """
    evaluator, names = Evaluator(threads), get_relevant_parameters(scenario)
    # The parameter offsets are encoded as the weights of a single neuron.
    settings = {"population": POPULATION_SIZE, "initial_scale": 0.12}
    optimiser = make_optimiser("cmaes", [Shape(len(names) - 1, 1, 1)], settings, seed)

    def apply_offsets(offsets: Array) -> list[Tactics]:
        values = np.round(
            offsets[:, 0, 0].astype(float) + [getattr(initial_tactics, name) for name in names], 3
        )
        return [
            initial_tactics._replace(**dict(zip(names, row, strict=True)))
            for row in values.tolist()
        ]

    means, score_candidates = [], partial(compute_log_losses, evaluator, scenario, seed=seed)
    for first_index in range(0, generation_count * fire_count, fire_count):
        optimiser.tell(
            -score_candidates(
                apply_offsets(optimiser.ask()),
                "training",
                range(first_index, first_index + fire_count),
            )
        )
        means.append(optimiser.favourites()[-1])
    # With noisy fitness the mean fluctuates around the optimum, so its average is more accurate.
    averages = [
        np.mean(means[-max(generation_count // divisor, 1) :], axis=0) for divisor in (1, 2, 4)
    ]
    finalists = [initial_tactics, *apply_offsets(np.array(averages))]
    losses = np.exp(score_candidates(finalists, "validation", range(15 * fire_count)))
    print(f"{scenario.name}: loss on validation fires from {losses[0]:.0f} to {losses.min():.0f}")
    return finalists[losses.argmin()]


def main(
    scenario: str,
    *,
    generations: int = 40,
    fires: int = 50,
    seed: int = 0,
    threads: int | None = None,
    out: Path = TACTICS_FILE,
) -> None:
    """Tune for `scenario`, and write the parameters under its name in the TOML file `out`."""
    loaded_scenario = load_single_scenario(scenario)
    tactics = tune_flank(
        loaded_scenario,
        select_initial_tactics(loaded_scenario, 4 * fires, threads),
        generations,
        fires,
        threads,
        seed,
    )
    overrides = {
        name: value
        for name, value in tactics._asdict().items()
        if value != getattr(Tactics(), name)
    }
    write_text(
        out,
        tomli_w.dumps((read_toml(out) if out.exists() else {}) | {loaded_scenario.name: overrides}),
    )


if __name__ == "__main__":
    cyclopts.run(main)
