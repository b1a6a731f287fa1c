"""A plain genetic algorithm over whole teams, with DEAP's operators and one elite."""

import numpy as np
from deap import tools

from esp_fire.evolution.deap_bridge import Individual, seed_global_generators
from esp_fire.evolution.optimiser import Optimiser
from esp_fire.evolution.settings import GaSettings
from fire_sim.jit import Array


class Ga(Optimiser):
    """An optimiser with tournament selection, two-point crossover and Gaussian mutation."""

    settings: GaSettings

    def _learn(self, fitness: Array, random: np.random.Generator) -> None:
        settings, weight_mask = self.settings, self.used()
        teams = list(
            map(Individual, self.population[:, weight_mask].tolist(), fitness, strict=True)
        )
        with seed_global_generators(random):
            parents = tools.selTournament(teams, len(teams) - 1, settings.tournament)
            offspring = [list(parent) for parent in parents]
            for first_child, second_child in zip(offspring[::2], offspring[1::2], strict=False):
                if random.random() < settings.crossover_rate:
                    tools.cxTwoPoint(first_child, second_child)
            for child in offspring:
                tools.mutGaussian(child, 0, settings.mutation_scale, settings.mutation_rate)
        self.population[:, weight_mask] = [teams[fitness.argmax()], *offspring]
