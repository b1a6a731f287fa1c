"""The configuration of a run: one model for flags, TOML files and Python."""

import os
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import tomli_w
from pydantic import BeforeValidator, Field, field_validator

from esp_fire.runs.nested_settings import merge_settings, unflatten_keys
from esp_fire.training.reinforcement_settings import TrainSettings
from esp_fire.training.settings import (
    GROUPED_DEFAULTS,
    OPTIMISER_TABLES,
    UNGROUPED_DEFAULTS,
    EvolveSettings,
    ScenarioSetting,
    is_custom_method,
)
from fire_sim.core.validation import InputError, Settings, read_toml
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.scenario_io.loading import ScenarioSource, load_scenario, resolve_scenario_path
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.task_setting import is_task_file

MAX_SEED = 2**63 - 1
STORED_DEFAULTS = {"task": "guided"}
"""The value of each setting in files written before that setting existed."""
SHORT_SETTING_NAMES = {
    "stages": "curriculum.stages",
    "refinement": "networks.refinement",
    "assigner": "networks.assigner",
    "forecast": "networks.forecast",
    "recurrent": "networks.recurrent",
    "shared": "networks.shared",
    "teammates": "networks.teammates",
}
"""The paths of the nested settings that flags and keyword arguments can name without a table."""
BUDGET_KEYS = "episodes", "controllers"
PLACEHOLDER_FILE = "own.py"
"""The file name that is stored for a task or optimiser whose source file is not recorded."""

InitFromSetting = Annotated[
    str | None,
    BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value),
    Field(description="A run, controller file or shipped controller to take the weights from."),
]


class RunSettings(Settings):
    """The settings common to `evolve` and `train`."""

    command: ClassVar[str]

    scenario: ScenarioSetting = "solo"
    """A built-in scenario's name or a scenario file. Several form an even mixture."""
    agents: int | None = Field(None, ge=1, le=MAX_CREWS)
    """The number of crews. By default the scenario's."""
    seed: int = Field(0, ge=0, le=MAX_SEED)
    """The seed of the initial weights, and of the training and validation fires."""

    @field_validator("curriculum", mode="before", check_fields=False)
    @classmethod
    def _expand_curriculum_flag(cls, value: Any) -> Any:
        return {"enabled": value} if isinstance(value, bool) else value

    @classmethod
    def load(cls, file: str | Path | None = None, /, **settings: Any) -> Self:
        """Return the configuration in the optional TOML `file`, overridden by `settings`.

        Custom tasks and optimisers must be passed in `settings`, because `file` may be untrusted.
        """
        base = cls._from_table(read_toml(Path(file)), Path(file)) if file is not None else cls()
        values = base.model_dump(exclude_unset=True)
        if "task" not in settings and is_task_file(task := values.get("task", "")):
            raise InputError(f"{file}: {format_missing_task_error(task)}")
        if "method" not in settings and is_custom_method(method := values.get("method", "")):
            raise InputError(f"{file}: {format_missing_method_error(method)}")
        if any(settings.get(key) is not None for key in BUDGET_KEYS):
            values = {key: value for key, value in values.items() if key not in BUDGET_KEYS}
        if isinstance(settings.get("curriculum"), bool):
            settings["curriculum"] = {"enabled": settings["curriculum"]}
        short_names = settings.keys() & SHORT_SETTING_NAMES
        nested = {SHORT_SETTING_NAMES[name]: settings.pop(name) for name in short_names}
        values = merge_settings(values, _rename_crews_key(settings))
        return cls.parse(merge_settings(values, unflatten_keys(nested)))

    @classmethod
    def _from_table(cls, table: dict[str, Any], file: Path) -> Self:
        """Parse the content of `file`, resolving its paths relative to its directory."""
        if table.pop("versions", None):
            table = STORED_DEFAULTS | table
        if (command := table.pop("command", cls.command)) != cls.command:
            raise InputError(f"{file}: expected command={cls.command!r}, got {command!r}")
        config = cls.parse(_rename_crews_key(table), file)
        paths = config.model_dump(
            include={"scenario", "init_from", "curriculum"}, exclude_unset=True
        )
        return config.replace(**resolve_setting_paths(paths, file.parent))

    def to_dict(self) -> dict[str, Any]:
        """Return every effective setting as JSON-compatible data, the common settings first."""
        values = self.model_dump(mode="json", exclude_none=True)
        common = {name: values[name] for name in RunSettings.model_fields if name in values}
        return {"command": self.command} | common | values

    def to_toml(self) -> str:
        """Return the content of `config.toml`, including the library versions."""
        return tomli_w.dumps(self.to_dict() | {"versions": _get_versions()})


class EvolveConfig(EvolveSettings, RunSettings):
    """The configuration of an `evolve` run."""

    command = "evolve"

    init_from: InitFromSetting = None

    @property
    def algorithm_label(self) -> str:
        """The algorithm's name as shown in figures."""
        is_custom = is_custom_method(self.method)
        return self.method.rpartition(":")[2] if is_custom else self.method.upper()

    def to_dict(self) -> dict[str, Any]:
        defaults = {self.budget_key: self.budget}
        if not is_custom_method(self.method):
            defaults |= GROUPED_DEFAULTS if self.uses_groups else UNGROUPED_DEFAULTS
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        unused_tables = {*OPTIMISER_TABLES} - {self.optimiser_table}
        values = RunSettings.to_dict(self.replace(**unset))
        return {name: value for name, value in values.items() if name not in unused_tables}


class TrainConfig(TrainSettings, RunSettings):
    """The configuration of a `train` run."""

    command = "train"

    scenario: ScenarioSetting = "thesis-10"
    """A built-in scenario's name or a scenario file. Several form an even mixture."""
    init_from: InitFromSetting = None

    @property
    def algorithm_label(self) -> str:
        """The algorithm's name as shown in figures."""
        return self.algo.replace("-", " ").title().replace("Sarsa", "SARSA")


RunConfig = EvolveConfig | TrainConfig


def read_run_config(file: Path) -> RunConfig:
    """Read a run's `config.toml`, whose `command` key selects the configuration class."""
    table = read_toml(file)
    for model in EvolveConfig, TrainConfig:
        if table.get("command") == model.command:
            return model._from_table(table, file)
    raise InputError(f"{file}: expected command='evolve' or 'train', got {table.get('command')!r}")


def format_missing_task_error(file: str) -> str:
    """Return the error message for stored data that needs a task `file` the user did not pass."""
    return f"requires the task {Path(file).name}, and no code is run unless you name it with --task"


def format_missing_method_error(method: str) -> str:
    """Return the error message for a run that needs an optimiser that the user did not pass."""
    name = Path(method).name
    return f"requires the optimiser {name}, and no code is run unless you name it with --method"


def resolve_setting_paths(values: Any, directory: Path, key: str = "") -> Any:
    """Return the nested settings `values` with their paths made relative to `directory`.

    `key` is the name of the setting that has `values`.
    """
    if isinstance(values, dict):
        return {name: resolve_setting_paths(item, directory, name) for name, item in values.items()}
    if isinstance(values, list | tuple):
        return [resolve_setting_paths(item, directory, key) for item in values]
    if not isinstance(values, str) or key in ("name", "task", "method"):
        return values
    if key == "scenario":
        return resolve_scenario_path(values, directory)
    path = directory / values
    is_path = (
        (path.exists() or path.suffix) if key == "init_from" else path.suffix and path.exists()
    )
    return str(path) if is_path else values


def merge_crew_options(agents: int | None, crews: int | None) -> int | None:
    """Return the crew count that is passed as `agents` or as its synonym `crews`."""
    if None not in (agents, crews) and agents != crews:
        raise InputError(f"agents and crews are synonyms, got agents={agents} and crews={crews}")
    return crews if agents is None else agents


def _rename_crews_key(settings: dict[str, Any]) -> dict[str, Any]:
    """Return `settings` with the key `crews` replaced by `agents`."""
    if "crews" not in settings:
        return settings
    renamed = dict(settings)
    renamed["agents"] = merge_crew_options(renamed.get("agents"), renamed.pop("crews"))
    return renamed


def load_scenario_with_crews(source: ScenarioSource, agents: int | None) -> Scenario | Mixture:
    """Load a scenario or mixture, and set its crew count to `agents` unless that is None."""
    scenario = load_scenario(source)
    if agents is None:
        return scenario
    if not 1 <= agents <= MAX_CREWS:
        raise InputError(f"agents must be from 1 to {MAX_CREWS}, got {agents}")
    return scenario.replace(crews=agents)


@cache
def get_package_version() -> str:
    """Return the installed version of esp-fire, or "not installed"."""
    try:
        return version("esp-fire")
    except PackageNotFoundError:
        return "not installed"


def _get_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "deap")}
    return {"esp-fire": get_package_version(), "python": platform.python_version()} | libraries
