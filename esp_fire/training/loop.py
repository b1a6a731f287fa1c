"""The base class of the training loops: the curriculum, the champion and checkpoints."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from esp_fire.control.evolved import EvolvedController
from esp_fire.rl.controller import LearntController
from esp_fire.training.curriculum import Curriculum
from esp_fire.training.evaluator import Evaluation, Evaluator
from esp_fire.training.inputs import TrainingInputs
from esp_fire.training.reinforcement_settings import TrainSettings
from esp_fire.training.settings import EvolveSettings
from esp_fire.training.validation import ValidationSet
from fire_sim.core.validation import InputError
from fire_sim.jit import Array
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.custom.task import BUILT_IN_TASKS, CustomRewardWrapper, OwnTask, load_task

type Score = tuple[float, float]
"""A mean reward, and the fraction of fires contained."""

COMPONENT_SEPARATOR = "/"
"""The separator in the name of a component's metric, as in `validation_loss/gale`."""


class TrainingLoop[C: (EvolvedController, LearntController), S: (EvolveSettings, TrainSettings)](
    ABC
):
    """A training run that advances by calls to `step` and can be checkpointed between them."""

    champion: Array
    """The weights with the highest mean reward on the validation fires."""

    def __init__(
        self,
        scenario: Scenario | Mixture,
        settings: S,
        seed: int,
        threads: int | None,
        inputs: TrainingInputs,
    ) -> None:
        if seed < 0:
            raise InputError(f"seed must not be negative, got {seed}")
        self.settings: S = settings
        self.scenario, self.mixture, self.seed = scenario, Mixture.from_scenario(scenario), seed
        self.task = inputs.task or load_task(settings.task)
        self.curriculum = Curriculum(
            settings.curriculum, self.mixture, inputs.load_stage_mixtures(settings.curriculum)
        )
        self.evaluator = Evaluator(
            1 if threads is None and self.task.has_python_functions else threads
        )
        self.champion_reward, self.champion_contained = -math.inf, 0.0
        self.champion_loss = math.nan
        self.counted_episodes = 0
        """The number of episodes run that `progress` does not count."""
        self._is_warm_start = inputs.initial_controller is not None
        self._curriculum_metrics: dict[str, float] = {}

    @property
    @abstractmethod
    def progress(self) -> tuple[int, int]:
        """The amount of the budget spent, and the total budget."""

    @property
    def custom_task(self) -> OwnTask | None:
        """The task if the user defined it, otherwise None."""
        return None if self.task in BUILT_IN_TASKS.values() else self.task

    @property
    def done(self) -> bool:
        """Whether the budget has been spent."""
        return self.progress[0] >= self.progress[1]

    @abstractmethod
    def step(self) -> dict[str, float]:
        """Train until the next validation, validate, and return a row of metrics."""

    @abstractmethod
    def get_summary(self) -> dict[str, float]:
        """Return the run's totals. `contained` is the champion's fraction on validation fires."""

    def controller(self) -> C:
        """Return the champion as a controller."""
        return self._create_controller(self.champion)

    def get_state(self) -> dict[str, Array]:
        """Return a checkpoint. Save it before the next `step`, which may modify its arrays."""
        return {
            "counts": np.array([self.counted_episodes, self.curriculum.stage]),
            "champion": self.champion,
            "champion_score": np.array([self.champion_reward, self.champion_contained]),
            "champion_loss": np.array(self.champion_loss),
            **self.curriculum.get_state(),
            **self._get_method_state(),
        }

    def restore_state(self, state: Mapping[str, Array]) -> None:
        """Load the checkpoint `state` of a run with the same scenario and settings."""
        try:
            episodes, stage = map(int, state["counts"])
            reward, contained = map(float, state["champion_score"])
            loss = float(state.get("champion_loss", math.nan))
            champion = self._create_controller(state["champion"]).weights
            if len(champion) != len(self.champion):
                raise ValueError(
                    f"expected a champion of length {len(self.champion)}, got {len(champion)}"
                )
            # Validate on a copy, so that a rejected checkpoint leaves the curriculum unchanged.
            copy.copy(self.curriculum).restore_state(state, stage)
            self._restore_method_state(state)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"not a checkpoint of this run: {error}") from None
        self.curriculum.restore_state(state, stage)
        self.counted_episodes, self.champion = episodes, champion
        self.champion_reward, self.champion_contained = reward, contained
        self.champion_loss = loss

    def revalidate_champion(self) -> None:
        """Validate the champion again, in case the fire model or the reward has changed."""
        result = self._validate_weights(self.champion)
        self.champion_loss = result.loss
        if not math.isclose(result.mean_reward, self.champion_reward):
            self.champion_reward, self.champion_contained = result.mean_reward, result.contained
            self._reset_scores()

    @cached_property
    def _validation_set(self) -> ValidationSet:
        fire_count, reward = self.settings.validation_fires, self.settings.reward
        return ValidationSet(self.evaluator, self.mixture, self.seed, fire_count, reward)

    def _validate_weights(self, weights: Array) -> Evaluation:
        """Return the outcomes of the controller with `weights` on the validation fires."""
        controller = CustomRewardWrapper(self._create_controller(weights), self.task)
        return self._validation_set.evaluate_controller(controller)

    def _begin_step(self) -> None:
        """Validate the controller of a warm start, and enter the last stage if that is overdue."""
        # Sampling the validation fires can raise InputError, so it must precede any training.
        episode_count = self._validation_set.episode_count
        if self._is_warm_start and self.champion_reward == -math.inf:
            self.revalidate_champion()
            self.counted_episodes += episode_count
        if self._is_final_stage_overdue():
            self.curriculum.enter_final_stage()
            self._reset_scores()

    def _is_final_stage_overdue(self) -> bool:
        """Return whether the next unit of training must be at the curriculum's last stage."""
        return self.curriculum.is_final_stage_overdue(
            (self.progress[0] + self._get_next_cost()) / self.progress[1]
        )

    def _update_curriculum(self, results: Iterable[tuple[int, float]]) -> bool:
        """Pass `results` to `Curriculum.update_stages`, and return whether the step must end.

        A step ends when the lowest stage changes, so that every stage has a row of metrics.
        """
        curriculum, stage = self.curriculum, self.curriculum.stage
        self._curriculum_metrics = {"stage": stage, "pace_scale": curriculum.pace_scale}
        if len(self.mixture.components) > 1:
            self._curriculum_metrics |= {
                f"pace_scale{COMPONENT_SEPARATOR}{name}": pace_scale
                for name, pace_scale in curriculum.get_pace_scales().items()
            }
        if curriculum.update_stages(results, self.progress[0] / self.progress[1]):
            self._reset_scores()
        return curriculum.stage != stage or self.done or self._is_final_stage_overdue()

    def _get_next_cost(self) -> int:
        """Return the budget cost of the next smallest unit of training."""
        return 1

    def _reset_scores(self) -> None:  # noqa: B027, as overriding it is optional
        """Discard the method's earlier scores, which are not comparable with later ones."""

    def _validate_and_update_champion(
        self, training_score: Score, candidates: Sequence[Array]
    ) -> dict[str, float]:
        """Validate `candidates`, update the champion, and return the metrics of the step."""
        results = [self._validate_weights(weights) for weights in candidates]
        self.counted_episodes += self._validation_set.episode_count * len(candidates)
        best_index = max(range(len(results)), key=lambda index: results[index].mean_reward)
        best = results[best_index]
        if best.mean_reward > self.champion_reward:
            self.champion = candidates[best_index].copy()
            self.champion_reward, self.champion_contained = best.mean_reward, best.contained
            self.champion_loss = best.loss
        metrics = {
            **self._curriculum_metrics,
            "training_reward": training_score[0],
            "training_contained": training_score[1],
            **_get_validation_metrics(best, ""),
            "champion_reward": self.champion_reward,
            "champion_contained": self.champion_contained,
            "champion_loss": self.champion_loss,
        }
        if len(self.mixture.components) > 1:
            for name, result in best.components.items():
                metrics |= _get_validation_metrics(result, COMPONENT_SEPARATOR + name)
        return metrics

    @abstractmethod
    def _create_controller(self, weights: Array) -> C: ...

    @abstractmethod
    def _get_method_state(self) -> dict[str, Array]: ...

    @abstractmethod
    def _restore_method_state(self, state: Mapping[str, Array]) -> None: ...


def _get_validation_metrics(result: Evaluation, suffix: str) -> dict[str, float]:
    """Return the validation columns of `metrics.csv`, with `suffix` after each name."""
    return {
        f"validation_reward{suffix}": result.mean_reward,
        f"validation_contained{suffix}": result.contained,
        f"validation_loss{suffix}": result.loss,
        f"validation_crews_lost{suffix}": result.crews_lost,
    }
