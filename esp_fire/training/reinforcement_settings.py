"""The settings of reinforcement learning on fires."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from esp_fire.rl.settings import LearnerSettings
from esp_fire.training.settings import CurriculumSettings, RewardSetting, RewardSettings
from fire_sim.core.validation import InputError
from fire_sim.crews.rules import RULES
from fire_sim.tasks.common.action_set import DiscreteActionSet
from fire_sim.tasks.direct.action_set import PlaceMenu
from fire_sim.tasks.guided.action_set import Menu
from fire_sim.tasks.planner.action import PlannerActionSet
from fire_sim.tasks.task_setting import TaskSetting, is_task_file

if TYPE_CHECKING:
    from fire_sim.scenarios.mixture import Mixture
    from fire_sim.scenarios.model import Scenario

SUBGOAL_DEFAULTS: dict[str, Any] = {
    "gamma": 1.0,
    "n_step": 8,
    "shaping": 1.0,
    "learning_rate": 0.001,
    "pull_untaken": False,
    "target_period": 200,
    "replay_size": 200_000,
    "epsilon_decay": 0.0005,
    "epsilon_end": 0.05,
    "report_every": 500,
}
"""The defaults that replace those of `TrainSettings` in scenarios with subgoals."""
_ACTION_SET_TABLES = {"direct": "places", "guided": "menu", "planner": "planner_actions"}


class TrainSettings(LearnerSettings):
    """The settings of one learner's run. Some defaults differ in scenarios with subgoals."""

    episodes: int = Field(10_000, ge=1, le=100_000_000)
    """Episodes of training."""
    demos: int = Field(0, ge=0, le=100_000)
    """Successful episodes of a script that fill the replay memory first."""
    unbounded_with_demos: bool = True
    """With demonstrations, keep all steps: the replay memory grows past `replay_size`."""
    report_every: int = Field(100, ge=1, le=100_000)
    """Episodes between validations, each of which gives a row of metrics."""
    validation_fires: int | None = Field(None, ge=1, le=10_000)
    """The fixed fires that select the champion. By default 200, or 40 for each component."""
    episodes_per_fire: int = Field(10, ge=1, le=100_000)
    """With subgoals: episodes run on each training fire, which amortises the cost of sampling."""
    task: TaskSetting = "direct"
    """With subgoals, the task: `direct`, `guided`, `planner`, or your `FILE.py`."""
    places: PlaceMenu = PlaceMenu()
    """In the direct task: the discrete positions to choose from."""
    menu: Menu = Menu()
    """In the guided task: the discrete actions to choose from."""
    planner_actions: PlannerActionSet = Field(
        PlannerActionSet(), exclude_if=lambda value: value == PlannerActionSet()
    )
    """In the planner task: the discrete actions to choose from."""
    curriculum: CurriculumSettings = CurriculumSettings()
    """With subgoals: the paces to train at."""
    reward: RewardSetting = RewardSettings()

    @property
    def budget_key(self) -> str:
        """The name of the setting that limits the length of the run."""
        return "episodes"

    @property
    def budget(self) -> int:
        """The length of the run, in episodes."""
        return self.episodes

    def get_action_set(self, base: str) -> DiscreteActionSet:
        """Return the discrete action set of the built-in task `base`.

        Raises `InputError` if the action set of another built-in task differs from its default.
        """
        for task, name in _ACTION_SET_TABLES.items():
            if task != base and getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(
                    f"{name} would change nothing: it applies to task={task}, got task={base}"
                )
        action_set: DiscreteActionSet = getattr(self, _ACTION_SET_TABLES[base])
        return action_set

    @model_validator(mode="after")
    def _reject_unused_action_set(self) -> Self:
        if not is_task_file(self.task):
            self.get_action_set(self.task)
        return self

    def with_scenario_defaults(self, scenario: Scenario | Mixture) -> Self:
        """Return these settings with the defaults of `scenario` in the fields that were not set."""
        if RULES[scenario.rules].has_fixed_fire:
            return self
        unset_fields = SUBGOAL_DEFAULTS.keys() - self.model_fields_set
        return self.replace(**{name: SUBGOAL_DEFAULTS[name] for name in unset_fields})
