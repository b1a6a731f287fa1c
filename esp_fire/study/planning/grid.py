"""Expansion of a study's methods, grid and seeds into groups of runs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args

from esp_fire.control.registry import SCRIPTED_CONTROLLERS
from esp_fire.evolution.settings import METHOD_SETTINGS
from esp_fire.rl.settings import Algorithm
from esp_fire.runs.config import (
    EvolveConfig,
    RunSettings,
    TrainConfig,
)
from esp_fire.runs.controller_resolution import (
    LOOKAHEAD,
)
from esp_fire.runs.nested_settings import merge_settings, unflatten_keys
from esp_fire.study.planning.axes import (
    AxisValues,
    expand_pattern,
    get_root_key,
    has_field,
    iterate_points,
)
from esp_fire.study.planning.fixed_runs import plan_fixed_run
from esp_fire.study.planning.groups import RunGroup, ScenarioVariant
from esp_fire.study.planning.trained_runs import plan_trained_groups
from esp_fire.study.settings import MAX_RUNS, TEST_SCENARIO_AXIS, GridPoint, Method, Study
from fire_sim.core.validation import (
    InputError,
    Settings,
    format_unknown_name,
    require_known,
)
from fire_sim.scenario_io.loading import load_scenario
from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario


def plan_study(study: Study, load_user_code: bool = True) -> list[RunGroup]:
    """Return all groups of `study` in grid order, or raise `InputError` if any is invalid.

    If `load_user_code` is false, controllers and tasks in Python files are not imported.
    """
    grid = study.axes
    _check_run_count(math.prod(map(len, grid.values())))
    _check_names(study, grid)
    scenario_axes = {
        axis: grid[axis] for axis in grid if axis == "scenario" or has_field(Scenario, axis)
    }
    run_axes = {axis: grid[axis] for axis in study.grid if axis not in scenario_axes}
    variants: dict[str, ScenarioVariant] = {}

    def get_variant(point: GridPoint) -> ScenarioVariant:
        if repr(point) not in variants:
            variants[repr(point)] = _load_variant(study, point)
        return variants[repr(point)]

    groups, run_count = [], 0
    for point in iterate_points(scenario_axes):
        variant = get_variant(point)
        test_variants = [
            get_variant({**point, "scenario": label}) for label in grid.get(TEST_SCENARIO_AXIS, ())
        ]
        for name, method in study.methods.items():
            try:
                resolved = _resolve_method(name, method)
                for group in _plan_groups(
                    study, name, resolved, variant, test_variants, run_axes, load_user_code
                ):
                    groups.append(group)
                    run_count += len(group.runs)
                    _check_run_count(run_count)
            except InputError as error:
                raise InputError(f"method {name!r}: {error}") from None
    _check_all_used(study, groups)

    def get_grid_indices(group: RunGroup) -> list[int]:
        return [
            grid[axis].index(group.point[axis]) if axis in group.point else -1
            for axis in scenario_axes | run_axes | grid
        ]

    return sorted(groups, key=get_grid_indices)


def _check_all_used(study: Study, groups: list[RunGroup]) -> None:
    """Reject any axis, setting or published result of `study` that applies to no group."""
    runs = [group.runs[0] for group in groups]
    configs: list[Settings] = [run.config for run in runs if run.config]
    configs += [run.learner.settings for run in runs if run.learner]
    models = {type(config) for config in configs}
    used = {axis for group in groups for axis in group.point}
    used |= {key for key in study.settings if any(has_field(model, key) for model in models)}
    if unused := [key for key in (*study.grid, *study.settings) if key not in used]:
        raise InputError(f"{unused[0]} has no effect on any of this study's methods")
    for result in study.published:
        if not any(result.applies_to(group.method, group.point) for group in groups):
            raise InputError(f"published: the grid has no {result.method!r} at {result.at}")


def _check_names(study: Study, grid: AxisValues) -> None:
    """Reject unknown axes and settings, and values of `only` and `on` that `grid` lacks."""
    fields = EvolveConfig.model_fields | TrainConfig.model_fields
    reserved = {"method", "algo", *RunSettings.model_fields}
    setting_names = [name for name in fields if name not in reserved]
    axis_names = ["scenario", *Scenario.model_fields, *setting_names]
    for axis in study.grid:
        require_known("axis of the grid", get_root_key(axis), axis_names)
    for key in study.settings:
        require_known("setting", get_root_key(key), setting_names)
    for method in study.methods.values():
        for axis, values in (*method.only.items(), ("scenario", list(method.on))):
            require_known("axis of the grid", axis, grid)
            if missing := [value for value in values if value not in grid[axis]]:
                raise InputError(
                    f"the grid has no {axis} {missing[0]!r}; expected one of {grid[axis]}"
                )


def _check_run_count(run_count: int) -> None:
    if run_count > MAX_RUNS:
        raise InputError(
            f"a study has at most {MAX_RUNS:,} runs, got {run_count:,} or more; "
            "use fewer values or seeds"
        )


def _load_variant(study: Study, point: GridPoint) -> ScenarioVariant:
    """Load the scenario that `point` names, and apply the other values of `point` to it."""
    source = study.get_scenario_entry(point["scenario"])
    overrides = unflatten_keys({axis: value for axis, value in point.items() if axis != "scenario"})
    scenario = load_scenario(source, study.directory)
    if isinstance(scenario, Mixture):
        scenario = scenario.map_components(lambda component: merge_settings(component, overrides))
    else:
        scenario = merge_settings(scenario, overrides)
    return ScenarioVariant(point, scenario, tuple(list_scenario_inputs(source, study.directory)))


def _resolve_method(name: str, method: Method) -> Method:
    """Return `method`, with its algorithm or controller inferred from `name` if it has none."""
    has_source = method.controller is not None or method.learner is not None
    if has_source or method.recipe or method.settings.keys() & {"method", "algo"}:
        return method
    slug = name.lower().replace(" ", "-")
    if slug in (*SCRIPTED_CONTROLLERS, LOOKAHEAD):
        return method.replace(controller=slug)
    if slug not in (algorithms := [*METHOD_SETTINGS, *get_args(Algorithm)]):
        hint = format_unknown_name("name", slug, [*algorithms, *SCRIPTED_CONTROLLERS, LOOKAHEAD])
        raise InputError(f"set one of method, algo, recipe, learner or controller ({hint})")
    key = "method" if slug in METHOD_SETTINGS else "algo"
    return method.replace(settings=method.settings | {key: slug})


def _plan_groups(
    study: Study,
    name: str,
    method: Method,
    variant: ScenarioVariant,
    test_variants: list[ScenarioVariant],
    run_axes: AxisValues,
    load_user_code: bool,
) -> Iterator[RunGroup]:
    """Yield the groups of `method` on `variant`, for each of `test_variants` if there are any."""
    if not method.is_included(variant.point):
        return
    _check_method(method, method.get_overrides(variant.point))
    candidates = [({TEST_SCENARIO_AXIS: item.point["scenario"]}, item) for item in test_variants]
    tests = [test for test in candidates or [({}, variant)] if method.is_included(test[0])]
    if (source := method.controller) is not None:
        source = expand_pattern(source, variant) if isinstance(source, str) else source
        for test_point, test_variant in tests:
            run, files = plan_fixed_run(study, name, source, test_variant, load_user_code)
            yield RunGroup(name, {**variant.point, **test_point}, test_variant, (run,), files)
        return
    for group in plan_trained_groups(study, name, method, variant, run_axes, load_user_code):
        for test_point, test_variant in tests:
            yield replace(group, point={**group.point, **test_point}, variant=test_variant)


def _check_method(method: Method, overrides: Mapping[str, Any]) -> None:
    """Reject `method` if it cannot be run, or if its fields and `overrides` conflict."""
    if study_keys := overrides.keys() & RunSettings.model_fields:
        raise InputError(
            f"{min(study_keys)} is the same for every method: set it for the whole study"
        )
    if name := method.unstored_object_name:
        raise InputError(f"{name} is not stored in any file; run the study from Python again")
    if method.controller is not None:
        if method.learner is not None:
            raise InputError("set controller or learner, not both")
        if overrides or method.recipe:
            raise InputError(
                "a fixed controller takes no recipe or settings, "
                f"got {', '.join(overrides) or method.recipe}"
            )
    elif method.learner is not None and method.recipe:
        raise InputError(
            f"a learner takes no recipe, got {method.recipe}; put its settings in the method"
        )
