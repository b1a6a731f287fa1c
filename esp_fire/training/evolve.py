"""The training loop of neuroevolution on fires."""

import inspect
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from esp_fire.control.evolved import ControllerBatch, EvolvedController, team_shapes
from esp_fire.evolution import Optimiser, make_optimiser
from esp_fire.evolution.settings import Method
from esp_fire.network import Shape
from esp_fire.training.defaults import resolve_networks, resolve_settings
from esp_fire.training.inputs import NO_INPUTS, OptimiserFactory, TrainingInputs
from esp_fire.training.loop import TrainingLoop
from esp_fire.training.settings import GROUPED_DEFAULTS, UNGROUPED_DEFAULTS, EvolveSettings
from esp_fire.training.validation import apply_reward_weights
from esp_fire.training.warm_start import convert_team
from fire_sim.core.validation import InputError
from fire_sim.episode.incident import Incident
from fire_sim.jit import Array
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import draw

TRAINING_TO_VALIDATION_RATIO = 15
"""The default ratio of training to validation episodes, for an optimiser with groups."""
_OPTIMISER_KEY_PREFIX = "optimiser."


class Evolution(TrainingLoop[EvolvedController, EvolveSettings]):
    """A run that evolves teams on new fires in each generation and keeps a champion."""

    def __init__(
        self,
        scenario: Scenario | Mixture,
        settings: EvolveSettings,
        seed: int = 0,
        threads: int | None = None,
        optimiser: Optimiser | None = None,
        inputs: TrainingInputs = NO_INPUTS,
    ) -> None:
        """Create a run. A custom `optimiser` replaces the one that `settings.method` names."""
        super().__init__(
            scenario, resolve_settings(settings, scenario, inputs), seed, threads, inputs
        )
        scenarios = inputs.merge_scenarios(scenario, settings.curriculum)
        configured_networks = self.settings.networks.replace(task=self.task.base)
        networks = resolve_networks(configured_networks, scenarios, inputs)
        shapes = team_shapes(networks, scenarios.crews, self.custom_task)
        if optimiser is None:
            optimiser = self._create_optimiser(shapes, inputs.optimiser_factory)
        elif list(optimiser.shapes) == team_shapes(configured_networks, scenarios.crews, self.task):
            _resize_optimiser(optimiser, shapes)
        if list(optimiser.shapes) != shapes:
            raise InputError(
                f"optimiser.shapes must equal the team_shapes of this run, {shapes}, "
                f"got {list(optimiser.shapes)}"
            )
        self.optimiser, self.settings = optimiser, self.settings.replace(networks=networks)
        defaults = GROUPED_DEFAULTS if optimiser.group_size else UNGROUPED_DEFAULTS
        self._fires_per_team = settings.fires or defaults["fires"]
        self._configured_interval = settings.validate_every or defaults.get("validate_every")
        if inputs.initial_controller:
            team = convert_team(inputs.initial_controller, networks, scenarios.crews, self.task)
            optimiser.start_from(team)
        self.champion = optimiser.favourites()[0]

    @property
    def training_episodes(self) -> int:
        """The number of episodes run on training fires."""
        return self.optimiser.evaluations * self._fires_per_team

    @property
    def progress(self) -> tuple[int, int]:
        """The number of training episodes or of controllers evaluated, and the budget."""
        return self.optimiser.evaluations * self._cost_per_team, self.settings.budget

    def step(self) -> dict[str, float]:
        """Run up to `validate_every` generations, validate, and return a row of metrics."""
        self._begin_step()
        # The champion's score on fixed fires distinguishes stagnation from fitness noise.
        progress = self.champion_reward if math.isfinite(self.champion_reward) else None
        scores, has_burst = [], False
        for generation in range(self._validation_interval):
            component_indices, results = self._run_generation(None if generation else progress)
            scores.append(results.mean(axis=0))
            has_burst |= self.optimiser.burst
            if self._update_curriculum(zip(component_indices, results[:, 1], strict=True)):
                break
        reward, contained = np.mean(scores, axis=0).tolist()
        candidates = list(self.optimiser.favourites())
        metrics = self._validate_and_update_champion((reward, contained), candidates)
        return {
            "generation": self.optimiser.generation,
            "controllers": self.optimiser.evaluations,
            "episodes": self.counted_episodes,
            "training_episodes": self.training_episodes,
            **metrics,
            "neurons": int(self.optimiser.hidden.sum()),
            "burst": int(has_burst),
        }

    def get_summary(self) -> dict[str, float]:
        """Return the run's totals. `episodes` includes validation episodes."""
        return {
            "controllers": self.optimiser.evaluations,
            "episodes": self.counted_episodes,
            "training_episodes": self.training_episodes,
            "contained": self.champion_contained,
        }

    def _create_optimiser(self, shapes: list[Shape], factory: OptimiserFactory | None) -> Optimiser:
        settings = self.settings
        if factory is None:
            method = cast(Method, settings.method)
            return make_optimiser(method, shapes, settings.optimiser, self.seed)
        if not isinstance(optimiser := factory(shapes, settings.custom, self.seed), Optimiser):
            raise InputError(f"{settings.method} must return an Optimiser, got {optimiser!r}")
        return optimiser

    @property
    def _cost_per_team(self) -> int:
        return self._fires_per_team if self.settings.budget_key == "episodes" else 1

    @cached_property
    def _validation_interval(self) -> int:
        """The maximum number of generations in a step."""
        validation_episodes = self._validation_set.episode_count * len(self.optimiser.favourites())
        generation_episodes = len(self.optimiser.ask()) * self._fires_per_team
        return self._configured_interval or math.ceil(
            TRAINING_TO_VALIDATION_RATIO * validation_episodes / generation_episodes
        )

    def _get_next_cost(self) -> int:
        return len(self.optimiser.ask()) * self._cost_per_team

    def _reset_scores(self) -> None:
        self.optimiser.forget()

    def _run_generation(self, progress: float | None) -> tuple[list[int], Array]:
        """Run one generation, passing `progress` to `Optimiser.tell`.

        Returns the component index of each fire, and an array with a row for each fire: the mean
        reward and fraction contained of the top half of the teams that were evaluated on it.
        """
        optimiser, fire_count = self.optimiser, self._fires_per_team
        teams = optimiser.ask()
        group_size = optimiser.group_size or len(teams)
        groups = [
            self._create_batch(teams[start : start + group_size])
            for start in range(0, len(teams), group_size)
        ]
        first_index = optimiser.generation * len(groups) * fire_count
        choices = [
            self.curriculum.choose_fire(first_index + offset)
            for offset in range(len(groups) * fire_count)
        ]

        def sample_fire(offset: int) -> Incident:
            scenario, pace_scale, _ = choices[offset]
            incident = draw(scenario, first_index + offset, "training", self.seed, pace_scale, True)
            return apply_reward_weights(incident, self.settings.reward)

        fitness, results = [], []
        for trials in self.evaluator.run_groups(groups, sample_fire, fire_count):
            fitness.append(rewards := trials["reward"].mean(axis=0))
            top_half = rewards >= np.median(rewards)
            means = [trials[name][:, top_half].mean(axis=1) for name in ("reward", "contained")]
            results.append(np.column_stack(means))
        self.counted_episodes += fire_count * len(teams)
        optimiser.budget_fraction = min(self.progress[0] / self.progress[1], 1)
        optimiser.tell(np.concatenate(fitness), progress)
        return [choice.component_index for choice in choices], np.concatenate(results)

    def _create_batch(self, weights: Array | Sequence[Array]) -> ControllerBatch:
        return ControllerBatch(weights, self.settings.networks, self.custom_task)

    def _create_controller(self, weights: Array) -> EvolvedController:
        return EvolvedController(weights, self.settings.networks, self.custom_task)

    def _get_method_state(self) -> dict[str, Array]:
        return {
            _OPTIMISER_KEY_PREFIX + name: value for name, value in self.optimiser.state().items()
        }

    def _restore_method_state(self, state: Mapping[str, Array]) -> None:
        keys = [name for name in state if name.startswith(_OPTIMISER_KEY_PREFIX)]
        self.optimiser.restore(
            {name.removeprefix(_OPTIMISER_KEY_PREFIX): state[name] for name in keys}
        )


def _resize_optimiser(optimiser: Optimiser, shapes: list[Shape]) -> None:
    """Initialise an unused `optimiser` again with `shapes`, if its class permits that.

    `team_shapes` does not know the scenario, so it omits the default extra inputs and assigner.
    """
    initialise = type(optimiser).__init__
    is_standard = initialise is Optimiser.__init__ or (
        list(inspect.signature(initialise).parameters)[1:] == ["shapes", "settings", "seed"]
    )
    if is_standard and optimiser.generation == 0 and list(optimiser.shapes) != shapes:
        initialise(optimiser, shapes, optimiser.settings, optimiser.seed)
