"""Measure the containment rate of ESP's first generation, whose weights are random.

python -m experiments.untrained
"""

from functools import partial

import cyclopts
import numpy as np

from esp_fire import EvolveSettings
from esp_fire.control.evolved import ControllerBatch
from esp_fire.training.evolve import Evolution
from fire_sim import draw
from fire_sim.scenario_io.loading import load_single_scenario


def main(scenario: str = "solo", *, pace: float | None = None, fires: int = 200) -> None:
    """Print the median, mean and maximum fraction of test fires that a controller contains."""
    loaded_scenario = load_single_scenario(scenario)
    run = Evolution(loaded_scenario.replace(pace=pace or loaded_scenario.pace), EvolveSettings())
    controller_batch = ControllerBatch(run.optimiser.ask(), run.settings.networks)
    _, contained_fractions = run.evaluator.score_teams(
        controller_batch, partial(draw, run.scenario), fires
    )
    print(
        f"{len(controller_batch)} controllers: median {np.median(contained_fractions):.1%}, "
        f"mean {contained_fractions.mean():.1%}, best {contained_fractions.max():.1%}"
    )


if __name__ == "__main__":
    cyclopts.run(main)
