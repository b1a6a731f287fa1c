"""The run names of format 1, which are hashes of the settings that esp-fire 0.1.0 had."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from esp_fire.runs.archive import read_archive
from esp_fire.runs.config import EvolveConfig
from esp_fire.runs.controller_resolution import get_controller_warnings
from esp_fire.runs.nested_settings import flatten_keys, unflatten_keys
from esp_fire.runs.run_directory import SCENARIO_FILE
from esp_fire.study.file_names import RUNS_DIRECTORY
from esp_fire.study.planning.grid import plan_study
from esp_fire.study.planning.groups import (
    PlannedRun,
    RunGroup,
    ScenarioVariant,
    format_run_name,
    hash_arrays,
    hash_bytes,
)
from esp_fire.study.planning.manifest import ManifestGroup
from esp_fire.study.settings import Study
from fire_sim.core.validation import read_toml
from fire_sim.jit import Array
from fire_sim.scenarios.arrays import to_arrays


def plan_format1_groups(directory: Path, study: Study) -> list[ManifestGroup]:
    """Plan `study`, and give its runs the names under which 0.1.0 stored them in `directory`."""
    groups = plan_study(_restrict_episodes_to_learners(study), load_user_code=False)
    scenario_files = list(directory.glob(f"{RUNS_DIRECTORY}/*/{SCENARIO_FILE}"))
    variants = {group.variant for group in groups}
    digests = {variant: _hash_variant(variant, scenario_files) for variant in variants}
    current_names = {run.name for group in groups for run in group.runs}

    def find_stored_name(group: RunGroup, run: PlannedRun) -> str:
        kind, cache_key = _get_kind_and_cache_key(group, run)
        digest = digests[run.variant]
        name = format_run_name(kind, run.variant.scenario.name, digest or "", cache_key)
        if digest or run.config:
            return name
        # The hash is unknown without a copy of the scenario, so match a unique prefix instead.
        prefix = name.rpartition("-")[0]
        planned = [other for other in current_names if other.startswith(prefix)]
        stored = list(directory.glob(f"{RUNS_DIRECTORY}/{prefix}-*"))
        return stored[0].name if len(stored) == len(planned) == 1 else name

    return [
        group.to_manifest_entry().replace(
            runs=[
                run.to_manifest_entry().replace(name=find_stored_name(group, run))
                for run in group.runs
            ],
            warnings=get_controller_warnings(group.runs[0].source),
        )
        for group in groups
    ]


def _restrict_episodes_to_learners(study: Study) -> Study:
    """Return `study` with a budget in `controllers` for evolution, which had no other in 0.1.0."""
    if "episodes" not in study.grid | study.settings or "controllers" in study.grid:
        return study
    methods = dict(study.methods)
    default_budget = json.loads(_load_defaults()["evolve"])["controllers"]
    settings = {key: value for key, value in study.settings.items() if key != "episodes"}
    grid = {axis: values for axis, values in study.grid.items() if axis != "episodes"}
    unrestricted = {name: method.replace(only={}) for name, method in methods.items()}
    for group in plan_study(
        study.replace(settings=settings, grid=grid, methods=unrestricted, published=()),
        load_user_code=False,
    ):
        config, method = group.runs[0].config, methods[group.method]
        if isinstance(config, EvolveConfig):
            budget = {"controllers": config.controllers or default_budget}
            scenario = group.point["scenario"]
            on = method.on | {scenario: method.on.get(scenario, {}) | budget}
            methods[group.method] = method.replace(on=on)
    return study.replace(methods=methods)


def read_stored_scenario(file: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the settings and all arrays in `file`, which is a run's copy of its scenario."""
    _, arrays = read_archive(file, "scenario")
    return json.loads(str(arrays["settings"])), arrays


def _hash_variant(variant: ScenarioVariant, scenario_files: list[Path]) -> str | None:
    """Return the format 1 digest of `variant`, or None if it is unknown or ambiguous.

    A scenario that is not built in is looked up by name in `scenario_files`.
    """
    current = flatten_keys(json.loads(str(to_arrays(variant.scenario)["settings"])))
    overrides = unflatten_keys({axis: current[axis] for axis in variant.point if axis in current})
    built_in = _load_defaults()["scenarios"].get(variant.point["scenario"])
    candidates = (
        [(json.loads(built_in), {})] if built_in else map(read_stored_scenario, scenario_files)
    )
    digests = set()
    for settings, arrays in candidates:
        if settings["name"] == variant.scenario.name:
            settings_json = to_json(_override_known_keys(settings, overrides)).decode()
            digests.add(hash_arrays(arrays | {"settings": np.array(settings_json)}))
    return digests.pop() if len(digests) == 1 else None


def _get_kind_and_cache_key(group: RunGroup, run: PlannedRun) -> tuple[str, Any]:
    """Return the `kind` and `cache_key` arguments of `format_run_name` for `run` in format 1."""
    if config := run.config:
        overrides = config.model_dump(mode="json", exclude_unset=True)
        table = _override_known_keys(json.loads(_load_defaults()[config.command]), overrides)
        algorithm = table.get("method") or table["algo"]
        unused = {"scenario", "esp", "cosyne", "cmaes", "ga"} - {algorithm}
        used = {key: table[key] for key in table.keys() - unused if table[key] is not None}
        return f"{algorithm}-seed{config.seed}", used | {"command": config.command}
    if group.input_files:
        function_name = run.source.rpartition(":")[2] if run.always_rerun else ""
        return "given", (hash_bytes(group.input_files[0].read_bytes()), function_name)
    if digest := _load_defaults()["shipped"].get(run.source):
        return "given", (digest, "")
    return run.source, run.source


def _override_known_keys(
    defaults: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Apply `overrides` to `defaults` recursively, ignoring the keys that `defaults` lacks."""
    return {
        key: _override_known_keys(value, overrides.get(key, {}))
        if isinstance(value, dict)
        else overrides.get(key, value)
        for key, value in defaults.items()
    }


@cache
def _load_defaults() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("format1_defaults.toml"))
