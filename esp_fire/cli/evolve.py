"""The `esp-fire evolve` command."""

from pathlib import Path
from typing import Any

import esp_fire
from esp_fire.cli.console import JsonFlag, OpenFlag, PicturesFlag, TensorboardFlag, ThreadsOption
from esp_fire.cli.flags import add_setting_flags, convert_flags_to_settings
from esp_fire.cli.progress import run_with_progress
from esp_fire.runs.config import EvolveConfig
from esp_fire.training.settings import OPTIMISER_TABLES
from fire_sim.core.validation import InputError


@add_setting_flags(EvolveConfig)
def evolve(
    *,
    config: Path | None = None,
    out: Path | None = None,
    threads: ThreadsOption = None,
    pictures: PicturesFlag = True,
    tensorboard: TensorboardFlag = False,
    open_: OpenFlag = False,
    json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Evolve a controller with ESP or another optimiser.

    Args:
        config: A TOML file of settings, such as a run's `config.toml`. Flags override it.
        out: The run directory. By default a new one under `runs`.
    """
    settings = convert_flags_to_settings(flags)
    loaded = EvolveConfig.load(config, **settings)
    if unused_methods := settings.keys() & {*OPTIMISER_TABLES} - {loaded.optimiser_table}:
        raise InputError(
            f"the --{unused_methods.pop()}.* flags have no effect with method={loaded.method!r}"
        )
    run_with_progress(
        lambda callback: esp_fire.evolve(
            config=config,
            out=out,
            threads=threads,
            pictures=pictures,
            tensorboard=tensorboard,
            watcher=callback,
            **settings,
        ),
        json,
        open_,
    )
