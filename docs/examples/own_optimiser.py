"""An optimiser of your own: it samples each generation around the mean of the previous elites."""

import numpy as np

import esp_fire
from esp_fire.control import team_shapes
from esp_fire.evolution import Optimiser, OptimiserSettings
from esp_fire.training.evolve import Evolution
from fire_sim import load_scenario


class MeanOfBest(Optimiser):
    def _learn(self, fitness: np.ndarray, random: np.random.Generator) -> None:
        elites = self.population[np.argsort(fitness)[-8:]]
        noise = random.standard_normal(self.population.shape, np.float32)
        self.population = elites.mean(axis=0) + 0.1 * noise * self.used()


scenario = load_scenario("pair")
settings = esp_fire.EvolveSettings(controllers=600, fires=2, validation_fires=20)
shapes = team_shapes(settings.networks, scenario.crews)
run = Evolution(scenario, settings, optimiser=MeanOfBest(shapes, OptimiserSettings(), seed=0))
while not run.done:
    run.step()
result = esp_fire.evaluate(run.controller(), scenario, fires=50)
print(f"{result.contained:.0%} contained")
