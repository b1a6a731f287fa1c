"""Find the best constant controller of the direct task, which ignores its observations.

python -m experiments.constant_direct pair
"""

import math

import cyclopts
from scipy.optimize import differential_evolution

from esp_fire import evaluate
from esp_fire.control import Constant
from esp_fire.training.evaluator import Evaluator
from fire_sim import draw, load_scenario
from fire_sim.jit import Array


def main(scenario: str, *, orders: int = 1, training_fires: int = 40, fires: int = 1000) -> None:
    """Minimise the loss on `training_fires` fires, and print the score on `fires` test fires.

    With `orders=2`, a crew's first action may differ from its later ones.
    """
    loaded_scenario, evaluator = load_scenario(scenario), Evaluator(1)
    incidents = [draw(loaded_scenario, index, "training") for index in range(training_fires)]

    def create_controller(parameters: Array) -> Constant:
        return Constant("direct", tuple(parameters[:2].tolist()), tuple(parameters[-2:].tolist()))

    def compute_log_loss(parameters: Array) -> float:
        return sum(
            math.log(evaluator.run_episode(create_controller(parameters), incident).loss)
            for incident in incidents
        )

    bounds = [(-1, 1)] * 2 * orders
    optimum = differential_evolution(
        compute_log_loss, bounds, maxiter=25, popsize=6, polish=False, seed=0
    )
    result = evaluate(create_controller(optimum.x), loaded_scenario, fires)
    print(
        f"orders {optimum.x.round(2)}: {result.contained:.1%} contained, "
        f"damage {result.damage:.0f}, loss {result.loss:.0f}"
    )


if __name__ == "__main__":
    cyclopts.run(main)
