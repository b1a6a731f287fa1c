"""The fixed fires on which a run selects its champion."""

from esp_fire.training.evaluator import Evaluation, Evaluator, sample_validation_fires
from esp_fire.training.settings import RewardSettings
from fire_sim.episode.incident import Incident
from fire_sim.episode.outcomes import Controller
from fire_sim.scenarios.mixture import Mixture


def apply_reward_weights(incident: Incident, reward: RewardSettings) -> Incident:
    """Set the weights of `reward` in the parameters of `incident`, and return `incident`."""
    for name in reward.model_fields_set:
        setattr(incident.parameters, name, getattr(reward, name))
    return incident


class ValidationSet:
    """The first fires of the validation stream, which are stratified over the components."""

    def __init__(
        self,
        evaluator: Evaluator,
        mixture: Mixture,
        seed: int,
        fire_count: int | None,
        reward: RewardSettings,
    ) -> None:
        fires = sample_validation_fires(evaluator, mixture, seed, fire_count)
        self._evaluator = evaluator
        self._names = [mixture.get_component(index).name for index in range(len(fires))]
        # Under the thesis rules, the fires of a component differ only in the crew's start cell.
        self._keys = [
            (name, int(fire.parameters.start_cell) if fire.rules.has_fixed_fire else index)
            for index, (name, fire) in enumerate(zip(self._names, fires, strict=True))
        ]
        self._distinct_fires = {
            key: apply_reward_weights(fire, reward)
            for key, fire in zip(self._keys, fires, strict=True)
        }

    @property
    def episode_count(self) -> int:
        """The number of episodes that each call of `evaluate_controller` runs."""
        return len(self._distinct_fires)

    def evaluate_controller(self, controller: Controller) -> Evaluation:
        """Return the outcome of a deterministic `controller` on every fire."""
        outcomes = self._evaluator.threads.map(
            lambda fire: self._evaluator.run_episode(controller, fire),
            list(self._distinct_fires.values()),
        )
        outcomes_by_key = dict(zip(self._distinct_fires, outcomes, strict=True))
        return Evaluation([outcomes_by_key[key] for key in self._keys], self._names)
