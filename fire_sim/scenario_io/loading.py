"""Loading of scenarios and mixtures by built-in name, from a file or from a list."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from fire_sim.core.validation import (
    InputError,
    Settings,
    format_unknown_name,
    normalise_keys,
    read_toml,
)
from fire_sim.scenario_io.scenario_file import (
    build_scenario,
    require_known_format,
    require_scenario_file,
)
from fire_sim.scenarios.built_in import SCENARIOS
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario

type ComponentSource = str | os.PathLike[str] | Scenario | Mixture | Mapping[str, Any]
"""A component of a mixture. A mapping has the keys of a `[[mixture]]` table."""
type ScenarioSource = str | os.PathLike[str] | Scenario | Mixture | Sequence[ComponentSource]
"""A built-in name, the path of a scenario file, a loaded object, or a list of components."""


class _MixtureFile(Settings):
    """The top-level keys of a scenario file that has `[[mixture]]` tables."""

    format: Any = None
    name: str | None = None
    mixture: list[dict[str, Any]]


@overload
def load_scenario(source: Scenario, directory: Path = ...) -> Scenario: ...
@overload
def load_scenario(
    source: Mixture | list[Any] | tuple[Any, ...], directory: Path = ...
) -> Mixture: ...
@overload
def load_scenario(source: ScenarioSource, directory: Path = ...) -> Scenario | Mixture: ...
def load_scenario(source: ScenarioSource, directory: Path = Path()) -> Scenario | Mixture:
    """Return the built-in scenario named `source`, or read the scenario file at that path.

    A list, or a file with `[[mixture]]` tables, gives a `Mixture`. An item of the list is a source
    itself, or a dict such as `{"scenario": "gale", "weight": 2, "crews": 3}`. A `Scenario` or
    `Mixture` is returned unchanged. Relative paths in `source` start from `directory`.
    """
    return _load_source(source, directory, ())


def load_mixture(source: ScenarioSource) -> Mixture:
    """Load `source` as by `load_scenario`, and wrap a single scenario in a mixture."""
    return Mixture.from_scenario(load_scenario(source))


def load_single_scenario(source: ScenarioSource) -> Scenario:
    """Load `source` as by `load_scenario`, and raise `InputError` if it has several components."""
    mixture = load_mixture(source)
    if len(mixture.components) > 1:
        raise InputError(
            f"expected a single scenario, got a mixture of {', '.join(mixture.names)}; "
            "name one of its components"
        )
    return mixture.components[0]


def resolve_scenario_path(source: str, directory: Path) -> str:
    """Return `source` relative to `directory` if it is a path, and unchanged if it is a name."""
    path = directory / source
    is_path = path.suffix or path.exists() or len(Path(source).parts) > 1
    return str(path) if is_path and source not in SCENARIOS else source


def _load_source(source: object, directory: Path, parents: tuple[Path, ...]) -> Scenario | Mixture:
    """Load `source`, whose paths are relative to `directory`, from within the files `parents`."""
    if isinstance(source, Scenario | Mixture):
        return source
    if isinstance(source, list | tuple):
        return _build_mixture(source, None, directory, parents)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"scenario must be a name, a path, a Scenario or a list of them, got {source!r}"
        )
    if (name := os.fspath(source)) in SCENARIOS:
        return SCENARIOS[name]
    path = Path(resolve_scenario_path(name, directory))
    if not (path.suffix or (directory / name).exists() or len(Path(name).parts) > 1):
        raise InputError(format_unknown_name("scenario", name, SCENARIOS))
    return _read_file(path, parents)


def _read_file(path: Path, parents: tuple[Path, ...]) -> Scenario | Mixture:
    """Read the scenario file at `path`. Every `InputError` is prefixed with `path`."""
    require_scenario_file(path)
    document = read_toml(path)
    try:
        if path.resolve() in parents:
            raise InputError("the mixture includes itself")
        if "mixture" not in (values := normalise_keys(document)):
            return build_scenario(document, path)
        if other_keys := values.keys() & Scenario.model_fields.keys() - {"name"}:
            raise InputError(
                f"expected {min(other_keys)} inside a [[mixture]] table, got it at the top level"
            )
        require_known_format(values)
        file = _MixtureFile.parse(values)
        name = file.name or path.stem
        return _build_mixture(file.mixture, name, path.parent, (*parents, path.resolve()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build_mixture(
    items: Sequence[object], name: str | None, directory: Path, parents: tuple[Path, ...]
) -> Mixture:
    """Return the mixture of `items`, each of which is a source or a `[[mixture]]` table."""
    components = []
    weights: list[Any] = []
    for number, item in enumerate(items, 1):
        try:
            table = normalise_keys(item) if isinstance(item, Mapping) else {"scenario": item}
            weights.append(table.pop("weight", 1.0))
            components.append(_build_component(table, directory, parents))
        except InputError as error:
            raise InputError(f"component {number}: {error}") from None
    return Mixture(components, weights, name)


def _build_component(
    table: dict[str, Any], directory: Path, parents: tuple[Path, ...]
) -> Scenario | Mixture:
    """Return `table["scenario"]`, with the other keys of `table` applied as overrides."""
    if "scenario" not in table:
        raise InputError(f"expected the key scenario, with a name or a file; got {list(table)}")
    component = _load_source(table.pop("scenario"), directory, parents)
    if not table:
        return component

    def apply_overrides(base: Scenario) -> Scenario:
        return build_scenario({"name": base.name} | table, directory / "component", base)

    if isinstance(component, Mixture):
        return component.map_components(apply_overrides)
    return apply_overrides(component)
