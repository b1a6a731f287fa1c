"""Enforced Sub-Populations with paired credit assignment.

As in classic ESP, each hidden neuron has a subpopulation, a team takes one member from each, and a
member is credited with the teams that it took part in. Here every member has a mirror, its
reflection in the subpopulation's mean, and every team is followed by the team of its members'
mirrors. Only the fitness difference of the two counts, so the difficulty of a test case cancels.
"""

from collections.abc import Sequence

import numpy as np

from esp_fire.evolution.mirrored import MirroredOptimiser
from esp_fire.evolution.settings import EspSettings
from esp_fire.network import Shape
from fire_sim.jit import Array

_MOMENTUM = 0.8


class PairedEsp(MirroredOptimiser):
    """An optimiser with one subpopulation of mirrored members for each hidden neuron."""

    settings: EspSettings

    _STATE_ATTRIBUTES = MirroredOptimiser._STATE_ATTRIBUTES | {"decay_target": "_decay_target"}

    def __init__(self, shapes: Sequence[Shape], settings: EspSettings, seed: int) -> None:
        super().__init__(shapes, settings, seed, settings.trials_per_neuron)
        self._decay_target = np.zeros_like(self.mean)

    def _centre_population(self, team: Array, random: np.random.Generator) -> None:
        super()._centre_population(team, random)
        self._decay_target = team.copy()

    def _propose_teams(self, random: np.random.Generator) -> Array:
        """Assemble pairs of teams from `trials_per_neuron` permutations of each subpopulation."""
        networks, neurons = np.nonzero(self._get_neuron_mask())
        size = (self.settings.trials_per_neuron, self._pair_count, len(neurons))
        members = 2 * random.random(size).argsort(axis=1) + random.integers(2, size=size)
        mirrors = members ^ 1
        self._members = np.stack([members, mirrors], axis=2).reshape(-1, len(neurons))
        teams = np.zeros((len(self._members), *self.mean.shape), np.float32)
        teams[:, networks, neurons] = self.population[self._members, networks, neurons]
        return teams

    def _compute_member_credit(self, fitness: Array) -> Array:
        """Return the sum of each member's advantages, as `[member, subpopulation]`.

        A team's advantage is its `fitness` minus its mirror's, with the magnitude raised to
        `advantage_exponent`. The advantages of a generation have a norm of 1 or 0.
        """
        pairs = fitness.reshape(-1, 2) / (np.abs(fitness).max() or 1)
        differences = (pairs - pairs[:, ::-1]).ravel()
        advantages = np.sign(differences) * np.abs(differences) ** self.settings.advantage_exponent
        advantages /= np.linalg.norm(advantages) or 1
        credit = np.zeros((len(self.population), self._members.shape[1]))
        np.add.at(credit, (self._members, np.arange(credit.shape[1])), advantages[:, None])
        return credit

    def _compute_step(self, fitness: Array) -> Array:
        """Move each subpopulation's mean towards its members, in proportion to their credit."""
        neuron_mask = self._get_neuron_mask()
        offsets = (self.population - self.mean)[:, neuron_mask] / self.settings.noise_scale
        credit = self._compute_member_credit(fitness)
        # With random fitness, each element of `direction` has a variance of 1.
        direction = (credit[..., None] * offsets).sum(axis=0) / np.sqrt(2)
        self._velocity[neuron_mask] += (1 - _MOMENTUM) * (direction - self._velocity[neuron_mask])
        decay = self.settings.weight_decay * (self.mean - self._decay_target)
        step: Array = self.settings.learning_rate * (self._velocity - decay)
        return step
