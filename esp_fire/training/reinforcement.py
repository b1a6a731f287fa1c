"""The training loop of reinforcement learning on fires."""

import math
from collections.abc import Mapping

import numpy as np

from esp_fire.rl import replay
from esp_fire.rl.checkpoint import get_learner_state, restore_learner, validate_saved_array
from esp_fire.rl.controller import LearntController
from esp_fire.rl.learner import Learner, create_learner
from esp_fire.rl.network import create_network
from esp_fire.rl.observations import compute_network_shape, create_observation_buffers, infer_task
from esp_fire.rl.training_episode import (
    DEMONSTRATE,
    DRY_RUN,
    LEARN,
    create_training_state,
    run_training_episode,
    update_target_network,
)
from esp_fire.training.curriculum import FireChoice
from esp_fire.training.defaults import resolve_settings
from esp_fire.training.inputs import NO_INPUTS, TrainingInputs
from esp_fire.training.loop import TrainingLoop
from esp_fire.training.reinforcement_fires import TrainingFires
from esp_fire.training.reinforcement_settings import TrainSettings
from esp_fire.training.warm_start import convert_q_weights
from fire_sim.core.validation import InputError
from fire_sim.crews.rules import RULES
from fire_sim.episode.state import Episode
from fire_sim.fire.physics import THESIS_BURN_TICKS
from fire_sim.jit import Array
from fire_sim.jit.simd import view_as_matrix
from fire_sim.scenario_io.loading import ScenarioSource, load_scenario

MAX_FAILED_DEMOS = 1000
"""The number of consecutive failed demonstrations after which the run is rejected."""

_RESERVED_STEPS_PER_CREW = 4096
"""The capacity that an unbounded replay memory reserves for each crew before an episode."""
_FIRST_DEMO_INDEX = 10**12
"""The first episode index of demonstrations, which keeps their fires disjoint from training."""


class ReinforcementTrainer(TrainingLoop[LearntController, TrainSettings]):
    """A run that stores demonstrations, trains a learner on fires and keeps a champion."""

    def __init__(
        self,
        scenario: ScenarioSource,
        settings: TrainSettings,
        seed: int = 0,
        inputs: TrainingInputs = NO_INPUTS,
    ) -> None:
        scenario = load_scenario(scenario)
        settings = resolve_settings(settings, scenario, inputs)
        super().__init__(scenario, settings, seed, 1, inputs)
        self.fires = TrainingFires(settings, seed)
        scenarios = inputs.merge_scenarios(scenario, settings.curriculum)
        initial = inputs.initial_controller
        self._extra_inputs = scenarios.needs_extra_inputs or (
            isinstance(initial, LearntController) and initial.extra_inputs
        )

        if RULES[scenario.rules].has_fixed_fire:
            if self.custom_task:
                raise InputError(
                    f"task={settings.task} is a subgoal task, but learners of {scenario.name} "
                    "make moves; choose another scenario"
                )
            map_shape, actions = scenarios.components[0].landscape.shape, np.zeros((2, 0, 3))
            self._reserved_step_count = THESIS_BURN_TICKS * math.prod(map_shape)
        else:
            map_shape = (0, 0)
            actions = np.array(settings.get_action_set(self.task.base).build_action_table())
            self._reserved_step_count = _RESERVED_STEPS_PER_CREW * scenarios.crews
        self._map_shape, self._task = map_shape, infer_task(actions)
        input_count = len(self.task.get_input_names(self._extra_inputs))
        self._shape = compute_network_shape(
            map_shape, actions, settings.hidden, settings.dueling, input_count
        )
        self._training_state = create_training_state(
            self._create_learner(), create_observation_buffers(self._shape, actions)
        )

        self.rewards = np.zeros(0)
        """The reward of each training episode so far."""
        self._episode_count = 0
        self.champion = view_as_matrix(self.learner.online.weights).copy()
        if initial:
            self.champion = convert_q_weights(initial, self.controller())
            online, target = (create_network(self._shape, self.champion) for _ in range(2))
            learner = self.learner._replace(online=online, target=target)
            self._training_state = self._training_state._replace(learner=learner)

    @property
    def learner(self) -> Learner:
        return self._training_state.learner

    @property
    def progress(self) -> tuple[int, int]:
        """The number of training episodes run, and the budget."""
        return self._episode_count, self.settings.episodes

    def step(self) -> dict[str, float]:
        """Train for up to `report_every` episodes, validate greedily, and return the metrics."""
        self._begin_step()
        settings, start_index = self.settings, len(self.rewards)
        if start_index == 0:
            self._store_demonstrations()
        end_index = (start_index // settings.report_every + 1) * settings.report_every
        results: list[tuple[float, bool]] = []
        while self._episode_count < end_index:
            fire_index = self._episode_count // settings.episodes_per_fire
            choice = self.curriculum.choose_fire(fire_index)
            fire_end_index = min((fire_index + 1) * settings.episodes_per_fire, end_index)
            fire_results = self._train_on_fire(choice, fire_end_index)
            results += fire_results
            contained_fraction = sum(result[1] for result in fire_results) / len(fire_results)
            if self._update_curriculum([(choice.component_index, contained_fraction)]):
                break
        rewards, contained = np.array(results).T
        self.rewards = np.append(self.rewards, rewards)
        training_score = float(rewards.mean()), float(contained.mean())
        return {
            "episodes": len(self.rewards),
            "updates": int(self.learner.update_count[0]),
            "epsilon": settings.compute_epsilon(len(self.rewards) - 1),
            **self._validate_and_update_champion(
                training_score, [view_as_matrix(self.learner.online.weights)]
            ),
        }

    def _train_on_fire(self, choice: FireChoice, end_index: int) -> list[tuple[float, bool]]:
        """Train on one fire, at most until episode `end_index`, and return the episode results."""
        settings, results = self.settings, []
        for index in range(self._episode_count, end_index):
            episode = self.evaluator.load_episode(self.fires.get_incident(index, choice))
            results.append(self._run_episode(episode, settings.compute_epsilon(index), LEARN))
            self._episode_count += 1
            if settings.target_unit == "episodes" and (index + 1) % settings.target_period == 0:
                update_target_network(self.learner)
            if self.done or self._is_final_stage_overdue():
                break
        return results

    def _store_demonstrations(self) -> None:
        """Fill the replay memory with episodes in which the script contains the fire."""
        episode_index, rng_state = _FIRST_DEMO_INDEX, self.learner.rng_state
        for _ in range(self.settings.demos):
            for _ in range(MAX_FAILED_DEMOS):
                fire_index = episode_index // self.settings.episodes_per_fire
                index = self.mixture.get_component_index(fire_index)
                choice = FireChoice(self.mixture.components[index], 1.0, index)
                incident = self.fires.get_incident(episode_index, choice)
                episode = self.evaluator.load_episode(incident)
                initial_rng_state = rng_state.copy()
                episode_index += self.settings.episodes_per_fire
                if self._run_episode(episode, 0.0, DRY_RUN)[1]:
                    break
            else:
                raise InputError(
                    f"demos={self.settings.demos}, but the demonstration script contained none of "
                    f"{MAX_FAILED_DEMOS} consecutive fires of {self.scenario.name}; set demos to 0"
                )
            rng_state[:] = initial_rng_state
            self._run_episode(episode, 0.0, DEMONSTRATE)

    def _run_episode(self, episode: Episode, epsilon: float, mode: int) -> tuple[float, bool]:
        """Run `episode` in `mode`, and return its reward and whether the fire was contained."""
        if self.settings.demos and self.settings.unbounded_with_demos:
            memory = replay.ensure_capacity(self.learner.replay, self._reserved_step_count)
            if memory is not self.learner.replay:
                learner = self.learner._replace(replay=memory)
                self._training_state = self._training_state._replace(learner=learner)
        with self.task.open_hooks(episode, self._extra_inputs) as hooks:
            return run_training_episode(
                self._task, hooks, episode, self._training_state, epsilon, mode
            )

    def _create_learner(self) -> Learner:
        return create_learner(self._shape, self.settings, np.random.default_rng(self.seed))

    def _create_controller(self, weights: Array) -> LearntController:
        shape, actions = self._shape, self._training_state.buffers.action_table
        return LearntController(
            weights,
            shape.hidden,
            shape.dueling,
            self._map_shape,
            actions,
            self._extra_inputs,
            self.custom_task,
        )

    def get_summary(self) -> dict[str, float]:
        """Return the run's totals.

        `final_reward` is the mean reward over the last quarter of training, exploration included.
        """
        last_quarter = self.rewards[3 * len(self.rewards) // 4 :]
        return {
            "episodes": len(self.rewards),
            "validation_episodes": self.counted_episodes,
            "updates": int(self.learner.update_count[0]),
            "final_reward": float(last_quarter.mean()) if len(last_quarter) else math.nan,
            "contained": self.champion_contained,
        }

    def _get_method_state(self) -> dict[str, Array]:
        return get_learner_state(self.learner) | {"rewards": self.rewards}

    def _restore_method_state(self, state: Mapping[str, Array]) -> None:
        learner, rewards = restore_learner(self._create_learner(), state), state["rewards"]
        validate_saved_array("rewards", rewards, np.zeros(rewards.size))
        self._training_state, self.rewards = self._training_state._replace(learner=learner), rewards
        self._episode_count = len(rewards)
