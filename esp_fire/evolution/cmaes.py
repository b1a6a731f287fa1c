"""CMA-ES (Hansen and Ostermeier) through DEAP.

Each network of a team has a covariance matrix of its own, and all learn from the team's fitness.
One matrix for a whole team would take longer to decompose than its trials take to run.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from deap import cma

from esp_fire.evolution.deap_bridge import Individual, seed_global_generators
from esp_fire.evolution.optimiser import WARM_START_SCALE, Optimiser
from esp_fire.evolution.settings import CmaesSettings
from esp_fire.network import Shape
from fire_sim.core.validation import require_memory
from fire_sim.jit import Array

_STRATEGY_STATE_ATTRIBUTES = ("centroid", "sigma", "pc", "ps", "C", "B", "diagD")
# DEAP's three matrices, a checkpoint's copies and the decomposition's workspace, as float64.
_BYTES_PER_COVARIANCE = 80


class Cmaes(Optimiser):
    """An optimiser with one CMA-ES strategy for each network."""

    settings: CmaesSettings

    def __init__(self, shapes: Sequence[Shape], settings: CmaesSettings, seed: int) -> None:
        weight_counts = [int(shape.hidden) * int(shape.width) for shape in shapes]
        require_memory(
            _BYTES_PER_COVARIANCE * sum(weight_count**2 for weight_count in weight_counts),
            f"CMA-ES on networks of up to {max(weight_counts):,} weights",
        )
        super().__init__(shapes, settings, seed)
        # The first population is already a sample of these distributions.
        self._strategies = [
            cma.Strategy(
                np.zeros(weight_count), settings.initial_scale, lambda_=settings.population
            )
            for weight_count in weight_counts
        ]

    def state(self) -> dict[str, Array]:
        return super().state() | {
            f"{name}_{network}": np.array(getattr(strategy, name))
            for network, strategy in enumerate(self._strategies)
            for name in _STRATEGY_STATE_ATTRIBUTES
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        for network, strategy in enumerate(self._strategies):
            for name in _STRATEGY_STATE_ATTRIBUTES:
                setattr(strategy, name, np.array(state[f"{name}_{network}"])[()])
            strategy.update_count = self.generation

    def _centre_population(self, team: Array, random: np.random.Generator) -> None:
        super()._centre_population(team, random)
        for strategy, weights, weight_mask in zip(self._strategies, team, self.used(), strict=True):
            strategy.centroid, strategy.sigma = weights[weight_mask].astype(float), WARM_START_SCALE

    def _learn(self, fitness: Array, random: np.random.Generator) -> None:
        with seed_global_generators(random):
            for network, weight_mask in enumerate(self.used()):
                strategy, members = self._strategies[network], self.population[:, network]
                strategy.update(
                    list(map(Individual, members[:, weight_mask].tolist(), fitness, strict=True))
                )
                strategy.sigma = max(strategy.sigma, self.settings.min_step / strategy.diagD[0])
                members[:, weight_mask] = strategy.generate(np.asarray)
                self._validation_candidates[1, network, weight_mask] = strategy.centroid
