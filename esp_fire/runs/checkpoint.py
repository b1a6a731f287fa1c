"""Checkpoints, which store a training loop's state and history in one file for consistency."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from esp_fire.runs.archive import read_archive, write_archive
from esp_fire.runs.config import (
    PLACEHOLDER_FILE,
    STORED_DEFAULTS,
    EvolveConfig,
    RunConfig,
    get_package_version,
)
from esp_fire.runs.controller_file import get_signal_names
from esp_fire.runs.run_directory import remove_directories
from esp_fire.runs.training_loop import Trainer
from esp_fire.training.evolve import Evolution
from esp_fire.training.settings import is_custom_method
from fire_sim.core.validation import InputError
from fire_sim.jit import Array
from fire_sim.tasks.task_setting import is_task_file

_STATE_KEY_PREFIX = "loop."


@dataclass
class History:
    """The metrics of a run, with one entry for each training step."""

    rows: list[dict[str, float]] = field(default_factory=list)
    diversity: list[Array] = field(default_factory=list)
    """Subpopulation diversity, indexed by `[network, neuron]`. Empty for reinforcement learning."""
    seconds: float = 0.0

    def append_step(self, loop: Trainer, row: dict[str, float]) -> None:
        """Append the metrics `row` of the step that `loop` has just completed.

        A run keeps the columns that it began with, even if a later version has more.
        """
        self.rows.append({name: row[name] for name in self.rows[0]} if self.rows else row)
        if isinstance(loop, Evolution):
            self.diversity.append(loop.optimiser.diversity())

    def to_columns(self) -> dict[str, Array]:
        """Return one array for each metric, indexed by step."""
        return {name: np.array([row[name] for row in self.rows]) for name in self.rows[0]}

    def to_csv(self) -> str:
        """Return the content of `metrics.csv`."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list(self.rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        return text.getvalue()


def save_checkpoint(path: Path, config: RunConfig, loop: Trainer, history: History) -> None:
    """Write the state of `loop`, its `history` and the fixed settings of `config` to `path`."""
    header = {
        "config": _get_fixed_settings(config),
        "made_by": get_package_version(),
        "signals": get_signal_names(loop.controller()),
        "seconds": history.seconds,
        "metrics": history.rows,
    }
    state = {_STATE_KEY_PREFIX + name: value for name, value in loop.get_state().items()}
    write_archive(path, "checkpoint", header, state | {"diversity": np.array(history.diversity)})


def read_checkpoint(path: Path, config: RunConfig, loop: Trainer | None = None) -> History:
    """Return a checkpoint's history, and restore its state into `loop` if one is passed.

    Raises:
        InputError: If the checkpoint is malformed, or does not match `config` or `loop`.
    """
    header, arrays = read_archive(path, "checkpoint")
    try:
        _require_same_settings(header["config"], config)
        if loop:
            if header["signals"] != get_signal_names(loop.controller()):
                source = "the task" if loop.custom_task else "this version of esp-fire"
                raise InputError(f"the networks' inputs or outputs differ from those of {source}")
            keys = [key for key in arrays if key.startswith(_STATE_KEY_PREFIX)]
            loop.restore_state({key.removeprefix(_STATE_KEY_PREFIX): arrays[key] for key in keys})
        rows = [dict(row) for row in header["metrics"]]
        history = History(rows, list(arrays["diversity"]), float(header["seconds"]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: an entry is missing or malformed: {error}") from None
    # A custom task or another version may compute rewards differently from the stored ones.
    if loop and (loop.custom_task or header.get("made_by") != get_package_version()):
        loop.revalidate_champion()
    return history


def _require_same_settings(stored: dict[str, Any], config: RunConfig) -> None:
    """Raise `InputError` unless a checkpoint's `stored` settings equal those of `config`."""
    if (command := stored.pop("command")) != config.command:
        raise InputError(
            f"the checkpoint has command={command!r}, but config.toml has {config.command!r}"
        )
    expected = _get_fixed_settings(config.parse(STORED_DEFAULTS | stored))
    actual = _get_fixed_settings(config)
    if differences := [
        f"the checkpoint has {key}={expected.get(key)!r}, but config.toml has {actual.get(key)!r}"
        for key in sorted(expected | actual)
        if expected.get(key) != actual.get(key)
    ]:
        raise InputError(f"{'; '.join(differences)}; restore config.toml, or start a new run")


def _get_fixed_settings(config: RunConfig) -> dict[str, Any]:
    """Return the settings that must not change on resume: all but the budget and file paths."""
    settings = remove_directories(config).to_dict()
    del settings[config.budget_key]
    if is_task_file(config.task):
        settings["task"] = PLACEHOLDER_FILE
    if isinstance(config, EvolveConfig) and is_custom_method(config.method):
        settings["method"] = f"{PLACEHOLDER_FILE}:{config.algorithm_label}"
    return settings
