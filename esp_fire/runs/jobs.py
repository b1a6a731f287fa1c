"""The `evolve`, `train` and `resume` functions, which share one checkpointing runner."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from esp_fire.runs.checkpoint import History, read_checkpoint, save_checkpoint
from esp_fire.runs.config import (
    PLACEHOLDER_FILE,
    EvolveConfig,
    RunConfig,
    TrainConfig,
    format_missing_method_error,
    format_missing_task_error,
)
from esp_fire.runs.controller_file import TrainedController, read_controller, save_controller
from esp_fire.runs.run_directory import (
    ANIMATION_FILE,
    CHECKPOINT_FILE,
    CONTROLLER_FILE,
    INITIAL_CONTROLLER_FILE,
    LEARNING_CURVE_FILE,
    METRICS_FILE,
    TENSORBOARD_DIRECTORY,
    create_run_directory,
    get_built_in_name,
    open_run_directory,
    read_config,
    resolve_scenario,
    write_config,
)
from esp_fire.runs.tensorboard import open_event_log, require_tensorboard
from esp_fire.runs.training_loop import Trainer, create_training_loop, load_inputs
from esp_fire.training.inputs import OptimiserFactory, TrainingInputs
from esp_fire.training.settings import is_custom_method
from fire_sim.core.files import write_text
from fire_sim.core.notebook import render_html_table
from fire_sim.core.validation import InputError
from fire_sim.jit import Array
from fire_sim.scenario_io.loading import ScenarioSource
from fire_sim.tasks.custom.task import OwnTask, TaskSource
from fire_sim.tasks.task_setting import is_task_file

StrPath = str | os.PathLike[str]
ProgressCallback = Callable[[Path, Trainer, History], None]
"""A function that is called before the first step of a run, and after each step."""

MIN_SAVE_INTERVAL_SECONDS = 1.0
SAVE_INTERVAL_FACTOR = 20
"""The minimum checkpoint interval as a multiple of the last save's duration, to limit overhead."""


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run. It is path-like, and is accepted wherever a path or a controller is."""

    folder: Path
    """The run directory."""
    summary: dict[str, float]
    """The values that `--json` prints."""
    metrics: dict[str, Array]
    """The columns of `metrics.csv`."""
    custom_task: OwnTask | None = None
    """The run's custom task, if it has one."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, {self.summary})"

    def _repr_html_(self) -> str:
        rows = [[name, f"{value:,.6g}"] for name, value in self.summary.items()]
        return render_html_table(str(self.folder), (), rows)

    @property
    def controller(self) -> TrainedController:
        """The champion, which is the controller with the best result on the validation fires."""
        return read_controller(self.folder / CONTROLLER_FILE, self.custom_task).controller


@dataclass(frozen=True)
class _RunOptions:
    """The arguments of `evolve`, `train` and `resume` that do not affect the result."""

    threads: int | None
    write_figures: bool
    tensorboard: bool
    callback: ProgressCallback | None

    def __post_init__(self) -> None:
        if self.tensorboard:
            require_tensorboard()


def evolve(
    scenario: ScenarioSource | None = None,
    *,
    config: StrPath | None = None,
    out: StrPath | None = None,
    threads: int | None = None,
    pictures: bool = True,
    tensorboard: bool = False,
    watcher: ProgressCallback | None = None,
    **settings: Any,
) -> Run:
    """Evolve a controller with ESP or another optimiser, and store the run in a directory.

    Args:
        scenario: A name, a file, a `Scenario`, a `Mixture`, or a list for an even mixture. By
            default that of `config`, or `solo`.
        config: A TOML file of settings, such as a recipe or a run's `config.toml`.
        out: The run directory. By default a new one under `runs`.
        threads: The thread count, by default one per core. The result does not depend on it.
        pictures: Whether to write a learning curve and an animation at the end.
        tensorboard: Whether to log every row of metrics to the subdirectory `tensorboard`.
        watcher: A progress callback, called as `watcher(run_directory, loop, history)` before the
            first step and after each step.
        settings: The settings that `esp-fire evolve --help` lists, with a dict for each table. They
            override `config`. Example: `episodes=5000, shared=True, esp={"population": 16}`.
            `task` may be an `OwnTask`, `method` an `Optimiser` subclass, and `init_from` a `Run`
            or a trained controller.
    """
    options = _RunOptions(threads, pictures, tensorboard, watcher)
    return _start_run(EvolveConfig, scenario, config, settings, out, options)


def train(
    scenario: ScenarioSource | None = None,
    *,
    config: StrPath | None = None,
    out: StrPath | None = None,
    pictures: bool = True,
    tensorboard: bool = False,
    watcher: ProgressCallback | None = None,
    **settings: Any,
) -> Run:
    """Train a controller by Q-learning or SARSA, and store the run in a directory.

    Args:
        scenario: As for `evolve`. By default that of `config`, or `thesis-10`.
        config: A TOML file of settings, such as a recipe or a run's `config.toml`.
        out: The run directory. By default a new one under `runs`.
        pictures: Whether to write a learning curve and an animation at the end.
        tensorboard: Whether to log every row of metrics to the subdirectory `tensorboard`.
        watcher: A progress callback, as for `evolve`.
        settings: The settings that `esp-fire train --help` lists, with a dict for each table. They
            override `config`. Example: `algo="dueling-q", episodes=5000`.
    """
    options = _RunOptions(None, pictures, tensorboard, watcher)
    return _start_run(TrainConfig, scenario, config, settings, out, options)


def resume(
    run: StrPath,
    *,
    controllers: int | None = None,
    episodes: int | None = None,
    task: TaskSource | None = None,
    method: str | OptimiserFactory | None = None,
    threads: int | None = None,
    pictures: bool = True,
    tensorboard: bool = False,
    watcher: ProgressCallback | None = None,
) -> Run:
    """Continue a run from its checkpoint, optionally with a new budget.

    Args:
        run: The run directory, or a `Run`.
        controllers: The new total budget of an `evolve` run, in controllers.
        episodes: The new total budget, in training episodes.
        task: The run's custom task or its `FILE.py`, if it has one. It may have been edited.
        method: The run's custom optimiser or its `FILE.py:CLASS`, if it has one.
        threads: The thread count, by default one per core. The result does not depend on it.
        pictures: Whether to write a learning curve and an animation at the end.
        tensorboard: Whether to log every row of metrics, the earlier ones too, for TensorBoard.
        watcher: A progress callback, as for `evolve`.
    """
    options = _RunOptions(threads, pictures, tensorboard, watcher)
    arguments = {"task": task, "method": method}
    names, inputs = _extract_objects(
        {key: item for key, item in arguments.items() if item is not None}
    )
    budgets = {"controllers": controllers, "episodes": episodes}
    with open_run_directory(run) as directory:
        config = _apply_user_code(read_config(directory), names, directory)
        if isinstance(config, TrainConfig) and budgets.pop("controllers") is not None:
            raise InputError(
                f"{directory}: expected a budget in episodes, got controllers={controllers}"
            )
        has_new_budget = any(value is not None for value in budgets.values())
        new_config = config.replace(**budgets) if has_new_budget else config
        return _complete_run(directory, new_config, inputs, options, config)


def _extract_objects(settings: dict[str, Any]) -> tuple[dict[str, Any], TrainingInputs]:
    """Return `settings` with a placeholder name for each Python object, and those objects."""
    names = dict(settings)
    objects: dict[str, Any] = {}
    if isinstance(task := settings.get("task"), OwnTask):
        names["task"], objects["task"] = str(task.file or PLACEHOLDER_FILE), task
    if callable(factory := settings.get("method")):
        names["method"] = f"{PLACEHOLDER_FILE}:{getattr(factory, '__name__', 'Optimiser')}"
        objects["optimiser_factory"] = factory
    if isinstance(controller := settings.get("init_from"), TrainedController):
        names["init_from"], objects["initial_controller"] = INITIAL_CONTROLLER_FILE, controller
    return names, TrainingInputs(**objects)


def _apply_user_code(config: RunConfig, names: dict[str, Any], directory: Path) -> RunConfig:
    """Return `config` with the custom task and optimiser of `names`, never with the stored ones."""
    for key, is_custom, format_error in (
        ("task", is_task_file, format_missing_task_error),
        ("method", is_custom_method, format_missing_method_error),
    ):
        stored, requested = getattr(config, key, "none"), names.get(key)
        if is_custom(stored):
            if not is_custom(str(requested)):
                raise InputError(f"{directory}: {format_error(stored)}")
            config = config.replace(**{key: str(requested)})
        elif requested not in (None, stored):
            raise InputError(f"{directory}: expected the run's {key} {stored}, got {requested}")
    return config


def _start_run(
    config_class: type[RunConfig],
    source: ScenarioSource | None,
    config_file: StrPath | None,
    settings: dict[str, Any],
    out: StrPath | None,
    options: _RunOptions,
) -> Run:
    """Create a run directory from `config_file` and `settings`, and train to completion."""
    settings, inputs = _extract_objects(settings)
    if isinstance(source, str | os.PathLike):
        settings["scenario"], source = os.fspath(source), None
    elif source is not None:
        source = resolve_scenario(source)
        settings["scenario"] = source.name
    config = config_class.load(None if config_file is None else Path(config_file), **settings)
    scenario = resolve_scenario(source or config.scenario, config.agents)
    inputs = load_inputs(config, inputs)
    with create_run_directory(config, scenario, inputs, out) as directory:
        config = read_config(directory)
        return _complete_run(directory, config, inputs, options, config)


def _complete_run(
    directory: Path,
    config: RunConfig,
    inputs: TrainingInputs,
    options: _RunOptions,
    stored_config: RunConfig,
) -> Run:
    """Train from the checkpoint in `directory`, if there is one, until the budget is used.

    `config` differs from `stored_config` only if it has a new budget.
    """
    loop = create_training_loop(config, None, options.threads, inputs)
    history = _restore_checkpoint(directory, config, loop)
    if config is not stored_config:
        key, (budget_used, budget) = config.budget_key, loop.progress
        if budget < budget_used and (
            key != stored_config.budget_key or budget < stored_config.budget
        ):
            raise InputError(
                f"{key}={budget} is too low: {directory} is already at {budget_used:,} {key}"
            )
        write_config(directory, config)
    if not loop.done:
        for name in LEARNING_CURVE_FILE, ANIMATION_FILE:  # Further training makes them stale.
            (directory / name).unlink(missing_ok=True)
    _run_steps(directory, config, loop, history, options)
    if options.write_figures:
        from esp_fire.runs.figures import write_run_figures

        write_run_figures(directory, config, loop, history)
    summary = loop.get_summary() | {"seconds": history.seconds}
    return Run(directory, summary, history.to_columns(), loop.custom_task)


def _run_steps(
    directory: Path, config: RunConfig, loop: Trainer, history: History, options: _RunOptions
) -> None:
    """Step `loop` until its budget is used, with periodic checkpoints."""
    report_progress = options.callback or (lambda *_: None)
    report_progress(directory, loop, history)
    next_save_time = 0.0
    with (
        open_event_log(directory / TENSORBOARD_DIRECTORY, history.rows)
        if options.tensorboard
        else nullcontext(lambda _: None)
    ) as log_row:
        while not loop.done:
            start_time = time.perf_counter()
            history.append_step(loop, loop.step())
            now = time.perf_counter()
            history.seconds += now - start_time
            if loop.done or now >= next_save_time:
                save_checkpoint(directory / CHECKPOINT_FILE, config, loop, history)
                _write_derived_files(directory, config, loop, history)
                save_seconds = time.perf_counter() - now
                next_save_time = now + max(
                    MIN_SAVE_INTERVAL_SECONDS, SAVE_INTERVAL_FACTOR * save_seconds
                )
            log_row(history.rows[-1])
            report_progress(directory, loop, history)


def _restore_checkpoint(directory: Path, config: RunConfig, loop: Trainer) -> History:
    """Restore `loop` from the checkpoint and return its history, which is empty for a new run."""
    if not (directory / CHECKPOINT_FILE).exists():
        if (directory / CONTROLLER_FILE).exists():
            raise InputError(f"{directory} has no {CHECKPOINT_FILE}, so it cannot be resumed")
        return History()
    history = read_checkpoint(directory / CHECKPOINT_FILE, config, loop)
    # The run may have stopped between writing the checkpoint and writing these files.
    _write_derived_files(directory, config, loop, history)
    return history


def _write_derived_files(
    directory: Path, config: RunConfig, loop: Trainer, history: History
) -> None:
    """Write `metrics.csv` and `controller.npz`, which can be regenerated from the checkpoint."""
    write_text(directory / METRICS_FILE, history.to_csv())
    built_in_name = get_built_in_name(config)
    save_controller(loop.controller(), directory / CONTROLLER_FILE, built_in_name, config.agents)
