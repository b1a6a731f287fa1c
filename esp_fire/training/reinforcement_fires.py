"""The fires on which a learner trains."""

from esp_fire.training.curriculum import FireChoice
from esp_fire.training.reinforcement_settings import TrainSettings
from esp_fire.training.validation import apply_reward_weights
from fire_sim.crews.rules import RULES
from fire_sim.episode.incident import Incident
from fire_sim.scenarios.crew_start import sample_thesis_start_cells
from fire_sim.scenarios.sampling import create_fire_rng, draw


class TrainingFires:
    """The source of a learner's fires, which uses the same random streams as evolution.

    Under the thesis rules, the fires of a scenario differ only in the crew's start cell.
    """

    def __init__(self, settings: TrainSettings, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._cached_incident: tuple[tuple[int, FireChoice], Incident] | None = None

    def get_incident(self, episode_index: int, choice: FireChoice) -> Incident:
        """Return the incident of training episode `episode_index`, from `choice.scenario`."""
        has_fixed_fire = RULES[choice.scenario.rules].has_fixed_fire
        fire_index = 0 if has_fixed_fire else episode_index // self._settings.episodes_per_fire
        if self._cached_incident is None or self._cached_incident[0] != (fire_index, choice):
            incident = draw(choice.scenario, fire_index, "training", self._seed, choice.pace_scale)
            apply_reward_weights(incident, self._settings.reward)
            self._cached_incident = (fire_index, choice), incident
        incident = self._cached_incident[1]
        if has_fixed_fire:
            rng = create_fire_rng("training", episode_index, self._seed)
            incident.parameters.start_cell = sample_thesis_start_cells(incident, rng, 1)[0]
        return incident
