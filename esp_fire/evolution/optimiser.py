"""The base class of all optimisers: ask and tell, the best fitness, and checkpoints."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from esp_fire.evolution.settings import OptimiserSettings
from esp_fire.network import Shape
from fire_sim.core.validation import InputError, require_memory
from fire_sim.jit import Array

# Each phase of a generation has a separate random stream.
_INITIAL_PHASE, _ASK_PHASE, _TELL_PHASE, CENTRING_PHASE = range(4)
_MIN_FITNESS = float(np.finfo(float).min)
# Sampling and reproduction hold several copies of the population, some as float64.
_BYTES_PER_WEIGHT = 48
WARM_START_SCALE = 0.03
"""The standard deviation of a population around the team passed to `start_from`."""


class Optimiser(ABC):
    """An optimiser of a team of networks, one for each shape. See `make_optimiser`.

    A team is a float32 array `[network, neuron, weight]`, padded with zeros. Random numbers are a
    function of `seed` and `generation`, so a checkpoint needs no other generator state.
    """

    group_size: int | None = None
    """If set, `ask` returns consecutive groups of this size, and fitness is compared only within a
    group. Each group may then be evaluated on its own test cases."""
    budget_fraction = 0.0
    """The fraction of the budget spent, from 0 to 1. Set it before `tell` to decay the step."""

    _STATE_ATTRIBUTES: ClassVar[dict[str, str]] = {
        "seed": "seed",
        "generation": "generation",
        "evaluations": "evaluations",
        "population": "population",
        "hidden": "hidden",
        "best": "best",
        "record": "record",
        "burst": "burst",
        "leaders": "_validation_candidates",
        "stale": "_stagnant_generations",
        "validated": "_uses_progress",
    }
    """The attribute that each checkpoint key stores. The keys are part of the file format."""

    def __init__(
        self,
        shapes: Sequence[Shape],
        settings: OptimiserSettings,
        seed: int,
        max_added_neurons: int = 0,
        trials_per_member: int = 1,
    ) -> None:
        self.shapes, self.settings, self.seed = tuple(shapes), settings, seed
        self.generation = 0
        self.evaluations = 0
        """The number of trials whose fitness has been passed to `tell`."""
        self.hidden = np.array([shape.hidden for shape in shapes])
        """The number of neurons currently in each network."""
        self._widths = np.array([shape.width for shape in shapes])
        self._neuron_capacity = int(self.hidden.max()) + max_added_neurons
        population_shape = (
            settings.population,
            len(shapes),
            self._neuron_capacity,
            int(self._widths.max()),
        )
        require_memory(
            np.prod(population_shape, dtype=float) * trials_per_member * _BYTES_PER_WEIGHT,
            "this population",
        )
        weights = self._create_rng(_INITIAL_PHASE).standard_normal(population_shape, np.float32)
        self.population: Array = settings.initial_scale * weights * self.used()
        """The weights, as an array `[member, network, neuron, weight]`."""
        self.best: Array = self.population[0].copy()
        """The best trial of the generation that last improved `record`."""
        self.record = _MIN_FITNESS
        """The highest fitness so far, or the highest `progress` if that is given."""
        self.burst = False
        """Whether the last `tell` applied burst mutation."""
        self._validation_candidates = np.stack([self.best, self.best])
        self._stagnant_generations = 0
        self._uses_progress = False
        self._pending_teams: Array | None = None

    def start_from(self, team: ArrayLike) -> None:
        """Centre the first generation on `team`, `[network, neuron, weight]`, for a warm start.

        Neurons that `team` lacks start at zero. Call this before the first `tell`.
        """
        if self.generation:
            raise InputError(f"start_from requires generation 0, got generation {self.generation}")
        weights, weight_mask = np.asarray(team, np.float32), self.used()
        network_count, _, width = weight_mask.shape
        if weights.ndim != 3 or weights.shape[::2] != (network_count, width):
            raise InputError(
                f"team must be an array [{network_count}, neuron, {width}], "
                f"got shape {list(weights.shape)}"
            )
        if not np.isfinite(weights).all():
            raise InputError(f"team must be finite, got {weights[~np.isfinite(weights)][0]}")
        padded = np.zeros(weight_mask.shape, np.float32)
        for network, shape in enumerate(self.shapes):
            rows = weights[network, : shape.hidden, : shape.width]
            if np.count_nonzero(rows) < np.count_nonzero(weights[network]):
                neuron_count, weight_count = np.argwhere(weights[network]).max(axis=0) + 1
                raise InputError(
                    f"team's network {network} must have at most {shape.hidden} neurons of "
                    f"{shape.width} weights, got {neuron_count} neurons of {weight_count} weights"
                )
            padded[network, : len(rows), : shape.width] = rows
        self.best, self._validation_candidates = padded, np.stack([padded, padded])
        self._pending_teams = None
        self._centre_population(padded, self._create_rng(CENTRING_PHASE))

    def ask(self) -> Array:
        """Return this generation's teams, `[trial, network, neuron, weight]`.

        Repeated calls return equal arrays until `tell` is called.
        """
        if self._pending_teams is None:
            self._pending_teams = self._propose_teams(self._create_rng(_ASK_PHASE))
        return self._trim_padding(self._pending_teams)

    def tell(self, fitness: ArrayLike, progress: float | None = None) -> None:
        """Create the next generation from `fitness`, one finite value per trial. Higher is better.

        If `fitness` is noisy, pass a reliable score of `favourites()` as `progress` whenever one is
        available. From then on only `progress` updates `record`, so that noise cannot.
        """
        if self._pending_teams is None:
            raise InputError("call ask before each tell")
        teams, scores = self._pending_teams, np.asarray(fitness, float)
        if scores.shape != (len(teams),):
            raise InputError(
                f"expected {len(teams)} fitness values, got shape {list(scores.shape)}"
            )
        if not np.isfinite(scores).all() or not np.isfinite(progress or 0):
            raise InputError(
                "fitness and progress must be finite, got "
                f"{np.count_nonzero(~np.isfinite(scores))} non-finite fitness values "
                f"and progress={progress}"
            )
        if not 0 <= self.budget_fraction <= 1:
            raise InputError(f"budget_fraction must be from 0 to 1, got {self.budget_fraction}")
        ranking = np.argsort(-scores, kind="stable")
        elite = teams[ranking[: len(teams) // 4]]
        self._validation_candidates = np.stack([elite[0], elite.mean(axis=0)])
        self._update_best_fitness(float(scores.max()), progress)
        self._learn(scores, self._create_rng(_TELL_PHASE))
        self.generation += 1
        self.evaluations += len(teams)
        self._pending_teams = None

    def forget(self) -> None:
        """Reset `record`. Call this when the task changes and earlier scores are not comparable."""
        self.record, self._stagnant_generations = _MIN_FITNESS, 0

    def favourites(self) -> Array:
        """Return two teams to validate: the last generation's best trial and its elite mean."""
        return self._trim_padding(self._validation_candidates)

    def diversity(self) -> Array:
        """Return each subpopulation's spread, `[network, neuron]`, with NaN for absent neurons.

        The spread is the mean absolute deviation of the members' weights. The shape of the result
        is constant during a run.
        """
        neuron_mask = self._get_neuron_mask()
        members = self.population[:, neuron_mask]
        spread = np.full(neuron_mask.shape, np.nan)
        spread[neuron_mask] = np.abs(members - members.mean(axis=0)).mean(axis=0).sum(axis=1)
        spread /= self._widths[:, None]
        return spread

    def used(self) -> Array:
        """Return a boolean mask `[network, neuron, weight]` that is false for padding."""
        column_mask = np.arange(self._widths.max()) < self._widths[:, None, None]
        weight_mask: Array = self._get_neuron_mask()[..., None] & column_mask
        return weight_mask

    def state(self) -> dict[str, Array]:
        """Return a copy of all mutable state, as plain arrays for `numpy.savez`."""
        state = {key: np.array(getattr(self, name)) for key, name in self._STATE_ATTRIBUTES.items()}
        return state | {
            "method": np.array(type(self).__name__.lower()),
            "shapes": np.array(self.shapes),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Load the `state` of an optimiser with the same method, shapes and settings."""
        expected = self.state()
        if not np.array_equal(state.get("method", ""), method := expected.pop("method")):
            raise InputError(f"expected a state of the method {method}, got {state.get('method')}")
        if not np.array_equal(state.get("shapes", 0), expected["shapes"]):
            raise InputError(
                f"state is for networks of other shapes: expected {expected['shapes'].tolist()}, "
                f"got {np.array(state.get('shapes')).tolist()}"
            )
        arrays = {name: np.array(state.get(name)) for name in expected}
        for name, value in arrays.items():
            if (value.shape, value.dtype) != (expected[name].shape, expected[name].dtype):
                raise InputError(
                    f"state's {name} does not match the settings: expected {expected[name].dtype} "
                    f"of shape {expected[name].shape}, got {value.dtype} of shape {value.shape}"
                )
            if not np.isfinite(value).all() or (value.dtype.kind == "i" and (value < 0).any()):
                raise InputError(
                    f"state's {name} is corrupt: expected finite values and no negative integers, "
                    f"got values from {value.min()} to {value.max()}"
                )
        if not ((arrays["hidden"] >= 1) & (arrays["hidden"] <= self._neuron_capacity)).all():
            raise InputError(
                f"state's hidden is corrupt: expected values from 1 to {self._neuron_capacity}, "
                f"got {arrays['hidden'].tolist()}"
            )
        for key, name in self._STATE_ATTRIBUTES.items():
            value = arrays[key]
            setattr(self, name, value if value.ndim else value.item())
        self._pending_teams = None

    def _centre_population(self, team: Array, random: np.random.Generator) -> None:
        """Replace `population` with `team` and noisy copies of it."""
        noise = np.asarray(random.standard_normal(self.population.shape, np.float32))
        noise[0] = 0
        self.population = team + WARM_START_SCALE * noise * self.used()

    def _propose_teams(self, random: np.random.Generator) -> Array:
        """Return the teams to evaluate, without modifying any checkpointed state."""
        return self.population

    @abstractmethod
    def _learn(self, fitness: Array, random: np.random.Generator) -> None:
        """Replace `population` with the next generation. A subclass need define nothing else."""

    def _update_best_fitness(self, best_fitness: float, progress: float | None) -> None:
        """Update `record`, `best` and the count of generations without improvement."""
        if progress is not None and not self._uses_progress:
            self._uses_progress = True
            self.forget()
        score = progress if self._uses_progress else best_fitness
        self._stagnant_generations += 1
        if score is not None and float(score) > self.record:
            self.record, self.best, self._stagnant_generations = (
                float(score),
                self._validation_candidates[0].copy(),
                0,
            )

    def _create_rng(self, phase: int) -> np.random.Generator:
        return np.random.default_rng([self.generation, phase, self.seed])

    def _get_neuron_mask(self) -> Array:
        """Return a boolean mask `[network, neuron]` of the neurons that exist."""
        return np.arange(self._neuron_capacity) < self.hidden[:, None]

    def _trim_padding(self, teams: Array) -> Array:
        """Return a copy of `teams` without the trailing neuron rows that no network uses."""
        row_count = np.flatnonzero(teams[:2].any(axis=(0, 1, 3))).max(initial=0) + 1
        return teams[:, :, : max(row_count, self.hidden.max())].copy()
