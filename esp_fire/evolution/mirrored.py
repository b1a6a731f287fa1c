"""The base class of the optimisers that evaluate mirrored pairs of teams around a mean."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from esp_fire.evolution.optimiser import CENTRING_PHASE, Optimiser
from esp_fire.evolution.settings import EspSettings, PgpeSettings
from esp_fire.network import Shape
from fire_sim.jit import Array

_STEP_DECAY_GENERATIONS = 100
_FINAL_STEP_FRACTION = 0.2
_WARM_START_STEP_FRACTION = 0.3
# The running average covers about the last tenth of the generations so far.
_AVERAGING_RATE = 10


class MirroredOptimiser(Optimiser):
    """An optimiser whose members `2k` and `2k + 1` are the mean plus and minus one offset.

    In a population of odd size, the last member is the mean and is not evaluated.
    """

    group_size: int

    _STATE_ATTRIBUTES = Optimiser._STATE_ATTRIBUTES | {
        "mean": "mean",
        "average": "_average",
        "velocity": "_velocity",
        "noise_scale": "_noise_scale",
        "step_scale": "_step_scale",
    }

    def __init__(
        self,
        shapes: Sequence[Shape],
        settings: EspSettings | PgpeSettings,
        seed: int,
        trials_per_member: int = 1,
    ) -> None:
        super().__init__(shapes, settings, seed, trials_per_member=trials_per_member)
        self._pair_count = settings.population // 2
        self.group_size = 2 * max(
            count
            for count in range(1, settings.pairs_per_group + 1)
            if self._pair_count * trials_per_member % count == 0
        )
        self._noise_scale = np.full_like(self.best, settings.noise_scale)
        self._velocity = np.zeros_like(self.best)
        self._step_scale = 1.0
        self._set_mean(self.best)

    def favourites(self) -> Array:
        """Return one team to validate: the running average of `mean`."""
        return self._trim_padding(self._average[None])

    def _centre_population(self, team: Array, random: np.random.Generator) -> None:
        self._step_scale = _WARM_START_STEP_FRACTION
        self._set_mean(team)

    def _set_mean(self, team: Array) -> None:
        self.mean, self._average = team.copy(), team.copy()
        self._sample_population(self._create_rng(CENTRING_PHASE))

    def _learn(self, fitness: Array, random: np.random.Generator) -> None:
        budget_decay = 1 - (1 - _FINAL_STEP_FRACTION) * self.budget_fraction
        decay = budget_decay / math.sqrt(1 + self.generation / _STEP_DECAY_GENERATIONS)
        self.mean += self._step_scale * decay * self._compute_step(fitness)
        self._average += (self.mean - self._average) * min(
            _AVERAGING_RATE / (self.generation + 1), 1
        )
        self._sample_population(random)

    @abstractmethod
    def _compute_step(self, fitness: Array) -> Array:
        """Return the change of `mean` before decay, as `[network, neuron, weight]`."""

    def _sample_population(self, random: np.random.Generator) -> None:
        noise = random.standard_normal((self._pair_count, *self.mean.shape), np.float32)
        offsets = self._noise_scale * noise * self.used()
        self.population[:] = self.mean
        self.population[: 2 * self._pair_count : 2] += offsets
        self.population[1 : 2 * self._pair_count : 2] -= offsets
