"""The two pole-balancing tasks: their fitness functions, success criteria and search loop."""

from collections.abc import Mapping
from itertools import product
from typing import Any, Literal

import numpy as np

from esp_fire.evolution import Method, Optimiser, make_optimiser
from esp_fire.network import Shape
from experiments.poles.cart import OSCILLATION_STEPS, State, simulate_balancing
from fire_sim.core.validation import InputError
from fire_sim.jit import Array

Task = Literal["double", "double-hidden"]

SHAPES: dict[Task, Shape] = {
    "double": Shape(6, 5, 1),
    "double-hidden": Shape(3, 5, 1, recurrent=True),
}
INITIAL_STATE: State = (0.0, 0.0, 0.07, 0.0, 0.0, 0.0)
SOLVED_STEPS = 100_000
SHORT_STEPS = 1_000
GENERALISATION_STATES: list[State] = [
    (2.16 * x, 1.35 * speed, np.pi / 180 * 3.6 * angle, np.pi / 180 * 8.6 * angular_speed, 0.0, 0.0)
    for x, speed, angle, angular_speed in product((-1, -0.5, 0, 0.5, 1), repeat=4)
]
MIN_PASS_COUNT = 200


class CartEvaluator:
    """An evaluator of networks of one shape, which reuses its simulation buffers."""

    def __init__(self, shape: Shape) -> None:
        sizes = (shape.inputs, int(shape.recurrent), 1 + OSCILLATION_STEPS)
        self._workspace = [np.zeros(size, np.float32) for size in sizes]

    def count_steps(
        self, weights: Array, max_steps: int, initial_state: State = INITIAL_STATE
    ) -> int:
        """Return the steps, up to `max_steps`, for which `weights` balance the poles."""
        return simulate_balancing(weights, initial_state, max_steps, *self._workspace)[0]

    def compute_damping_fitness(self, weights: Array) -> float:
        """Return Gruau's fitness, which penalises networks that balance by shaking the cart."""
        step_count, oscillation = simulate_balancing(
            weights, INITIAL_STATE, SHORT_STEPS, *self._workspace
        )
        return 0.1 * step_count / SHORT_STEPS + (
            0.9 * 0.75 / oscillation if step_count >= OSCILLATION_STEPS else 0
        )

    def passes_generalisation_test(self, weights: Array) -> bool:
        """Return whether `weights` solve the task and generalise to other initial states.

        They must balance for `SOLVED_STEPS` from `INITIAL_STATE`, and for `SHORT_STEPS` from at
        least `MIN_PASS_COUNT` of `GENERALISATION_STATES`.
        """
        screening_steps = 5 * SHORT_STEPS  # rejects most networks before the long test
        if self.count_steps(weights, screening_steps) < screening_steps:
            return False
        pass_count = 0
        for trial_count, initial_state in enumerate(GENERALISATION_STATES, 1):
            pass_count += self.count_steps(weights, SHORT_STEPS, initial_state) == SHORT_STEPS
            if (
                not pass_count
                < MIN_PASS_COUNT
                <= pass_count + len(GENERALISATION_STATES) - trial_count
            ):
                break
        return (
            pass_count >= MIN_PASS_COUNT and self.count_steps(weights, SOLVED_STEPS) == SOLVED_STEPS
        )


def solve_task(
    task: Task, method: Method, settings: Mapping[str, Any], seed: int, budget: int
) -> int | None:
    """Return the evaluations that `method` needs to solve `task`, or None if over `budget`.

    Only ESP has burst mutation to escape local optima, so the setting `restart_after` restarts a
    method after that many evaluations. Evaluations before a restart count towards the total.
    """
    optimiser_settings = dict(settings)
    restart_after = optimiser_settings.pop("restart_after", budget)
    if not isinstance(restart_after, int) or restart_after < 1:
        raise InputError(f"restart_after must be an integer greater than 0, got {restart_after!r}")
    evaluation_count = 0
    while evaluation_count < budget:
        optimiser = make_optimiser(
            method, [SHAPES[task]], optimiser_settings, seed + (evaluation_count << 32)
        )
        if solved_at := _run_optimiser(
            task, optimiser, min(restart_after, budget - evaluation_count)
        ):
            return evaluation_count + solved_at if evaluation_count + solved_at <= budget else None
        evaluation_count += optimiser.evaluations
    return None


def _run_optimiser(task: Task, optimiser: Optimiser, budget: int) -> int | None:
    """Return the evaluation count at the first solution, or None once `budget` is reached."""
    evaluator = CartEvaluator(SHAPES[task])
    last_champion = np.empty(0)
    while optimiser.evaluations < budget:
        networks = optimiser.ask()[:, 0]
        fitness: list[float] = []
        if task == "double":
            for weights in networks:
                fitness.append(evaluator.count_steps(weights, SOLVED_STEPS))
                if fitness[-1] == SOLVED_STEPS:
                    return optimiser.evaluations + len(fitness)
        else:
            fitness = [evaluator.compute_damping_fitness(weights) for weights in networks]
            champion = networks[np.argmax(fitness)]
            if not np.array_equal(champion, last_champion) and evaluator.passes_generalisation_test(
                champion
            ):
                return optimiser.evaluations + len(fitness)
            last_champion = champion
        optimiser.tell(fitness)
    return None
