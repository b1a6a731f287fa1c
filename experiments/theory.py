"""Compare two crews on uniform grass without wind with the spiral of containment theory.

Crews that each cut v times as fast as a fire of radius r spreads can enclose it in an area of
r^2 k (exp(2 pi / k) - 1) / 2, with k = sqrt(v^2 - 1).

python -m experiments.theory
"""

import math

import cyclopts

from esp_fire import EvolveSettings, evaluate
from esp_fire.control import Flank
from esp_fire.control.flank_parameters import load_flank_parameters
from esp_fire.runs.controller_resolution import ControllerSource
from esp_fire.training.evolve import Evolution
from experiments.tune_flank import tune_flank
from fire_sim.scenarios.built_in import create_open_scenario

SETTINGS = {"controllers": 4000, "fires": 2, "validation_fires": 20, "networks": {"shared": True}}


def compute_spiral_area(radius: float, speed_ratio: float) -> float:
    """Return the area that two crews enclose, cutting at `speed_ratio` times the spread rate."""
    k = math.sqrt(speed_ratio**2 - 1)
    return radius**2 * k * (math.exp(math.tau / k) - 1) / 2


def main(*, radius: float = 20, speed_ratio: float = 3, fires: int = 50) -> None:
    """Print the damage of several controllers relative to the theoretical area."""
    scenario = create_open_scenario(256).replace(
        crews=2, dispatch_cells=round(math.pi * radius**2), pace=1 / speed_ratio, pace_spread=0
    )
    run = Evolution(scenario, EvolveSettings.parse(SETTINGS))
    while not run.done:
        run.step()
    controllers: dict[str, ControllerSource] = {
        "the shipped pair": "pair",
        "ESP, evolved here": run.controller(),
        "flank, tuned here": Flank(
            tune_flank(scenario, load_flank_parameters(scenario), generation_count=20, fire_count=5)
        ),
        "clairvoyant": "clairvoyant",
    }
    area = compute_spiral_area(radius, speed_ratio)
    print(f"theory: {area:.0f} cells")
    for name, controller in controllers.items():
        result = evaluate(controller, scenario, fires)
        ratio = (result.damage or math.nan) / area
        print(f"{name}: {result.contained:.0%} contained, {ratio:.2f} times the area")


if __name__ == "__main__":
    cyclopts.run(main)
