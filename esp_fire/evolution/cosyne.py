"""Cooperative Synapse Neuroevolution (Gomez, Schmidhuber and Miikkulainen).

Each weight has a subpopulation of its own: a column of the population, whose rows are teams.
"""

import numpy as np

from esp_fire.evolution.optimiser import Optimiser
from esp_fire.evolution.settings import CosyneSettings
from esp_fire.evolution.variation import apply_one_point_crossover, sample_cauchy
from fire_sim.jit import Array


class Cosyne(Optimiser):
    """An optimiser with one subpopulation for each weight."""

    settings: CosyneSettings

    def _learn(self, fitness: Array, random: np.random.Generator) -> None:
        weight_mask, ranking = self.used(), np.argsort(-fitness, kind="stable")
        ranked = self.population[ranking][:, weight_mask]
        offspring_count, elite_count = len(ranked) // 2, len(ranked) // 4
        first_parents, second_parents = ranked[
            random.integers(elite_count, size=(2, offspring_count))
        ]
        offspring = apply_one_point_crossover(
            first_parents, second_parents, ranked.shape[1], random
        )
        mutation_mask = random.random(offspring.shape) < self.settings.mutation_rate
        offspring += mutation_mask * sample_cauchy(
            self.settings.mutation_scale, offspring.shape, random
        )
        ranked[-offspring_count:] = offspring
        _permute_weights(ranked[:-offspring_count], fitness[ranking], random)
        self.population[:, weight_mask] = ranked


def _permute_weights(survivors: Array, fitness: Array, random: np.random.Generator) -> None:
    """Shuffle weights within the columns of `survivors`, more often for lower `fitness`."""
    normalised_fitness = (fitness - fitness[-1]) / (np.ptp(fitness) or 1)
    probability = 1 - normalised_fitness[: len(survivors), None] ** (1 / survivors.shape[1])
    columns, rows = np.nonzero((random.random(survivors.shape) < probability).T)
    shuffled = np.lexsort((random.random(len(rows)), columns))
    survivors[rows, columns] = survivors[rows[shuffled], columns]
