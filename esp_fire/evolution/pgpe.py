"""Policy Gradients with Parameter-based Exploration (Sehnke and others).

It has symmetric sampling, centred ranks, and the ClipUp update (Toklu, Liskowski and Srivastava).
"""

import numpy as np

from esp_fire.evolution.mirrored import MirroredOptimiser
from esp_fire.evolution.settings import PgpeSettings
from fire_sim.jit import Array

_MAX_NOISE_SCALE_CHANGE = 0.2


class Pgpe(MirroredOptimiser):
    """An optimiser of whole teams, with a mean and a standard deviation for each weight."""

    settings: PgpeSettings

    def _propose_teams(self, random: np.random.Generator) -> Array:
        return self.population[: 2 * self._pair_count]

    def _compute_step(self, fitness: Array) -> Array:
        """Adapt the standard deviations, and return the ClipUp velocity of the mean."""
        ranks = _compute_centred_ranks(fitness.reshape(-1, self.group_size)).reshape(-1, 1, 1, 1)
        offsets = self.population[: len(ranks)] - self.mean
        change = (ranks * (offsets / self._noise_scale) ** 2).mean(axis=0)
        self._noise_scale *= 1 + np.clip(
            self.settings.noise_learning_rate * change,
            -_MAX_NOISE_SCALE_CHANGE,
            _MAX_NOISE_SCALE_CHANGE,
        )
        max_speed, gradient = self.settings.max_speed, (ranks * offsets).mean(axis=0)
        self._velocity *= self.settings.momentum
        self._velocity += max_speed / 2 * gradient / (self._compute_rms(gradient) or 1)
        self._velocity *= max_speed / max(self._compute_rms(self._velocity), max_speed)
        return self._velocity

    def _compute_rms(self, team: Array) -> float:
        """Return the root mean square of the elements of `team` that are not padding."""
        return float(np.sqrt(np.square(team[self.used()]).mean()))


def _compute_centred_ranks(fitness: Array) -> Array:
    """Return the ranks within each row of `fitness`, from -0.5 to 0.5. Ties share a mean rank."""
    values, others = fitness[:, :, None], fitness[:, None, :]
    ranks: Array = (values > others).sum(axis=2) - (values < others).sum(axis=2)
    return np.asarray(ranks / (2 * (fitness.shape[1] - 1)))
