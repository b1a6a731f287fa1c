"""Discovery of the input files of a scenario."""

import os
from collections.abc import Iterator
from pathlib import Path

from fire_sim.core.validation import read_toml
from fire_sim.gis.settings import split_layer
from fire_sim.scenarios.built_in import SCENARIOS


def list_scenario_inputs(source: object, directory: Path = Path()) -> list[Path]:
    """Return the scenario files in `source` and the existing files that they reference.

    The list is empty for a built-in name or a `Scenario`. Paths start from `directory`.
    """
    files: dict[Path, Path] = {}
    pending = [directory / name for name in _iterate_strings(source) if name not in SCENARIOS]
    for file in pending:
        if file.is_file() and file.resolve() not in files:
            files[file.resolve()] = file
            if file.suffix.lower() == ".toml":
                pending += [
                    split_layer(file.parent / string)[0]
                    for string in _iterate_strings(read_toml(file))
                ]
    return list(files.values())


def _iterate_strings(value: object) -> Iterator[str]:
    """Yield every string and path in the nested TOML `value`."""
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(item)
