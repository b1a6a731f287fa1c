"""Run directories: their file names, creation and locking."""

import errno
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from esp_fire.runs.archive import read_archive, write_archive
from esp_fire.runs.config import RunConfig, load_scenario_with_crews, read_run_config
from esp_fire.training.settings import Stage
from fire_sim.core.files import write_text
from fire_sim.core.validation import InputError
from fire_sim.scenario_io.loading import ScenarioSource
from fire_sim.scenarios.arrays import from_arrays, to_arrays
from fire_sim.scenarios.built_in import SCENARIOS
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario

# `--help` imports this module, so modules that load numba are imported where they are used.
if TYPE_CHECKING:
    from esp_fire.training.inputs import TrainingInputs

CONFIG_FILE = "config.toml"
SCENARIO_FILE = "scenario.npz"
CHECKPOINT_FILE = "checkpoint.npz"
METRICS_FILE = "metrics.csv"
CONTROLLER_FILE = "controller.npz"
INITIAL_CONTROLLER_FILE = "initial-controller.npz"
TENSORBOARD_DIRECTORY = "tensorboard"
LEARNING_CURVE_FILE = "learning-curve.png"
ANIMATION_FILE = "animation.gif"
_LOCK_FILE = ".lock"
_LOCK_UNSUPPORTED_ERRNOS = errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EIO, errno.ESTALE


@contextmanager
def create_run_directory(
    config: RunConfig,
    scenario: Scenario | Mixture,
    inputs: TrainingInputs,
    out: str | os.PathLike[str] | None,
) -> Iterator[Path]:
    """Create and lock the directory `out`, or a new one under `runs`, and store the arguments.

    If the body raises `InputError` before the first checkpoint, everything created is removed.
    """
    from esp_fire.training.defaults import resolve_settings

    config = resolve_settings(config, scenario, inputs)  # Reject before anything is created.
    directory = Path(out) if out is not None else _create_numbered_directory(config)
    is_new = out is None or not directory.exists()
    if directory.is_file():
        raise InputError(f"out must be a directory, but {directory} is a file")
    _require_no_run_files(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with lock_directory(directory):
        _require_no_run_files(directory)  # Another process may have written before the lock.
        existing_names = {path.name for path in directory.iterdir()} - {_LOCK_FILE}
        write_config(directory, store_inputs(directory, config, scenario, inputs))
        created_names = {path.name for path in directory.iterdir()} - existing_names
        try:
            yield directory
        except InputError:
            if not (directory / CHECKPOINT_FILE).exists():
                for name in created_names:
                    (directory / name).unlink(missing_ok=True)
                if is_new:
                    with suppress(OSError):
                        directory.rmdir()
            raise


@contextmanager
def open_run_directory(run: str | os.PathLike[str]) -> Iterator[Path]:
    """Validate and lock the directory of an existing run."""
    directory = Path(run)
    read_config(directory)  # Validate first, so that no lock file is left in another directory.
    with lock_directory(directory):
        yield directory


def is_run_directory(path: Path) -> bool:
    """Return whether `path` is a directory that contains a `config.toml`."""
    return (path / CONFIG_FILE).is_file()


def read_config(directory: Path) -> RunConfig:
    """Read the configuration of the run in `directory`."""
    if not is_run_directory(directory):
        raise InputError(f"{directory} is not a run directory: it has no {CONFIG_FILE}")
    return read_run_config(directory / CONFIG_FILE)


def write_config(directory: Path, config: RunConfig) -> None:
    """Write `config.toml` with relative paths, so that `directory` can be moved."""
    write_text(directory / CONFIG_FILE, remove_directories(config).to_toml())


def remove_directories(config: RunConfig) -> RunConfig:
    """Return `config` with only the file name of each input that is stored in a run directory."""

    def get_file_name(source: Any) -> Any:
        return Path(source).name if isinstance(source, str) else source

    stages = [
        stage.replace(scenario=get_file_name(stage.scenario)) if isinstance(stage, Stage) else stage
        for stage in config.curriculum.stages
    ]
    return config.replace(
        scenario=get_file_name(config.scenario),
        init_from=get_file_name(config.init_from),
        curriculum=config.curriculum.replace(stages=stages),
    )


def store_inputs(
    directory: Path, config: RunConfig, scenario: Scenario | Mixture, inputs: TrainingInputs
) -> RunConfig:
    """Store `scenario` and `inputs` in `directory`, and return the `config` that refers to them.

    The run then depends on no data file outside its directory. Python code is never stored.
    """
    from esp_fire.runs.controller_file import save_controller
    from esp_fire.training.defaults import resolve_settings

    config = store_scenario(directory, resolve_settings(config, scenario, inputs), scenario)
    if inputs.initial_controller:
        save_controller(inputs.initial_controller, directory / INITIAL_CONTROLLER_FILE)
        config = config.replace(init_from=INITIAL_CONTROLLER_FILE)
    stages = list(config.curriculum.stages)
    for index, mixture in inputs.stage_mixtures.items():
        _write_scenario(path := directory / f"stage-{index}.npz", mixture)
        stages[index] = config.curriculum.list_stages()[index].replace(scenario=path.name)
    return config.replace(curriculum=config.curriculum.replace(stages=stages))


def store_scenario(directory: Path, config: RunConfig, scenario: Scenario | Mixture) -> RunConfig:
    """Store `scenario` in `directory` unless it is built in, and return `config` that names it."""
    name = get_built_in_name(config)
    if name and scenario == load_scenario_with_crews(name, config.agents):
        return config
    _write_scenario(directory / SCENARIO_FILE, scenario)
    return config.replace(scenario=SCENARIO_FILE)


def get_built_in_name(config: RunConfig) -> str | None:
    """Return `config.scenario` if it is the name of a built-in scenario, and otherwise None."""
    name = config.scenario
    return name if isinstance(name, str) and name in SCENARIOS else None


def resolve_scenario(source: ScenarioSource, agents: int | None = None) -> Scenario | Mixture:
    """Load `source` as `load_scenario` does, but also accept a run's `scenario.npz`.

    `agents` overrides the crew count.
    """
    return load_scenario_with_crews(_read_stored_scenarios(source), agents)


def _read_stored_scenarios(source: Any) -> Any:
    """Return `source` with each path of an `.npz` file replaced by the scenario that it stores."""
    if isinstance(source, list | tuple):
        return list(map(_read_stored_scenarios, source))
    if isinstance(source, dict) and "scenario" in source:
        return source | {"scenario": _read_stored_scenarios(source["scenario"])}
    if isinstance(source, str | os.PathLike) and Path(source).suffix == ".npz":
        return from_arrays(read_archive(Path(source), "scenario")[1])
    return source


def _write_scenario(path: Path, scenario: Scenario | Mixture) -> None:
    write_archive(path, "scenario", {}, to_arrays(scenario), compress=True)


def _create_numbered_directory(config: RunConfig) -> Path:
    """Create the first of `runs/SCENARIO-1`, `runs/SCENARIO-2`, ... that does not exist."""
    stem = Path(config.scenario).stem if isinstance(config.scenario, str) else "mixture"
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (directory := Path("runs", f"{stem}-{number}")).mkdir()
            break
    return directory


def _require_no_run_files(directory: Path) -> None:
    for name in (
        CONFIG_FILE,
        CHECKPOINT_FILE,
        METRICS_FILE,
        CONTROLLER_FILE,
        LEARNING_CURVE_FILE,
        ANIMATION_FILE,
    ):
        if (directory / name).exists():
            raise InputError(
                f"{directory} already contains {name}, and a run is never overwritten; "
                "choose another directory with --out, or continue that run with esp-fire resume"
            )


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Lock `directory` against other writers, or raise `InputError` if it is already locked.

    The operating system releases the lock when the process exits, even if it is killed.
    """
    try:
        lock = FileLock(directory / _LOCK_FILE, fallback_to_soft=False).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is writing {directory}") from None
    except OSError as error:
        if error.errno not in _LOCK_UNSUPPORTED_ERRNOS:
            raise
        raise InputError(
            f"{directory} cannot be locked against a second writer ({error.strerror}), as on some "
            "network file systems; use a directory on a local disk, or mount this one with locks"
        ) from None
    with lock:
        yield
