"""Enforced Sub-Populations (Gomez and Miikkulainen), as Wiering and Mignogna describe it.

Each hidden neuron of each network has a subpopulation of its own, `population[:, network, neuron]`.
A trial takes one member from each. A member's fitness is the mean of its trials, and members breed
only within their subpopulation. Every step here acts on all subpopulations at once.
"""

from collections.abc import Sequence

import numpy as np

from esp_fire.evolution.optimiser import Optimiser
from esp_fire.evolution.settings import EspSettings
from esp_fire.evolution.variation import apply_one_point_crossover, sample_cauchy
from esp_fire.network import Shape
from fire_sim.jit import Array


class Esp(Optimiser):
    """An optimiser with one subpopulation for each hidden neuron."""

    settings: EspSettings

    _STATE_ATTRIBUTES = Optimiser._STATE_ATTRIBUTES | {
        "bursts": "_burst_count",
        "centre": "_base_team",
    }

    def __init__(self, shapes: Sequence[Shape], settings: EspSettings, seed: int) -> None:
        super().__init__(
            shapes, settings, seed, settings.max_added_neurons, settings.trials_per_neuron
        )
        self._burst_count = 0  # since `record` last improved
        self._base_team = self.best.copy()  # the origin of bursts and lesions

    def forget(self) -> None:
        super().forget()
        self._burst_count = 0

    def _centre_population(self, team: Array, random: np.random.Generator) -> None:
        super()._centre_population(team, random)
        self._base_team = team.copy()

    def _propose_teams(self, random: np.random.Generator) -> Array:
        """Assemble teams from `trials_per_neuron` permutations of each subpopulation."""
        networks, neurons = np.nonzero(self._get_neuron_mask())
        size = (self.settings.trials_per_neuron, self.settings.population, len(neurons))
        self._permutations = random.random(size).argsort(axis=1)
        members = self._permutations.reshape(-1, len(neurons))
        teams = np.zeros((len(members), *self._base_team.shape), np.float32)
        teams[:, networks, neurons] = self.population[members, networks, neurons]
        return (
            np.concatenate([teams, self._create_lesioned_teams()])
            if self._is_resize_due()
            else teams
        )

    def _learn(self, fitness: Array, random: np.random.Generator) -> None:
        trial_count = self.settings.trials_per_neuron * self.settings.population
        if self._stagnant_generations == 0:
            self._burst_count, self._base_team = 0, self.best.copy()
        self.burst = self._stagnant_generations >= self.settings.patience
        if not self.burst:
            if self._uses_progress:  # with noisy fitness, the best trial is mostly noise
                self._base_team = self._validation_candidates[1] * self.used()
            self._breed_subpopulations(self._compute_member_fitness(fitness[:trial_count]), random)
            return
        if len(fitness) > trial_count:
            self._resize_networks(fitness[trial_count:], fitness[:trial_count].std())
        else:
            self._burst_count += 1
        self._apply_burst_mutation(random)

    def _compute_member_fitness(self, fitness: Array) -> Array:
        """Return each member's mean trial `fitness`, as `[member, subpopulation]`."""
        fitness_by_round = fitness.reshape(len(self._permutations), -1, 1)
        member_fitness: Array = np.take_along_axis(
            fitness_by_round, self._permutations.argsort(axis=1), 1
        ).mean(axis=0)
        return member_fitness

    def _breed_subpopulations(self, fitness: Array, random: np.random.Generator) -> None:
        """Replace the bottom half by `fitness` with mutated offspring of the top quarter."""
        settings = self.settings
        networks, neurons = np.nonzero(self._get_neuron_mask())
        ranked = self.population[np.argsort(-fitness, axis=0, kind="stable"), networks, neurons]
        elite, widths = ranked[: len(ranked) // 4], self._widths[networks]
        offspring_shape = (len(ranked) // 2, len(neurons))
        first_parents, second_parents = elite[
            random.integers(len(elite), size=(2, *offspring_shape)), range(len(neurons))
        ]
        offspring = apply_one_point_crossover(first_parents, second_parents, widths, random)
        # A neuron's rank depends on its random partners; the elite mean averages that noise out.
        offspring += settings.blend * (elite.mean(axis=0) - offspring)
        noise = random.standard_normal(offspring.shape, np.float32)
        offspring += settings.jitter * noise * self.used()[networks, neurons]
        child, subpopulation = np.nonzero(random.random(offspring_shape) < settings.mutation_rate)
        weight = random.integers(widths[subpopulation])
        offspring[child, subpopulation, weight] += sample_cauchy(
            settings.mutation_scale, child.shape, random
        )
        ranked[-len(offspring) :] = offspring
        self.population[:, networks, neurons] = ranked

    def _apply_burst_mutation(self, random: np.random.Generator) -> None:
        """Replace every subpopulation with noisy copies of the base team's neuron."""
        noise = sample_cauchy(self.settings.burst_scale, self.population.shape, random)
        noise[0] = 0
        self.population = self._base_team + noise * self.used()
        self._stagnant_generations = 0

    def _is_resize_due(self) -> bool:
        """Return whether the networks are resized if this generation brings no improvement."""
        return (
            self._stagnant_generations + 1 >= self.settings.patience
            and self._burst_count >= self.settings.bursts_before_resizing
        )

    def _create_lesioned_teams(self) -> Array:
        """Return the intact base team, followed by one copy without each of its neurons."""
        networks, neurons = np.nonzero(self._get_neuron_mask())
        teams = np.repeat(self._base_team[None], 1 + len(neurons), axis=0)
        teams[1 + np.arange(len(neurons)), networks, neurons] = 0
        return teams

    def _resize_networks(self, lesion_fitness: Array, fitness_std: float) -> None:
        """Remove each network's least important neuron, or add a zero one if all are needed."""
        importance = np.full(self._base_team.shape[:2], np.inf)
        # With noisy fitness some lesion nearly always scores higher, so use the absolute change.
        importance[self._get_neuron_mask()] = np.abs(lesion_fitness[0] - lesion_fitness[1:])
        for network, shape in enumerate(self.shapes):
            weakest, last = importance[network].argmin(), self.hidden[network] - 1
            if (
                last > 0
                and importance[network, weakest] <= self.settings.lesion_tolerance * fitness_std
            ):
                self._base_team[network, weakest] = self._base_team[network, last]
                self._base_team[network, last] = 0
                self.hidden[network] -= 1
            elif self.hidden[network] < shape.hidden + self.settings.max_added_neurons:
                self.hidden[network] += 1
        self._burst_count = 0
