"""The `esp-fire train` command."""

from pathlib import Path
from typing import Any

import esp_fire
from esp_fire.cli.console import JsonFlag, OpenFlag, PicturesFlag, TensorboardFlag
from esp_fire.cli.flags import add_setting_flags, convert_flags_to_settings
from esp_fire.cli.progress import run_with_progress
from esp_fire.runs.config import TrainConfig


@add_setting_flags(TrainConfig)
def train(
    *,
    config: Path | None = None,
    out: Path | None = None,
    pictures: PicturesFlag = True,
    tensorboard: TensorboardFlag = False,
    open_: OpenFlag = False,
    json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Train a controller by Q-learning or SARSA.

    The defaults shown are those of the thesis task. A few differ on other scenarios, and the run's
    `config.toml` records the values used.

    Args:
        config: A TOML file of settings, such as a run's `config.toml`. Flags override it.
        out: The run directory. By default a new one under `runs`.
    """
    run_with_progress(
        lambda callback: esp_fire.train(
            config=config,
            out=out,
            pictures=pictures,
            tensorboard=tensorboard,
            watcher=callback,
            **convert_flags_to_settings(flags),
        ),
        json,
        open_,
    )
