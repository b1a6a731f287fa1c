"""Planning of the runs of `evolve`, `train` and external learners."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from esp_fire.runs.config import (
    BUDGET_KEYS,
    EvolveConfig,
    RunConfig,
    RunSettings,
    TrainConfig,
    format_missing_task_error,
    resolve_setting_paths,
)
from esp_fire.runs.controller_resolution import find_controller_file
from esp_fire.runs.nested_settings import flatten_keys, unflatten_keys
from esp_fire.runs.run_directory import resolve_scenario
from esp_fire.runs.training_loop import load_inputs
from esp_fire.study.planning.axes import (
    AxisValues,
    expand_pattern,
    get_root_key,
    has_field,
    iterate_points,
)
from esp_fire.study.planning.groups import (
    PlannedRun,
    RunGroup,
    ScenarioVariant,
    hash_arrays,
    hash_bytes,
)
from esp_fire.study.planning.learners import ExternalLearner, LearnerSettings, find_learner_files
from esp_fire.study.planning.local_imports import find_local_imports
from esp_fire.study.settings import GridPoint, Method, Study
from esp_fire.training.defaults import resolve_settings
from esp_fire.training.inputs import NO_INPUTS
from esp_fire.training.settings import OPTIMISER_TABLES, is_custom_method
from fire_sim.core.validation import InputError, read_toml
from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
from fire_sim.scenarios.arrays import to_arrays
from fire_sim.tasks.task_setting import is_task_file


def plan_trained_groups(
    study: Study,
    name: str,
    method: Method,
    variant: ScenarioVariant,
    run_axes: AxisValues,
    load_user_code: bool,
) -> Iterator[RunGroup]:
    """Yield a group of `method` on `variant` for each point of the `run_axes` that apply to it."""
    overrides = method.get_overrides(variant.point)

    def iterate_included_points(axes: list[str]) -> Iterator[GridPoint]:
        free_axes = {axis: run_axes[axis] for axis in axes if axis not in overrides}
        return filter(method.is_included, iterate_points(free_axes))

    if method.learner is not None:
        axes = [axis for axis in run_axes if has_field(LearnerSettings, axis)]
        for point in iterate_included_points(axes):
            settings = {**overrides, **point}
            runs, files = _plan_learner_runs(study, name, method.learner, settings, variant)
            yield RunGroup(name, {**variant.point, **point}, variant, runs, files)
        return

    files = (study.directory / expand_pattern(method.recipe, variant),) if method.recipe else ()
    is_reinforcement, recipe = _read_recipe(files[0]) if files else (False, {})
    model = TrainConfig if is_reinforcement or "algo" in overrides else EvolveConfig
    optimiser = str((recipe | overrides).get("method", "esp"))
    if is_custom_method(optimiser) and "method" not in overrides:
        raise InputError(
            f"{method.recipe}: requires the optimiser {optimiser}, and no code is run unless the "
            "study names it with method"
        )
    excluded = {*OPTIMISER_TABLES} - {"custom" if is_custom_method(optimiser) else optimiser}
    if model is EvolveConfig and overrides.keys() & BUDGET_KEYS:
        excluded |= {*BUDGET_KEYS}
    elif model is EvolveConfig and "controllers" in run_axes:
        excluded.add("episodes")
    shared = {key: value for key, value in study.settings.items() if has_field(model, key)}
    if "controllers" in shared:
        shared.pop("episodes", None)  # It is the budget of the other methods.
    axes = [
        axis for axis in run_axes if has_field(model, axis) and get_root_key(axis) not in excluded
    ]
    for point in iterate_included_points(axes):
        layers = resolve_setting_paths([shared, overrides, point], study.directory.absolute())
        settings = _merge_layers([recipe, *layers, {"scenario": variant.scenario.name}])
        runs, input_files = _plan_training_runs(
            study, model.parse(settings), variant, load_user_code
        )
        yield RunGroup(name, {**variant.point, **point}, variant, runs, (*files, *input_files))


def _read_recipe(file: Path) -> tuple[bool, dict[str, Any]]:
    """Return whether the recipe in `file` is for `train`, and its settings that a study uses."""
    recipe = flatten_keys(read_toml(file))
    ignored = {"command", "versions", "crews", *RunSettings.model_fields}
    settings = {key: value for key, value in recipe.items() if get_root_key(key) not in ignored}
    is_reinforcement = "algo" in recipe or recipe.get("command") == "train"
    return is_reinforcement, resolve_setting_paths(settings, file.absolute().parent)


def _merge_layers(layers: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the nested settings of flat `layers`. Later values win, and so does a later budget."""
    settings: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & BUDGET_KEYS:
            settings = {key: value for key, value in settings.items() if key not in BUDGET_KEYS}
        # `curriculum = false` must not discard the other settings of the curriculum.
        settings |= {
            "curriculum.enabled" if key == "curriculum" else key: layer[key] for key in layer
        }
    return unflatten_keys(settings)


def _plan_training_runs(
    study: Study, config: RunConfig, variant: ScenarioVariant, load_user_code: bool
) -> tuple[tuple[PlannedRun, ...], list[Path]]:
    """Return the `evolve` or `train` run of `config` for each seed, and the files that it reads.

    A run's name depends on the contents of those files, and not on their paths.
    """
    if isinstance(config, TrainConfig) and not config.init_from:
        config = config.with_scenario_defaults(variant.scenario)
    files_by_key, digests = {}, {}
    algorithm = config.method if isinstance(config, EvolveConfig) else config.algo
    if is_task_file(config.task):
        if (file := (study.directory / config.task).resolve()) not in study.get_task_files():
            raise InputError(f"its recipe {format_missing_task_error(config.task)}")
        config, files_by_key["task"] = config.replace(task=str(file)), find_local_imports(file)
    if is_custom_method(algorithm):
        file_name, _, digests["class"] = algorithm.rpartition(":")
        files_by_key["method"] = find_local_imports(study.directory / file_name)
        config = config.replace(method=f"{files_by_key['method'][0]}:{digests['class']}")
        algorithm = "custom"
    inputs = NO_INPUTS
    if load_user_code or not files_by_key:
        loaded_inputs = load_inputs(config)
        resolve_settings(config, variant.scenario, loaded_inputs)  # This validates them.
        inputs = NO_INPUTS if files_by_key else loaded_inputs  # A worker loads user code itself.
    if config.init_from and (controller_file := find_controller_file(config.init_from)):
        files_by_key["init_from"] = [controller_file]
    input_files = [file for files in files_by_key.values() for file in files]
    cache_key: dict[str, Any] = {
        key: value for key, value in config.to_dict().items() if key != "scenario"
    } | digests
    for key, files in files_by_key.items():
        cache_key[key] = [hash_bytes(file.read_bytes()) for file in files]
    for index, stage in enumerate(config.curriculum.list_stages()):
        if stage.scenario:
            digest = hash_arrays(to_arrays(resolve_scenario(stage.scenario)))
            cache_key["curriculum"]["stages"][index]["scenario"] = digest
            input_files += list_scenario_inputs(stage.scenario)
    runs = tuple(
        PlannedRun(
            variant.build_run_name(f"{algorithm}-seed{seed}", cache_key | {"seed": seed}),
            variant,
            config.replace(seed=seed),
            seed=seed,
            inputs=inputs,
        )
        for seed in study.seeds
    )
    return runs, input_files


def _plan_learner_runs(
    study: Study,
    method_name: str,
    source: Any,
    overrides: Mapping[str, Any],
    variant: ScenarioVariant,
) -> tuple[tuple[PlannedRun, ...], tuple[Path, ...]]:
    """Return a run of the external learner `source` for each seed, and its source files."""
    values = {
        key: value
        for key, value in {**study.settings, **overrides}.items()
        if has_field(LearnerSettings, key)
    }
    settings = LearnerSettings.parse(values)
    keywords = unflatten_keys({key: value for key, value in overrides.items() if key not in values})
    files, code_key = [], [method_name]
    if is_file := isinstance(source, str):
        source = str(study.directory / source)
        files = find_learner_files(source)
        code_key = [source.rpartition(":")[2], *(hash_bytes(file.read_bytes()) for file in files)]
    learner = ExternalLearner(source, settings, keywords)
    cache_key = [code_key, settings.model_dump(), repr(sorted(keywords.items()))]
    runs = tuple(
        PlannedRun(
            variant.build_run_name(f"learner-seed{seed}", cache_key),
            variant,
            source=method_name,
            always_rerun=not is_file,
            learner=learner,
            seed=seed,
        )
        for seed in study.seeds
    )
    return runs, tuple(files)
