"""The settings of evolution on fires, and the tables that it shares with reinforcement learning."""

import os
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from esp_fire.control.settings import ControllerSettings
from esp_fire.evolution.settings import (
    METHOD_SETTINGS,
    CmaesSettings,
    CosyneSettings,
    EspSettings,
    GaSettings,
    OptimiserSettings,
    PgpeSettings,
)
from fire_sim.core.validation import Settings, require_known
from fire_sim.scenarios.model import MAX_PACE_SCALE, MIN_PACE_SCALE
from fire_sim.tasks.task_setting import TaskSetting, is_task_file

DEFAULT_CONTROLLERS, DEFAULT_EPISODES = 10_000, 60_000
"""The default budgets of an optimiser without groups, and of one with groups."""
GROUPED_DEFAULTS = {"fires": 1}
UNGROUPED_DEFAULTS = {"fires": 6, "validate_every": 8}
OPTIMISER_TABLES = *METHOD_SETTINGS, "custom"


def is_custom_method(method: str) -> bool:
    """Return whether `method` has the form `FILE.py:CLASS`."""
    return ".py:" in method


def _validate_method(method: Any) -> Any:
    if not is_custom_method(str(method)):
        require_known("method", str(method), [*METHOD_SETTINGS, "FILE.py:CLASS"])
    return method


def _normalise_scenario(value: Any) -> Any:
    """Convert the paths in `value` to strings, and a list of one name to that name."""
    items = value if isinstance(value, list | tuple) else [value]
    items = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]
    if not items:
        raise ValueError("the mixture is empty; expected at least one component")
    for item in items:
        if not (item and isinstance(item, str | dict)):
            raise ValueError(f"expected a name, a file or a list of them, got {item!r}")
    return items[0] if len(items) == 1 and isinstance(items[0], str) else items


PaceScale = Annotated[float, Field(ge=MIN_PACE_SCALE, le=MAX_PACE_SCALE)]
ScenarioSetting = Annotated[
    str | tuple[str | dict[str, Any], ...], BeforeValidator(_normalise_scenario)
]


class Stage(Settings):
    """A stage of the curriculum that can have its own scenario or mixture."""

    pace: PaceScale = 1.0
    """The pace, as a fraction of the scenario's."""
    scenario: ScenarioSetting | None = None
    """The scenario or mixture of the training fires. By default the run's."""


_StageSetting = Annotated[
    Annotated[PaceScale, Tag("pace")] | Annotated[Stage, Tag("table")],
    Discriminator(lambda value: "table" if isinstance(value, dict | Stage) else "pace"),
]


class CurriculumSettings(Settings):
    """The settings of the curriculum, which increases the pace as the controller improves."""

    enabled: bool = True
    """Whether to begin with slow fires. Without it, all training is at the scenario's pace."""
    stages: tuple[_StageSetting, ...] = (0.4, 0.6, 0.8, 1.0)
    """The pace of each stage, as a fraction of the scenario's."""
    promote_at: float = Field(0.85, ge=0, le=1)
    """The fraction of fires contained at which training advances a stage."""
    demote_at: float = Field(0.2, ge=0, le=1)
    """The fraction of fires contained below which training goes back a stage."""
    last_stage_by: float = Field(0.5, ge=0, le=1)
    """The fraction of the budget after which training is always at the last stage."""
    adaptive: bool = Field(False, exclude_if=lambda value: not value)
    """Whether to sample most from those components whose fires are contained half of the time."""

    @model_validator(mode="after")
    def _validate_ordering(self) -> Self:
        stages = self.list_stages()
        if not stages or any(
            first.scenario == second.scenario and first.pace > second.pace
            for first, second in pairwise(stages)
        ):
            paces = [stage.pace for stage in stages]
            raise ValueError(f"stages must list at least one pace, in ascending order, got {paces}")
        if self.demote_at >= self.promote_at:
            raise ValueError(
                f"demote_at must be below promote_at={self.promote_at}, got {self.demote_at}"
            )
        return self

    def list_stages(self) -> list[Stage]:
        """Return `stages`, with each plain pace converted to a `Stage`."""
        return [stage if isinstance(stage, Stage) else Stage(pace=stage) for stage in self.stages]


class RewardSettings(Settings):
    """The weights in the reward of training and validation episodes. `loss` is not affected."""

    crew_loss_weight: float = Field(1.0, ge=0, le=1000)
    """A factor on the penalty for a lost crew."""
    line_weight: float = Field(1.0, ge=0, le=1000)
    """The cost of a cut cell, relative to that of a burnt cell."""


RewardSetting = Annotated[RewardSettings, Field(exclude_if=lambda value: value == RewardSettings())]


class EvolveSettings(Settings):
    """The settings of one run of evolution."""

    method: Annotated[str, BeforeValidator(_validate_method)] = "esp"
    """The optimiser: `esp`, `pgpe`, `cosyne`, `cmaes`, `ga`, or your `FILE.py:CLASS`."""
    task: TaskSetting = "direct"
    """The observations and actions: `direct`, `guided`, `planner`, or your `FILE.py`."""
    episodes: int | None = Field(None, ge=1, le=10**12)
    """The budget in training episodes. By default 60,000 for paired ESP and PGPE."""
    controllers: int | None = Field(None, ge=1, le=10**9)
    """The budget in controllers, instead. It implies classic ESP, whose default is 10,000."""
    fires: int | None = Field(None, ge=1, le=1000)
    """Fires for each controller. By default 1 for paired ESP and PGPE, and otherwise 6."""
    validation_fires: int | None = Field(None, ge=1, le=10_000)
    """The fixed fires that select the champion. By default 200, or 40 for each component."""
    validate_every: int | None = Field(None, ge=1)
    """Generations between validations. By default 8, or about 48 for paired ESP and PGPE."""
    networks: ControllerSettings = ControllerSettings()
    curriculum: CurriculumSettings = CurriculumSettings()
    reward: RewardSetting = RewardSettings()
    esp: EspSettings = EspSettings()
    pgpe: PgpeSettings = PgpeSettings()
    cosyne: CosyneSettings = CosyneSettings()
    cmaes: CmaesSettings = CmaesSettings()
    ga: GaSettings = GaSettings()
    custom: OptimiserSettings = OptimiserSettings()

    @model_validator(mode="after")
    def _copy_task_to_networks(self) -> Self:
        if not is_task_file(self.task):
            vars(self)["networks"] = self.networks.replace(task=self.task)
        return self

    @model_validator(mode="after")
    def _require_one_budget(self) -> Self:
        if self.episodes and self.controllers:
            raise ValueError(
                "expected episodes or controllers, not both; "
                f"got episodes={self.episodes} and controllers={self.controllers}"
            )
        return self

    @model_validator(mode="after")
    def _imply_classic_credit(self) -> Self:
        """Use classic ESP for a budget in `controllers`, unless `esp` asks for paired credit.

        Paired ESP spends one episode on a controller, so it would learn little on such a budget.
        """
        if self.method == "esp" and self.controllers and not self.esp.has_explicit_credit:
            vars(self)["esp"] = self.esp.replace(credit="classic")
        return self

    @property
    def optimiser_table(self) -> str:
        """The name of the table that holds the settings of the chosen method."""
        return "custom" if is_custom_method(self.method) else self.method

    @property
    def optimiser(self) -> OptimiserSettings:
        """The settings of the chosen method."""
        settings: OptimiserSettings = getattr(self, self.optimiser_table)
        return settings

    @property
    def uses_groups(self) -> bool:
        """Whether the method is a built-in one that evaluates each group on separate fires."""
        return self.method == "pgpe" or (self.method == "esp" and self.esp.credit == "paired")

    @property
    def budget_key(self) -> str:
        """The name of the setting that limits the length of the run."""
        is_in_episodes = self.episodes or (self.uses_groups and not self.controllers)
        return "episodes" if is_in_episodes else "controllers"

    @property
    def budget(self) -> int:
        """The length of the run, in the unit that `budget_key` names."""
        default = DEFAULT_EPISODES if self.uses_groups else DEFAULT_CONTROLLERS
        return self.episodes or self.controllers or default
