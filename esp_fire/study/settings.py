"""The schema of a study file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from esp_fire.runs.config import MAX_SEED
from esp_fire.runs.nested_settings import flatten_keys
from esp_fire.study.file_names import STUDY_FILE
from esp_fire.study.migrations.legacy_files import get_implicit_settings
from fire_sim.core.validation import InputError, Settings, read_toml, require_known
from fire_sim.tasks.task_setting import is_task_file

MAX_RUNS = 10_000
MAX_TEST_FIRES = 20_000
TEST_SCENARIO_AXIS = "test_scenario"
PYTHON_OBJECT_SUFFIX = "(given from Python)"
"""In a stored study file, this follows the name of a controller or learner that was an object."""

type GridPoint = Mapping[str, Any]
"""A value for each of some axes of the grid, by axis name."""


type ScenarioEntry = str | Sequence[str | Mapping[str, Any]]
"""A scenario's name or file, or a mixture as the list of its components."""


def format_scenario_label(entry: ScenarioEntry) -> str:
    """Return the name of `entry` in grid points and reports, such as `pair+fast` for a mixture."""
    if not isinstance(entry, list | tuple):
        return str(entry)
    return "+".join(map(_format_component_label, entry))


def get_test_scenario(point: GridPoint) -> str:
    """Return the label of the scenario on which the runs at `point` are tested."""
    return str(point.get(TEST_SCENARIO_AXIS, point["scenario"]))


def _format_component_label(component: object) -> str:
    if not isinstance(component, Mapping):
        return str(component)
    overrides = flatten_keys(component)
    name = overrides.pop("scenario", "")
    details = ", ".join(f"{key} {value}" for key, value in overrides.items())
    return f"{name} ({details})" if details else str(name)


def _parse_flat_table(table: Any) -> Any:
    """Flatten `table` if it is a mapping. pydantic rejects any other type afterwards."""
    return flatten_keys(table) if isinstance(table, Mapping) else table


def _parse_axes(table: Any) -> Any:
    """Return a list of values for each axis in `table`, by the canonical name of the axis."""
    if not isinstance(table, Mapping):
        return table
    axes = {}
    for name, value in flatten_keys(table).items():
        values = value if isinstance(value, list | tuple) else [value]
        distinct_count = len(set(map(repr, values)))
        if not 1 <= len(values) <= MAX_RUNS or distinct_count < len(values):
            raise ValueError(
                f"{name} must list from 1 to {MAX_RUNS:,} distinct values, "
                f"got {len(values):,} values, of which {distinct_count:,} are distinct"
            )
        axes["crews" if name == "agents" else name.removeprefix("scenario.")] = values
    return axes


def _parse_name_or_object(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if value is None or callable(value) or hasattr(value, "play"):
        return value
    raise ValueError(f"expected a name or, from Python, a function, got {value!r}")


def _serialise_name_or_object(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return f"{getattr(value, '__name__', type(value).__name__)} {PYTHON_OBJECT_SUFFIX}"


NameOrObject = Annotated[
    Any, BeforeValidator(_parse_name_or_object), PlainSerializer(_serialise_name_or_object)
]
"""A name, or a Python object of which a file stores only the name."""
FlatTable = Annotated[dict[str, Any], BeforeValidator(_parse_flat_table)]
GridAxes = Annotated[dict[str, list[Any]], BeforeValidator(_parse_axes)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
ScenarioField = str | list[str | dict[str, Any]]
FireCount = Annotated[int, Field(ge=1, le=MAX_TEST_FIRES)]


class Method(Settings):
    """One of the methods that a study compares. Any other key is a setting of its runs."""

    controller: NameOrObject = None
    """Any controller that `evaluate` accepts. It is tested without training."""
    learner: NameOrObject = None
    """`FILE.py:FUNCTION` or a function that maps a scenario, seed and budget to a controller."""
    recipe: str | None = None
    """A settings file, as for `--config`. `{scenario}` is substituted here and in `controller`."""
    settings: FlatTable = Field(default_factory=dict)
    on: dict[str, FlatTable] = Field(default_factory=dict)
    """Overrides of `settings`, by scenario."""
    only: GridAxes = Field(default_factory=dict)
    """The grid values to which the method is restricted, by axis."""

    @property
    def unstored_object_name(self) -> str | None:
        """The stored name of the controller or learner if it was a Python object, else None."""
        source = self.learner if self.controller is None else self.controller
        return source if isinstance(source, str) and source.endswith(PYTHON_OBJECT_SUFFIX) else None

    def get_overrides(self, point: GridPoint) -> dict[str, Any]:
        """Return the method's own settings on the scenario of `point`."""
        return self.settings | self.on.get(point["scenario"], {})

    def is_included(self, point: GridPoint) -> bool:
        """Return whether `only` allows the values of `point`."""
        return all(point[axis] in values for axis, values in self.only.items() if axis in point)

    @field_validator("only")
    @classmethod
    def _label_mixtures(cls, axes: dict[str, list[Any]]) -> dict[str, list[Any]]:
        scenario_axes = axes.keys() & {"scenario", TEST_SCENARIO_AXIS}
        return axes | {axis: list(map(format_scenario_label, axes[axis])) for axis in scenario_axes}

    @model_validator(mode="wrap")
    @classmethod
    def _collect_settings(cls, table: Any, validate: Any) -> Any:
        """Move the keys of `table` that are not fields into `settings`."""
        if isinstance(table, Mapping):
            fields = {key: value for key, value in table.items() if key.lower() in cls.model_fields}
            settings = {key: value for key, value in table.items() if key not in fields}
            table = {"settings": settings} | fields if "settings" not in fields else table
        return validate(table)


class PublishedResult(Settings):
    """A published mean reward, for comparison with that of one of the study's methods."""

    method: str
    at: FlatTable = Field(default_factory=dict)
    """The grid values to which the result applies."""
    mean: float
    sd: float = Field(gt=0)
    """The standard deviation between the published runs."""
    runs: int = Field(ge=1)

    def applies_to(self, method: str, point: GridPoint) -> bool:
        """Return whether this result is for `method` at `point`."""
        return method == self.method and all(point.get(axis) == self.at[axis] for axis in self.at)


class Study(Settings):
    """A sweep of methods over a grid of conditions and a list of seeds."""

    title: str = "Study"
    question: str = ""
    """The research question, which the report shows under the title."""
    methods: dict[str, Method] = Field(min_length=1)
    baseline: str | None = None
    """The method against which the others are paired."""
    grid: GridAxes = Field(default_factory=dict)
    """Lists of values for `scenario`, for its fields, and for the methods' settings."""
    test_scenarios: list[ScenarioField] = Field(default_factory=list)
    """The scenarios on which every run is tested. By default a run is tested on its own."""
    scenarios: dict[str, ScenarioField] = Field(default_factory=dict)
    """Names for scenario files and mixtures, for use in `grid.scenario` and `test_scenarios`."""
    settings: FlatTable = Field(default_factory=dict)
    """Settings for every method that has them."""
    seeds: tuple[Seed, ...] = Field((0, 1, 2), min_length=1)
    """A list of training seeds, or their count."""
    fires: FireCount = 1000
    """The number of test fires. Every run is tested on the same ones."""
    fires_on: dict[str, FireCount] = Field(default_factory=dict)
    """Overrides of `fires`, by scenario."""
    test_seed: Seed = 0
    stream: Literal["test", "validation"] = "test"
    """The stream of the fires on which runs are scored. Use `validation` to tune settings."""
    published: tuple[PublishedResult, ...] = ()
    directory: Path = Path()
    """The base directory of relative paths. The default is the directory of the study file."""

    @field_validator("seeds", mode="before")
    @classmethod
    def _parse_seeds(cls, value: Any) -> Any:
        if isinstance(value, list | tuple | range):
            return value
        if not (str(value).isdecimal() and 1 <= int(value) <= MAX_RUNS):
            raise ValueError(
                f"expected a list of seeds or a count from 1 to {MAX_RUNS:,}, got {value!r}"
            )
        return tuple(range(int(value)))

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            duplicate = next(seed for seed in self.seeds if self.seeds.count(seed) > 1)
            raise ValueError(f"seeds must be distinct, but {duplicate} is listed twice")
        for name in self.baseline, *(result.method for result in self.published):
            if name is not None:
                require_known("method", name, self.methods)
        test_labels = list(map(format_scenario_label, self.test_scenarios))
        if len(set(test_labels)) < len(test_labels):
            raise ValueError(f"test_scenarios must be distinct, got {test_labels}")
        for name in self.fires_on:
            require_known("scenario of the grid", name, test_labels or self.axes["scenario"])
        return self

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each axis, with scenarios as labels. `test_scenarios` is the last axis."""
        axes = {"scenario": ["solo"]} | self.grid
        axes["scenario"] = list(map(format_scenario_label, axes["scenario"]))
        if self.test_scenarios:
            axes[TEST_SCENARIO_AXIS] = list(map(format_scenario_label, self.test_scenarios))
        return axes

    def get_scenario_entry(self, label: str) -> ScenarioEntry:
        """Return the name, file or mixture whose label is `label`."""
        entries = *self.grid.get("scenario", ()), *self.test_scenarios
        mixtures = {
            format_scenario_label(entry): entry
            for entry in entries
            if isinstance(entry, list | tuple)
        }
        return (mixtures | self.scenarios).get(label, label)

    def get_fire_count(self, point: GridPoint) -> int:
        """Return the number of fires for the scenario on which `point` is tested."""
        return self.fires_on.get(get_test_scenario(point), self.fires)

    def format_fire_counts(self) -> str:
        """Return text such as `1,000 test fires (100 on large)`."""
        overrides = ", ".join(f"{count:,} on {name}" for name, count in self.fires_on.items())
        return f"{self.fires:,} {self.stream} fires" + (f" ({overrides})" if overrides else "")

    def with_task(self, task: str) -> Self:
        """Return a copy with `task` as the default of all methods.

        The path of a task file is relative to the working directory.
        """
        name = str(Path(task).resolve()) if is_task_file(task) else task
        return self.replace(settings=self.settings | {"task": name})

    def get_task_files(self) -> set[Path]:
        """Return the paths of all custom task files that the study names."""
        tables = [self.settings]
        for method in self.methods.values():
            tables += [method.settings, *method.on.values()]
        tasks = map(str, [*self.grid.get("task", ()), *(table.get("task") for table in tables)])
        return {(self.directory / task).resolve() for task in tasks if is_task_file(task)}

    def dump_run_specification(self) -> dict[str, Any]:
        """Return the fields that determine the set of runs, as JSON-compatible data."""
        fields = {"methods", "grid", "settings", "seeds", "scenarios", "test_scenarios"}
        return self.model_dump(mode="json", include=fields, exclude_defaults=True)

    def to_toml(self, exclude: set[str] | None = None) -> str:
        """Return the text of a study file, without default values or the fields in `exclude`."""
        return tomli_w.dumps(self.model_dump(mode="json", exclude=exclude, exclude_defaults=True))

    def with_default_settings(self, defaults: dict[str, Any]) -> Self:
        """Return the study with `defaults` for the keys that `settings` lacks."""
        return self.replace(settings=defaults | self.settings) if defaults else self

    @classmethod
    def load(cls, file: str | Path) -> Self:
        """Read the study in the TOML file `file`."""
        path = Path(file)
        if path.is_dir():
            raise InputError(
                f"{path}: expected a study file, got a directory; use `esp-fire resume` for those"
            )
        study = cls.parse(read_toml(path), path)
        title = study.title if "title" in study.model_fields_set else path.stem
        study = study.replace(title=title, directory=(path.parent / study.directory).resolve())
        if path.name == STUDY_FILE:
            return study.with_default_settings(get_implicit_settings(path.parent))
        return study
